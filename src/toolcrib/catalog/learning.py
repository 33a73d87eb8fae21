"""Learning from use: the tools that were called after earlier requests, for a request like those."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from heapq import nlargest
from typing import NamedTuple

from toolcrib.catalog.query import weighted_words
from toolcrib.catalog.words import stem

MAX_TERMS = 24
LEAST_LIKENESS = 0.3
LIKENESS_POWER = 2.0


class Lesson(NamedTuple):
    terms: Mapping[str, float]
    """Of the request, as `terms_of` gives them, or with each one replaced by its hash."""
    calls: Mapping[str, int]
    """How often each of its hits was then called, by path."""


def terms_of(query: str) -> dict[str, float]:
    """Weights whose squares add up to 1, so that two requests are compared by a sum of products."""
    weights = {stem(word): weight for word, weight in weighted_words(query).items()}
    kept = nlargest(MAX_TERMS, weights, key=weights.__getitem__)
    length = math.hypot(*(weights[term] for term in kept))
    return {term: round(weights[term] / length, 4) for term in kept}


def favoured(terms: Mapping[str, float], lessons: Iterable[Lesson]) -> dict[str, float]:
    """By path, from 0 to 1, how strongly the lessons speak for a tool. 1 is the usual choice for this very request."""
    found: defaultdict[str, float] = defaultdict(float)
    for lesson in lessons:
        likeness = min(sum([terms[term] * lesson.terms[term] for term in terms.keys() & lesson.terms.keys()]), 1)
        if likeness >= LEAST_LIKENESS and lesson.calls:
            most = max(lesson.calls.values())
            for path, count in lesson.calls.items():
                found[path] = max(found[path], likeness**LIKENESS_POWER * count / most)
    return dict(found)
