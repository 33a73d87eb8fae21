"""Search: tiers first, then relevance, with a model's sense of meaning mixed in where there is one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from toolcrib.catalog.fields import Entry, Fields, connector_of, name_of, path_of
from toolcrib.catalog.index import Index
from toolcrib.catalog.model import Tool
from toolcrib.catalog.query import steps, weighted_words
from toolcrib.catalog.relevance import Match, Matcher
from toolcrib.catalog.tiers import Names, Tier
from toolcrib.catalog.variants import Vocabulary
from toolcrib.catalog.words import first_sentence, spelled, stem
from toolcrib.listing import Json, Safety
from toolcrib.text import shorten

MAX_SUMMARY = 160
RESCORED = 40
LEXICAL_SHARE = 0.05
"""Of a lexical score, beside a cosine. It is not scaled to the best hit, so that weak evidence counts for little."""
LEAST_COSINE = 0.18
SURE_COSINE = 0.5
SURE_COVERAGE = 0.6
TAIL = 0.2
STEP_SHARE = 1.0
DEPRECATED_SHARE = 0.5
_LONGEST_PHRASE = 8
_REASONS = {
    Tier.VERBATIM: "exact name",
    Tier.NAME: "exact name",
    Tier.MENTIONED: "named in the query",
    Tier.NAME_START: "start of the name",
    Tier.PHRASE_IN_NAME: "phrase in the name",
    Tier.PHRASE: "phrase in the description",
}

Nearest = Callable[[str, int, Collection[int], Collection[int] | None], Mapping[int, float]]
"""`(text, count, also, among)` gives the cosines of the `count` entries of `among` nearest to `text`, and of `also`."""


@dataclass(frozen=True, slots=True)
class SearchResult:
    path: str
    connector: str
    method: str
    description: str
    """The first sentence."""
    kind: Literal["method", "snippet"]
    safety: Safety | None
    """None for a snippet, each of whose calls is judged when it is made."""
    score: float
    match_reason: str

    @property
    def requires_approval(self) -> bool:
        return self.safety == "gated"

    def to_dict(self) -> Json:
        return {
            "path": self.path,
            "connector": self.connector,
            "method": self.method,
            "description": self.description,
            "kind": self.kind,
            "safety": self.safety,
            **({"requiresApproval": True} if self.requires_approval else {}),
            "score": self.score,
            "matchReason": self.match_reason,
        }


@dataclass(frozen=True, slots=True)
class SearchOutput:
    results: list[SearchResult]
    total: int
    truncated: bool
    ranker: Literal["lexical", "hybrid"] = "lexical"
    confident: bool = False
    """Whether the best hit answers most of the query. If not, the catalog may lack the tool."""

    def to_dict(self) -> Json:
        results = [result.to_dict() for result in self.results]
        return {"results": results, "total": self.total, "truncated": self.truncated, "ranker": self.ranker}


class Searcher:
    """Everything that is built once for a catalog. Entries come sorted by path, which settles ties."""

    def __init__(self, entries: Sequence[Entry], fields_of: Callable[[Entry], Fields]) -> None:
        self._entries = entries
        self._index = Index(entries, fields_of)
        self._vocabulary = Vocabulary(self._index)
        self._names = Names(entries)

    def search(self, query: str, limit: int, among: Collection[int] | None, nearest: Nearest | None) -> SearchOutput:
        matcher = Matcher(self._index, self._vocabulary, among)
        match, pool = matcher.match(query), max(RESCORED, limit)
        named = self._named(query, among)
        front = sorted(match.best(pool, named) + [doc for doc, tier in named.items() if tier > Tier.NAME_START])
        scores, cosines = _score(query, match, front, pool, among, nearest)
        hits = {*match.hits, *named, *scores}
        _add_steps(scores, [_score(step, matcher.match(step), [], pool, among, nearest)[0] for step in steps(query)])
        tiers = self._tiers(query, scores, named)
        ranks = {doc: tiers[doc] + score for doc, score in _scaled(scores).items() if tiers[doc] or score >= TAIL}
        self._demote_deprecated(ranks, tiers, among)
        order = sorted(ranks, key=lambda doc: (-ranks[doc], doc))[:limit]
        results = [self._result(doc, ranks[doc], tiers.get(doc, Tier.WORDS), match) for doc in order]
        # If the tail began among the best, what lies beyond them is tail too.
        total = len(ranks) if len(scores) > len(ranks) else len(hits | ranks.keys())
        confident = any(
            tiers.get(doc) or match.coverage(doc) >= SURE_COVERAGE or cosines.get(doc, 0) >= SURE_COSINE
            for doc in order[:1]
        )
        return SearchOutput(results, total, total > len(results), "hybrid" if nearest else "lexical", confident)

    def _named(self, query: str, among: Collection[int] | None) -> dict[int, Tier]:
        last = spelled(query[-80:]).rpartition(" ")[2]
        tiers = self._names.tiers(query, unfinished=len(last) > 2 and stem(last) not in self._index)
        return tiers if among is None else {doc: tier for doc, tier in tiers.items() if doc in among}

    def _tiers(self, query: str, docs: Collection[int], named: Mapping[int, Tier]) -> dict[int, Tier]:
        tiers = {doc: named.get(doc, Tier.WORDS) for doc in docs}
        phrase = spelled(query)
        terms = [stem(word) for word in weighted_words(phrase)]
        if not terms or len(terms) > _LONGEST_PHRASE:
            return tiers
        needle = f" {' '.join(terms)} "
        for doc in docs:
            if not tiers[doc] and needle in self._index.heads[doc]:
                if self._names.has_phrase(doc, phrase):
                    tiers[doc] = Tier.PHRASE_IN_NAME
                elif f" {phrase} " in f" {spelled(first_sentence(self._entries[doc].description))} ":
                    tiers[doc] = Tier.PHRASE
        return tiers

    def _demote_deprecated(
        self, ranks: dict[int, float], tiers: Mapping[int, Tier], among: Collection[int] | None
    ) -> None:
        for doc in sorted(ranks.keys() & self._names.deprecated.keys()):
            tier, replacement = tiers[doc], self._names.deprecated[doc]
            if tier >= Tier.MENTIONED and (tier != Tier.NAME or replacement is None):
                continue  # Asked for by name.
            if replacement is not None and (among is None or replacement in among):
                ranks[replacement] = max(ranks.get(replacement, 0), ranks[doc])
                ranks[doc] -= 0.001
            else:
                ranks[doc] = (ranks[doc] - tier) * DEPRECATED_SHARE

    def _result(self, doc: int, score: float, tier: Tier, match: Match) -> SearchResult:
        entry = self._entries[doc]
        reason = _REASONS.get(tier) or ", ".join(match.explain(doc)) or "related"
        return SearchResult(
            path=path_of(entry),
            connector=connector_of(entry),
            method=name_of(entry),
            description=shorten(first_sentence(entry.description), MAX_SUMMARY),
            kind="method" if isinstance(entry, Tool) else "snippet",
            safety=entry.safety if isinstance(entry, Tool) else None,
            score=round(max(score, 0.001), 3),
            match_reason=f"{reason}; deprecated" if doc in self._names.deprecated else reason,
        )


def _score(
    text: str, match: Match, also: list[int], pool: int, among: Collection[int] | None, nearest: Nearest | None
) -> tuple[dict[int, float], Mapping[int, float]]:
    """Fine scores for the best entries and for `also`, and their cosines."""
    docs = {*match.best(pool), *also}
    if nearest is None:
        return {doc: match.score(doc) for doc in docs}, {}
    cosines = nearest(text, pool, docs, among)
    related = (doc for doc, cosine in cosines.items() if doc in docs or cosine >= LEAST_COSINE)
    return {doc: max(cosines[doc], 0) + LEXICAL_SHARE * match.score(doc) for doc in related}, cosines


def _add_steps(scores: dict[int, float], by_step: list[dict[int, float]]) -> None:
    """Lift each entry by its best step, so that the tools of one step do not crowd out those of the others."""
    best: dict[int, float] = {}
    for step in by_step:
        for doc, score in _scaled(step).items():
            best[doc] = max(score, best.get(doc, 0))
    top = max(scores.values(), default=0)
    for doc, score in best.items():
        scores[doc] = scores.get(doc, 0) + STEP_SHARE * top * score


def _scaled(scores: dict[int, float]) -> dict[int, float]:
    top = max(scores.values(), default=0) or 1
    return {doc: score / top for doc, score in scores.items()}
