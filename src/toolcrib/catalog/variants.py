"""The terms that a query word may stand for: itself, a correction, a synonym, or a longer or shorter word."""

import string
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from toolcrib.catalog.english import SYNONYMS, VERBS
from toolcrib.catalog.index import Index
from toolcrib.catalog.words import is_unspaced, stem

TYPO = 0.7
SYNONYM = 0.5
PREFIX = 0.5
EDIT = 0.4
INSIDE = 0.3
_MOST_OF_A_KIND = 16


class Variant(NamedTuple):
    term: str
    closeness: float
    kind: str


class Vocabulary:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._text = "\n" + "\n".join(index.terms) + "\n"
        foreign = {letter for letter in set(self._text) if not letter.isascii() and not is_unspaced(letter)}
        self._foreign_letters = "".join(sorted(foreign))[:200]

    def variants(self, word: str) -> list[Variant]:
        """The closest first."""
        found: dict[str, Variant] = {}
        for variant in sorted(self._candidates(word), key=lambda each: (-each.closeness, each.term)):
            if variant.term in self._index:
                found.setdefault(variant.term, variant)
        return list(found.values())

    def _candidates(self, word: str) -> Iterator[Variant]:
        term = stem(word)
        yield Variant(term, 1, "")
        yield from (Variant(other, SYNONYM, "synonym") for other in _synonyms().get(term, ()))
        if word in VERBS["edit"]:
            yield from (Variant(stem(other), EDIT, "an edit") for other in ("edit", "update", "modify"))
        if word.isdigit():
            return
        known, unspaced = term in self._index, is_unspaced(word)
        if len(term) > (3 if known else 2) or unspaced:
            yield from (Variant(other, PREFIX, "part of a word") for other in self._starting_with(term))
        # A short start of a long word is seldom its root.
        roots = range(max(4, (len(term) + 1) // 2), min(len(term), 40))
        yield from (Variant(term[:length], PREFIX, "word form") for length in roots)
        if len(term) > 3 or unspaced:
            yield from (Variant(other, INSIDE, "part of a word") for other in self._containing(term))
        if not known and not unspaced and 2 < len(word) < 25:
            yield from self._corrections(word)

    def _corrections(self, word: str) -> Iterator[Variant]:
        # Among short words, one letter's difference is usually another word.
        closeness = TYPO if len(word) > 4 else TYPO / 2
        if term_is_english := stem(word) in _synonyms():
            closeness /= 2
        letters = string.ascii_lowercase if word.isascii() else self._foreign_letters
        for edit in _edits(word, letters):
            term = self._index.forms.get(edit, edit)
            if term in self._index and len(edit) > 3 - (len(word) > 3):
                yield Variant(term, closeness, "typo")
            if not term_is_english and len(edit) > 3:
                yield from (Variant(other, closeness * SYNONYM, "typo") for other in _synonyms().get(edit, ()))

    def _starting_with(self, start: str) -> list[str]:
        terms = self._index.terms
        first, last = bisect_left(terms, start), bisect_left(terms, start + "\U0010ffff")
        return sorted(terms[first:last], key=len)[:_MOST_OF_A_KIND]

    def _containing(self, part: str) -> Iterator[str]:
        def all_of_them() -> Iterator[str]:
            end = 0
            while (position := self._text.find(part, end)) >= 0:
                end = self._text.index("\n", position)
                if self._text[position - 1] != "\n":
                    yield self._text[self._text.rindex("\n", 0, position) + 1 : end]

        return islice(all_of_them(), _MOST_OF_A_KIND)


def _edits(word: str, letters: str) -> Iterator[str]:
    """Every word that is one dropped, swapped, added or changed letter away."""
    for position in range(len(word) + 1):
        before, after = word[:position], word[position:]
        yield before + after[1:]
        yield before + after[1:2] + after[:1] + after[2:]
        for letter in letters:
            yield before + letter + after
            yield before + letter + after[1:]


@cache
def _synonyms() -> dict[str, set[str]]:
    """By a word or its term, the terms of its groups."""
    related: defaultdict[str, set[str]] = defaultdict(set)
    for group in SYNONYMS:
        for key in (*group, *map(stem, group)):
            related[key].update(map(stem, group))
    return dict(related)
