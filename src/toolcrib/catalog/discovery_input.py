"""What each discovery call takes."""

import math
from collections.abc import Mapping
from typing import Any

from toolcrib.errors import InvalidArgumentsError, NotFoundError
from toolcrib.listing import SAFETY_CLASSES, Json
from toolcrib.suggest import nearest_names
from toolcrib.text import shorten


def _takes(description: str, *required: str, **properties: Json) -> Json:
    schema = {"type": "object", "description": description, "properties": properties, "additionalProperties": False}
    return {**schema, "required": list(required)} if required else schema


def _text(description: str) -> Json:
    return {"type": "string", "description": description}


_FUNCTION_NAME = _text("A function's name, or `service.name` where two services share it.")

INPUT_SCHEMAS: Mapping[str, Json] = {
    "discover_tools": _takes(
        "List the functions that pass every filter, by service.",
        pluginId=_text("Only this plugin's services."),
        category=_text("Only functions in this category."),
        functionNameContains=_text("Only functions with this in their name, in any letter case."),
        builtinOnly={"type": "boolean", "description": "Only built-in services."},
        requiresIdentity=_text("Only functions that list this identity, as required or optional."),
        safety={**_text("Only functions of this safety class."), "enum": list(SAFETY_CLASSES)},
        limit={"type": "integer", "minimum": 1, "description": "The most functions on a page. All, by default."},
        cursor=_text("The nextCursor of the page before."),
    ),
    "get_tool_schema": _takes("Give one function's schemas and service.", "functionName", functionName=_FUNCTION_NAME),
    "list_tool_names": _takes("List the name of every function."),
    "list_tool_categories": _takes("List the declared categories."),
    "get_rpc_invocation_info": _takes("Say how to call one function.", "functionName", functionName=_FUNCTION_NAME),
    "invoke_tool": _takes(
        "Call one function and give its result.",
        "functionName",
        functionName=_FUNCTION_NAME,
        parameters={"type": "object", "description": "The function's arguments."},
        timeoutMs={"type": "number", "minimum": 1, "description": "How long to wait, in milliseconds."},
    ),
}

_TYPES: Mapping[str, tuple[type, ...]] = {
    "string": (str,),
    "boolean": (bool,),
    "integer": (int, float),
    "number": (int, float),
    "object": (dict,),
}


def check_input(name: str, input: object) -> Json:
    """Check a call's JSON input, and give it without its nulls, which count as absent."""
    if name not in INPUT_SCHEMAS:
        raise NotFoundError(f"There is no discovery call {shorten(name, 80)!r}. Use {', '.join(INPUT_SCHEMAS)}.")
    if not isinstance(input, dict | None):
        raise InvalidArgumentsError(f"{name} takes one JSON object.", paths=[""])
    schema = INPUT_SCHEMAS[name]
    given = {key: value for key, value in (input or {}).items() if value is not None}
    faults = {key: "is required" for key in schema.get("required", ()) if key not in given}
    for key, value in given.items():
        if fault := _fault(key, value, schema["properties"]):
            faults[shorten(str(key), 80)] = fault
    if faults:
        listed = "; ".join(f"{key} {fault}" for key, fault in faults.items())
        raise InvalidArgumentsError(f"{name}: {shorten(listed, 1000)}.", paths=list(faults))
    return given


def _fault(key: object, value: Any, properties: Json) -> str | None:
    if key not in properties:
        if near := nearest_names(str(key), properties, 1):
            return f"is not known (did you mean {near[0]}?)"
        return f"is not known (it takes {', '.join(properties) or 'nothing'})"
    schema = properties[key]
    kind = schema["type"]
    if not _is_a(kind, value):
        return f"must be {'an' if kind[0] in 'io' else 'a'} {kind}"
    if "minimum" in schema and value < schema["minimum"]:
        return f"must be at least {schema['minimum']}"
    if value and value not in schema.get("enum", [value]):
        return f"must be one of {', '.join(schema['enum'])}"
    return None


def _is_a(kind: str, value: Any) -> bool:
    if not isinstance(value, _TYPES[kind]) or (isinstance(value, bool) and kind != "boolean"):
        return False
    return not isinstance(value, float) or (value.is_integer() if kind == "integer" else math.isfinite(value))
