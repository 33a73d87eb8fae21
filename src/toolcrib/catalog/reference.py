"""A Markdown reference of a catalog, in which no upstream text can become markup."""

import re
from collections.abc import Iterator

from toolcrib.catalog.catalog import Catalog
from toolcrib.catalog.discovery import identity_requirements
from toolcrib.catalog.model import Service, Tool
from toolcrib.text import counted, printable

_PIECE = re.compile(r"`([^`]+)`([.,;:)]*)(?!\S)|\S+")
# Markup, and whatever a renderer might link by itself: addresses, domains and mentions.
_ACTIVE = re.compile(r"[\\`*_\[\]<>&|~$#@{}]|//|\w[.:][^\W\d]|\d\.\d+\.")
_OPENS_A_BLOCK = re.compile(r"^(\d*)([-+=.):])")


def markdown_reference(catalog: Catalog, language: str = "python") -> str:
    """Each connector and tool, with its safety, identities and declaration in `language`."""
    blocks = [
        "# Tool reference",
        f"{counted(len(catalog.tools), 'tool')} in {counted(len(catalog.services), 'connector')}.",
    ]
    for service in catalog.services:
        blocks += _service(service)
        for tool in service.tools:
            blocks += _tool(service, tool)
            blocks.append(_fenced(catalog.describe(tool.path, language).types, language))
    return "\n\n".join(blocks) + "\n"


def _service(service: Service) -> Iterator[str]:
    yield f"## {_inline(service.display_name or service.name) or _code(service.namespace)}"
    yield from _paragraphs(service.description or service.instructions)
    labels = {"Plugin": service.plugin, "Category": service.category, "Built in": service.builtin and "yes"}
    if listed := [f"- {label}: {_inline(value)}" for label, value in labels.items() if value]:
        yield "\n".join(listed)
    if service.tools:
        rows = (f"| `{tool.path}` | {tool.safety} |" for tool in service.tools)
        yield "\n".join(["| Tool | Safety |", "|---|---|", *rows])


def _tool(service: Service, tool: Tool) -> Iterator[str]:
    yield f"### `{tool.path}`"
    yield from _paragraphs(tool.description)
    facts = [f"- Safety: {tool.safety}. {_inline(tool.verdict.note)}"]
    if tool.spec.http_method:
        facts.append(f"- Request: {_code(f'{tool.spec.http_method} {tool.spec.http_path}')}")
    if tool.spec.category:
        facts.append(f"- Category: {_inline(tool.spec.category)}")
    for identity in identity_requirements(service, tool):
        facts.append(
            f"- Identity: {_code(identity['identityType'])}, {'required' if identity['required'] else 'optional'}"
        )
    yield "\n".join(facts)


def _paragraphs(text: str) -> Iterator[str]:
    for paragraph in re.split(r"\n\s*\n|\n(?=[ \t]{0,20}[-*] )", text):
        if line := _inline(paragraph):
            yield _OPENS_A_BLOCK.sub(r"\1\\\2", line)


def _inline(text: str) -> str:
    """One line. Words that could act are set as code, which also keeps them readable in the source."""

    def piece(match: re.Match[str]) -> str:
        if match[1] and match[1].strip():
            return _code(match[1]) + match[2]
        word = match[0].rstrip(".,;:")
        return _code(word) + match[0][len(word) :] if _ACTIVE.search(word) else match[0]

    return _PIECE.sub(piece, printable(" ".join(text.split())))


def _code(text: str) -> str:
    text = printable(text)
    ticks = _more_ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"


def _fenced(code: str, language: str) -> str:
    fence = _more_ticks(code, 3)
    shown = printable(code.rstrip(), keep="\n\t")
    return f"{fence}{language}\n{shown}\n{fence}"


def _more_ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
