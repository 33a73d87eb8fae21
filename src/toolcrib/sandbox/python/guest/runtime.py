"""Running a compiled script, and the helpers that its code calls."""

import asyncio
import binascii
import builtins
import inspect
import io
import json
import marshal
import random
import sys
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any, NoReturn

from . import host, monty, stand_ins, tasks
from .compiler import advice
from .compiler.nodes import RESULT, helper_name
from .loop import ToolError, loop
from .values import plain


def install() -> None:
    helpers = (call, tool, either, attribute, tasks.watch, stand_ins.known, stand_ins.guarded, monty.ordered)
    for helper in (*helpers, isinstance, dict, iter, exec, globals):
        setattr(builtins, helper_name(helper.__name__), helper)
    vars(builtins).update(ToolError=ToolError, exit=sys.exit, quit=sys.exit)
    vars(sys).update(dict.fromkeys(("stdout", "stderr", "__stdout__", "__stderr__"), host.output), stdin=io.StringIO())


def run(opening: dict[str, Any]) -> NoReturn:
    if opening["monty"]:
        monty.install()
    try:
        result = _evaluate(opening, host.exchange)
    except SystemExit as error:
        if error.code:
            _explain(error)
        result = None
    except BaseException as error:
        _explain(error)
    loop.finish(result)


def rehearse(opening: str, echo: Callable[[dict[str, Any]], Any]) -> None:
    """Run a script of one call."""
    host.limits.update(requests=1, depth=9, value=10_000)
    asyncio.events._set_running_loop(loop)
    _evaluate(json.loads(opening), lambda report: echo({"now": 0.5, "replies": [[0, {"text": report}, None, None]]}))


def _evaluate(opening: dict[str, Any], exchange: Callable[[dict[str, Any]], Any]) -> Any:
    loop.reset(opening["now"], exchange)
    random.seed(int(opening["seed"]))
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main)["input"] = opening["input"]
    code = marshal.loads(binascii.a2b_base64(opening["code"]))
    return plain(loop.run_until_complete(_main(code, vars(main))))


async def _main(code: CodeType, scope: dict[str, Any]) -> Any:
    started = eval(code, scope)
    returned = await started if code.co_flags & inspect.CO_COROUTINE else None
    return await tasks.settle(scope.get(RESULT, returned))


def _explain(error: BaseException) -> NoReturn:
    line = _line_of(error)
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
        line = _line_of(error) or line
    if isinstance(error, MemoryError):
        sys.modules["__main__"].__dict__.clear()  # To make room for the report.
        host.fail("memory", line=line)
    if isinstance(error, RecursionError):
        host.fail("stack", line=line)
    if isinstance(error, ToolError) and error._reply:
        host.fail("reply", error._reply, error._line)
    try:
        text = str(error)
    except Exception:
        text = ""
    if host.UNAWAITED in text or (isinstance(error, TypeError | AttributeError) and advice.is_missing_await(text)):
        host.fail("await", line=line)
    message = f"{type(error).__name__}: {text}" if text else type(error).__name__
    hint = advice.for_error(error)
    host.fail("script_error", f"{message}. {hint}" if hint else message, line)


def _line_of(error: BaseException) -> int | None:
    line, trace = None, error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == host.SCRIPT:
            line = trace.tb_lineno
        trace = trace.tb_next
    return line


async def call(name: str, line: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return await loop.request(name, args, kwargs, line)


def tool(name: str, line: int) -> Callable[..., Any]:
    return lambda *args, **kwargs: tasks.watch(call(name, line, args, kwargs), name, line)


def either(variable: Callable[[], Any], name: str, line: int) -> Any:
    """A method of the variable that has taken a connector's name, or else the connector's tool."""
    try:
        return getattr(variable(), name.partition(".")[2])
    except (NameError, AttributeError):
        return tool(name, line)


def attribute(value: Any, name: str, *default: Any) -> Any:
    """`getattr`, which also reads a dict's key."""
    if isinstance(value, dict) and name in value and not hasattr(value, name):
        return value[name]
    return getattr(value, name, *default)
