"""Faults that can be seen in a script's source end it before any of its calls is made."""

import contextlib
from collections.abc import Collection, Sequence
from typing import Any

from toolcrib.errors import ConnectorError, InvalidArgumentsError, ToolcribError, UnknownTargetError
from toolcrib.gateway.calls.arguments import plain_copy, whole_reply_advice
from toolcrib.gateway.calls.dispatch import connected
from toolcrib.gateway.runs.run import Run
from toolcrib.gateway.upstreams.views import View
from toolcrib.listing import Json
from toolcrib.sandbox.base import StaticCall
from toolcrib.suggest import nearest_names


def tool_arguments(name: str, args: Sequence[Any], kwargs: Json) -> Any:
    """A script passes one object, keyword arguments, or both."""
    if len(args) == 2 and args[1] == {"raw": True} and not name.startswith("codemode."):
        raise InvalidArgumentsError(f"{name} takes no options. {whole_reply_advice(name)}")
    if len(args) > 1 or (args and kwargs and not isinstance(args[0], dict)):
        raise InvalidArgumentsError(f'{name} takes one object of named arguments, as in {name}({{"name": value}}).')
    if not args:
        return kwargs
    return {**args[0], **kwargs} if kwargs else args[0]


def call_arguments(view: View, path: str, args: Sequence[Any], kwargs: Json) -> tuple[Any, bool]:
    """From what follows the path in `codemode.call`: the tool's arguments, and whether the whole reply is wanted."""
    named, raw = dict(kwargs), False
    if len(args) == 2 and isinstance(options := args[1], dict) and options.keys() <= {"raw"}:  # As JavaScript puts it.
        args, raw = args[:1], bool(options.get("raw"))
    if not args and "arguments" in named and named.keys() <= {"arguments", "raw"}:
        args = (named.pop("arguments"),)
    if "raw" in named and (args or not _takes_raw(view, path)):
        raw = named.pop("raw")
    return tool_arguments(path, [each for each in args if each is not None], named), bool(raw)


def _takes_raw(view: View, path: str) -> bool:
    with contextlib.suppress(UnknownTargetError):
        return "raw" in (view.entry(path).tool.spec.input_schema.get("properties") or ())
    return False


def unknown_binding(member: str, known: Collection[str]) -> UnknownTargetError:
    near = nearest_names(member, known)
    advice = f"Did you mean codemode.{near[0]}?" if near else f"It has {', '.join(known)}."
    return UnknownTargetError(f"There is no codemode.{member}. {advice}", suggestions=near)


async def precheck(run: Run, calls: Sequence[StaticCall], bindings: Collection[str]) -> None:
    for call in calls:
        try:
            await _check(run, call, bindings)
        except ToolcribError as error:
            error.details["line"] = call.line
            raise


async def _check(run: Run, call: StaticCall, bindings: Collection[str]) -> None:
    namespace, _, member = call.name.partition(".")
    target, args = call.name, call.args
    if namespace == "codemode":
        if member not in bindings:
            raise unknown_binding(member, bindings)
        if member != "call" or not args or not isinstance(args[0], str):
            return None
        target, args = args[0], args[1:]
    parts = run.view.split(target)
    if call.guarded and (parts or namespace == "codemode"):
        return None
    if parts is None:
        await run.hub.fleet.settle()
    elif not parts[0].link.live:
        # A saved listing may be out of date, so only the server itself can prove the call wrong.
        with contextlib.suppress(UnknownTargetError, InvalidArgumentsError):
            return _check_against_listing(run, target, args, call)
        try:
            await connected(parts[0].link, run.hub.limits)
        except ConnectorError as error:
            raise ConnectorError(error.message) from None  # A copy, as the link keeps its own and this gains a line.
    try:
        _check_against_listing(run, target, args, call)
    except UnknownTargetError:
        if parts:
            parts[0].link.refresh_if_older(5)
        raise


def _check_against_listing(run: Run, target: str, args: Sequence[Any] | None, call: StaticCall) -> None:
    entry = run.view.entry(target)
    if args is not None:
        if call.name == "codemode.call":
            given, _ = call_arguments(run.view, target, args, call.kwargs)
        else:
            given = tool_arguments(target, args, call.kwargs)
        entry.checker.check(plain_copy(entry.tool.path, given))
