"""Talking to the gateway: reports, printed text, and the end of the run."""

import io
import json
import sys
from typing import Any, NoReturn

import wit_world  # type: ignore[import-not-found]

SCRIPT = "<script>"
"""The file name of the script's code."""

UNAWAITED = "<coroutine object _tc_"
"""How a call that was not awaited reads as text. No data has it, since the prefix is reserved."""

limits: dict[str, int] = {}

_EAGER_LINES = 200  # Later ones go to the host in batches, since each crossing is slow.
encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
decode = json.JSONDecoder().raw_decode


class Output(io.TextIOBase):
    """Standard output and standard error."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._unsent: list[str] = []
        self._characters = self._lines = self._sent_lines = 0

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if UNAWAITED in text:
            fail("await")
        self._characters += len(text)
        self._lines += text.count("\n")
        if self._characters > limits["printed"] or self._lines > limits["lines"]:
            fail("output")
        self._unsent.append(text)
        if self._lines - self._sent_lines >= (1 if self._lines <= _EAGER_LINES else _EAGER_LINES):
            self.send()
        return len(text)

    def send(self) -> None:
        if self._unsent:
            wit_world.emit(_well_formed("".join(self._unsent)))
            self._unsent, self._sent_lines = [], self._lines


output = Output()


def exchange(report: dict[str, Any]) -> Any:
    output.send()
    return decode(wit_world.exchange(_well_formed(encode(report))))[0]


def end(report: dict[str, Any]) -> NoReturn:
    """The host discards this instance, so no `except` or `finally` of the script runs."""
    while True:
        exchange(report)


def fail(kind: str, detail: Any = None, line: int | None = None) -> NoReturn:
    end({"failure": {"kind": kind, "detail": detail, "line": line or current_line()}})


def current_line() -> int | None:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_filename != SCRIPT:
        frame = frame.f_back
    return frame.f_lineno if frame else None


def _well_formed(text: str) -> str:
    """Half of a surrogate pair cannot cross."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
