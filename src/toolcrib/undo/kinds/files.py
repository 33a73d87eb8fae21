"""Recipes that save from the disk the files which a call names, and put them back there."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toolcrib.errors import ToolcribError
from toolcrib.listing import Json
from toolcrib.undo.answers import ask, parsed
from toolcrib.undo.disk import Node
from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Recipe, Reversal, State
from toolcrib.undo.templates import MISSING, at, rows

_SHOWN_FILES = 50


@dataclass(frozen=True, slots=True)
class SavedFiles(State):
    places: tuple[str, ...] = ()
    """What the call names."""
    roots: tuple[str, ...] = ()
    """What is watched, with all beneath it: the places, or the folders that the call must make for them."""
    before: tuple[Node, ...] = ()
    after: tuple[Node, ...] | None = None
    """Without contents. None where the call's end was never seen."""
    outside: str | None = None
    shown: Any = None
    """What the reader gave, for a file whose bytes would tell a person nothing."""
    untouched: bool = False
    machine: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Files(Recipe[SavedFiles]):
    kind, state_type, needs_disk = "files", SavedFiles, True

    files: tuple[str, ...]
    """The arguments that name what is written."""
    shallow: bool = False
    """The call leaves a folder that exists as it is."""
    content: str | None = None
    appends: bool = False
    edits: dict[str, str] = field(default_factory=dict)
    read: Json = field(default_factory=dict)
    shows: dict[str, str] = field(default_factory=dict)

    def named(self, arguments: Json) -> list[str]:
        values = (row["path"] for name in self.files for row in rows(arguments, {"path": name}))
        flat = (each for value in values for each in (value if isinstance(value, list) else [value]))
        return [each for each in flat if isinstance(each, str) and each]

    async def capture(self, call: Call) -> SavedFiles:
        disk, named = call.local_disk, self.named(call.arguments)
        if not named:
            raise NotUndoable(f"it names no file in {' or '.join(self.files)}")
        places = tuple(dict.fromkeys(place for spelt in named for place in disk.places(spelt)))
        written = [place for place in places if not (self.shallow and disk.kind_of(place) == "folder")]
        roots = tuple(dict.fromkeys(map(disk.first_missing, written)))
        before = tuple(await disk.look(roots))
        if set(places) != {place for spelt in named for place in disk.places(spelt)}:
            raise NotUndoable("its path came to lead elsewhere while it waited for another call")
        outside = next((place for place in places if not disk.within_folders(place)), None)
        state = SavedFiles(places, roots, before, outside=outside, machine=disk.machine, subject=", ".join(named))
        return replace(state, shown=await self._shown(call)) if self.reader and state.before else state

    async def _shown(self, call: Call) -> Any:
        try:
            found = at(parsed(await ask(call, self.reader, self.read)), self.shows.get("before", ""))
        except ToolcribError:
            return None
        return None if found is MISSING else found

    def harm(self, arguments: Json, state: SavedFiles) -> str | None:
        return state.outside and f"{state.outside} is outside the folders that this connector may write to unasked."

    async def confirm(self, call: Call, state: SavedFiles, result: Json) -> SavedFiles:
        now = await call.local_disk.look(state.roots)
        stamps = {node.path: node.stamp for node in state.before} == {node.path: node.stamp for node in now}
        foreseen = self._foreseen(call.arguments, state)
        as_asked = any(foreseen.get(node.path, Node("")).digest == node.digest for node in now if node.digest)
        untouched = bool(state.roots) and stamps and not as_asked and now == list(state.before)
        return replace(state, after=tuple(map(_bare, now)), untouched=untouched)

    def changes(self, arguments: Json, state: SavedFiles) -> list[Change]:
        before, foreseen = _by_path(state.before), self._foreseen(arguments, state)
        if state.shown is not None:
            written = at(arguments, self.shows["after"]) if "after" in self.shows else None
            return [Change(str(state.subject), state.shown, None if written is MISSING else written)]
        if state.after is None:
            return _changes(foreseen, before, foreseen)
        after = self._left(arguments, state)
        return _changes(_differing(before, after), before, after)

    async def reversal(self, call: Call, state: SavedFiles) -> Reversal:
        if state.untouched:
            raise NotUndoable(
                f"the call left {state.subject} untouched on this disk. If the server wrote anything, it was elsewhere"
            )
        before, now = _by_path(state.before), _by_path(await call.local_disk.look(state.roots))
        if not (paths := _to_put_back(state, now)):
            if state.machine not in (None, call.local_disk.machine):
                raise NotUndoable(f"its files were written on {state.machine}, and this disk shows no sign of that")
            return Reversal()
        left = self._left(call.arguments, state)
        conflicts = tuple(
            Conflict(
                f"{path} has changed since the call" if path in left or path not in now else f"{path} is new there",
                tuple(_changes([path], left, now)),
                gone=path not in now,
            )
            for path in _differing(left, now, paths)
        )
        restored = [_bare(node) for path in {*now, *paths} if (node := (before if path in paths else now).get(path))]
        overwrites = SavedFiles(state.places, state.roots, tuple(now.values()), tuple(restored), subject=state.subject)
        return Reversal((), conflicts, tuple(_changes(paths, now, before)), overwrites)

    async def put_back(self, call: Call, state: SavedFiles) -> None:
        before, now = _by_path(state.before), _by_path(await call.local_disk.look(state.roots))
        await call.local_disk.put([before.get(path, Node(path)) for path in _to_put_back(state, now)])

    async def verify(self, call: Call, state: SavedFiles, results: Sequence[Json]) -> list[str]:
        now = _by_path(await call.local_disk.look(state.roots))
        return [f"{path} is not as it was" for path in _to_put_back(state, now)]

    def _left(self, arguments: Json, state: SavedFiles) -> dict[str, Node]:
        """What the call left, with the contents that can be told from what was there and what was sent."""
        before, foreseen = _by_path(state.before), self._foreseen(arguments, state)
        if state.after is None:
            return before | foreseen
        texts = {node.digest: node.text for node in (*before.values(), *foreseen.values())}
        return {node.path: replace(node, text=texts.get(node.digest)) for node in state.after}

    def _foreseen(self, arguments: Json, state: SavedFiles) -> dict[str, Node]:
        if len(state.places) != 1:
            return {}
        old = _by_path(state.before).get(state.places[0], Node(state.places[0]))
        text = at(arguments, self.content) if self.content else None
        if isinstance(text, str) and self.appends:
            text = (old.text or "") + text
        elif self.edits and old.text is not None:
            text = _edited(old.text, rows(arguments, self.edits))
        if not isinstance(text, str):
            return {}
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        return {old.path: Node(old.path, "file", old.mode, digest, text)}


