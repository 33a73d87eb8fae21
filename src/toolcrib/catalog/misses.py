"""Whether the best hits answer a request, or only share a word or two with it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from toolcrib.catalog.english import SERVICES, SOFTWARE, VERBS
from toolcrib.catalog.index import Index
from toolcrib.catalog.relevance import Match, Word
from toolcrib.catalog.tiers import Tier
from toolcrib.catalog.words import spelled

SURE_COSINE = 0.5
SURE_COVERAGE = 0.6
FULL_MATCH = 0.45
"""The impact of one mention in a summary. A word that is only in a parameter's note gets part of its credit."""
VERB_WEIGHT = 0.4
LEAST_SHARE = 0.5
SURE_SHARE = 0.75
LEAST_AMOUNT = 0.7
"""Of the rarest word's weight. A long request is mostly values and chatter, so one telling word is enough."""
FAR_COSINE = 0.2
NEAR_COSINE = 0.35
OWN_PRODUCT_SHARE = 0.04
_COMMON_VERBS = frozenset({"send", "run", "post", "put", "make", "write"}).union(*VERBS.values())
_BEFORE_A_VALUE = ("about", "named", "called", "titled", "for", "mention", "mentions", "mentioning", "like")
_BEFORE_A_PLACE = ("", "in", "on", "to", "from", "via", "using", "query", "my", "our")


class Evidence(NamedTuple):
    doc: int
    tier: Tier
    cosine: float | None


def is_sure(match: Match, hit: Evidence) -> bool:
    return bool(hit.tier) or match.coverage(hit.doc) >= SURE_COVERAGE or (hit.cosine or 0) >= SURE_COSINE


def is_weak(index: Index, match: Match, hits: Sequence[Evidence]) -> bool:
    if not hits or any(hit.tier for hit in hits):
        return not hits
    if any(not any(_serves(index, match, hit.doc, word) for hit in hits) for word in _products(match)):
        return True
    rarities = {word: _rarity(index, word) for word in match.words}
    weights = {
        word: weight * rarities[word] * (VERB_WEIGHT if word.text in _COMMON_VERBS else 1)
        for word, weight in match.words.items()
    }
    matched = max(
        sum(weights[word] * min(word.scores.get(hit.doc, 0) / rarities[word] / FULL_MATCH, 1) for word in weights)
        for hit in hits
    )
    share, amount = matched / (sum(weights.values()) or 1), matched / index.rarest
    # A near spelling of one word, among others that match nothing, is chance.
    by_chance = not any(map(_is_known, weights)) and not all(word.scores for word in weights)
    cosine = max((hit.cosine for hit in hits if hit.cosine is not None), default=None)
    if cosine is None:
        return by_chance or (share < LEAST_SHARE and amount < LEAST_AMOUNT)
    if cosine < FAR_COSINE:
        return share < SURE_SHARE
    return cosine < NEAR_COSINE and (by_chance or (share < LEAST_SHARE and amount < LEAST_AMOUNT))


def _rarity(index: Index, word: Word) -> float:
    """A typo or synonym that the catalog lacks is as common as what it stands for."""
    meant = [each.term for each in word.variants[:1] if each.kind in ("typo", "synonym")]
    return min([word.rarity, *map(index.rarity, meant)])


def _is_known(word: Word) -> bool:
    return any(each.kind in ("", "synonym") for each in word.variants)


def _products(match: Match) -> list[Word]:
    """The products that a request wants to use, as against those that it only speaks of."""
    before = {word: previous for previous, word in pairwise(["", *spelled(match.text.lower()).split()])}
    return [
        word
        for word, weight in match.words.items()
        if weight >= 1  # Not in quotes.
        and (
            (word.text in SERVICES and before.get(word.text) not in _BEFORE_A_VALUE)
            or (word.text in SOFTWARE and before.get(word.text) in _BEFORE_A_PLACE)
        )
    ]


def _serves(index: Index, match: Match, doc: int, product: Word) -> bool:
    """Whether a hit's connector keeps speaking of the product, or the hit does and has every other word too."""
    if doc in product.scores and match.coverage(doc) > 0.99:
        return True
    docs = index.docs_of(index.segment_of(doc))
    terms = [each.term for each in product.variants if each.kind == "synonym" or product.term in each.term]
    return any(index.count(term, docs) >= OWN_PRODUCT_SHARE * len(docs) for term in terms)
