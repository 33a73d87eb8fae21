"""Changing a person's file and nothing else in it: comments, encoding and line endings stay."""

import codecs
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from toolcrib.config import jsonc
from toolcrib.config.dialects import dialect_of
from toolcrib.config.documents import Document, Keys, dotted, parse_document, read_document, toml_statements
from toolcrib.config.native import VERSION, read_native
from toolcrib.config.rendering import toml_table
from toolcrib.environment import Environment
from toolcrib.errors import ConfigError, ConflictError
from toolcrib.home import write_atomically
from toolcrib.listing import Json

LOCK_SECONDS = 30


def add_connector(path: Path, name: str, table: Mapping[str, Any]) -> None:
    """Add `[connectors.NAME]` to our TOML, creating the file if need be."""
    with locked(path):
        document = own_document(path)
        if name in document.data.get("connectors", {}):
            raise document.error(("connectors", name), "exists already. Remove it first, or choose another name.")
        save_own(path, put_table(document.text, ("connectors", name), table))


def remove_connector(path: Path, name: str) -> None:
    """Remove a connector from our TOML. Rules that name it stay."""
    with locked(path):
        document = own_document(path)
        if name not in (names := document.data.get("connectors", {})):
            raise ConfigError(f"{path} has no connector {dotted([name])}. It has: {', '.join(names) or 'none'}.")
        save_own(path, remove_table(document.text, ("connectors", name)))


def set_rule(path: Path, pattern: str, settings: Mapping[str, str | None]) -> None:
    """Change some keys of `[tools."PATTERN"]` in our TOML. None removes a key, and a table left empty goes too."""
    import tomlkit

    with locked(path):
        document, keys = own_document(path), ("tools", pattern)
        before = document.data.get("tools", {}).get(pattern)
        after = {key: value for key, value in {**(before or {}), **settings}.items() if value is not None}
        if after == (before or {}):
            return
        if before is None:
            text = put_table(document.text, keys, after)
        elif not after:
            text = remove_table(document.text, keys)
        else:
            parsed = tomlkit.parse(document.text)
            table = _parent(parsed, keys)[pattern]
            for key, value in settings.items():
                if value is None:
                    table.pop(key, None)
                elif value != before.get(key):
                    table[key] = value
            text = tomlkit.dumps(parsed)
            text = re.sub(r"(?<!\r)\n", "\r\n", text) if "\r\n" in document.text else text
        save_own(path, text)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other toolcrib processes from editing a file."""
    import filelock

    target = path.resolve()
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"), timeout=LOCK_SECONDS)
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise ConflictError(f"Another toolcrib is editing {path}. Try again when it has finished.") from None
    except OSError as error:
        raise ConfigError(f"Cannot write beside {path}: {error.strerror}. Check its folder's permissions.") from None
    try:
        yield
    finally:
        lock.release()


def own_document(path: Path) -> Document:
    """Our TOML, checked, or the start of a new one."""
    document = read_document(path) if path.exists() else parse_document(path, "")
    if dialect := dialect_of(document):
        raise ConfigError(
            f"{path} belongs to {dialect.title}, and only toolcrib's own TOML is edited here. "
            "Leave out --config, or run `toolcrib init` to import it."
        )
    read_native(document, Environment.current())
    return document if document.text else parse_document(path, f"version = {VERSION}\n")


def save_own(path: Path, text: str) -> None:
    read_native(parse_document(path, text), Environment.current())
    save_text(path, text)


def save_text(path: Path, text: str) -> None:
    """Write in the encoding that the file has now."""
    before = path.read_bytes() if path.exists() else b""
    encoding: str = json.detect_encoding(before)
    if before.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        text, encoding = "\ufeff" + text, f"{encoding}-be"
    write_atomically(path, text.encode(encoding))


def put_member(text: str, keys: Keys, value: Json, *, is_json: bool, source: str | None = None) -> str:
    """Set a member of a client's file, replacing any that is there."""
    if is_json:
        return jsonc.put(text if jsonc.has_value(text) else text + "{\n}\n", keys, value, source=source)
    if parse_document(Path(), text).member(keys) is not None:
        text = remove_table(text, keys)
    return put_table(text, keys, value)


def remove_member(text: str, keys: Keys, *, is_json: bool) -> str:
    return jsonc.remove(text, keys) if is_json else remove_table(text, keys)


def put_table(text: str, keys: Keys, table: Mapping[str, Any]) -> str:
    """Add a table at the end of TOML text, where it cannot come between a comment and its heading."""
    newline = "\r\n" if "\r\n" in text else "\n"
    written = toml_table(keys, table)
    gap = "" if not text or text.endswith(newline * 2) else newline if text.endswith("\n") else newline * 2
    appended = text + gap + written.replace("\n", newline)
    if _parsed(appended) is not None:
        return appended
    import tomlkit  # Its parent is an inline table, which only a full parser can extend.

    document = tomlkit.parse(text)
    inline = tomlkit.inline_table()
    inline.update(tomllib.loads(toml_table((), table)))
    _parent(document, keys)[keys[-1]] = inline
    return tomlkit.dumps(document)


def remove_table(text: str, keys: Keys) -> str:
    """Remove a table and its subtables from TOML text. Comments that follow them belong to what comes next."""
    expected = tomllib.loads(text)
    del _parent(expected, keys)[keys[-1]]
    statements = toml_statements(text)
    ends = [offset for offset, _, _ in statements[1:]] + [len(text)]
    kept = [text[: statements[0][0]]]
    for (start, own, _), end in zip(statements, ends, strict=True):
        if own[: len(keys)] != keys:
            kept.append(text[start:end])
        elif (rest := _trailing_comments(text[start:end])).strip() or not "".join(kept[-2:]).endswith(
            ("\n\n", "\n\r\n")
        ):
            kept.append(rest)
    cut = "".join(kept)
    if statements[-1][1][: len(keys)] == keys:
        cut = re.sub(r"(?<=\n)\r?\n\Z", "", cut)
    if (found := _parsed(cut)) is not None and _pruned(found) == _pruned(expected):
        return cut
    import tomlkit

    document = tomlkit.parse(text)
    del _parent(document, keys)[keys[-1]]
    return tomlkit.dumps(document)


def _trailing_comments(statement: str) -> str:
    lines = statement.splitlines(keepends=True)
    end = len(lines)
    while end > 1 and lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    return "".join(lines[end:])


def _parent(data: Any, keys: Keys) -> Any:
    for key in keys[:-1]:
        data = data[key]
    return data


def _pruned(data: Json) -> Json:
    return {key: value for key, value in data.items() if value != {}}


def _parsed(text: str) -> Json | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None
