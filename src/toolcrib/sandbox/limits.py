"""The limits that both languages share, and the errors that report them."""

from dataclasses import dataclass

from toolcrib.sandbox.base import ScriptError

MAX_CODE = 4_000_000
MAX_PRINTED = 8_000_000
MAX_PRINTED_LINES = 100_000
MAX_REQUESTS = 20_000
MAX_VALUE = 256_000_000
MAX_DEPTH = 128
MAX_SESSIONS = 256


@dataclass(frozen=True, slots=True)
class Limits:
    seconds: float
    """Time spent computing. Waiting for replies is free."""
    memory_mb: int

    def out_of_time(self, line: int | None = None) -> ScriptError:
        return failure(
            "timeout",
            f"The script computed for longer than its limit of {self.seconds:g} s. Look for an endless loop.",
            line,
        )

    def out_of_memory(self, line: int | None = None) -> ScriptError:
        return failure(
            "memory_limit", f"The script went over its memory limit of {self.memory_mb} MB. Hold less at once.", line
        )


def failure(code: str, message: str, line: int | None = None) -> ScriptError:
    return ScriptError(message, code=code) if line is None else ScriptError(message, code=code, line=line)


def exceeded(message: str, line: int | None = None) -> ScriptError:
    return failure("limit_exceeded", message, line)


def too_many_requests(line: int | None = None) -> ScriptError:
    return exceeded(f"The script made more than {MAX_REQUESTS:,} calls and sleeps. Split the work.", line)


def too_much_output() -> ScriptError:
    return exceeded(
        f"The script printed more than the limit of {MAX_PRINTED:,} characters or {MAX_PRINTED_LINES:,} lines"
        " of output. Print less."
    )


def too_much_recursion(line: int | None = None) -> ScriptError:
    return exceeded("The script's recursion went too deep. Check its base case, or use a loop.", line)


def too_many_sessions() -> ScriptError:
    return exceeded(f"{MAX_SESSIONS} scripts are running already. Try again when some have finished.")


def worker_lost() -> ScriptError:
    return ScriptError("The sandbox's worker process ended while the script ran. Check its writes, then run it again.")


def never_awaited(name: str, line: int | None) -> ScriptError:
    return failure("missing_await", f"`{name}(...)` is never awaited. Write `await {name}(...)`.", line)


def not_awaited(line: int | None) -> ScriptError:
    return failure("missing_await", "A call's result is used before it is awaited. Put `await` before the call.", line)
