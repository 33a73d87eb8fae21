"""Describe: declarations that fit a model's context, and say how to get what was left out."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from toolcrib.catalog.fields import path_of
from toolcrib.catalog.model import Service, Snippet, Tool
from toolcrib.catalog.schemas import Detail
from toolcrib.catalog.signatures import Declarations, Observed
from toolcrib.catalog.source import Block, Writer
from toolcrib.catalog.words import first_sentence
from toolcrib.errors import UnknownTargetError
from toolcrib.listing import Json, Safety
from toolcrib.text import counted, shorten

MAX_TYPES = 16_000
MAX_LIST_TYPES = 48_000
MAX_TARGETS = 50
MAX_DESCRIPTION = 1_000
MOST_TOOLS_IN_FULL = 40
INDEX_PAGE = 100
_PAGE = MAX_TYPES - 500
_NEIGHBOURS = 3_000
_MOST_PROBLEMS = 10
_REASON = 400
_FOLDED = 'Folded: describe a name with # to open it, or "PATH#2" for everything.'
_ABRIDGED = (
    Detail(text=400, values=300),
    Detail(depth=8, text=120, members=200, values=60),
    Detail(depth=5, text=60, members=100, values=20),
    Detail(depth=3, text=0, members=150, values=10),
    Detail(depth=2, text=0, members=40, values=5),
)

Target = Tool | Service | Snippet


@dataclass(frozen=True, slots=True)
class DescribeOutput:
    path: str
    kind: Literal["connector", "method", "snippet", "list"]
    description: str
    types: str
    safety: Safety | None = None
    note: str | None = None
    """Why the tool has that safety."""
    next: str | None = None
    """The target that gives more, if `types` is cut or folded."""
    unknown: tuple[str, ...] = ()
    """The targets of a list that name nothing. `types` says why."""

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
        if self.unknown:
            found["unknown"] = list(self.unknown)
        return found | {"truncated": True, "next": self.next} if self.truncated else found


@dataclass(frozen=True, slots=True)
class Describer:
    """`part` is what follows `#` in a target: a page number, the name of a type, or nothing."""

    writer: type[Writer]
    observed: Observed | None
    in_force: Callable[[Tool], Tool]

    def tool(self, tool: Tool, part: str) -> DescribeOutput:
        tool = self.in_force(tool)
        if part in ("", "1"):
            types, more = self._first_page([tool], _PAGE)
        else:
            types, more = self._later_page(tool, part)
        description = shorten(tool.description, MAX_DESCRIPTION)
        return DescribeOutput(tool.path, "method", description, types, tool.safety, tool.verdict.note, more)

    def connector(self, service: Service, part: str) -> DescribeOutput:
        about = shorten(service.instructions or service.description, 3 * MAX_DESCRIPTION)
        heading = [self.writer.comment(line) for line in about.splitlines()[:60] if line.strip()]
        heading += map(self.writer.comment, _problem_lines(service))
        types, more = None, None
        if not part and 0 < len(service.tools) <= MOST_TOOLS_IN_FULL:
            room = _PAGE - sum(map(len, heading))
            found = self._declare(service.tools, Detail())
            notices = [_FOLDED] if found.fold() else []
            if whole := self._whole(found, room, notices):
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

    def several(self, names: Sequence[str], find: Callable[[str], tuple[Target, str]]) -> DescribeOutput:
        """The tools as one module. Whatever else is asked for follows in comments, so that it all still compiles."""
        tools: dict[str, Tool] = {}
        paths, others, unknown = [], [], {}
        for name in names:
            try:
                target, part = find(name)
                if isinstance(target, Tool) and part in ("", "1"):
                    tools[target.path] = target
                elif (
                    isinstance(target, Service)
                    and not part
                    and 0 < len(target.tools) <= MOST_TOOLS_IN_FULL - len(tools)
                ):
                    tools |= {tool.path: tool for tool in target.tools}
                else:
                    others.append((self.any(target, part), part))
            except UnknownTargetError as error:
                unknown[name] = error
            else:
                paths.append(target.namespace if isinstance(target, Service) else path_of(target))
        if not paths:
            raise _none_known(list(unknown.values()))
        reasons = "\n".join(self.writer.comment(shorten(each.message, _REASON)) for each in unknown.values())
        size = MAX_LIST_TYPES - len(reasons)
        texts = [self._first_page(list(tools.values()), size - 500)[0]] if tools else []
        room, more = size - 200 - sum(map(len, texts)), None
        for found, part in others:
            lines = found.types.splitlines()
            text = "\n".join(
                each if each.startswith(self.writer.marker) else self.writer.comment(each) for each in lines
            )
            if (room := room - len(text) - 2) < 0:
                more = f"{found.path}#{part}" if part else found.path
                texts.append(self.writer.comment(f'Cut to fit. Describe "{more}" and those after it again.'))
                break
            texts.append(text)
        types = "\n\n".join(filter(None, [*texts, reasons]))
        return DescribeOutput(", ".join(dict.fromkeys(paths)), "list", "", types, next=more, unknown=tuple(unknown))

    def any(self, target: Target, part: str) -> DescribeOutput:
        if isinstance(target, Tool):
            return self.tool(target, part)
        return self.connector(target, part) if isinstance(target, Service) else self.snippet(target, part)

    def _declare(self, tools: Sequence[Tool], detail: Detail) -> Declarations:
        return Declarations(list(map(self.in_force, tools)), self.writer, detail, self.observed).arrange()

    def _first_page(self, tools: Sequence[Tool], size: int) -> tuple[str, str | None]:
        """All but what is folded, if it fits; else as much as fits and still compiles, the input before the output."""
        path = tools[0].path if len(tools) == 1 else "PATH"
        call, more = f"Call: await {path}({{...}}){self.writer.call_hint}", f"{path}#2"
        found = self._declare(tools, Detail())
        folded = found.fold()
        if whole := self._whole(found, size, [call, _FOLDED.replace("PATH", path)] if folded else [call]):
            return whole, more if folded else None
        for detail in _ABRIDGED:
            found = self._declare(tools, detail)
            found.fold()
            room = _Room(size - len(found.writer.module([], found.functions)) - 200)
            blocks = list(found.blocks(room.take))
            if not any(function.input in room.refused for function in found.functions):
                break
        notice = f'Cut to fit. Describe "{more}" for the complete text, page by page'
        if room.refused:
            notice += f', or "{path}#{room.refused[0]}" for one type that is marked as cut'
        return self._module(found, blocks, [call, f"{notice}."]), more

    def _whole(self, found: Declarations, room: int, notices: list[str]) -> str | None:
        blocks, size = [], 0
        for block in found.blocks():
            blocks.append(block)
            if (size := size + len(block.text)) > room:
                return None
        text = self._module(found, blocks, notices)
        return text if len(text) <= room else None

    def _module(self, found: Declarations, blocks: Sequence[Block], notices: list[str]) -> str:
        """A remark that several functions share is made once, below them."""
        names: defaultdict[str, list[str]] = defaultdict(list)
        for function in found.functions:
            for remark in function.remarks:
                names[remark].append(function.name)
        functions = [
            replace(each, remarks=tuple(remark for remark in each.remarks if len(names[remark]) == 1))
            for each in found.functions
        ]
        shared = [f"For {', '.join(sharers)}. {remark}" for remark, sharers in names.items() if len(sharers) > 1]
        return "\n".join([found.writer.module(blocks, functions), *map(self.writer.comment, [*shared, *notices])])

    def _later_page(self, tool: Tool, part: str) -> tuple[str, str | None]:
        found = self._declare([tool], Detail())
        blocks = {block.name: block for block in found.blocks()}
        wanted = [blocks[name] for name in found.called(part) if name in blocks]
        if wanted and sum(len(block.text) for block in wanted) <= _PAGE:
            return self._some_types(tool, wanted, blocks), None
        pages = ["", *_pages(found.writer.module(list(blocks.values()), found.functions), _PAGE)]
        if wanted:
            opening = wanted[0].text.partition("\n")[0][: len(wanted[0].name) + 8]
            part = str(next((number for number, page in enumerate(pages, 1) if opening in page), 2))
        number = _page_number(tool.path, part, len(pages))
        more = f"{tool.path}#{number + 1}" if number < len(pages) else None
        notice = f"Page {number} of {len(pages)}." + (f' Describe "{more}" for the next.' if more else "")
        return f"{pages[number - 1]}\n{self.writer.comment(notice)}", more

    def _some_types(self, tool: Tool, wanted: list[Block], blocks: dict[str, Block]) -> str:
        """With those that they use directly, as far as they fit."""
        room = _Room(min(_PAGE - sum(len(block.text) for block in wanted), _NEIGHBOURS))
        used = dict.fromkeys(blocks[name] for block in wanted for name in block.uses)
        shown = [*wanted, *(block for block in used if block not in wanted and room.take(block))]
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
        start = f"{tool.path} ({self.in_force(tool).safety})"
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


def _none_known(errors: list[UnknownTargetError]) -> UnknownTargetError:
    first = errors[0]
    if len(errors) == 1:
        return first
    message = " ".join(shorten(each.message, _REASON) for each in errors)
    return UnknownTargetError(message, code=first.code, **first.details)


def _problem_lines(service: Service) -> list[str]:
    lines = [f"Cannot use {shorten(each.name, 80)}: {shorten(each.reason, 200)}" for each in service.problems]
    more = len(lines) - _MOST_PROBLEMS
    return lines if more <= 0 else [*lines[:_MOST_PROBLEMS], f"And {more} more. Describe one's path for its fault."]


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
