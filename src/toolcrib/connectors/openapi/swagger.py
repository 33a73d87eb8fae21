"""Swagger 2.0 operations, rewritten in the shape of OpenAPI 3."""

from toolcrib.connectors.openapi.document import Document, list_of, object_of
from toolcrib.connectors.openapi.model import FORM, MULTIPART
from toolcrib.listing import Json

_STYLES = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}


def upgrade(document: Document, operation: Json, parameters: list[Json]) -> tuple[Json, list[Json]]:
    def media_types(key: str) -> list[str]:
        listed = list_of(operation if key in operation else document.root, key)
        return [each for each in listed if isinstance(each, str)] or ["application/json"]

    upgraded = dict(operation)
    if body := next((each for each in parameters if each["in"] == "body"), None):
        upgraded["requestBody"] = body | {"content": dict.fromkeys(media_types("consumes"), body)}
    elif fields := [each for each in parameters if each["in"] == "formData"]:
        upgraded["requestBody"] = _form(fields, media_types("consumes"))
    upgraded["responses"] = {
        status: _response(document.follow(response, f"response {status}"), media_types("produces"))
        for status, response in object_of(operation, "responses").items()
        if status.startswith("2") or status == "default"
    }
    plain = [each for each in parameters if each["in"] not in ("body", "formData")]
    return upgraded, [each | _style(each) | {"schema": each.get("schema", each)} for each in plain]


def _style(parameter: Json) -> Json:
    layout = str(parameter.get("collectionFormat", "csv"))
    return {"explode": layout == "multi"} | ({"style": _STYLES[layout]} if layout in _STYLES else {})


def _form(fields: list[Json], consumes: list[str]) -> Json:
    required = [each["name"] for each in fields if each.get("required") is True]
    has_file = any(each.get("type") == "file" for each in fields)
    media = {
        "schema": {"type": "object", "properties": {each["name"]: each for each in fields}, "required": required},
        "encoding": {each["name"]: _style(each) for each in fields if each.get("type") == "array"},
    }
    multipart = has_file or (MULTIPART in consumes and FORM not in consumes)
    return {"required": bool(required), "content": {MULTIPART if multipart else FORM: media}}


def _response(response: Json, produces: list[str]) -> Json:
    content = dict.fromkeys(produces, response) if "schema" in response else {}
    return {"content": content, "headers": object_of(response, "headers")}
