"""A config file as parsed text, which can say on which line a key stands."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from toolcrib.config import jsonc
from toolcrib.errors import ConfigError, InputError
from toolcrib.home import read_text
from toolcrib.listing import Json
from toolcrib.text import printable, shorten

# Claude Code keeps its history in the same file as its servers.
MAX_BYTES = 64 * 1024 * 1024

Keys = tuple[str, ...]

_KEY = r"""(?:[A-Za-z0-9_-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DOTTED = rf"{_KEY}(?:[ \t]*+\.[ \t]*+{_KEY})*+"
_TOML_TOKEN = re.compile(
    rf"^[ \t]*+\[\[?[ \t]*+(?P<header>{_DOTTED})[ \t]*+\]\]?[ \t]*+(?=#|\r?$)"
    rf"|^[ \t]*+(?P<key>{_DOTTED})[ \t]*+="
    rf"""|#.*|"{{3}}(?s:[^\\]|\\.)*?"{{3,5}}|'{{3}}(?s:.)*?'{{3,5}}|{_KEY}""",
    re.MULTILINE,
)
_LOOKS_LIKE_JSON = re.compile(r'\s*(\{|//|/\*|\[\s*[{\]]|"[^"\n]*"\s*:)')


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    data: Json
    is_json: bool
    repeated: frozenset[str] = frozenset()
    """Keys that some JSON object has twice. The last one counts, as in the clients."""

    def member(self, keys: Keys) -> Any:
        value: Any = self.data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def error(self, keys: Keys, problem: str) -> ConfigError:
        line, key = self.line_of(keys), dotted(keys)
        message = f"{self.path}, line {line}: {shorten(key, 200) or 'the file'} {problem}"
        return ConfigError(printable(message), file=str(self.path), line=line, key=key)

    def line_of(self, keys: Keys) -> int:
        if self.is_json:
            trail = self._outline.trail(keys)
            return self.text.count("\n", 0, trail[-1].start if trail else 0) + 1
        while keys and keys not in self._toml_offsets:
            keys = keys[:-1]
        return self.text.count("\n", 0, self._toml_offsets.get(keys, 0)) + 1

    @cached_property
    def _outline(self) -> jsonc.Outline:
        return jsonc.Outline(self.text)

    @cached_property
    def _toml_offsets(self) -> dict[Keys, int]:
        offsets: dict[Keys, int] = {}
        for offset, keys, _ in toml_statements(self.text):
            for length in range(1, len(keys) + 1):
                offsets.setdefault(keys[:length], offset)
        return offsets


def toml_statements(text: str) -> list[tuple[int, Keys, bool]]:
    """The offset and full key of each table header (True) and each assignment (False)."""
    statements = []
    table: Keys = ()
    for match in _TOML_TOKEN.finditer(text):
        if written := match["header"] or match["key"]:
            keys = tuple(_unquoted(key) for key in re.findall(_KEY, written))
            if match["header"]:
                table = keys
            statements.append((match.start(), table if match["header"] else table + keys, bool(match["header"])))
    return statements


def dotted(keys: Sequence[str]) -> str:
    return ".".join(key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else quoted(key) for key in keys)


def quoted(text: str) -> str:
    """A string that both JSON and TOML read back."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def read_document(path: Path) -> Document:
    try:
        text = read_text(path, limit=MAX_BYTES)
    except InputError as error:
        raise ConfigError(error.message, file=str(path)) from None
    return parse_document(path, text)


def parse_document(path: Path, text: str) -> Document:
    # Some tools add a second byte-order mark, or a DOS end-of-file mark.
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    is_json = bool(_LOOKS_LIKE_JSON.match(text)) or path.suffix.lower() in (".json", ".jsonc")
    try:
        return _parse_json(path, text) if is_json else Document(path, text, tomllib.loads(text), False)
    except json.JSONDecodeError as error:
        raise _syntax_error(path, text, "JSON", error.msg.removesuffix(" at"), error.lineno, error.colno) from None
    except tomllib.TOMLDecodeError as error:
        problem, _, place = str(error).rpartition(" (at ")
        line, column = [int(number) for number in re.findall(r"\d+", place)] or [text.rstrip().count("\n") + 1, 1]
        raise _syntax_error(path, text, "TOML", problem, line, column) from None
    except (RecursionError, ValueError):
        raise ConfigError(f"{path} is nested too deeply, or has a number too long to read. Check the file.") from None


def _parse_json(path: Path, text: str) -> Document:
    repeated: set[str] = set()

    def build(pairs: list[tuple[str, Any]]) -> Json:
        members = dict(pairs)
        if len(members) < len(pairs):
            repeated.update(key for key, count in Counter(key for key, _ in pairs).items() if count > 1)
        return members

    data = jsonc.loads(text, object_pairs_hook=build)
    if not isinstance(data, dict):
        raise ConfigError(f'{path}, line 1: expected an object such as {{"mcpServers": {{...}}}}. Check the file.')
    return Document(path, text, data, True, frozenset(repeated))


def _syntax_error(path: Path, text: str, language: str, problem: str, line: int, column: int) -> ConfigError:
    """The line itself is not quoted, as it may hold a secret."""
    source = text.split("\n")[line - 1]
    key = re.match(r'\s*("[\w .*-]{1,80}"(?=\s*[:=])|[\w.-]{1,80}(?=\s*=))', source)
    place = f"{path}, line {line}, column {column}" + (f", at {key[1]}" if key else "")
    advice = _advice(source, source[column - 1 :], problem)
    return ConfigError(printable(f"{place}: not valid {language} ({problem}). {advice}"), file=str(path), line=line)


def _advice(source: str, rest: str, problem: str) -> str:
    if re.search("[“”‘’]", source):
        return "Replace the curly quotes with straight ones."
    if odd := re.match(r"[^\S \t\r]|[\u200b-\u200f\ufeff\0-\x08\x0e-\x1f]", rest):
        return f"Remove the invisible character U+{ord(odd[0]):04X}."
    if re.search(r"\\[^\\\"]", source) and re.search("escape|hex", problem):
        return "Write each backslash twice, or use forward slashes."
    if source.lstrip().startswith("```"):
        return "Remove the Markdown fence."
    if problem == "Extra data":
        return "The file must be one object, in one pair of braces."
    if problem.startswith(("Cannot declare", "Cannot overwrite")):
        return "It is there twice: keep one."
    return "Check the quotes, commas and brackets there and on the line before."


def _unquoted(key: str) -> str:
    try:
        return next(iter(tomllib.loads(f"{key} = 0"))) if "\\" in key else key[1:-1] if key[0] in "\"'" else key
    except tomllib.TOMLDecodeError:
        return key
