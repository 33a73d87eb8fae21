"""From an MCP tool result to the value that a script gets."""

import json
from typing import Any

from toolcrib.listing import Json, ToolSpec
from toolcrib.strict_json import refuse_constant

_WRAPPERS = ("result", "content")


def wrapper_key(spec: ToolSpec) -> str | None:
    """The only property of an output schema that merely wraps the real value."""
    properties = (spec.output_schema or {}).get("properties")
    if spec.exact_output or not isinstance(properties, dict) or len(properties) != 1:
        return None
    key: str = next(iter(properties))
    return key if key in _WRAPPERS else None


def script_value(spec: ToolSpec, result: Json) -> Any:
    """The structured content; else the text, parsed if it is a JSON object or array; else the content blocks."""
    structured = result.get("structuredContent")
    if spec.exact_output and "structuredContent" in result:
        return structured
    if structured is None:
        text = only_text(result)
        return content_blocks(result) if text is None else parse_container(text)
    key = wrapper_key(spec)
    if key is None or not isinstance(structured, dict) or structured.keys() != {key}:
        return structured
    value = structured[key]
    return parse_container(value) if key == "result" and isinstance(value, str) else value


def content_blocks(result: Json) -> list[Any]:
    blocks = result.get("content")
    return blocks if isinstance(blocks, list) else []


def only_text(result: Json) -> str | None:
    """The result's text, unless it has other kinds of block or none."""
    texts = _texts(result)
    return "\n".join(texts) if texts and len(texts) == len(content_blocks(result)) else None


def error_text(result: Json) -> str:
    if text := "\n".join(_texts(result)):
        return text
    structured = result.get("structuredContent")
    return "The tool failed and gave no reason." if structured is None else json.dumps(structured, ensure_ascii=False)


def parse_container(text: str) -> Any:
    """The JSON object or array that `text` holds, or `text` itself."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return json.loads(text, parse_constant=refuse_constant)
    except (ValueError, RecursionError):
        return text


def _texts(result: Json) -> list[str]:
    return [
        block["text"]
        for block in content_blocks(result)
        if isinstance(block, dict) and block.get("type") == "text" and isinstance(block.get("text"), str)
    ]
