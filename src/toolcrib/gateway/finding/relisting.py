"""Asking servers again for their tools, where a saved listing may lack what was sought.

Starting a server is slow, and most misses are just misses. So each start leaves a mark in the cache, by which every
process, such as the next command in a shell, knows not to do it again too soon.
"""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from toolcrib.catalog import SearchOutput
from toolcrib.catalog.query import weighted_words
from toolcrib.catalog.words import runs, spelled, stem, words_of
from toolcrib.errors import ToolcribError
from toolcrib.gateway.upstreams.links import STALE_SECONDS, Link
from toolcrib.gateway.upstreams.views import Section, View
from toolcrib.home import cache_folder

_MOST_STARTED = 3
_FEW_WORDS = 4
_LIKELY_WAIT_SECONDS, _LIKELY_EVERY_SECONDS = 4, 60
"""For a server that the request points to."""
_GUESS_WAIT_SECONDS, _GUESS_EVERY_SECONDS = 2, 600
"""For servers that nothing points to."""


def refresh_stale(view: View) -> None:
    """In the background, list the servers whose listings are a day old."""
    for section in view.sections.values():
        link = section.link
        if link.live or not (link.saved and link.inventory):
            link.refresh_if_older(STALE_SECONDS)
        elif (
            time.time() - link.inventory.listed > STALE_SECONDS
            and link.may_be_behind
            # A short command ends before the listing does, and so would start the server every time.
            and _take_turn(link.rootless_fingerprint, _GUESS_EVERY_SECONDS)
        ):
            link.look_for_new_tools()


async def relist_for_search(view: View, query: str, found: SearchOutput, connector: str | None) -> bool:
    """Whether a server that might have what the hits lack has other tools than its saved listing says."""
    hits = [section for hit in found.results if hit.safety and (section := view.section(hit.connector))]
    if not found.weak and found.results:
        return await relist(hits[:1]) if hits and hits[0].link.may_be_behind and _is_unmet(query, found) else False
    if connector:
        return await relist(filter(None, [view.section(connector)]))
    words = f" {spelled(query)} "
    named = [section for section in view.sections.values() if f" {spelled(section.namespace)} " in words]
    return await (relist(named) if named else relist_any(view, first=hits))


async def relist(sections: Iterable[Section]) -> bool:
    """Ask the servers that a request points to. Whether any has other tools now."""
    running, stopped = _behind(sections)
    started: list[Link] = []
    for link in stopped:
        if len(started) < _MOST_STARTED and _take_turn(link.rootless_fingerprint, _LIKELY_EVERY_SECONDS):
            started.append(link)
    return await _ask([*running, *started], _LIKELY_WAIT_SECONDS)


async def relist_any(view: View, first: Sequence[Section] = ()) -> bool:
    """Ask the running servers, and now and then a few of the others, in turn. Whether any has other tools now."""
    running, stopped = _behind(view.sections.values())
    everyone = " ".join(sorted(section.link.rootless_fingerprint for section in view.sections.values()))
    if not stopped or not _take_turn(f"any of {everyone}", _GUESS_EVERY_SECONDS):
        return await _ask(running, _GUESS_WAIT_SECONDS)
    nearest = {section.link for section in first[:1]}
    started = sorted(stopped, key=lambda link: (link not in nearest, _last_asked(link)))[:_MOST_STARTED]
    for link in started:
        _take_turn(link.rootless_fingerprint, 0)
    return await _ask([*running, *started], _GUESS_WAIT_SECONDS)


def _is_unmet(query: str, found: SearchOutput) -> bool:
    """Whether a word of a short query is in no hit."""
    sought = [word for word, weight in weighted_words(query).items() if weight >= 1]
    if len(sought) > _FEW_WORDS:
        return False
    said = " ".join(f"{hit.path} {hit.description}" for hit in found.results)
    met = {stem(word) for run in runs(said) for word in (run.lower(), *words_of(run))}
    return not met.issuperset(map(stem, sought))


def _behind(sections: Iterable[Section]) -> tuple[list[Link], list[Link]]:
    """Of the servers that this process has not listed lately, those that are running and the others."""
    links = [section.link for section in sections if section.link.may_be_behind]
    return [link for link in links if link.live], [link for link in links if not link.live]


async def _ask(links: Sequence[Link], seconds: float) -> bool:
    """One that is slower goes on in the background, and a later search has its tools."""
    before = {link: link.inventory for link in links}
    if before:
        await asyncio.wait([link.look_for_new_tools() for link in before], timeout=seconds)
    return any(link.inventory is not inventory for link, inventory in before.items())


def _last_asked(link: Link) -> float:
    """A failed try counts too, so that broken servers do not take every turn."""
    return max(link.inventory.listed if link.inventory else 0, _marked(link.rootless_fingerprint))


def _take_turn(name: str, seconds: float) -> bool:
    """Whether so long has passed since the last turn. Without a cache, only this process's own limit holds."""
    if abs(time.time() - _marked(name)) < seconds:
        return False
    with contextlib.suppress(OSError, ToolcribError):
        _mark(name).touch()
    return True


def _marked(name: str) -> float:
    try:
        return _mark(name).stat().st_mtime
    except (OSError, ToolcribError):
        return 0


def _mark(name: str) -> Path:
    return cache_folder("tools") / f"{hashlib.sha256(name.encode()).hexdigest()[:40]}.asked"
