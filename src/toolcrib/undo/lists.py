"""Reading a whole collection through a tool that may give it a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from toolcrib.errors import ToolcribError
from toolcrib.introspection.words import folded, singular, vocabulary
from toolcrib.listing import Json
from toolcrib.undo.answers import ENVELOPES, ask, layers, loss_flag, parsed
from toolcrib.undo.entities import canonical, essence, id_of
from toolcrib.undo.recipe import Call, NotUndoable

MAX_PAGES = 10

_MORE = vocabulary("next nextpage nextcursor nextpagetoken nexttoken nextlink nextmarker hasmore hasnext hasnextpage")
_TOTALS = vocabulary("total totalcount totalitems totalresults totalentries count")
_ABOUT_PAGES = vocabulary("meta links paging pagination pageinfo responsemetadata")


@dataclass(frozen=True, slots=True)
class Listed:
    items: list[Any]
    whole: bool


@dataclass(frozen=True, slots=True)
class Lister:
    tool: str
    read: Json
    nouns: tuple[str, ...] = ()
    in_parent: bool = False
    """The tool gets another entity, and the list is its field named by one of `nouns`."""
    page: str | None = None
    """The argument that numbers pages."""
    from_one: bool = False
    """Pages are known to start at 1. Otherwise page 1 may be the first or the second."""
    offset: str | None = None
    limited: bool = False
    """It takes a limit or a cursor, so it may stop short without saying so."""

    async def whole(self, call: Call, **sources: Any) -> list[Any]:
        listed = await self.items(call, **sources)
        if not listed.whole:
            raise NotUndoable(f"{self.tool} may not show the whole list")
        return listed.items

    async def items(self, call: Call, pages: int = MAX_PAGES, **sources: Any) -> Listed:
        answer = parsed(await ask(call, self.tool, self.read, **sources))
        items = self._items_in(answer)
        more = says_more(answer, len(items))
        if more is False or not items:
            return Listed(items, whole=not more)
        if not (pager := self.page or self.offset):
            return Listed(items, whole=not (more or (self.limited and len(items) % 5 == 0)))
        found = {key_of(item): item for item in items}
        for number in range(2 if self.from_one else 1, pages + 1):
            place = {pager: number if self.page else len(found)}
            page = self._items_in(parsed(await ask(call, self.tool, self.read | place, **sources)))
            count = len(found)
            found |= {key_of(item): item for item in page}
            if len(found) == count and not (page and self.page and number == 1):
                return Listed([*found.values()], whole=not page)
        return Listed([*found.values()], whole=False)

    def _items_in(self, answer: Any) -> list[Any]:
        if answer is None or isinstance(answer, list):
            return answer or []
        for layer in layers(answer, fields=self.nouns):
            fields = layer if isinstance(layer, dict) else {}
            named = [value for key, value in fields.items() if singular(folded(key)) in self.nouns]
            lists = [value for key, value in fields.items() if isinstance(value, list) and key not in _ABOUT_PAGES]
            for value in named if self.in_parent or len(lists) != 1 else lists:
                if value is None or isinstance(value, list):
                    return value or []
            if not self.in_parent and (
                wrapped := [fields[key] for key in ENVELOPES if isinstance(fields.get(key), list)]
            ):
                return list(wrapped[0])
        raise NotUndoable(f"{self.tool} did not return a list")


def key_of(item: Any) -> str:
    """Equal for one item at two times."""
    identity = id_of(item)
    if isinstance(identity, str) and len(identity) in (40, 64):  # A commit's hash, which several tags may share.
        identity = [identity, item.get("name")]
    return canonical(essence(item) if identity is None else {"id": identity})


async def contents(listers: Sequence[Lister], call: Call, **sources: Any) -> dict[str, list[Any]]:
    """What is kept inside an entity, by the tool that lists it. One that cannot be read is left out."""
    found = {}
    for lister in listers:
        try:
            found[lister.tool] = (await lister.items(call, pages=1, **sources)).items
        except ToolcribError:
            continue
    return found


def says_more(answer: Any, count: int) -> bool | None:
    """None where the answer does not say."""
    if not isinstance(answer, dict) or id_of(answer) is not None:
        return None
    holders = [answer, *(value for key, value in answer.items() if folded(key) in _ABOUT_PAGES)]
    facts = {folded(key): value for each in holders if isinstance(each, dict) for key, value in each.items()}
    signs = [bool(value) for key, value in facts.items() if key in _MORE]
    totals = {key: value for key, value in facts.items() if key in _TOTALS and isinstance(value, int)}
    # A `count` that equals the page's length may be only that.
    signs += [total > count for key, total in totals.items() if key != "count" or total != count]
    return True if loss_flag(answer) else any(signs) if signs else None
