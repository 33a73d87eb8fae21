"""The OpenAPI document, made from the same table as the routes."""

import typing
from collections.abc import Mapping
from typing import Any

from toolcrib import __version__
from toolcrib.listing import Json
from toolcrib.serve.http.operations import OPERATIONS, Operation

_SCALARS: Mapping[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}


class Fault(typing.TypedDict):
    code: str
    message: str


class Failure(typing.TypedDict):
    error: Fault


class PendingCall(typing.TypedDict):
    id: str
    path: str
    arguments: Json
    reason: str


class Paused(typing.TypedDict):
    status: str
    runId: str
    pending: list[PendingCall]
    plan: dict[str, Any]
    message: str


def document(base_url: str) -> Json:
    schemas: Json = {}
    return {
        "openapi": "3.1.0",
        "info": {"title": "toolcrib", "version": __version__, "description": "Find and call the gateway's tools."},
        "servers": [{"url": base_url}],
        "security": [{"bearer": []}],
        "paths": {each.path: {each.method.lower(): _operation(each, schemas)} for each in OPERATIONS},
        "components": {"schemas": schemas, "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(operation: Operation, schemas: Json) -> Json:
    replies = {"200": ("Done.", operation.gives), "default": ("Refused or failed.", Failure)}
    if operation.may_pause:
        replies["202"] = "A call waits for a person. Resume the run once they have decided.", Paused
    described: Json = {
        "operationId": operation.name,
        "summary": operation.summary,
        "parameters": _parameters(operation),
        "responses": {
            status: {"description": text, "content": _content(_schema(kind, schemas))}
            for status, (text, kind) in replies.items()
        },
    }
    if operation.method == "POST":
        described["requestBody"] = {"required": bool(operation.needs), "content": _content(operation.input_schema)}
    return described


def _parameters(operation: Operation) -> list[Json]:
    parameters: list[Json] = []
    if "{id}" in operation.path:
        about = "The id of a run, or of one of its calls."
        parameters.append(
            {"name": "id", "in": "path", "required": True, "description": about, "schema": {"type": "string"}}
        )
    if operation.method == "GET":
        for name, schema in operation.takes.items():
            parameters.append({"name": name, "in": "query", "required": name in operation.needs, "schema": schema})
    return parameters


def _content(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def _schema(kind: Any, schemas: Json) -> Json:
    """pydantic would do this, but refuses the standard library's `TypedDict` on Python 3.11."""
    if typing.is_typeddict(kind):
        properties = {name: _schema(each, schemas) for name, each in typing.get_type_hints(kind).items()}
        schemas[kind.__name__] = {
            "type": "object",
            "properties": properties,
            "required": sorted(kind.__required_keys__),
        }
        return {"$ref": f"#/components/schemas/{kind.__name__}"}
    if typing.get_origin(kind) is list:
        return {"type": "array", "items": _schema(typing.get_args(kind)[0], schemas)}
    if typing.get_origin(kind) is dict:
        return {"type": "object", "additionalProperties": _schema(typing.get_args(kind)[1], schemas)}
    return {} if kind is Any else {"type": _SCALARS[kind]}
