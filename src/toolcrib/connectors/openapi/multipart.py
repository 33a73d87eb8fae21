"""Which fields of a multipart body hold files: OpenAPI 3.0 gives them a format, and 3.1 a media type or no type."""

from collections.abc import Mapping
from typing import Any

from toolcrib.connectors.openapi.document import text_of
from toolcrib.connectors.openapi.model import FileField, essence, is_json
from toolcrib.connectors.openapi.schemas import Schemas, as_file
from toolcrib.listing import Json

_TELLING = frozenset({"type", "enum", "const", "properties", "items", "oneOf", "not"})
_MAX_PARTS = 32


def file_fields(
    schemas: Schemas, schema: Json, content_types: Mapping[str, str], version: str
) -> tuple[dict[str, FileField], Json]:
    """The fields that take files, and the body's schema with the form of a file in those that lacked it."""
    fields, replaced = {}, {}
    for name, field in schemas.properties(schema).items():
        own = field if isinstance(field, dict) else {} if field else {"not": {}}
        parts = _parts(schemas, own)
        singles = [part for part in parts if "array" not in _types(part)]
        kinds = {kind for part in singles for kind in _types(part)} - {"null"}
        declared = content_types.get(name, "")
        media_type = next(filter(None, (text_of(part, "contentMediaType") for part in parts)), "")
        if any(part.get("format") == "binary" for part in parts):
            fields[name] = FileField()
            continue
        if any("contentEncoding" in part or part.get("format") in ("byte", "base64") for part in parts):
            continue  # The caller gives the encoded text, which is sent as it is.
        of_a_file = not _is_plain(declared or media_type)
        if kinds == {"string"} and (of_a_file or media_type):
            fields[name] = FileField(media_type, of_a_file)
            many = next((part for part in parts if "array" in _types(part)), None)
            given = {**many, "items": as_file({})} if many else as_file(own)
            nullable = any("null" in _types(part) for part in parts)
            replaced[name] = {"anyOf": [given, {"type": "null"}]} if nullable else given
        elif singles and not any(part.keys() & _TELLING for part in singles) and not is_json(declared):
            # A careless document leaves out the type of a text field too, but it describes the field.
            fields[name] = FileField(media_type, of_a_file or (version >= "3.1" and not any(singles)))
            if fields[name].text_is_file:
                replaced[name] = as_file(own, own)
    return fields, schemas.with_properties(schema, replaced)


def _parts(schemas: Schemas, schema: Json) -> list[Json]:
    """A field's schema, with its items and whatever they are made of."""
    found: list[Json] = []
    waiting: list[Any] = [schema]
    for part in waiting:
        if isinstance(part, dict) and len(found) < _MAX_PARTS:
            found.append(part)
            waiting += [part.get("items"), *schemas.parts(part)]
    return found


def _types(schema: Json) -> list[str]:
    kind = schema.get("type", [])
    return kind if isinstance(kind, list) else [kind]


def _is_plain(media_type: str) -> bool:
    return essence(media_type) in ("", "text/plain") or is_json(media_type)
