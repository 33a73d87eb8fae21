"""The daemon's log. What concerns one window or command goes to that one's standard error instead."""

import contextlib
import logging
import os
import shutil

from toolcrib.daemon import place
from toolcrib.daemon.invocation import current
from toolcrib.text import printable, shorten, timestamp

MAX_BYTES = 1024 * 1024
_MOST_CHARS = 20_000


class Log(logging.Handler):
    """Writes to descriptor 2, which the front opened on the file, so that a crash's last words land there as well."""

    def emit(self, record: logging.LogRecord) -> None:
        if invocation := current.get():
            if invocation.log and record.levelno >= invocation.log.level:
                invocation.log.handle(record)
        elif record.levelno >= logging.WARNING or record.name.startswith("toolcrib.daemon"):
            text = printable(shorten(self.format(record), _MOST_CHARS), keep="\n").replace("\n", "\n  ")
            line = f"{timestamp(record.created)} [{os.getpid()}] {record.levelname.lower()}: {text}\n"
            with contextlib.suppress(OSError):
                os.write(2, line.encode(errors="backslashreplace"))
            bound()


def bound() -> None:
    """Copied and emptied, not renamed, because the sandboxes' workers hold the same file open."""
    with contextlib.suppress(OSError):
        if (size := os.fstat(2).st_size) > MAX_BYTES:
            try:
                with open(path := place.log_file(), "rb") as full, open(f"{path}.1", "wb") as earlier:
                    os.fchmod(earlier.fileno(), 0o600)
                    full.seek(size - MAX_BYTES)
                    shutil.copyfileobj(full, earlier)
            finally:
                os.ftruncate(2, 0)


def install() -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[Log()], format="%(message)s", force=True)
    logging.getLogger("toolcrib").setLevel(logging.INFO)
    logging.captureWarnings(True)
