"""Tool results in a form that the client's revision can read."""

import json
import re
from typing import Any

from mcp_types.methods import validate_server_result
from pydantic import ValidationError
from pydantic_core import to_json

from toolcrib.gateway import Outcome
from toolcrib.listing import Json
from toolcrib.omissions import header_note, telling_headers
from toolcrib.results import content_blocks, parse_container
from toolcrib.serve.mcp.request import PROTOCOL_META, Request

_FIRST_REVISION_WITH = {"audio": "2025-03-26", "resource_link": "2025-06-18"}
_ENVELOPE = ("resultType", "ttlMs", "cacheScope")
_SURROGATE = re.compile("[\ud800-\udfff]")


def text_block(value: Any) -> Json:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return {"type": "text", "text": text}


def outcome_result(outcome: Outcome, request: Request) -> Json:
    result = {
        "content": [text_block(outcome), *(_readable(block, request) for block in outcome.media)],
        "structuredContent": outcome.to_dict(),
        "isError": outcome.status == "error",
    }
    return _with_blocks_in_sight(result, request)


def upstream_result(result: Json, request: Request) -> Json:
    passed = without_envelope(result)
    passed["content"] = [_readable(block, request) for block in content_blocks(result)]
    if "isError" in passed:
        passed["isError"] = bool(passed["isError"])
    if "structuredContent" in passed:
        value = passed["structuredContent"]
        if not passed["content"]:  # Many clients show the model nothing else.
            passed["content"] = [text_block(value)]
        if not (request.modern or isinstance(value, dict)):
            del passed["structuredContent"]
    notes = [text_block(header_note(*each)) for each in telling_headers(result).items()]
    passed["content"] += notes
    return _with_blocks_in_sight(passed, request, has_notes=bool(notes))


def _with_blocks_in_sight(result: Json, request: Request, *, has_notes: bool = False) -> Json:
    """For a client that would show its model the structure in place of the blocks, the structure goes as text."""
    blocks = result["content"]
    if not request.client.drops_content or "structuredContent" not in result:
        return result
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    if has_notes or len(texts) < len(blocks):
        structure = result.pop("structuredContent")
        if structure not in map(parse_container, texts):
            blocks.insert(0, text_block(structure))
    return result


def without_envelope(result: Json) -> Json:
    """Without what belongs to the link that it came over."""
    passed = {key: value for key, value in result.items() if key not in _ENVELOPE}
    meta = passed.pop("_meta", None)
    if isinstance(meta, dict) and (own := {key: meta[key] for key in meta if not key.startswith(PROTOCOL_META)}):
        passed["_meta"] = own
    return passed


def in_unicode(result: Json) -> Json:
    """Text cut in mid-character leaves half of a surrogate pair, over which the SDKs drop a whole message."""
    try:
        to_json(result)
    except ValueError:
        return dict(json.loads(_SURROGATE.sub("\ufffd", json.dumps(result, ensure_ascii=False))))
    return result


def is_valid(method: str, result: Json, revision: str = "2025-11-25") -> bool:
    try:
        validate_server_result(method, revision, result)
    except ValidationError:
        return False
    return True


def _readable(block: Any, request: Request) -> Any:
    """A client rejects a whole result over one block that it cannot read, so such a block goes as text."""
    if not isinstance(block, dict):
        return text_block(block)
    if block.keys() == {"type", "text"} and block["type"] == "text" and isinstance(block["text"], str):
        return block
    block = {key: value for key, value in block.items() if value is not None}
    known = _FIRST_REVISION_WITH.get(str(block.get("type")), "") <= request.revision
    if known and is_valid("tools/call", {"content": [block]}):
        return block
    return text_block({**block, "data": "(left out: this client cannot read it)"} if "data" in block else block)
