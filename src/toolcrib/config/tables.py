"""Typed values out of a parsed file, with errors that name the file, line and key."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self, TypeVar

from toolcrib.config.documents import Document, Keys
from toolcrib.errors import ConfigError
from toolcrib.suggest import did_you_mean

T = TypeVar("T")

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class Table:
    """A table of our own file, where keys are exact. Errors never quote a value: it may be a secret."""

    def __init__(self, document: Document, keys: Keys = (), data: Mapping[str, Any] | None = None) -> None:
        self.document = document
        self.keys = keys
        self.data = document.data if data is None else data

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def spelling(self, key: str) -> str:
        return key

    def get(self, key: str) -> Any:
        return self.data.get(self.spelling(key))

    def error(self, key: str | None, problem: str) -> ConfigError:
        return self.document.error(self.keys if key is None else (*self.keys, self.spelling(key)), problem)

    def allow_only(self, known: Collection[str]) -> None:
        for key in self:
            if key not in known:
                raise self.error(key, f"is not a known key. {suggestion(key, known)}")

    def table(self, key: str) -> Self:
        value = self.get(key)
        if value is not None and not isinstance(value, dict):
            raise self.error(key, f"must be {'an object' if self.document.is_json else 'a table'} of names and values.")
        return type(self)(self.document, (*self.keys, self.spelling(key)), value or {})

    def text(self, key: str) -> str | None:
        value = self.get(key)
        if value is not None and not isinstance(value, str):
            raise self.error(key, "must be one string, in quotes.")
        return self._as_text(key, value) if value and value.strip() else None

    def required(self, key: str) -> str:
        if (value := self.text(key)) is None:
            raise self.error(None, f"needs {key}. Add it.")
        return value

    def texts(self, key: str) -> tuple[str, ...] | None:
        value = self.get(key)
        if value is not None and not isinstance(value, list):
            raise self.error(key, 'must be a list, such as ["one", "two"].')
        return None if value is None else tuple(self._as_text(key, item) for item in value)

    def names(self, key: str) -> tuple[str, ...] | None:
        """A list of names or globs, where a stray space would silently match nothing."""
        texts = self.texts(key)
        return texts and tuple(text.strip() for text in texts)

    def mapping(self, key: str) -> dict[str, str]:
        table = self.table(key)
        for name in table:
            if not name or "=" in name or not name.isprintable():
                raise table.error(name, "is not a usable name. Write the name and its value apart.")
        return {name: table._as_text(name, value) for name, value in table.data.items() if value is not None}

    def flag(self, key: str) -> bool | None:
        value = self.get(key)
        if value is not None and not isinstance(value, bool):
            raise self.error(key, "must be true or false, without quotes.")
        return value

    def number(self, key: str, *, zero: bool = False) -> float | None:
        value = self.get(key)
        if value is None:
            return None
        if type(value) not in (int, float) or not (0 < value < 1e15 or (zero and value == 0)):
            raise self.error(key, f"must be a number {'from' if zero else 'above'} 0, without quotes or a unit.")
        return value  # type: ignore[no-any-return]

    def choice(self, key: str, choices: Mapping[str, T]) -> T | None:
        if key not in self:
            return None
        value = self.get(key)
        by_spelling = {folded(name): choice for name, choice in choices.items()}
        if not isinstance(value, str) or folded(value) not in by_spelling:
            raise self.error(key, f"must be one of: {', '.join(choices)}.")
        return by_spelling[folded(value)]

    def _as_text(self, key: str, value: Any) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return str(value)
        if not isinstance(value, str):
            raise self.error(key, "must hold only strings, in quotes.")
        if _NOT_TEXT.search(value):
            raise self.error(key, "holds a NUL or half a surrogate pair. Remove it.")
        return value


class LooseTable(Table):
    """A table of a client's file, where `disabledTools` and `disabled_tools` are one key, and "true" is true."""

    def spelling(self, key: str) -> str:
        return key if key in self.data else next((own for own in self.data if folded(own) == folded(key)), key)

    def first(self, *keys: str) -> str:
        return next((key for key in keys if key in self), keys[0])

    def flag(self, key: str) -> bool | None:
        word = str(self.get(key)).strip().lower()
        return word in ("true", "1") if word in ("true", "1", "false", "0") else super().flag(key)

    def number(self, key: str, *, zero: bool = True) -> float | None:
        value = self.get(key)
        if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,12}(\.[0-9]{1,2})?\s*", value):
            return float(value)
        return super().number(key, zero=zero)


def folded(word: str) -> str:
    return re.sub(r"[\s_-]", "", word).lower()


def suggestion(word: str, known: Collection[str]) -> str:
    return did_you_mean(word, known, likeness=0.65) or f"Use one of: {', '.join(known)}."
