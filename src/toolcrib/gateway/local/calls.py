"""What one call of a local server may do to our files, for the gate to decide on."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from toolcrib.gateway.local.disk import Hold, LocalDisk
from toolcrib.gateway.local.folders import Folders
from toolcrib.gateway.local.protection import Protection, Reach
from toolcrib.introspection import lexicon
from toolcrib.introspection.words import vocabulary, words_of
from toolcrib.listing import Json
from toolcrib.policy.by_argument import for_call
from toolcrib.policy.protected import Mention, mentions
from toolcrib.rules import Pack
from toolcrib.undo import Saved
from toolcrib.undo.kinds.files import Files
from toolcrib.undo.kinds.git import Git, SavedRepository

if TYPE_CHECKING:
    from toolcrib.gateway.upstreams.views import Entry

MAX_NAMES = 30_000
"""In all the texts of one call that may be paths. `a/b` is two."""
_MAX_BASES = 8
_ON_TREES = lexicon.REMOVES | vocabulary("""
    move mv rename copy cp sync extract unzip unpack untar restore chmod chown link symlink trash swap
""")
_SEARCHES = vocabulary("search grep find rg archive zip tar pack")


def disk_for(entry: "Entry", hold: Hold) -> LocalDisk | None:
    """None unless the tool's server sees the files that we see."""
    inventory, folders = entry.section.inventory, entry.section.folders
    if folders is None or (inventory and inventory.startup and not inventory.startup.same_disk):
        return None
    return LocalDisk(folders, _pack(entry), entry.link.config.environment, hold)


def objection(entry: "Entry", arguments: Json) -> str | None:
    """Why this call must ask whatever the rules say, even one that calls the tool a read."""
    folders, inventory = entry.section.folders, entry.section.inventory
    if folders is None or inventory is None:
        return None
    verdict, pack = for_call(entry.tool.verdict, arguments), _pack(entry)
    inferred = inventory.verdicts[entry.tool.method]
    by_rule = inferred is not entry.tool.verdict and not inferred.unreadable
    writes = verdict.safety != "read" or (by_rule and for_call(inferred, arguments).safety != "read")
    recipe = verdict.undo or (inferred.undo if writes else None)
    is_known = pack is not None and pack.proved  # Then its other arguments are content.
    named = list(dict.fromkeys(each for each in mentions(arguments) if not is_known or each.role != "other"))
    if sum(1 + each.text.count("/") + each.text.count("\\") for each in named) > MAX_NAMES:
        return f"Its arguments hold more than the {MAX_NAMES:,} names that are checked for protected paths."
    if isinstance(recipe, Git) and isinstance(repository := arguments.get(recipe.repository), str):
        # Git starts a relative path at its repository, wherever the server runs.
        named = [
            each if each.text == repository else replace(each, text=os.path.join(repository, each.text))
            for each in named
        ]
    call = _NamedPaths(entry.section.protection, folders, pack, named)
    words = words_of(entry.tool.method)
    if not writes or isinstance(recipe, Git):
        by_content = not _SEARCHES.isdisjoint(words) and (
            "grep" in words or "content" in entry.tool.description.lower()
        )
        return next(call.reads(beneath=by_content or isinstance(recipe, Git)), None)
    shallow = isinstance(recipe, Files) and recipe.shallow
    declared = recipe.named(arguments) if isinstance(recipe, Files) else []
    return next(call.writes(declared, shallow=shallow, on_trees=not _ON_TREES.isdisjoint(words)), None)


def objection_to_saved(entry: "Entry", saved: Saved | None) -> str | None:
    """The same for the files that a recipe found the call to change, such as those of a switch of branch."""
    state, folders = saved and saved.state, entry.section.folders
    if folders is None or not isinstance(state, SavedRepository):
        return None
    return next(
        filter(None, (entry.section.protection.of_write(path, folders, Reach(True)) for path in state.rewrites)), None
    )


def _pack(entry: "Entry") -> Pack | None:
    inventory = entry.section.inventory
    return inventory.packs.get(entry.tool.method) if inventory else None


def _is_word(mention: Mention) -> bool:
    """Neither its argument's name nor its spelling suggests a path."""
    return mention.role != "path" and {"/", "\\", "~"}.isdisjoint(mention.text)


class _NamedPaths:
    def __init__(self, protection: Protection, folders: Folders, pack: Pack | None, named: list[Mention]) -> None:
        self._protection, self._folders, self._pack = protection, folders, pack
        self._named = named
        self._bases: list[str] = []
        if len(self._named) > 1 and not (pack and pack.relative_to):  # A folder in one argument, a name in another.
            given = (each.text for each in self._named if each.role in ("path", "base"))
            places = (path for text in islice(given, _MAX_BASES) for path, _ in self._paths(text))
            self._bases = list(dict.fromkeys(filter(os.path.isdir, places)))

    def reads(self, *, beneath: bool) -> Iterator[str]:
        for mention in self._named:
            for path, from_home in self._paths(mention.text, existing=True):
                if from_home and _is_word(mention) and os.path.isdir(path):
                    continue  # A search for "cache" does not mean the folder beside the config.
                reach = Reach(beneath and mention.role in ("path", "base"), from_home=from_home)
                if why := self._protection.of_read(path, self._folders, reach):
                    yield why

    def writes(self, declared: list[str], *, shallow: bool, on_trees: bool) -> Iterator[str]:
        sure = [Mention(text, "path") for text in declared if "\0" not in text]
        for mention in dict.fromkeys([*sure, *self._named]):
            role, is_word = mention.role, _is_word(mention)
            is_place = role == "path" or (role == "other" and not is_word and any(map(str.isalnum, mention.text)))
            whole = on_trees or mention in sure
            reach = Reach(not shallow and (whole or is_place), not shallow and whole, runs=role == "code")
            for path, from_home in self._paths(mention.text):
                if is_word and (not os.path.lexists(path) or (from_home and not on_trees and os.path.isdir(path))):
                    why = None if reach.runs else self._protection.of_new_name(path)
                else:
                    globs = [self._folders.expanded(glob) for glob in self._pack.protect] if self._pack else []
                    why = self._protection.of_write(path, self._folders, replace(reach, from_home=from_home), globs)
                if why:
                    yield why

    def _paths(self, spelt: str, *, existing: bool = False) -> Iterator[tuple[str, bool]]:
        """Each path as written and as it really leads, and whether it starts from one of toolcrib's folders."""
        folders = self._folders
        for text in dict.fromkeys((spelt, spelt.replace("\\", "/"))):
            expanded = folders.expanded(text)
            is_relative = not os.path.isabs(expanded)
            for start in dict.fromkeys((*folders.starts(text, self._pack), *self._bases)) if is_relative else (os.sep,):
                joined = os.path.join(start, expanded)
                plain = os.path.normpath(joined)
                is_there = os.path.lexists(plain) or (plain != joined and os.path.lexists(joined)) or not text.isascii()
                if existing and not is_there:
                    continue
                from_home = is_relative and start == folders.working and self._protection.is_home(start)
                leads_to = folders.places(text, [start]) if is_there or os.sep in expanded else ()
                yield from ((path, from_home and path == plain) for path in dict.fromkeys((plain, *leads_to)))
