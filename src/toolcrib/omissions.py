"""What a script's value leaves out of a reply: blocks beside structured content, and what only HTTP headers tell."""

import json
import re
from typing import Any

from toolcrib.listing import Json
from toolcrib.results import content_blocks, http_of
from toolcrib.text import shorten

BLOCK_TYPES = ("text", "image", "audio", "resource", "resource_link")

_COMPARED_CHARS = 10_000
_COMPARED_ITEMS = 100
_SHOWN_CHARS = 1_000
_NEXT_LINK = re.compile(r'<([^<>]*)>[^<]*?\brel\s*=\s*"?(?:[\w ]{0,40} )?next\b', re.IGNORECASE)
_PAGING_HEADER = re.compile(r"^link$|\bnext(?:-?(?:page|cursor|token|link|url|offset|marker|range)|$)|continuation")
_PLACE_HEADERS = ("location", "operation-location")


def blocks_left_out(result: Json) -> list[str]:
    """The types of the blocks beside structured content that are no copy of it."""
    if (structured := result.get("structuredContent")) is None:
        return []
    found: set[str] = set()
    for position, block in enumerate(content_blocks(result)):
        kind = block.get("type") if isinstance(block, dict) else None
        if kind == "text" and position >= _COMPARED_ITEMS:
            continue  # So many are the items of a list.
        if kind in BLOCK_TYPES and kind not in found and not _is_copy(block, structured):
            found.add(kind)
    return sorted(found)


def is_telling(header: str) -> bool:
    """Whether a header, in lower case, can name a next page or a new thing."""
    return header in _PLACE_HEADERS or is_paging(header)


def is_paging(header: str) -> bool:
    return bool(_PAGING_HEADER.search(header))


def telling_headers(result: Json) -> dict[str, str]:
    """Those of a reply that do name one, each with the address or cursor that it gives."""
    http, found = http_of(result), {}
    for name, value in http.get("headers", {}).items():
        if is_telling(name) and (name not in _PLACE_HEADERS or http["status"] in (201, 202)):
            text = str(value)[:_COMPARED_CHARS].strip()
            if name == "link":
                text = link[1] if (link := _NEXT_LINK.search(text)) else ""
            if text not in ("", "0", "null", "false"):
                found[name] = text
    return found


def header_note(name: str, value: str) -> str:
    told = f"{shorten(name, 100)} header gives {shorten(value, _SHOWN_CHARS)}"
    return f"The {told}" if name in _PLACE_HEADERS else f"There is a next page: the {told}"


def _is_copy(block: Json, structured: Any) -> bool:
    """The protocol asks servers to repeat structured content as text. They repeat the whole, a field or an item."""
    parts = [structured, *(structured.values() if isinstance(structured, dict) else ())]
    lists = [each for each in parts if isinstance(each, list)]
    parts += [item for each in lists for item in each[:_COMPARED_ITEMS]]
    if not isinstance(text := block.get("text"), str):
        return block in parts
    if text in parts or block in parts or not text.strip():
        return True
    if len(text) > _COMPARED_CHARS:
        # To be sure would double the cost of reading a large result.
        return text.lstrip().startswith(("{", "["))
    try:
        return json.loads(text) in parts
    except (ValueError, RecursionError):
        return False
