"""The log of a running gateway, on standard error: lines for people, or JSON for a collector."""

import json
import logging
from typing import Literal

from toolcrib.text import printable, timestamp


def log_handler(format: Literal["text", "json"]) -> logging.Handler:
    """Text shows what needs attention. JSON adds a line for each request."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines() if format == "json" else _TextLines())
    handler.setLevel(logging.INFO if format == "json" else logging.WARNING)
    return handler


def configure_logging(format: Literal["text", "json"]) -> None:
    handler = log_handler(format)
    # Libraries stay at WARNING: below it, HTTP clients log whole URLs, which may hold keys.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("toolcrib").setLevel(handler.level)
    logging.captureWarnings(True)


class _TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = f"{record.levelname.capitalize()}: {record.getMessage()}"
        if record.exc_info:
            text += f"\n{self.formatException(record.exc_info)}"
        # Indented, so that others' text cannot pass for a line of its own.
        return printable(text, keep="\n").replace("\n", "\n  ")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": timestamp(record.created),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)
