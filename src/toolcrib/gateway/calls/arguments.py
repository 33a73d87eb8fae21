"""Arguments, checked against a tool's own JSON Schema before anything is sent."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import jsonschema_rs

from toolcrib.errors import InvalidArgumentsError
from toolcrib.listing import Json
from toolcrib.results import parse_container
from toolcrib.text import shorten

MAX_ARGUMENT_CHARS = 64 * 1024 * 1024
_MOST_FAULTS = 5
_OLDER_DRAFTS = ("http://json-schema.org/draft-07/schema#", "http://json-schema.org/draft-04/schema#")
_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode


def plain_copy(path: str, arguments: Any) -> Json:
    """A private copy in plain JSON, so that what is checked, shown, stored and sent is one and the same."""
    if arguments is None:
        return {}
    if isinstance(arguments, str):
        arguments = parse_container(arguments)
    if not isinstance(arguments, dict):
        raise InvalidArgumentsError(f'{path} takes one object of named arguments, as in {path}({{"name": value}}).')
    try:
        text = _encode(arguments)
        text.encode()
    except UnicodeEncodeError:
        raise InvalidArgumentsError(
            f"The arguments of {path} hold half of a surrogate pair, which is not text."
        ) from None
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArgumentsError(f"The arguments of {path} are not plain JSON: {error}.") from None
    if len(text) > MAX_ARGUMENT_CHARS:
        raise InvalidArgumentsError(f"The arguments of {path} pass the limit of {MAX_ARGUMENT_CHARS:,} characters.")
    copy: Json = json.loads(text)
    return copy


class Checker:
    def __init__(self, path: str, schema: Json) -> None:
        self._path = path
        self._schema = schema
        self.fault: str | None = None
        """Why the schema cannot be compiled, if it cannot."""
        self._validator = self._compile()

    def _compile(self) -> Any:
        for schema in (self._schema, *({**self._schema, "$schema": draft} for draft in _OLDER_DRAFTS)):
            try:
                validator = jsonschema_rs.validator_for(schema, validate_formats=False, offline=True)
            except Exception as error:  # The library has no common base for its errors.
                self.fault = self.fault or shorten(str(error).partition("\n")[0], 200)
            else:
                self.fault = None
                return validator
        return None

    def check(self, arguments: Json) -> Json:
        """Gives the arguments, with a JSON string decoded only where the schema refuses it and takes its content."""
        try:
            if self._validator is None or self._validator.is_valid(arguments):
                return arguments
            errors = list(itertools.islice(self._validator.iter_errors(arguments), 100))
        except ValueError as error:
            raise InvalidArgumentsError(f"The arguments of {self._path} cannot be checked: {error}.") from None
        refused = {error.instance_path[0] for error in errors if len(error.instance_path) == 1}
        decoded = {
            name: parse_container(value) if name in refused and isinstance(value, str) else value
            for name, value in arguments.items()
        }
        if self._validator.is_valid(decoded):
            return decoded
        faults = dict(itertools.islice((fault for error in errors for fault in _faults(error)), _MOST_FAULTS))
        listed = "; ".join(f"{field}: {text}" if field else text for field, text in faults.items())
        raise InvalidArgumentsError(
            f"Wrong arguments for {self._path}: {listed}. {self._usage()}", paths=[field for field in faults if field]
        )

    def _usage(self) -> str:
        required = self._schema.get("required") or ()
        names = [name if name in required else f"{name}?" for name in self._schema.get("properties") or {}]
        takes = shorten(", ".join(names), 400) if names else "no named arguments"
        return f"It takes {takes}; describe {self._path} for the types."


def _faults(error: Any) -> Iterator[tuple[str, str]]:
    """Each fault as the field at fault and what is wrong with it."""
    branches = [branch for branch in getattr(error.kind, "context", None) or () if branch]
    if branches:
        # Of a union's branches, the one that got furthest into the value is most likely the one that was meant.
        nearest = max(branches, key=lambda branch: (len(branch[0].instance_path), -len(branch)))
        for each in nearest:
            yield from _faults(each)
        return
    steps = [str(step) for step in error.instance_path]
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
        yield ".".join([*steps, str(error.kind.property)]), "it is required"
        return
    message = error.message
    yield ".".join(steps), message if len(message) <= 300 else f"{message[:100]}…{message[-200:]}"
