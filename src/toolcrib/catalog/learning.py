"""Learning from use: the tools that were called after earlier requests, for a request like those."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from heapq import nlargest
from typing import NamedTuple

from toolcrib.catalog.misses import FULL_MATCH
from toolcrib.catalog.relevance import Match, Word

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

    def terms(self, match: Match) -> dict[str, float]:
        return {term: weight for term, (_, weight) in self._weighted(match).items()}

    def favoured(self, match: Match, docs: Mapping[str, int]) -> dict[int, float]:
        """From 0 to 1, how strongly the lessons speak for each tool. 1 is the usual choice for this very request."""
        if not self.lessons:
            return {}
        words, leader = self._weighted(match), max(match.best(_LEADERS), key=match.score, default=-1)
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

    def _weighted(self, match: Match) -> dict[str, tuple[Word, float]]:
        by_term = {word.term: word for word in match.words}
        weights = {word: match.words[word] * word.rarity for word in by_term.values()}
        kept = nlargest(MAX_TERMS, weights, key=weights.__getitem__)
        length = math.hypot(*(weights[word] for word in kept))
        return {self.mask(word.term): (word, round(weights[word] / length, 4)) for word in kept}


def _lack(word: Word, doc: int) -> float:
    return max(1 - word.scores.get(doc, 0) / word.rarity / FULL_MATCH, 0)
