"""Property keys that every model API takes. One such as `filter[status]` makes some refuse the whole request."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from toolcrib.errors import InputError
from toolcrib.listing import Json

_SAFE = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_HOLD_SCHEMAS = ("items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_NAME_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")


class SafeKeys:
    """One input schema's stand-ins for its unsafe keys.

    A key that is used below the top gets a hash, since it is put back at any depth, also among free-form data.
    """

    def __init__(self, schema: Json) -> None:
        self._schema = schema
        top, *inner = (_properties(each) for each in _schemas_in(schema))
        nested = {key for properties in inner for key in properties}
        taken = {*top, *nested}
        self._safe: dict[str, str] = {}
        for key in sorted(key for key in taken if not _SAFE.fullmatch(key)):
            stem = re.sub(r"[^a-zA-Z0-9_.-]+", "_", key).strip("_")
            if key in nested or stem in taken or not _SAFE.fullmatch(stem):
                stem = f"{stem[:57]}_{hashlib.sha256(key.encode(errors='surrogatepass')).hexdigest()[:6]}"
            taken.add(stem)
            self._safe[key] = stem
        self._at_top = {safe: key for key, safe in self._safe.items()}
        self._below = {safe: key for key, safe in self._safe.items() if key in nested}

    def schema(self) -> Json:
        return dict(self._renamed(self._schema)) if self._safe else self._schema

    def restore(self, arguments: Json) -> Json:
        """Either spelling is taken."""
        return dict(self._restored(arguments, self._at_top))

    def _renamed(self, schema: Any) -> Any:
        if isinstance(schema, list):
            return [self._renamed(each) for each in schema]
        if not isinstance(schema, dict):
            return schema
        renamed = dict(schema)
        for keyword, value in schema.items():
            if keyword in _HOLD_SCHEMAS:
                renamed[keyword] = self._renamed(value)
            elif keyword in _NAME_SCHEMAS and isinstance(value, dict):
                renamed[keyword] = {key: self._renamed(each) for key, each in value.items()}
        if properties := _properties(renamed):
            renamed["properties"] = {self._safe.get(key, key): self._noted(key, one) for key, one in properties.items()}
        if isinstance(required := schema.get("required"), list):
            renamed["required"] = [self._safe.get(key, key) if isinstance(key, str) else key for key in required]
        if isinstance(reference := schema.get("$ref"), str):
            renamed["$ref"] = re.sub(r"(?<=/properties/)[^/]+", self._pointer_step, reference)
        return renamed

    def _noted(self, key: str, schema: Any) -> Any:
        """The tool's own words speak of the original key."""
        if key not in self._safe or not isinstance(schema, dict):
            return schema
        return {**schema, "description": f"Sent as `{key}`. {schema.get('description') or ''}".strip()}

    def _pointer_step(self, step: re.Match[str]) -> str:
        return self._safe.get(unquote(step[0]).replace("~1", "/").replace("~0", "~"), step[0])

    def _restored(self, value: Any, originals: dict[str, str]) -> Any:
        if not originals or not isinstance(value, dict | list):
            return value
        if isinstance(value, list):
            return [self._restored(each, originals) for each in value]
        if twice := next((key for key in value if originals.get(key) in value), None):
            raise InputError(f"{twice} and {originals[twice]} are the same argument. Give only one of them.")
        return {originals.get(key, key): self._restored(each, self._below) for key, each in value.items()}


def _properties(schema: Json) -> Json:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def _schemas_in(schema: Json) -> Iterator[Json]:
    """Itself first."""
    waiting: list[Any] = [schema]
    while waiting:
        if isinstance(each := waiting.pop(), list):
            waiting += each
        elif isinstance(each, dict):
            yield each
            for keyword, value in each.items():
                if keyword in _HOLD_SCHEMAS:
                    waiting.append(value)
                elif keyword in _NAME_SCHEMAS and isinstance(value, dict):
                    waiting += value.values()