def _edited(text: str, edits: list[Json]) -> str | None:
    for edit in edits:
        if not isinstance(edit["old"], str) or not isinstance(edit["new"], str) or edit["old"] not in text:
            return None
        text = text.replace(edit["old"], edit["new"], 1)
    return text if edits else None


def _to_put_back(state: SavedFiles, now: Mapping[str, Node]) -> list[str]:
    """What the call changed and is not yet back, and whatever has appeared in a folder that must go."""
    before = _by_path(state.before)
    changed = set(_differing(before, now if state.after is None else _by_path(state.after)))
    going = {path for path in changed if before.get(path, Node(path)).kind != "folder"}
    inside = {path for path in now if not going.isdisjoint(_folders_above(path))}
    return _differing(before, now, changed | inside)


def _folders_above(path: str) -> Iterator[str]:
    return (path[:position] for position, character in enumerate(path) if character in "/\\")


def _differing(one: Mapping[str, Node], other: Mapping[str, Node], among: Iterable[str] | None = None) -> list[str]:
    return sorted(path for path in ({*one, *other} if among is None else among) if one.get(path) != other.get(path))


def _changes(paths: Iterable[str], before: Mapping[str, Node], after: Mapping[str, Node]) -> list[Change]:
    changes, listed = [], list(paths)
    for path in listed[:_SHOWN_FILES]:
        old, new = before.get(path), after.get(path)
        if old and new and old.digest == new.digest and old.mode != new.mode:
            changes.append(Change(f"{path} (mode)", f"{old.mode or 0:o}", f"{new.mode or 0:o}"))
        else:
            changes.append(Change(path, _in_words(old), _in_words(new)))
    more = len(listed) - _SHOWN_FILES
    return [*changes, Change(f"and {more:,} more")] if more > 0 else changes


def _in_words(node: Node | None) -> str | None:
    if node is None or node.text is not None:
        return node.text if node else None
    about = {"folder": "a folder", "link": f"a link to {node.digest}"}
    return f"({about.get(node.kind, f'a file with the SHA-256 {str(node.digest)[:12]}…')})"


def _by_path(nodes: Iterable[Node]) -> dict[str, Node]:
    return {node.path: node for node in nodes}


def _bare(node: Node) -> Node:
    return replace(node, text=None, data=None, stamp=None)
