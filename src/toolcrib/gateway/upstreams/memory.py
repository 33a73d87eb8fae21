"""The memory that large listings take."""

import contextlib
import gc
import sys
from collections.abc import Iterator

MANY_TOOLS = 500
"""Below this, listing and indexing take too little time and memory to be worth a thread."""


def give_back() -> None:
    """glibc keeps what large texts once took, such as the pages of a listing, until it is asked."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):  # No ctypes, or another C library.
            import ctypes

            ctypes.CDLL(None).malloc_trim(0)


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """For reading a listing. It makes no garbage, but looking for some as its objects pile up doubles the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
