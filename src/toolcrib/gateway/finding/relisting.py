"""Asking servers again for their tools, where a saved listing lacks what was sought."""

import asyncio
from collections.abc import Iterable

from toolcrib.catalog import SearchOutput
from toolcrib.catalog.query import weighted_words
from toolcrib.catalog.words import runs, stem, words_of
from toolcrib.gateway.upstreams.views import Section, View

_RELISTING_SECONDS = 4
_FEW_WORDS = 4


def may_have_more(view: View, query: str, found: SearchOutput, connector: str | None) -> list[Section]:
    """The connectors that may have added what was sought: any if nothing fits, and the best if a word is unmet."""
    if found.weak or not found.results:
        named = view.section(connector) if connector else None
        return [named] if named else list(view.sections.values())
    best = view.section(found.results[0].connector)
    sought = [word for word, weight in weighted_words(query).items() if weight >= 1]
    if best is None or len(sought) > _FEW_WORDS or not best.link.may_be_behind:
        return []
    said = " ".join(f"{hit.path} {hit.description}" for hit in found.results)
    met = {stem(word) for run in runs(said) for word in (run.lower(), *words_of(run))}
    return [] if met.issuperset(map(stem, sought)) else [best]


async def listed_anew(sections: Iterable[Section]) -> bool:
    """Whether any has other tools than its saved listing says. One that is slow to start is not waited for."""
    before = {section.link: section.link.inventory for section in sections if section.link.may_be_behind}
    if before:
        await asyncio.wait([link.look_for_new_tools() for link in before], timeout=_RELISTING_SECONDS)
    return any(link.inventory is not inventory for link, inventory in before.items())
