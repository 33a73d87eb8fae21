"""A function with the definition that lists it, whichever way it was declared."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from toolcrib.catalog.descriptions import ConnectorDescription, ConnectorTool
from toolcrib.connectors.functions.context import ToolContext
from toolcrib.connectors.functions.declared import ToolOptions, options_of
from toolcrib.connectors.functions.running import run
from toolcrib.errors import ConnectorError, InvalidArgumentsError, ToolcribError
from toolcrib.listing import Identity, Json, Problem, ToolSpec
from toolcrib.text import shorten

Invoke = Callable[[Json, ToolContext], Awaitable[Any]]


class Passed(Exception):
    """Carries an error to the gateway as it is, where a function's own would become a failed result."""

    def __init__(self, error: ToolcribError) -> None:
        self.error = error


@dataclass(frozen=True, slots=True)
class Entry:
    spec: ToolSpec
    invoke: Invoke


def function_entries(functions: Iterable[Callable[..., Any]]) -> Iterator[Entry | Problem]:
    for function in functions:
        options = options_of(function) or ToolOptions()
        name = options.name or _name(function)
        try:
            yield from _function_entries(name, function, options)
        except Exception as error:  # Hints are the author's code, and may raise anything.
            reason = shorten(str(error).partition("\n")[0], 300)
            yield Problem(name, f"its signature cannot be turned into a JSON schema: {reason}")


def description_entries(description: ConnectorDescription) -> Iterator[Entry]:
    for name, descriptor in description.descriptors.items():
        definition = descriptor.definition(name)
        if hints := {key: value for key, value in description.annotations.get(name, {}).items() if "Hint" in key}:
            definition["annotations"] = hints
        tool = descriptor if isinstance(descriptor, ConnectorTool) else ConnectorTool()
        options = ToolOptions(safety="gated" if description.requires_approval(name) else None, undo=tool.revert)
        yield from declared_entries(definition, _executor(name, tool.execute), options)


def declared_entries(definition: Json, invoke: Invoke, options: ToolOptions) -> Iterator[Entry]:
    """The tool and, where its undo is a function, a hidden companion that a stored undo plan can name."""
    spec = ToolSpec(
        definition,
        safety=options.safety or (None if options.undo is None else "undoable"),
        identities=tuple(Identity(each.name, each.required, each.description) for each in options.identities),
        category=options.category,
        exact_output=True,
    )
    undo = options.undo
    if not callable(undo):
        yield Entry(replace(spec, undo=None if undo is None else dict(undo)), invoke)
        return
    companion = {
        "name": f"{spec.name}__undo",
        "description": f"Undo a call of {spec.name}.",
        "inputSchema": {"type": "object", "properties": {"arguments": {"type": "object"}, "result": {}}},
    }
    rule = {"inverse": companion["name"], "arguments": {"arguments": "$arguments", "result": "$result"}}
    yield Entry(replace(spec, undo=rule), invoke)
    yield Entry(
        replace(spec, definition=companion, safety="gated", hidden=True),
        lambda given, context: run(undo, given["arguments"], given.get("result"), **_context_for(undo, context)),
    )


def _function_entries(name: str, function: Callable[..., Any], options: ToolOptions) -> list[Entry]:
    from toolcrib.connectors.functions.signatures import Signature

    signature = Signature(function)

    async def invoke(arguments: Json, context: ToolContext) -> Any:
        try:
            args, kwargs = signature.bind(arguments, context)
        except InvalidArgumentsError as error:
            raise Passed(error) from None
        return await run(function, *args, **kwargs)

    description = signature.description if options.description is None else options.description
    definition = {"name": name, "description": description, "inputSchema": signature.input_schema}
    if signature.output_schema is not None:
        definition["outputSchema"] = signature.output_schema
    return list(declared_entries(definition, invoke, options))


def _executor(name: str, execute: Callable[..., Any] | None) -> Invoke:
    async def invoke(arguments: Json, context: ToolContext) -> Any:
        if execute is None:
            raise Passed(ConnectorError(f"{name} is only described. Give it an `execute` function to call it."))
        return await run(execute, arguments, **_context_for(execute, context))

    return invoke


def _context_for(function: Callable[..., Any], context: ToolContext) -> Json:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-ins have no signature.
        return {}
    return {each.name: context for each in parameters if each.name == "ctx" or "ToolContext" in str(each.annotation)}


def _name(function: Any) -> str:
    if isinstance(function, functools.partial):
        return _name(function.func)
    return str(getattr(function, "__name__", type(function).__name__))
