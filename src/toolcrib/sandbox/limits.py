"""The limits that both languages share, and the errors that report them."""

from dataclasses import dataclass
from typing import Any

from toolcrib.sandbox.base import ScriptError

MAX_CODE = 1_000_000
MAX_PRINTED = 8_000_000
MAX_PRINTED_LINES = 100_000
MAX_REQUESTS = 20_000
MAX_VALUE = 256_000_000
MAX_DEPTH = 128
MAX_SESSIONS = 256


@dataclass(frozen=True, slots=True)
class Limits:
    seconds: float
    """CPU time. Waiting for replies is free."""
    memory_mb: int

    def explain(self, kind: str, line: int | None = None, detail: Any = None) -> ScriptError:
        """The error for a failure that an engine or the worker reports."""
        match kind:
            case "reply":
                return ScriptError(**{**detail, "line": line})
            case "script_error" | "syntax_error" | "unsupported":
                return failure(kind, detail, line)
            case "never_awaited":
                return never_awaited(detail, line)
            case "nesting":
                return too_deeply_nested()
            case _ if kind in _FAILURES:
                code, message = _FAILURES[kind]
                return failure(code, message.format(self), line)
        return ScriptError(f"The sandbox failed: {kind}. Run `toolcrib doctor`.")


_FAILURES = {
    "time": ("timeout", "The script computed for longer than its limit of {0.seconds:g} s. Look for an endless loop."),
    "memory": ("memory_limit", "The script went over its memory limit of {0.memory_mb} MB. Hold less at once."),
    "stack": ("limit_exceeded", "The script's recursion went too deep. Check its base case, or use a loop."),
    "requests": ("limit_exceeded", f"The script made more than {MAX_REQUESTS:,} calls and sleeps. Split the work."),
    "depth": ("limit_exceeded", f"A value is nested more than {MAX_DEPTH} levels deep. Flatten it."),
    "size": ("limit_exceeded", f"A value is larger than the limit of {MAX_VALUE // 10**6} MB. Pass less."),
    "output": (
        "limit_exceeded",
        f"The script printed more than the limit of {MAX_PRINTED:,} characters or {MAX_PRINTED_LINES:,} lines"
        " of output. Print less.",
    ),
    "await": ("missing_await", "A call's result is used before it is awaited. Put `await` before the call."),
    "outside": ("unsupported", "The sandbox has no files, network or processes. Use tools: see `codemode.search`."),
    "unforeseeable": ("unforeseeable", "What the script does next depends on the result of a call that is not made."),
}


def failure(code: str, message: str, line: int | None = None) -> ScriptError:
    return ScriptError(message, code=code) if line is None else ScriptError(message, code=code, line=line)


def exceeded(message: str, line: int | None = None) -> ScriptError:
    return failure("limit_exceeded", message, line)


def too_deeply_nested() -> ScriptError:
    return exceeded("The script is nested too deeply. Break long expressions into several statements.")


def too_many_sessions() -> ScriptError:
    return exceeded(f"{MAX_SESSIONS} scripts are running already. Try again when some have finished.")


def worker_lost() -> ScriptError:
    return ScriptError("The sandbox's worker process ended while the script ran. Check its writes, then run it again.")


def never_awaited(name: str, line: int | None) -> ScriptError:
    return failure("missing_await", f"`{name}(...)` is never awaited. Write `await {name}(...)`.", line)
