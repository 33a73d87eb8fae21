"""Learning from use: the tools that were called after earlier requests, for a request like those."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from heapq import nlargest
from typing import NamedTuple

from toolcrib.catalog.index import Index
from toolcrib.catalog.misses import FULL_MATCH
from toolcrib.catalog.query import weighted_words
from toolcrib.catalog.relevance import Match, Word
from toolcrib.catalog.words import stem

MAX_TERMS = 24
SAME_POWER = 16
"""Requests for sibling tools often differ in one word of ten, so only near copies count for their likeness alone."""
NEW_WORD_SHARE = 2.0
LEAST_STRENGTH = 0.05
_LEADERS = 10


class Lesson(NamedTuple):
    terms: Mapping[str, float]
    """The request's words, masked, with weights whose squares add up to 1."""
    calls: Mapping[str, float]
    """How much each of its hits was then called, by path."""


@dataclass(frozen=True, slots=True)
class Experience:
    lessons: Collection[Lesson]
    mask: Callable[[str], str] = str
    """Gives what is kept in place of a word, as a request may hold anything."""

    def terms(self, query: str, index: Index) -> dict[str, float]:
        return {self.mask(term): weight for term, weight in _weights(query, index).items()}

    def favoured(self, match: Match, index: Index, docs: Mapping[str, int]) -> dict[int, float]:
        """From 0 to 1, how strongly the lessons speak for each tool. 1 is the usual choice for this very request."""
        if not self.lessons:
            return {}
        by_term = {word.term: word for word in match.words}
        words = {self.mask(term): (by_term[term], weight) for term, weight in _weights(match.text, index).items()}
        leader = max(match.best(_LEADERS), key=match.score, default=-1)
        found: dict[int, float] = {}
        for lesson in self.lessons:
            shared = {
                word: weight * lesson.terms[term] for term, (word, weight) in words.items() if term in lesson.terms
            }
            likeness, most = sum(shared.values()), max(lesson.calls.values(), default=1)
            for path in lesson.calls.keys() & docs.keys() if shared else ():
                doc = docs[path]
                # A word teaches nothing where the tool has it already, or where it is what sets the leader apart.
                new = sum(share * _lack(word, doc) * _lack(word, leader) for word, share in shared.items())
                strength = min(likeness**SAME_POWER + NEW_WORD_SHARE * new, 1) * lesson.calls[path] / most
                if strength >= max(found.get(doc, 0), LEAST_STRENGTH):
                    found[doc] = strength
        return found


def _weights(query: str, index: Index) -> dict[str, float]:
    weights = {stem(word): weight * index.rarity(stem(word)) for word, weight in weighted_words(query).items()}
    kept = nlargest(MAX_TERMS, weights, key=weights.__getitem__)
    length = math.hypot(*(weights[term] for term in kept))
    return {term: round(weights[term] / length, 4) for term in kept}


def _lack(word: Word, doc: int) -> float:
    return max(1 - word.scores.get(doc, 0) / word.rarity / FULL_MATCH, 0)
