"""Describe: declarations that fit a model's context, and say how to get what was left out."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from toolcrib.catalog.model import Service, Snippet, Tool
from toolcrib.catalog.schemas import Detail
from toolcrib.catalog.signatures import Declarations, Observed
from toolcrib.catalog.source import Block, Writer
from toolcrib.catalog.words import first_sentence
from toolcrib.errors import UnknownTargetError
from toolcrib.listing import Json, Safety
from toolcrib.text import counted, shorten

MAX_TYPES = 16_000
MAX_DESCRIPTION = 1_000
MOST_TOOLS_IN_FULL = 40
INDEX_PAGE = 100
_PAGE = MAX_TYPES - 500
_ABRIDGED = (
    Detail(text=400, values=300),
    Detail(depth=8, text=120, members=200, values=60),
    Detail(depth=5, text=60, members=100, values=20),
    Detail(depth=3, text=0, members=150, values=10),
    Detail(depth=2, text=0, members=40, values=5),
)


@dataclass(frozen=True, slots=True)
class DescribeOutput:
    path: str
    kind: Literal["connector", "method", "snippet"]
    description: str
    types: str
    safety: Safety | None = None
    note: str | None = None
    """Why the tool has that safety."""
    next: str | None = None
    """The target that gives more, if `types` is cut."""

    @property
    def requires_approval(self) -> bool:
        return self.safety == "gated"

    @property
    def truncated(self) -> bool:
        return self.next is not None

    def to_dict(self) -> Json:
        found: Json = {"path": self.path, "kind": self.kind, "description": self.description, "types": self.types}
        if self.safety:
            found |= {"safety": self.safety, "note": self.note}
        if self.requires_approval:
            found["requiresApproval"] = True
        return found | {"truncated": True, "next": self.next} if self.truncated else found


@dataclass(frozen=True, slots=True)
class Describer:
    """`part` is what follows `#` in a target: a page number, the name of a type, or nothing."""

    writer: type[Writer]
    observed: Observed | None

    def tool(self, tool: Tool, part: str) -> DescribeOutput:
        if part in ("", "1"):
            types, more = self._first_page(tool)
        else:
            types, more = self._later_page(tool, part)
        description = shorten(tool.description, MAX_DESCRIPTION)
        return DescribeOutput(tool.path, "method", description, types, tool.safety, tool.verdict.note, more)

    def connector(self, service: Service, part: str) -> DescribeOutput:
        about = shorten(service.instructions or service.description, 3 * MAX_DESCRIPTION)
        heading = [self.writer.comment(line) for line in about.splitlines()[:60] if line.strip()]
        types, more = None, None
        if not part and 0 < len(service.tools) <= MOST_TOOLS_IN_FULL:
            room = _PAGE - sum(map(len, heading))
            found = Declarations(service.namespace, service.tools, self.writer, Detail(), self.observed)
            if whole := _whole(found, room):
                types = "\n".join([self.writer.comment(f"Connector {service.namespace}"), *heading, "", whole])
        if types is None:
            types, more = self._index(service, heading, part or "1")
        return DescribeOutput(service.namespace, "connector", shorten(about, MAX_DESCRIPTION), types, next=more)

    def snippet(self, snippet: Snippet, part: str) -> DescribeOutput:
        pages = _pages(snippet.code, _PAGE - 2 * MAX_DESCRIPTION)
        number = _page_number(snippet.name, part or "1", len(pages))
        code, description = pages[number - 1], shorten(snippet.description, MAX_DESCRIPTION)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        more = f"{snippet.name}#{number + 1}" if number < len(pages) else None
        parts = (
            description,
            f"{fence}{'python' if snippet.language == 'python' else 'ts'}\n{code}\n{fence}",
            f"Run it with: await codemode.run({json.dumps(snippet.name)}, input)",
            f"Cut: describe {json.dumps(more)} for more." if more else "",
        )
        return DescribeOutput(snippet.name, "snippet", description, "\n\n".join(filter(None, parts)), next=more)

    def _declare(self, tool: Tool, detail: Detail) -> Declarations:
        return Declarations(tool.path.partition(".")[0], [tool], self.writer, detail, self.observed)

    def _first_page(self, tool: Tool) -> tuple[str, str | None]:
        """Everything if it fits; else as much as fits and still compiles, the input before the output."""
        found = self._declare(tool, Detail())
        call = self.writer.comment(f"Call: await {tool.path}({{...}})" + self.writer.call_hint)
        if whole := _whole(found, _PAGE):
            return f"{whole}\n{call}", None
        for detail in _ABRIDGED:
            found = self._declare(tool, detail)
            room = _Room(_PAGE - len(found.writer.module([], found.functions)) - 200)
            blocks = list(found.blocks(room.take))
            if found.functions[0].input not in room.refused:
                break
        more = f"{tool.path}#2"
        notice = f'Cut to fit. Describe "{more}" for the complete text, page by page'
        if room.refused:
            notice += f', or "{tool.path}#{room.refused[0]}" for one type that is marked as cut'
        return f"{found.writer.module(blocks, found.functions)}\n{call}\n{self.writer.comment(notice + '.')}", more

    def _later_page(self, tool: Tool, part: str) -> tuple[str, str | None]:
        found = self._declare(tool, Detail())
        blocks = {block.name: block for block in found.blocks()}
        if part in blocks and len(blocks[part].text) <= _PAGE:
            return self._one_type(tool, part, blocks), None
        pages = ["", *_pages(found.writer.module(list(blocks.values()), found.functions), _PAGE)]
        if part in blocks:
            opening = blocks[part].text.partition("\n")[0][: len(part) + 8]
            part = str(next((number for number, page in enumerate(pages, 1) if opening in page), 2))
        number = _page_number(tool.path, part, len(pages))
        more = f"{tool.path}#{number + 1}" if number < len(pages) else None
        notice = f"Page {number} of {len(pages)}." + (f' Describe "{more}" for the next.' if more else "")
        return f"{pages[number - 1]}\n{self.writer.comment(notice)}", more

    def _one_type(self, tool: Tool, name: str, blocks: dict[str, Block]) -> str:
        """A type, with those that it uses directly as far as they fit."""
        room = _Room(_PAGE - len(blocks[name].text))
        shown = [
            blocks[name],
            *(blocks[each] for each in blocks[name].uses if each != name and room.take(blocks[each])),
        ]
        notice = self.writer.comment(f'Describe "{tool.path}#Name" for any other type named here.')
        return "\n".join([*(block.text for block in shown), notice])

    def _index(self, service: Service, heading: list[str], part: str) -> tuple[str, str | None]:
        count = max(-(-len(service.tools) // INDEX_PAGE), 1)
        number = _page_number(service.namespace, part, count)
        tools = service.tools[(number - 1) * INDEX_PAGE : number * INDEX_PAGE]
        heading = heading if number == 1 else []
        width = min((_PAGE - sum(map(len, heading))) // max(len(tools), 1) - 5, 200)
        more = f"{service.namespace}#{number + 1}" if number < count else None
        title = f"Connector {service.namespace} has {counted(len(service.tools), 'tool')}."
        lines = [self.writer.comment(title), self.writer.comment("Describe a tool's path for its types."), *heading]
        lines += [self._index_line(tool, width) for tool in tools]
        if more:
            lines.append(
                self.writer.comment(f'Cut: page {number} of {count}. Describe "{more}" for the next, or search.')
            )
        return "\n".join(lines), more

    def _index_line(self, tool: Tool, width: int) -> str:
        start = f"{tool.path} ({tool.safety})"
        return shorten(self.writer.comment(f"{start} {first_sentence(tool.description)}"), max(width, len(start) + 5))


class _Room:
    """A budget of characters. A block also pays for the placeholders that the types it uses may need."""

    def __init__(self, size: int) -> None:
        self._left = size
        self._paid: set[str] = set()
        self.refused: list[str] = []

    def take(self, block: Block) -> bool:
        cost = len(block.text) + 2 + sum(len(name) + 26 for name in block.uses if name not in self._paid)
        if cost > self._left:
            self.refused.append(block.name)
            return False
        self._left -= cost
        self._paid.update(block.uses)
        return True


def _whole(found: Declarations, room: int) -> str | None:
    blocks, size = [], 0
    for block in found.blocks():
        blocks.append(block)
        if (size := size + len(block.text)) > room:
            return None
    text = found.writer.module(blocks, found.functions)
    return text if len(text) <= room else None


def _pages(text: str, size: int) -> list[str]:
    """Cut at the ends of lines where there are any."""
    pages, start = [], 0
    while len(text) - start > size:
        end = text.rfind("\n", start + size // 2, start + size) + 1 or start + size
        pages.append(text[start:end].removesuffix("\n"))
        start = end
    return [*pages, text[start:]]


def _page_number(path: str, part: str, count: int) -> int:
    if part.isdecimal() and len(part) < 9 and 1 <= int(part) <= count:
        return int(part)
    raise UnknownTargetError(
        f"{path} has no part {shorten(part, 80)!r}. It has {counted(count, 'page')}; describe {path!r} for the first.",
        suggestions=[path],
    )
