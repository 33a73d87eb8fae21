"""Leaving out what a first call seldom needs: the depths of a large result, and long prose."""

import re
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import replace

from toolcrib.catalog.schemas import Member, Node, Object, Types, Values
from toolcrib.catalog.sharing import name_inner, parts, rewritten, uses

SMALL_RESULT = 1_000
"""In characters, roughly. Such a result is shown whole, with its comments."""
NEAR_ROOM = 1_500
"""For the types of a result's own fields."""
DEEP_ROOM = 600
"""Deeper types are shown only while the whole result is as small as this."""
LONG_DESCRIPTION = 600
OPENING = 300
LONG_NOTE = 300
_PLACEHOLDER = 70
_SENTENCE_BREAK = re.compile(
    r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[A-Z`])|\s*\n\s*(?=[^a-z\s]|\w+(?: \([^)\n]*\))?:)"
)
"""A line that starts in lower case goes on with its sentence, unless it defines a parameter."""
_CAUTION = re.compile(r"(?i)^\W*(?:returns?\b\W+\w|warning\b|caution\b)")


def reachable(types: Types, names: Iterable[str]) -> list[str]:
    found = dict.fromkeys(names)
    waiting = deque(found)
    while waiting:
        new = [each for each in dict.fromkeys(uses(types.nodes[waiting.popleft()])) if each not in found]
        found.update(dict.fromkeys(new))
        waiting += new
    return list(found)


def prepare_result(types: Types, name: str) -> bool:
    """Whether a result is large. If so its inner objects get names, by which they can be folded and opened."""
    names = reachable(types, [name])
    if sum(_size(types.nodes[each], notes=True) for each in names) <= SMALL_RESULT:
        return False
    name_inner(types, name, lambda _, trail: bool(trail))
    for each in names[1:]:
        name_inner(types, each, lambda *_: True)
    return True


def fold_types(types: Types, whole: Collection[str], large: Collection[str]) -> tuple[set[str], bool]:
    """Shorten the comments, and give the types to leave out of the `large` results, and whether anything is lost."""
    commented = set(reachable(types, whole))
    shown = commented.union(*(_shallow(types, name) for name in large))
    folded = types.nodes.keys() - shown
    before = dict(types.nodes)
    for name in shown:
        types.nodes[name] = rewritten(types.nodes[name], _with_short_notes if name in commented else _without_notes)
    return folded, bool(folded) or types.nodes != before


def fold_description(text: str, unexplained: Collection[str]) -> str:
    """The opening, and later sentences on the result or on parameters that have no comment of their own."""
    if len(text) <= LONG_DESCRIPTION:
        return text
    opening = _opening(text, OPENING)
    sentences = [each for each in _SENTENCE_BREAK.split(text[: 30 * LONG_DESCRIPTION]) if each and each not in opening]
    words = [re.findall(r"\w+", each) for each in sentences]
    places = {place for place, each in enumerate(sentences) if _CAUTION.match(each)}
    for name in unexplained:
        defining = [place for place, each in enumerate(words) if each[:1] == [name]]
        places.update(defining[:2] or [place for place, each in enumerate(words) if name in each][:1])
    later = [_opening(" ".join(sentences[place].split()), LONG_NOTE) for place in sorted(places)]
    folded = "\n".join([opening, *later])
    return folded if len(folded) < 0.8 * len(" ".join(text.split())) else text


def _shallow(types: Types, name: str) -> set[str]:
    """A result's own fields, then the types that they use, nearest first, while there is room."""
    waiting, seen = deque([(name, 0)]), {name}
    shown, spent, own = set(), 0, 0
    while waiting:
        name, depth = waiting.popleft()
        node = types.nodes[name]
        size = _size(node, notes=False)
        if not depth:
            own += size
        elif size <= _PLACEHOLDER or (spent + size <= NEAR_ROOM if depth == 1 else own + spent + size <= DEEP_ROOM):
            spent += size
        else:
            continue
        shown.add(name)
        fields = {used for part in parts(node) if isinstance(part, Object) for used in uses(part)}
        for used in uses(node):
            if used not in seen:
                seen.add(used)
                # What a list holds, or a union offers, is as near as the list or union itself.
                waiting.append((used, depth + 1)) if used in fields else waiting.appendleft((used, depth))
    return shown


def _size(node: Node, *, notes: bool) -> int:
    size = 0
    for part in parts(node):
        if isinstance(part, Object):
            size += sum(len(each.name) + 14 + notes * len(each.description) for each in part.members)
        elif isinstance(part, Values):
            size += len(repr(part.values))
    return size


def _with_short_notes(node: Node, _: tuple[str, ...]) -> Node:
    if not isinstance(node, Object):
        return node
    members = (replace(each, description=_opening(each.description, LONG_NOTE)) for each in node.members)
    return replace(node, members=tuple(members))


def _without_notes(node: Node, _: tuple[str, ...]) -> Node:
    if not isinstance(node, Object):
        return node
    return replace(node, members=tuple(Member(each.name, each.node, each.required) for each in node.members))


def _opening(text: str, size: int) -> str:
    """Whole sentences, where one ends in the latter half. A text that is only a little longer is left whole."""
    if len(text) <= 1.2 * size:
        return text
    ends = [each.start() for each in _SENTENCE_BREAK.finditer(text, size // 2, size + 2)]
    return f"{text[: ends[-1] if ends else size].rstrip()} …"
