"""Giving freed memory back to the system."""

import contextlib
import sys

MANY_TOOLS = 500
"""Below this, listing and indexing take too little time and memory to be worth a thread."""


def give_back() -> None:
    """glibc keeps what large texts once took, such as the pages of a listing, until it is asked."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):  # No ctypes, or another C library.
            import ctypes

            ctypes.CDLL(None).malloc_trim(0)
