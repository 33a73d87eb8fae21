"""From an MCP tool result to the value that a script gets."""

import json
from typing import Any

from toolcrib.listing import Json, ToolSpec
from toolcrib.strict_json import refuse_constant

HTTP_REPLY = "toolcrib/http"
"""The key in a result's `_meta` for the `status` and `headers` of an HTTP API's reply. Header names are lower-case."""

_WRAPPERS = ("result", "content")


def wrapper_key(spec: ToolSpec) -> str | None:
    """The only property of an output schema that merely wraps the real value."""
    properties = (spec.output_schema or {}).get("properties")
    if spec.exact_output or not isinstance(properties, dict) or len(properties) != 1:
        return None
    key: str = next(iter(properties))
    return key if key in _WRAPPERS else None


def script_value(spec: ToolSpec, result: Json) -> Any:
    """The structured content; else the text, parsed if it is JSON, block by block; else the content blocks."""
    structured = result.get("structuredContent")
    if spec.exact_output and "structuredContent" in result:
        return structured
    if structured is None:
        text = only_text(result)
        return content_blocks(result) if text is None else _items(_texts(result)) or parse_container(text)
    key = wrapper_key(spec)
    if key is None or not isinstance(structured, dict) or structured.keys() != {key}:
        return structured
    value = structured[key]
    return parse_container(value) if key == "result" and isinstance(value, str) else value


def whole_reply(result: Json) -> Json:
    """What `raw=True` gives."""
    return {"content": content_blocks(result), "structuredContent": result.get("structuredContent"), **http_of(result)}


def http_of(result: Json) -> Json:
    """The `status` and `headers` of an HTTP API's reply. Empty for any other, and for one in an older journal."""
    meta = result.get("_meta")
    match meta.get(HTTP_REPLY) if isinstance(meta, dict) else None:
        case {"status": int(status), "headers": dict(headers)}:
            return {"status": status, "headers": headers}
    return {}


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


def _items(texts: list[str]) -> list[Any] | None:
    """The list that several blocks hold, one JSON value each, as the Python SDK sends it."""
    try:
        return [json.loads(text, parse_constant=refuse_constant) for text in texts] if len(texts) > 1 else None
    except (ValueError, RecursionError):
        return None


def _texts(result: Json) -> list[str]:
    return [
        block["text"]
        for block in content_blocks(result)
        if isinstance(block, dict) and block.get("type") == "text" and isinstance(block.get("text"), str)
    ]
