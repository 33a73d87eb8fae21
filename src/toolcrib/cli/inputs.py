"""What a person hands to a command: a script, or a tool's arguments."""

import functools
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from toolcrib import strict_json
from toolcrib.cli import process
from toolcrib.cli.output import tell
from toolcrib.errors import InputError, InvalidArgumentsError
from toolcrib.home import read_text
from toolcrib.listing import LANGUAGES, Json, Language
from toolcrib.text import decode

MAX_INPUT_BYTES = 64 * 1024 * 1024

_ARGUMENT_FORMS = 'Give one JSON object such as \'{"path": "a.txt"}\', or pairs such as path=a.txt.'
_COMBINERS = ("anyOf", "oneOf", "allOf")

language_option = click.option(
    "--language",
    type=click.Choice(list(LANGUAGES), case_sensitive=False),
    metavar="python|javascript",
    help="By default the file's extension decides, and then the config.",
)


def read_input(name: str) -> str:
    """A file, or standard input for `-`."""
    if name != "-":
        return read_text(process.absolute(name), limit=MAX_INPUT_BYTES)
    if sys.stdin is None:
        raise InputError("Standard input is closed. Give a file in place of -.")
    if sys.stdin.isatty():
        tell("Reading standard input. End it with Ctrl-D (on Windows, Ctrl-Z and Enter).", dim=True)
    data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        raise InputError(f"Standard input is larger than the limit of {MAX_INPUT_BYTES:,} bytes. Send less.")
    return decode(data, "Standard input")


def read_script(name: str, language: str | None) -> tuple[str, Language | None]:
    code = read_input(name)
    if not code.strip():
        where = "Standard input" if name == "-" else name
        raise InputError(f'{where} is empty. Write a script, such as `await codemode.search("read a file")`.')
    return code, LANGUAGES.get(language or Path(name).suffix[1:].lower())


def json_arguments(words: Sequence[str]) -> Json | None:
    """None where the words are NAME=VALUE pairs, which only the tool's schema can give types."""
    if all(_is_pair(word) for word in words):
        return None if words else {}
    if len(words) > 1:
        raise InvalidArgumentsError(f"The arguments are in {len(words)} pieces; check their quotes. {_ARGUMENT_FORMS}")
    try:
        value = _strict_json(read_input("-") if words[0] == "-" else words[0])
    except json.JSONDecodeError as error:
        fault = f"{error.msg} at line {error.lineno}, column {error.colno}"
        raise InvalidArgumentsError(f"The arguments are not valid JSON: {fault}. {_ARGUMENT_FORMS}") from None
    if not isinstance(value, dict):
        raise InvalidArgumentsError(f"The arguments are not a JSON object. {_ARGUMENT_FORMS}")
    return value


def pair_arguments(pairs: Sequence[str], schema: Json) -> Json:
    """A name that takes a list may be repeated."""
    arguments: Json = {}
    properties = {name: each for form in _forms(schema, schema) for name, each in _mapping(form, "properties").items()}
    for name, _, text in (pair.partition("=") for pair in pairs):
        value = typed(text, properties.get(name, schema.get("additionalProperties")), schema)
        if name not in arguments:
            arguments[name] = value
        elif isinstance(value, list) and isinstance(arguments[name], list):
            arguments[name] += value
        else:
            raise InvalidArgumentsError(f"The argument {name!r} is given twice, and takes no list. Keep one.")
    return arguments


def typed(text: str, schema: Any, root: Json, *, is_item: bool = False) -> Any:
    """Text stays text wherever the schema takes a string. What fits nothing is left for the validator to name."""
    forms = _forms(schema, root)
    if any(_takes(form, "string") or text in _choices(form) for form in forms):
        return text
    value = _json_or_text(text)
    lists = [form for form in forms if _takes(form, "array")]
    fits = isinstance(value, list) or (value is None and any(_takes(form, "null") for form in forms))
    return value if fits or is_item or not lists else [typed(text, lists[0].get("items"), root, is_item=True)]


def _json_or_text(text: str) -> Any:
    try:
        return _strict_json(text)
    except json.JSONDecodeError:
        return text
    except InvalidArgumentsError:
        if text.lstrip().startswith(("{", "[")):
            raise
        return text


def _is_pair(word: str) -> bool:
    return word.find("=") > 0 and not word.lstrip("\ufeff' \t\r\n").startswith(("{", "[", '"'))


def _forms(schema: Any, root: Json) -> list[Json]:
    """A schema, and those that it refers to or combines."""
    found: dict[int, Json] = {}
    waiting = [schema]
    while waiting:
        if isinstance(form := waiting.pop(), dict) and id(form) not in found:
            found[id(form)] = form
            waiting += [part for key in _COMBINERS if isinstance(form.get(key), list) for part in form[key]]
            if isinstance(reference := form.get("$ref"), str) and reference.startswith("#/"):
                steps = (step.replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:])
                waiting.append(functools.reduce(_mapping, steps, root))
    return list(found.values())


def _mapping(holder: Json, key: str) -> Json:
    return value if isinstance(value := holder.get(key), dict) else {}


def _takes(form: Json, kind: str) -> bool:
    kinds = form.get("type")
    return kind in kinds if isinstance(kinds, list) else kind == kinds


def _choices(form: Json) -> list[Any]:
    return form["enum"] if isinstance(form.get("enum"), list) else [form.get("const")]


def _strict_json(text: str) -> Any:
    try:
        return strict_json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError:
        raise
    except ValueError as error:
        raise InvalidArgumentsError(f"The JSON of the arguments cannot be used: {error}. Mend that.") from None
