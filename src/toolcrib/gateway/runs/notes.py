"""What an outcome tells the model about the values that its script was given."""

from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from toolcrib.listing import Json
from toolcrib.omissions import header_note

_MOST_KEPT = 100
_MOST_TOLD = 5
_REMEDY = "codemode.call(path, arguments, raw=True) gives the whole reply; in JavaScript, pass {raw: true}."


@dataclass(frozen=True, slots=True)
class _Header:
    path: str
    arguments: Json
    name: str
    value: str

    def is_followed_by(self, path: str, arguments: Json) -> bool:
        """Whether a later call is this one again, but for values that the header gave."""
        changed = [str(value) for name, value in arguments.items() if self.arguments.get(name) != value]
        if path != self.path or not changed:
            return False
        try:
            given = {self.value, *(value for _, value in parse_qsl(urlsplit(self.value).query))}
        except ValueError:
            return False
        return given.issuperset(changed)


class Notes:
    def __init__(self) -> None:
        self._blocks: dict[str, set[str]] = {}
        self._headers: list[_Header] = []

    def take(self, path: str, arguments: Json, blocks: list[str], headers: dict[str, str]) -> None:
        """Of each reply, with what its value left out. A page that the script goes on to fetch needs no note."""
        if blocks:
            self._blocks.setdefault(path, set()).update(blocks)
        if headers or self._headers:
            kept = [each for each in self._headers[-_MOST_KEPT:] if not each.is_followed_by(path, arguments)]
            self._headers = kept + [_Header(path, arguments, *each) for each in headers.items()]

    def told(self, earlier: list[str]) -> list[str]:
        """With those of the run's earlier turns, since a replayed call is not made again."""
        if not (self._blocks or self._headers):
            return earlier
        kinds = {path: " and ".join(sorted(each)) for path, each in self._blocks.items()}
        notes = [f"{path}: The value left out {each} content." for path, each in kinds.items()]
        notes += [f"{each.path}: {header_note(each.name, each.value)}" for each in self._headers]
        notes = list(dict.fromkeys([*earlier[:-1], *notes]))
        more = f"Only the last {_MOST_TOLD} notes are shown. " if len(notes) > _MOST_TOLD else ""
        return [*notes[-_MOST_TOLD:], more + _REMEDY]
