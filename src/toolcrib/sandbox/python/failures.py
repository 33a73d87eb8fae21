"""From Monty's errors to ours."""

import re
from collections.abc import Sequence

from pydantic_monty import MontyRuntimeError, MontySyntaxError

from toolcrib.listing import Json
from toolcrib.sandbox import limits
from toolcrib.sandbox.base import ScriptError
from toolcrib.sandbox.limits import Limits, failure
from toolcrib.sandbox.python.compiler import Script
from toolcrib.sandbox.python.values import UNAWAITED

_LIBRARY_PREFIX = re.compile(r"_tc_\w+?__")


def explain(
    error: MontyRuntimeError | MontySyntaxError,
    script: Script,
    bounds: Limits,
    failed_calls: Sequence[tuple[Json, int | None]],
) -> ScriptError:
    """`failed_calls` holds each error reply with the line of its call, the latest batch first."""
    lines = script.lines_of(error.traceback())
    line = lines[-1] if lines else None
    cause, text = error.exception(), error.display("msg")
    if isinstance(cause, RuntimeError) and (same := [call for call in failed_calls if call[0]["message"] == text]):
        reply, line = next((call for call in same if call[1] in lines), same[0])
        return ScriptError(**{**reply, "line": line})
    # Monty reports its limits as ordinary exceptions, which only their wording tells from a script's own.
    match cause:
        case TimeoutError() if "time limit" in text:
            return bounds.out_of_time(line)
        case MemoryError() if f"> {4 * limits.MAX_PRINTED} bytes" in text:
            return limits.too_much_output()
        case NotImplementedError() if "_tc_host_flooded" in text:
            return limits.too_much_output()
        case KeyError():
            return failure("script_error", f"KeyError: {text!r}", line)
        case MemoryError():
            return bounds.out_of_memory(line)
        case RecursionError():
            return limits.too_much_recursion(line)
        case RuntimeError() if text.startswith("suspension limit"):
            return limits.too_many_requests(line)
        case SyntaxError() if isinstance(error, MontySyntaxError):
            return failure("syntax_error", f"SyntaxError: {text}", line)
        case NotImplementedError() if "cannot suspend" in text:
            return failure("unsupported", "This cannot be done inside `map` or `key=`. Use a comprehension.", line)
        case NotImplementedError() if re.search("not (yet )?support", text):
            return failure("unsupported", f"{text}. Write it another way.", line)
    if UNAWAITED in text or (isinstance(cause, TypeError | AttributeError) and "coroutine" in text):
        return limits.not_awaited(line)
    message = _LIBRARY_PREFIX.sub("", error.display("type-msg"))
    if text.endswith("object can't be awaited"):
        message += ". Remove this `await`."
    elif text.endswith("'PosixPath' and 'PosixPath'"):
        message += ". Compare paths as strings, as with `key=str`."
    return failure("script_error", message, line)
