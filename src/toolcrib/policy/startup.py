"""What the way that a connector is started says about its server."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from toolcrib.introspection.words import folded
from toolcrib.rules import SQL_DIALECTS, LaunchOptions

_SCHEME = re.compile(rf"(?:^|[=\s]|jdbc:)({'|'.join(SQL_DIALECTS)})(?:\+\w+)?:/", re.IGNORECASE)
_HOST = re.compile(rf"(?:^|_)({'|'.join(SQL_DIALECTS)})_HOST$", re.IGNORECASE)
_OFF = ("false", "0", "no", "")


@dataclass(frozen=True, slots=True)
class Startup:
    words: tuple[str, ...] = field(default=(), repr=False)
    variables: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    same_disk: bool = False
    """The server sees the files that we see, at the same paths."""

    @property
    def dialect(self) -> str | None:
        """That of its connection strings and of variables such as `MYSQL_HOST`, if they agree."""
        texts = (*self.words, *(value for _, value in self.variables))
        named = [scheme for text in texts for scheme in _SCHEME.findall(text)]
        named += [kind for name, _ in self.variables for kind in _HOST.findall(name)]
        found = {SQL_DIALECTS[each.lower()] for each in named}
        return found.pop() if len(found) == 1 else None

    def meets(self, options: LaunchOptions) -> bool:
        """An option counts however it is spelt: `--user-data-dir`, `--userDataDir=x` or `APP_USER_DATA_DIR`."""
        given = list(self._options())
        for need in map(folded, options.needs):
            values = [value for name, value in given if name == need]
            if not values or any(value.lower() in _OFF for value in values) or f"no{need}" in dict(given):
                return False
        variables = [folded(name) for name, value in self.variables if value]
        return not any(
            banned in dict(given) or (len(banned) > 1 and any(name.endswith(banned) for name in variables))
            for banned in map(folded, options.forbids)
        )

    def _options(self) -> Iterator[tuple[str, str]]:
        words = [piece.strip("\"'") for word in self.words for piece in word.split()]
        for word, following in zip(words, [*words[1:], "true"], strict=False):
            while word.startswith("-"):  # An option's value can be an option for the program that it starts.
                name, equals, word = word.partition("=")
                yield folded(name), word if equals else following
