"""How well each entry matches the words of a request."""

from collections.abc import Collection, Mapping
from heapq import nlargest
from itertools import chain, pairwise

from toolcrib.catalog.actions import Action, agreement, wanted_action
from toolcrib.catalog.english import VERBS
from toolcrib.catalog.index import Index
from toolcrib.catalog.query import weighted_words
from toolcrib.catalog.segment import FULL_IMPACT
from toolcrib.catalog.variants import Vocabulary
from toolcrib.catalog.words import stem

PAIR_BONUS = 0.1
NAME_BONUS = 0.3
SUBJECT_BONUS = 0.4
COVERAGE_POWER = 0.25
SHORT_COVERAGE_POWER = 0.4
"""In a short request every word is meant."""
NOISE = 0.25
"""What scores less than this share of the best is not a hit."""
_SHORT = 6
_LONG = 10
_NOT_SUBJECTS = {stem(word) for word in ("id", "put", "post", "api", *chain(*VERBS.values()))}


class Word:
    """One query word, and its score in every entry that has it or a variant of it."""

    def __init__(self, text: str, index: Index, vocabulary: Vocabulary) -> None:
        self.text = text
        self.term = stem(text)
        self.variants = vocabulary.variants(text)
        self.rarity = index.rarity(self.term)
        self.scores: dict[int, float] = {}
        scores = self.scores
        for term, closeness, _ in self.variants:
            # A variant never counts as rarer than the word, and only the best one in an entry counts.
            scale = closeness * min(index.rarity(term), self.rarity) / FULL_IMPACT
            docs, impacts, _ = index.postings(term)
            if not scores:
                scores.update(zip(docs, [scale * impact for impact in impacts], strict=True))
                continue
            for doc, impact in zip(docs, impacts, strict=True):
                if doc not in scores or scale * impact > scores[doc]:
                    scores[doc] = scale * impact


class Match:
    """A request, or one step of it, against the index. Every entry gets a rough score, and the best a finer one."""

    def __init__(self, index: Index, text: str, words: Mapping[Word, float], among: Collection[int] | None) -> None:
        self._index = index
        # A long request seldom opens with the verb that matters.
        self._wanted: Action | None
        self._wanted, self._verb = wanted_action(text) if len(words) <= _LONG else (None, "")
        self._is_task = self._wanted not in (None, Action.OTHER) and len(words) <= _SHORT
        self._coverage_power = SHORT_COVERAGE_POWER if len(text.split()) <= _SHORT + 2 else COVERAGE_POWER
        self.text, self.words = text, words
        self.rough = _sum_scores(words)
        if among is not None:
            self.rough = {doc: score for doc, score in self.rough.items() if doc in among}
        floor = NOISE * max(self.rough.values(), default=0)
        self.hits = [doc for doc, score in self.rough.items() if score >= floor]
        self._pairs = [
            (f" {first.term} {second.term} ", PAIR_BONUS * (first.rarity + second.rarity) / 2)
            for first, second in pairwise(words)
        ]
        self._closeness: dict[str, float] = {}
        for word in words:
            for term, closeness, _ in word.variants:
                self._closeness[term] = max(closeness, self._closeness.get(term, 0))
        self._shares = [(word.scores, weight * word.rarity) for word, weight in words.items()]
        self._whole = sum(share for _, share in self._shares)

    def best(self, count: int, docs: Collection[int] | None = None) -> list[int]:
        if docs is None:
            return sorted(self.hits, key=self.rough.__getitem__, reverse=True)[:count]
        return nlargest(count, docs, key=lambda doc: self.rough.get(doc, 0))

    def score(self, doc: int) -> float:
        """The rough score, raised for words in the same order, and for covering the name and the request."""
        if not (score := self.rough.get(doc, 0)):
            return 0
        head = self._index.heads[doc]
        for pair, bonus in self._pairs:
            if pair in head:
                score += bonus
        if name := head[: head.index("|")].split():
            score *= 1 + NAME_BONUS * sum([self._closeness.get(term, 0) for term in name]) / len(name)
            if self._is_task and (nouns := {*name} - _NOT_SUBJECTS):
                # "Rename a repository" is not about its branches.
                score *= 1 + SUBJECT_BONUS * sum([self._closeness.get(term, 0) for term in nouns]) / len(nouns)
        return float(score * self.coverage(doc) ** self._coverage_power * self.agreement(doc))

    def agreement(self, doc: int) -> float:
        """Whether an entry does the kind of thing that is asked. One that is named for the very verb does."""
        named = f" {self._verb} " in self._index.heads[doc].partition("|")[0]
        return 1 if named or self._wanted is None else agreement(self._wanted, self._index.actions[doc])

    def coverage(self, doc: int) -> float:
        """The share of the request, by weight, that an entry matches."""
        return sum([share for scores, share in self._shares if doc in scores]) / (self._whole or 1)

    def explain(self, doc: int) -> list[str]:
        """The words that count most for an entry, each with how it matched if not as written."""
        matched = [word for word in self.words if doc in word.scores]
        if len(matched) > 4:
            matched = nlargest(4, matched, key=lambda word: word.scores[doc] * self.words[word])
        kinds = [next(each.kind for each in word.variants if self._index.holds(doc, each.term)) for word in matched]
        return [
            f"{word.text[:40]} ({kind})" if kind else word.text[:40] for word, kind in zip(matched, kinds, strict=True)
        ]


class Matcher:
    """Matches the steps of one request, looking each word up once."""

    def __init__(self, index: Index, vocabulary: Vocabulary, among: Collection[int] | None) -> None:
        self._index = index
        self._vocabulary = vocabulary
        self._among = among
        self._known: dict[str, Word] = {}

    def match(self, text: str) -> Match:
        weights = weighted_words(text)
        for word in weights.keys() - self._known.keys():
            self._known[word] = Word(word, self._index, self._vocabulary)
        return Match(self._index, text, {self._known[word]: weight for word, weight in weights.items()}, self._among)


def _sum_scores(words: Mapping[Word, float]) -> dict[int, float]:
    total: dict[int, float] = {}
    # The commonest word first, since the first is copied whole.
    for word, weight in sorted(words.items(), key=lambda item: -len(item[0].scores)):
        if not total and weight == 1:
            total = word.scores.copy()
            continue
        for doc, score in word.scores.items():
            total[doc] = total.get(doc, 0) + weight * score
    return total
