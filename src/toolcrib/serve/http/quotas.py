"""What each caller may use of one process: requests a minute, and runs at once."""

import contextlib
import math
import time
from collections import Counter, OrderedDict
from collections.abc import Iterator

from toolcrib.errors import LimitError
from toolcrib.text import counted


class Quotas:
    def __init__(self) -> None:
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        """By caller, longest unseen first: the requests that it had left, and when."""
        self._runs: Counter[str] = Counter()

    def count_request(self, caller: str, per_minute: int) -> None:
        """A token bucket that holds one minute's worth."""
        now = time.monotonic()
        while self._buckets and next(iter(self._buckets.values()))[1] < now - 60:
            self._buckets.popitem(last=False)  # It is full again, as a new one would be.
        left, then = self._buckets.pop(caller, (per_minute, now))
        left = min(per_minute, left + (now - then) * per_minute / 60)
        self._buckets[caller] = (left - 1 if left >= 1 else left), now
        if left < 1:
            seconds = math.ceil((1 - left) * 60 / per_minute)
            raise LimitError(
                f"You passed the limit of {per_minute:,} requests a minute. Try again in {seconds} s.",
                code="rate_limited",
                retryAfter=seconds,
            )

    @contextlib.contextmanager
    def running(self, caller: str, most: int) -> Iterator[None]:
        if self._runs[caller] >= most:
            raise LimitError(
                f"You are at the limit of {counted(most, 'run')} at once. Try again when one has ended.",
                code="too_many_runs",
            )
        self._runs[caller] += 1
        try:
            yield
        finally:
            self._runs[caller] -= 1
            if not self._runs[caller]:
                del self._runs[caller]
