"""From one operation of a document to a tool."""

from collections.abc import Callable
from contextlib import suppress

from toolcrib.connectors.openapi import routes, swagger
from toolcrib.connectors.openapi.document import Document, Unusable, list_of, object_of, text_of
from toolcrib.connectors.openapi.model import (
    FORM,
    JSON_PATCH,
    MERGE_PATCH,
    MULTIPART,
    Body,
    FileField,
    Operation,
    Parameter,
    Style,
    essence,
    is_json,
    is_text,
)
from toolcrib.connectors.openapi.multipart import file_fields
from toolcrib.connectors.openapi.schemas import FILE, Schemas
from toolcrib.connectors.openapi.security import Security
from toolcrib.listing import Json, ToolSpec
from toolcrib.omissions import is_telling

_LOCATIONS = ("path", "query", "header", "cookie")
# OpenAPI says to ignore the first three as parameters. The others would let an argument redirect or reframe a request.
_OWN_HEADERS = frozenset(
    {"accept", "content-type", "authorization", "host", "content-length", "transfer-encoding", "connection", "upgrade"}
    | {"x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url"}
)


class Converter:
    def __init__(self, document: Document, security: Security, report: Callable[[str, str], None]) -> None:
        self._document = document
        self._security = security
        self._report = report
        self._inputs = Schemas(document, "request")
        self._outputs = Schemas(document, "response")

    def convert(self, name: str, method: str, path: str, item: Json, operation: Json) -> Operation:
        if not path.startswith("/") or routes.climbs(routes.split(path)[0]):
            raise Unusable("its path must begin with / and have no . or .. in it")
        declared = self._declared_parameters(item, operation)
        if self._document.is_swagger:
            operation, declared = swagger.upgrade(self._document, operation, declared)
        alternatives = self._security.alternatives(operation)
        body, body_schema, body_required = self._body(operation)
        properties: Json = {}
        parameters, required = [], []
        usable = self._usable(declared, path)
        names = {each["name"] for each in usable}
        for each in usable:
            argument = each["name"]
            while argument in properties or (body and argument == "body") or argument in names - {each["name"]}:
                argument += f"_{each['in']}"
            properties[argument], style = self._parameter(each)
            parameters.append(Parameter(argument, each["name"], each["in"], style))
            if each["in"] == "path" or each.get("required") is True:
                required.append(argument)
        if body:
            properties["body"] = body_schema
            required += ["body"] * body_required
        schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
        definition = {"name": name, "description": _description(method, path, operation)}
        accept, output = self._output(name, method, operation)
        spec = ToolSpec(
            {**definition, "inputSchema": self._inputs.complete(schema), **output},
            http_method=method,
            http_path=path,
            identities=self._security.identities(alternatives),
            exact_output=True,
            reply_headers=self._telling_headers(operation),
        )
        server = "" if self._document.is_swagger else self._document.server(operation, item)
        return Operation(spec, method, path, tuple(parameters), body, accept, alternatives, server)

    def _declared_parameters(self, item: Json, operation: Json) -> list[Json]:
        found = {}
        for node in (*list_of(item, "parameters"), *list_of(operation, "parameters")):
            parameter = self._document.follow(node, "a parameter")
            name, location = parameter.get("name"), parameter.get("in")
            if not isinstance(name, str | int) or not isinstance(location, str):
                raise Unusable('a parameter has no "name" or no "in"')
            found[location, str(name).lower() if location == "header" else name] = parameter | {"name": str(name)}
        return list(found.values())

    def _usable(self, declared: list[Json], path: str) -> list[Json]:
        """The parameters that a caller gives, the path's first so that they keep their names."""
        if strays := [each for each in declared if each["in"] not in _LOCATIONS]:
            raise Unusable(f"its parameter {strays[0]['name']} is in {strays[0]['in']!r}, which is not supported")
        in_path = {each["name"]: each for each in declared if each["in"] == "path"}
        variables = dict.fromkeys(routes.VARIABLE.findall(routes.split(path)[0]))
        undeclared = {"in": "path", "schema": {"type": ["string", "integer"]}}
        return [in_path.get(name, undeclared | {"name": name}) for name in variables] + [
            each
            for location in _LOCATIONS[1:]
            for each in declared
            if each["in"] == location
            and not (location == "header" and each["name"].lower() in _OWN_HEADERS)
            and not self._security.supplies(location, each["name"])
        ]

    def _parameter(self, parameter: Json) -> tuple[Json, Style]:
        media_type, media = next(iter(object_of(parameter, "content").items()), ("", parameter))
        schema = self._inputs.convert(self._document.follow(media or {}, "a parameter's content").get("schema"))
        default = "simple" if parameter["in"] in ("path", "header") else "form"
        return schema | _notes(parameter), _style(parameter, default, as_json=is_json(media_type))

    def _body(self, operation: Json) -> tuple[Body | None, Json, bool]:
        request = self._document.follow(operation.get("requestBody") or {}, "its request body")
        content = object_of(request, "content")
        if not content:
            return None, {}, False
        media_type = min(content, key=_preference)
        media = object_of(content, media_type)
        schema = self._inputs.convert(media.get("schema"))
        if "*" in media_type:
            is_file = schema.get("format") == "binary"
            media_type = "application/octet-stream" if is_file else "application/json"
        body = Body(media_type)
        if essence(media_type) in (FORM, MULTIPART):
            body, schema = self._form(media_type, media, schema)
        elif essence(media_type).endswith("merge-patch+json"):
            steps = next((each for each in content if essence(each) == JSON_PATCH), None)
            body = Body(media_type, list_type=steps)
            listed = self._inputs.convert(object_of(content, steps or "").get("schema"))
            if listed.get("type") == "array" and listed != schema:
                schema = {"anyOf": [schema, listed]}
        elif not is_json(media_type):
            schema = {"type": "string", "description": f"As {media_type}."} if is_text(media_type) else FILE
        return body, schema | _notes(request), request.get("required") is True

    def _form(self, media_type: str, media: Json, schema: Json) -> tuple[Body, Json]:
        encodings = {name: each for name, each in object_of(media, "encoding").items() if isinstance(each, dict)}
        styles = {name: _style(each, "form") for name, each in encodings.items() if each.keys() & {"style", "explode"}}
        content_types = {name: text_of(each, "contentType").partition(",")[0] for name, each in encodings.items()}
        files: dict[str, FileField] = {}
        if essence(media_type) == MULTIPART:
            files, schema = file_fields(self._inputs, schema, content_types, self._document.version)
        return Body(media_type, files, styles, content_types), schema

    def _output(self, name: str, method: str, operation: Json) -> tuple[str, Json]:
        """The Accept header, and the output schema if every successful response has one."""
        responses = object_of(operation, "responses")
        statuses = sorted(status for status in responses if status.startswith("2"))
        kinds: list[str] = []
        schemas: list[Json] = []
        try:
            for status in statuses or responses.keys() & {"default"}:
                content = object_of(self._document.follow(responses[status] or {}, f"response {status}"), "content")
                kinds += content
                schema = self._response_schema(status, content)
                if schema not in schemas:
                    schemas.append(schema)
            known = schemas and all(schemas) and method != "HEAD"
            union = schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
            output = {"outputSchema": self._outputs.complete(union)} if known else {}
        except Unusable as error:
            self._report(name, f"it can be called, but its result has no type: {error}")
            output = {}
        preferred = next((kind for kind in kinds if is_json(kind) and kind.isascii() and kind.isprintable()), None)
        return preferred or ("*/*" if kinds else "application/json, */*;q=0.5"), output

    def _telling_headers(self, operation: Json) -> str:
        names: set[str] = set()
        for status, response in object_of(operation, "responses").items():
            with suppress(Unusable):
                if status.startswith("2"):
                    names.update(map(str.lower, object_of(self._document.follow(response, "a response"), "headers")))
        return " ".join(sorted(filter(is_telling, names)))

    def _response_schema(self, status: str, content: Json) -> Json:
        if not content:
            return {"type": "null"} if status in ("204", "205") else {}
        media_type = min(content, key=_preference)
        if is_json(media_type) or media_type == "*/*":
            schema = self._outputs.convert(object_of(content, media_type).get("schema"))
            return {} if schema.get("format") == "binary" else schema
        return {"type": "string"} if is_text(media_type) else {}


def _preference(media_type: str) -> int:
    kind = essence(media_type)
    json_ranks = (kind == "application/json", kind == MERGE_PATCH, is_json(kind) and kind != JSON_PATCH, is_json(kind))
    ranks = (*json_ranks, kind == FORM, kind == MULTIPART, is_text(kind), True)
    return ranks.index(True)


def _style(owner: Json, default: str, *, as_json: bool = False) -> Style:
    name = text_of(owner, "style") or default
    explode = owner.get("explode")
    return Style(
        name, explode if isinstance(explode, bool) else name == "form", owner.get("allowReserved") is True, as_json
    )


def _notes(owner: Json) -> Json:
    notes = {"description": text_of(owner, "description"), "deprecated": owner.get("deprecated") is True}
    return {key: value for key, value in notes.items() if value}


def _description(method: str, path: str, operation: Json) -> str:
    summary, details = text_of(operation, "summary"), text_of(operation, "description")
    text = details if details.startswith(summary) else f"{summary}\n\n{details}".strip()
    return ("Deprecated. " if operation.get("deprecated") is True else "") + (text or f"{method} {path}")
