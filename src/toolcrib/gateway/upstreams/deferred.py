"""Parsing a listing only when it is needed: a search that the cache can answer needs none."""

import hashlib
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from toolcrib.gateway.upstreams import memory

T = TypeVar("T")


class Deferred(Generic[T]):
    def __init__(self, parse: Callable[[], T], digest: str) -> None:
        self.digest = digest
        """Of the text that it is parsed from."""
        self._parse: Callable[[], T] | None = parse
        self._lock = threading.Lock()

    @property
    def parsed(self) -> bool:
        return self._parse is None

    def get(self) -> T:
        with self._lock:
            if self._parse:
                with memory.uncollected():
                    self._value = self._parse()
                self._parse = None  # The text goes with it.
            return self._value


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
