"""Search: tiers first, then relevance, with a model's sense of meaning mixed in where there is one."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from toolcrib.catalog.fields import path_of
from toolcrib.catalog.index import Index
from toolcrib.catalog.learning import Experience
from toolcrib.catalog.misses import Evidence, is_sure, is_weak
from toolcrib.catalog.model import Service, Snippet
from toolcrib.catalog.query import checked, step_share, steps, weighted_words
from toolcrib.catalog.relevance import Match, Matcher
from toolcrib.catalog.segment import Card, Segment
from toolcrib.catalog.tiers import Names, Tier
from toolcrib.catalog.variants import Vocabulary
from toolcrib.catalog.words import spelled, stem
from toolcrib.errors import InputError, UnknownTargetError
from toolcrib.listing import SAFETY_CLASSES, Json, Safety, ToolSpec
from toolcrib.suggest import nearest_names
from toolcrib.text import shorten

MAX_RESULTS = 1_000
RESCORED = 40
LEXICAL_SHARE = 0.05
"""Of a lexical score, beside a cosine. It is not scaled to the best hit, so that weak evidence counts for little."""
LEAST_COSINE = 0.18
USE_MARGIN = 0.1
SURE_USE = 0.9
TAIL = 0.2
DEPRECATED_SHARE = 0.5
_LONGEST_PHRASE = 8
_JUDGED = 5
_DEPRECATED = "deprecated"
_SAFETIES = {safety[0]: safety for safety in SAFETY_CLASSES}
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
    signature: str = ""
    """The call on one line. Empty for a snippet."""

    @property
    def requires_approval(self) -> bool:
        return self.safety == "gated"

    def to_dict(self) -> Json:
        return {
            "path": self.path,
            "connector": self.connector,
            "method": self.method,
            "description": self.description,
            **({"signature": self.signature} if self.signature else {}),
            "kind": self.kind,
            "safety": self.safety,
            **({"requiresApproval": True} if self.requires_approval else {}),
            "score": self.score,
            "matchReason": self.match_reason,
        }


def _line(hit: SearchResult) -> str:
    """All that a reader needs to choose a tool and call it."""
    labels = [hit.safety or hit.kind, *(each for each in hit.match_reason.split("; ")[1:] if each == _DEPRECATED)]
    return f"{hit.signature or hit.path} [{', '.join(labels)}] {hit.description}".rstrip()


@dataclass(frozen=True, slots=True)
class SearchOutput:
    results: list[SearchResult]
    total: int
    truncated: bool
    ranker: Literal["lexical", "hybrid"] = "lexical"
    confident: bool = False
    """Whether the best hit answers most of the query."""
    weak: bool = False
    """Whether nothing matches well, so that the catalog probably lacks the tool. Many answers are neither."""

    def to_dict(self, *, brief: bool = False) -> Json:
        """With `brief`, each hit is one line of text."""
        if not isinstance(brief, bool):
            raise InputError(f"`brief` must be true or false, not {shorten(repr(brief), 80)}.")
        return {
            "results": [_line(result) if brief else result.to_dict() for result in self.results],
            "total": self.total,
            "truncated": self.truncated,
            "ranker": self.ranker,
            "weak": self.weak,
        }


class Part(NamedTuple):
    """One connector's tools, or the snippets."""

    segment: Segment
    definitions: Callable[[], Mapping[str, ToolSpec] | Mapping[str, Snippet]]
    """By original name. Only ranking by meaning reads them."""


def part_of(service: Service) -> Part:
    tools = sorted(service.tools, key=path_of)
    return Part(Segment.of(tools, service), lambda: {tool.method: tool.spec for tool in service.tools})


