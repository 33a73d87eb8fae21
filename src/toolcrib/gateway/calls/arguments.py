"""Arguments, checked against a tool's own JSON Schema before anything is sent."""

import copy
import json
from contextlib import suppress
from typing import Any

from jsonschema_rs import ReferencingError

from toolcrib.errors import InvalidArgumentsError
from toolcrib.gateway.calls.faults import MOST_FAULTS, Fault, Faults
from toolcrib.gateway.calls.validator import Budget, OutOfTime, Validator
from toolcrib.listing import Json
from toolcrib.results import parse_container
from toolcrib.text import shorten

MAX_ARGUMENT_CHARS = 64 * 1024 * 1024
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
    plain: Json = json.loads(text)
    return plain


def whole_reply_advice(path: str) -> str:
    return f'For the whole reply, write codemode.call("{path}", arguments, {{"raw": true}}).'


class Checker:
    def __init__(self, path: str, schema: Json) -> None:
        self._path = path
        self._schema = schema
        self.fault: str | None = None
        """Why the schema cannot be compiled, if it cannot."""
        self._validator = self._compile()

    def _compile(self) -> Validator | None:
        for schema in (self._schema, *({**self._schema, "$schema": draft} for draft in _OLDER_DRAFTS)):
            try:
                validator = Validator(schema)
            except Exception as error:  # The library has no common base for its errors.
                self.fault = self.fault or shorten(str(error).partition("\n")[0], 200)
            else:
                self.fault = None
                return validator
        return None

    def check(self, arguments: Json) -> Json:
        """Gives the arguments, mended where the schema refuses them and says how. See `_mended`."""
        if self._validator is None or self._validator.accepts_at_once(arguments):
            return arguments
        with Budget(arguments) as budget:
            try:
                if self._validator.accepts(arguments):
                    return arguments
            except ValueError as error:
                raise InvalidArgumentsError(f"The arguments of {self._path} cannot be checked: {error}.") from None
            except OutOfTime:
                raise InvalidArgumentsError(
                    f"The arguments of {self._path} take too long to check against its schema. Check each against its"
                    " pattern, or send fewer at once. A person can also set check_arguments = false for the tool."
                ) from None
            faults: list[Fault] = []
            # The verdict stands even if there is no time left to explain it, or the schema is too odd to follow.
            with suppress(OutOfTime, RecursionError, ValueError, TypeError, AttributeError, ReferencingError):
                faults = Faults(self._validator, budget).of(arguments)
                mended = _mended(arguments, faults)
                if mended != arguments:  # Decoded text may lack defaults in turn.
                    mended = _mended(mended, Faults(self._validator, budget).of(mended))
                    if self._validator.accepts(mended):
                        return mended
        raise self._refusal(faults)

    def _refusal(self, faults: list[Fault]) -> InvalidArgumentsError:
        worst = ([fault for fault in faults if not fault.default] or faults)[:MOST_FAULTS]
        fields = {shorten(".".join(map(str, fault.at)), 1000): fault.text for fault in worst}
        listed = "; ".join(f"{field}: {text}" if field else text for field, text in fields.items())
        wants_raw = "raw" in fields and "raw" not in (self._schema.get("properties") or ())
        advice = whole_reply_advice(self._path) if wants_raw else self._usage()
        return InvalidArgumentsError(
            f"Wrong arguments for {self._path}: {listed or 'they do not fit its schema'}. {advice}",
            paths=[field for field in fields if field],
        )

    def _usage(self) -> str:
        required = self._schema.get("required") or ()
        names = [name if name in required else f"{name}?" for name in self._schema.get("properties") or {}]
        takes = shorten(", ".join(names), 400) if names else "no named arguments"
        return f"It takes {takes}; describe {self._path} for the types."


def _mended(arguments: Json, faults: list[Fault]) -> Json:
    """With its default for each required property that is missing, and each refused argument of JSON text decoded."""
    mendable = [fault for fault in faults if fault.default or len(fault.at) == 1]
    mended: Json = json.loads(_encode(arguments)) if mendable else arguments
    for fault in mendable:
        holder: Any = mended
        for step in fault.at[:-1]:
            holder = holder[step]
        if fault.default:
            holder[fault.at[-1]] = copy.deepcopy(fault.default[0])
        elif isinstance(text := holder.get(fault.at[0]), str):
            holder[fault.at[0]] = parse_container(text)
    return mended
