"""Near names for a name that is not known."""

from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from heapq import nlargest

_MANY = 5_000
_SHORTLIST = 40


def nearest_names(target: str, names: Iterable[str], count: int = 3, *, likeness: float = 0.6) -> list[str]:
    """The names most like `target`. A cheap count of shared pieces picks the few that are compared closely."""
    wanted = _plain(target)[:80]
    plain: Mapping[str, str] = {name: _plain(name) for name in names}
    step = len(wanted) // 8 + 1 if len(plain) > _MANY else 1
    pieces = {wanted[-3:], *(wanted[start : start + 3] for start in range(0, len(wanted) - 2, step))}
    shared = dict.fromkeys(plain, 0)
    for piece in pieces:
        for name in [name for name, text in plain.items() if piece in text]:
            shared[name] += 1
    shortlist = nlargest(_SHORTLIST, plain, key=lambda name: shared[name] * 100 - abs(len(plain[name]) - len(wanted)))
    scores = {name: _likeness(wanted, plain[name][:160]) for name in shortlist}
    ranked = sorted(scores, key=lambda name: (-scores[name], name))
    return [name for name in ranked[:count] if scores[name] >= likeness]


def did_you_mean(target: str, names: Iterable[str], form: str = "{}", count: int = 1, *, likeness: float = 0.6) -> str:
    """The question, with each name written in `form`. Empty if no name is near."""
    near = nearest_names(target, names, count, likeness=likeness)
    return f"Did you mean {' or '.join(map(form.format, near))}?" if near else ""


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


def _likeness(wanted: str, name: str) -> float:
    """Of the whole, or a little less for the tool's name alone, as when the connector is wrong or missing."""
    whole = SequenceMatcher(None, wanted, name).ratio()
    return max(whole, 0.85 * SequenceMatcher(None, wanted.rpartition(".")[2], name.rpartition(".")[2]).ratio())