class Searcher:
    """Everything that is built once for a catalog. Docs are in the order of `Catalog.entries`."""

    def __init__(self, parts: Iterable[Part], snippets: Sequence[Snippet] = ()) -> None:
        self._parts = sorted(parts, key=lambda part: f"{part.segment.namespace}.")
        self._connectors = len(self._parts)
        if snippets:
            by_name = {each.name: each for each in snippets}
            self._parts.append(Part(Segment.of(sorted(snippets, key=path_of), None), lambda: by_name))
        segments = [part.segment for part in self._parts]
        self._index = Index(segments)
        self._vocabulary = Vocabulary(self._index)
        self._names = Names(segments)
        self._safeties = "".join(each.safeties for each in segments)
        self._deprecated = {
            docs[doc]: None if other is None else docs[other]
            for position, each in enumerate(segments)
            for docs in [self._index.docs_of(position)]
            for doc, other in each.deprecated
        }

    def search(
        self,
        query: str,
        limit: int,
        *,
        connector: str | None = None,
        safety: Safety | None = None,
        nearest: Nearest | None = None,
        experience: Experience | None = None,
    ) -> SearchOutput:
        query = checked(query, "query")
        if isinstance(limit, bool) or not isinstance(limit, int) or limit < 1:
            raise InputError(f"The limit must be a whole number, 1 or more, not {shorten(repr(limit), 80)}.")
        limit, among = min(limit, MAX_RESULTS), self._filtered(connector, safety)
        matcher = Matcher(self._index, self._vocabulary, among)
        match, pool = matcher.match(query), max(RESCORED, limit)
        named = self._named(query, among)
        used = experience.favoured(match, self._index, self._names.by_path) if experience else {}
        used = {doc: strength for doc, strength in used.items() if among is None or doc in among}
        front = sorted(match.best(pool, named) + [doc for doc, tier in named.items() if tier > Tier.NAME_START])
        scores, cosines = _score(query, match, [*front, *used], pool, among, nearest)
        hits = {*match.hits, *named, *scores}
        by_step = [_score(step, matcher.match(step), [], pool, among, nearest)[0] for step in steps(query)]
        _add_steps(scores, by_step, step_share(query))
        tiers = self._tiers(query, scores, named)
        scaled = _scaled(scores)
        ranks = {doc: tiers[doc] + score for doc, score in scaled.items() if tiers[doc] or score >= TAIL or doc in used}
        self._demote_deprecated(ranks, tiers, among)
        best = sorted(ranks, key=lambda doc: (-ranks[doc], doc))[:_JUDGED]
        evidence = [Evidence(doc, tiers.get(doc, Tier.WORDS), cosines.get(doc)) for doc in best]
        _lift(ranks, tiers, used)
        order = sorted(ranks, key=lambda doc: (-ranks[doc], doc))[:limit]
        results = [self._result(doc, ranks[doc], tiers.get(doc, Tier.WORDS), match, doc in used) for doc in order]
        # If the tail began among the best, what lies beyond them is tail too.
        total = len(ranks) if len(scores) > len(ranks) else len(hits | ranks.keys())
        weak = max(used.values(), default=0) < SURE_USE and is_weak(self._index, match, evidence)
        confident = not weak and any(is_sure(match, each) for each in evidence[:1])
        return SearchOutput(results, total, total > len(results), "hybrid" if nearest else "lexical", confident, weak)

    def terms(self, query: str, experience: Experience) -> dict[str, float]:
        """What a lesson keeps of a request."""
        return experience.terms(query, self._index)

    def subjects(self) -> Iterator[tuple[str, str, str]]:
        """The connector, name and description of each entry."""
        for segment, definitions in self._parts:
            by_name = definitions()
            yield from ((segment.connector, name, by_name[name].description) for name in segment.names)

    def _filtered(self, connector: str | None, safety: str | None) -> Collection[int] | None:
        if safety not in (None, *SAFETY_CLASSES):
            raise InputError(f"The safety must be read, undoable or gated, not {shorten(repr(safety), 80)}.")
        docs = None if connector is None else self._index.docs_of(self._position(str(connector)))
        if safety is None:
            return docs
        return {doc for doc in (range(self._index.size) if docs is None else docs) if self._safeties[doc] == safety[0]}

    def _position(self, connector: str) -> int:
        segments = [part.segment for part in self._parts[: self._connectors]]
        namespaces = [each.namespace for each in segments]
        for names in (namespaces, [each.connector for each in segments]):
            if connector in names:
                return names.index(connector)
        near = nearest_names(connector, namespaces) or namespaces[:10]
        advice = f"Try {' or '.join(near)}." if near else "The catalog has none yet."
        raise UnknownTargetError(f"There is no connector {shorten(connector, 200)!r}. {advice}", suggestions=near)

    def _card(self, doc: int) -> Card:
        position = self._index.segment_of(doc)
        return self._parts[position].segment.card(doc - self._index.docs_of(position).start)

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
                elif f" {phrase} " in f" {spelled(self._card(doc).summary)} ":
                    tiers[doc] = Tier.PHRASE
        return tiers

    def _demote_deprecated(
        self, ranks: dict[int, float], tiers: Mapping[int, Tier], among: Collection[int] | None
    ) -> None:
        for doc in sorted(ranks.keys() & self._deprecated.keys()):
            tier, replacement = tiers[doc], self._deprecated[doc]
            if tier >= Tier.MENTIONED and (tier != Tier.NAME or replacement is None):
                continue  # Asked for by name.
            if replacement is not None and (among is None or replacement in among):
                ranks[replacement] = max(ranks.get(replacement, 0), ranks[doc])
                ranks[doc] -= 0.001
            else:
                ranks[doc] = (ranks[doc] - tier) * DEPRECATED_SHARE

    def _result(self, doc: int, score: float, tier: Tier, match: Match, used: bool) -> SearchResult:
        card, safety = self._card(doc), _SAFETIES.get(self._safeties[doc])
        reasons = [_REASONS.get(tier) or ", ".join(match.explain(doc)) or "related"]
        reasons += ["used before"] * used + [_DEPRECATED] * (doc in self._deprecated)
        return SearchResult(
            path=self._names.paths[doc],
            connector=self._names.connectors[doc],
            method=self._names.names[doc],
            description=card.summary,
            kind="method" if safety else "snippet",
            safety=safety,
            score=round(max(score, 0.001), 3),
            match_reason="; ".join(reasons),
            signature=card.signature,
        )


