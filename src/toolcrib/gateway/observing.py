"""Where traces and metrics hook in. An observer is given no argument or result, so it cannot leak one."""

from contextlib import AbstractContextManager, nullcontext

from toolcrib.catalog import Tool
from toolcrib.store.records import RunRecord

_NOTHING = nullcontext()


class Observer:
    """This one observes nothing."""

    def turn(self, run: RunRecord, traceparent: str | None) -> AbstractContextManager[object]:
        """Around one stretch of a run, until it pauses or ends."""
        return _NOTHING

    def call(self, tool: Tool) -> AbstractContextManager[str | None]:
        """Around a call that is sent. Gives the `traceparent` to send with it."""
        return _NOTHING
