"""Which stretches of two sequences are equal, in time that stays near their length."""

import bisect
import difflib
from collections import Counter
from collections.abc import Iterator, Sequence

Block = tuple[bool, range, range]
"""Whether two stretches are equal, and where each lies."""

_MAX_GAP_PAIRS = 400


def match(old: Sequence[str], new: Sequence[str], most_pairs: int) -> list[Block]:
    """difflib's work grows as the product of the lengths, or worse, so past `most_pairs` it only fills gaps."""
    if len(old) * len(new) <= most_pairs:
        return _merged(_between(old, new, range(len(old)), range(len(new)), most_pairs))
    return _merged(_anchored(old, new))


def _anchored(old: Sequence[str], new: Sequence[str]) -> Iterator[Block]:
    left = right = 0
    for here, there in _anchors(old, new):
        if (left, right) != (here, there):
            yield from _between(old, new, range(left, here), range(right, there), _MAX_GAP_PAIRS)
        left, right = here + 1, there + 1
        yield True, range(here, left), range(there, right)
    yield from _between(old, new, range(left, len(old)), range(right, len(new)), _MAX_GAP_PAIRS)


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """As in patience diff: the most items that each side has just once, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: place for place, item in enumerate(new) if in_new[item] == in_old[item] == 1}
    pairs = [(here, places[item]) for here, item in enumerate(old) if item in places]
    piles: list[int] = []
    depths = []
    for _, there in pairs:
        depths.append(depth := bisect.bisect(piles, there))
        piles[depth : depth + 1] = [there]
    chain: list[tuple[int, int]] = []
    for pair, depth in zip(reversed(pairs), reversed(depths), strict=True):
        if depth == len(piles) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def _between(old: Sequence[str], new: Sequence[str], left: range, right: range, most_pairs: int) -> Iterator[Block]:
    """What is still too long once the common ends are taken off counts as replaced."""
    shortest = min(len(left), len(right))
    head = next((n for n in range(shortest) if old[left[n]] != new[right[n]]), shortest)
    tail = next((n for n in range(shortest - head) if old[left[~n]] != new[right[~n]]), shortest - head)
    gone, come = left[head : len(left) - tail], right[head : len(right) - tail]
    yield True, left[:head], right[:head]
    if 0 < len(gone) * len(come) <= most_pairs:
        # A stretch is never matched for its blanks alone.
        matcher = difflib.SequenceMatcher(str.isspace, old[gone.start : gone.stop], new[come.start : come.stop])
        yield from ((tag == "equal", gone[a:b], come[c:d]) for tag, a, b, c, d in matcher.get_opcodes())
    else:
        yield False, gone, come
    yield True, range(gone.stop, left.stop), range(come.stop, right.stop)


def _merged(blocks: Iterator[Block]) -> list[Block]:
    merged: list[Block] = []
    for equal, left, right in blocks:
        if merged and equal and merged[-1][0] and left:
            _, old, new = merged.pop()
            left, right = range(old.start, left.stop), range(new.start, right.stop)
        if left or right:
            merged.append((equal, left, right))
    return merged