def _lift(ranks: dict[int, float], tiers: Mapping[int, Tier], used: Mapping[int, float]) -> None:
    """Move each tool that was used before towards the top, but below any that the query names."""
    named = {doc for doc in ranks if tiers.get(doc, Tier.WORDS) >= Tier.MENTIONED}
    others = {doc: rank for doc, rank in ranks.items() if doc not in named}
    top = max(others.values(), default=0) + USE_MARGIN
    for doc in used.keys() & others.keys():
        others[doc] += used[doc] * (top - others[doc])
    if used and others:
        room = min((ranks[doc] - 0.002 for doc in named), default=top)
        scale = min(room / (max(others.values()) or 1), 1)
        ranks.update({doc: rank * scale for doc, rank in others.items()})


def _score(
    text: str, match: Match, also: list[int], pool: int, among: Collection[int] | None, nearest: Nearest | None
) -> tuple[dict[int, float], Mapping[int, float]]:
    """Fine scores for the best entries and for `also`, and their cosines."""
    docs = {*match.best(pool), *also}
    if nearest is None:
        return {doc: match.score(doc) for doc in docs}, {}
    cosines = nearest(text, pool, docs, among)
    related = (doc for doc, cosine in cosines.items() if doc in docs or cosine >= LEAST_COSINE)
    meaning = {doc: max(cosines[doc], 0) * match.agreement(doc) for doc in related}
    return {doc: score + LEXICAL_SHARE * match.score(doc) for doc, score in meaning.items()}, cosines


def _add_steps(scores: dict[int, float], by_step: list[dict[int, float]], share: float) -> None:
    """Lift each entry by its best step, so that the tools of one step do not crowd out those of the others."""
    best: dict[int, float] = {}
    for step in by_step:
        for doc, score in _scaled(step).items():
            best[doc] = max(score, best.get(doc, 0))
    top = max(scores.values(), default=0)
    for doc, score in best.items():
        scores[doc] = scores.get(doc, 0) + share * top * score


def _scaled(scores: dict[int, float]) -> dict[int, float]:
    top = max(scores.values(), default=0) or 1
    return {doc: score / top for doc, score in scores.items()}
