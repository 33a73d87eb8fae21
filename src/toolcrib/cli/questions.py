"""Answering a server's elicitation at the terminal."""

import asyncio
from typing import Any

import jsonschema_rs

from toolcrib.cli.asking import Terminal
from toolcrib.cli.inputs import typed
from toolcrib.cli.output import tell
from toolcrib.cli.showing import hanging, warn, wrapped
from toolcrib.display.values import exact
from toolcrib.errors import InputError
from toolcrib.listing import Json
from toolcrib.text import printable

_BOOLEANS = {"y": True, "yes": True, "n": False, "no": False}


class Questions:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._one_at_a_time = asyncio.Lock()

    async def answer(self, params: Json) -> Json:
        """Takes the params of `elicitation/create`, and gives its result."""
        async with self._one_at_a_time:
            tell("\n" + hanging(f"The server asks: {params.get('message', '')}"), fg="cyan")
            if params.get("mode") == "url":
                tell(f"If you trust it, open {printable(str(params.get('url')))}")
            try:
                if (await self._ask("Answer it? [Y/n]")).strip().lower() not in ("", "y", "yes"):
                    return {"action": "decline"}
                if params.get("mode") == "url":
                    return {"action": "accept"}
                return {"action": "accept", "content": await self._form(_object(params.get("requestedSchema")))}
            except EOFError:
                return {"action": "cancel"}

    async def _form(self, schema: Json) -> Json:
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        answers = {
            name: await self._field(name, _object(field), name in required)
            for name, field in _object(schema.get("properties")).items()
        }
        return {name: value for name, value in answers.items() if value is not None}

    async def _field(self, name: str, field: Json, required: bool) -> Any:
        if about := field.get("description") or field.get("title"):
            tell(wrapped(str(about), "  "), dim=True)
        while True:
            text = await self._ask(f"  {name} ({_hint(field, required)}):")
            if not text and ("default" in field or not required):
                return field.get("default")
            try:
                value = _value(text, field)
            except InputError as error:
                warn(f"  {error.message}")
            else:
                return value

    async def _ask(self, prompt: str) -> str:
        if (answer := await self._terminal.ask(prompt)) is None:
            raise EOFError
        return answer


def _value(text: str, field: Json) -> Any:
    if not text:
        raise InputError("It needs an answer. Ctrl-D cancels the question.")
    value: Any
    if field.get("type") == "boolean" and text.strip().lower() in _BOOLEANS:
        value = _BOOLEANS[text.strip().lower()]
    elif field.get("type") == "array" and not text.startswith("["):
        value = [typed(item.strip(), field.get("items"), field) for item in text.split(",")]
    else:
        value = typed(text, field, field)
    try:
        validator = jsonschema_rs.validator_for(field, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError):  # The server can judge the answer by its own broken schema.
        return value
    for error in validator.iter_errors(value):
        raise InputError(f"{error.message}. Try again.")
    return value


def _hint(field: Json, required: bool) -> str:
    several = field.get("type") == "array"
    one = _object(field.get("items")) if several else field
    titled: list[Any] = next((one[key] for key in ("oneOf", "anyOf") if isinstance(one.get(key), list)), [])
    choices = one["enum"] if isinstance(one.get("enum"), list) else [_object(each).get("const") for each in titled]
    kind = "y/n" if one.get("type") == "boolean" else " | ".join(map(str, choices)) or str(one.get("type", "text"))
    unanswered = f"; default {exact(field['default'])}" if "default" in field else "" if required else "; optional"
    return f"{kind}{', with commas between' if several else ''}{unanswered}"


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
