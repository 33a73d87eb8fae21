"""What a run comes to, as the model and every other caller gets it."""

from collections.abc import Iterable
from typing import Any, Literal

from toolcrib.gateway.sizes import cut, fits
from toolcrib.listing import Json
from toolcrib.store.records import CallRecord

MAX_MEDIA_CHARS = 20 * 1024 * 1024
_MOST_MEDIA = 100
_MOST_WRITES = 200
_LEAST_STEP_CHARS = 200


class Outcome(dict[str, Any]):
    """The JSON outcome of a run, with its main keys as attributes too."""

    media: tuple[Json, ...] = ()
    """MCP content blocks for the images, audio and resources in the result."""

    @property
    def status(self) -> Literal["completed", "paused", "error"]:
        return self["status"]  # type: ignore[no-any-return]

    @property
    def run_id(self) -> str:
        return str(self["runId"])

    @property
    def result(self) -> Any:
        return self.get("result")

    @property
    def error(self) -> Json | None:
        return self.get("error")

    @property
    def logs(self) -> list[str]:
        return list(self["logs"])

    @property
    def writes(self) -> list[Json]:
        return list(self["writes"])

    @property
    def pending(self) -> list[Json]:
        return list(self.get("pending", ()))

    @property
    def plan(self) -> Json | None:
        return self.get("plan")

    def to_dict(self) -> Json:
        return dict(self)


def writes_of(calls: Iterable[CallRecord]) -> list[Json]:
    """The writes that took effect, or may have."""
    writes = []
    for call in sorted(calls, key=lambda each: each.started or 0):
        if call.safety != "read" and call.state in ("done", "unknown"):
            write: Json = {"id": call.id, "path": call.path, "undoable": call.undo == "available"}
            if call.state == "unknown" or call.undo == "undone":
                write["state"] = "undone" if call.undo == "undone" else "unknown"
            writes.append(write)
    return writes


def for_model(whole: Json, chars: int) -> Outcome:
    """Bounded in size, with media moved out of the JSON and into content blocks."""
    outcome = Outcome(whole)
    if whole["logs"]:
        outcome["logs"] = cut(whole["logs"], chars)
    if len(whole["writes"]) > _MOST_WRITES:
        outcome["writes"], outcome["earlierWrites"] = (
            whole["writes"][-_MOST_WRITES:],
            len(whole["writes"]) - _MOST_WRITES,
        )
    if pending := whole.get("pending"):
        share = max(chars // len(pending), 100)
        outcome["pending"] = [{**call, "arguments": cut(call["arguments"], share)} for call in pending]
    if plan := whole.get("plan"):
        share = max(chars // max(len(plan["steps"]), 1), _LEAST_STEP_CHARS)
        outcome["plan"] = {
            **plan,
            "steps": [{**step, "arguments": cut(step["arguments"], share)} for step in plan["steps"]],
        }
    if error := whole.get("error"):
        outcome["error"] = cut(error, chars)
    if "result" in whole:
        media = _Media()
        result = media.extract(whole["result"]) if _holds_media(whole["result"]) else whole["result"]
        outcome["result"], outcome.media = result, tuple(media.blocks)
        if not fits(result, chars):
            outcome["result"], outcome["truncated"] = cut(result, chars), True
            outcome["message"] = (
                f'The result was cut. In a later script, `await codemode.result("{outcome.run_id}")` gives all of it '
                "without calling any tool again: filter or slice it there."
            )
    return outcome


def _holds_media(value: Any) -> bool:
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict):
            if _media_block(each):
                return True
            waiting += each.values()
        elif isinstance(each, list):
            waiting += each
    return False


def _media_block(value: Json) -> bool:
    kind = value.get("type")
    if kind in ("image", "audio"):
        return _strings(value, "data", "mimeType")
    if kind == "resource":
        resource = value.get("resource")
        return isinstance(resource, dict) and (_strings(resource, "uri", "text") or _strings(resource, "uri", "blob"))
    return kind == "resource_link" and _strings(value, "uri", "name")


def _strings(value: Json, *keys: str) -> bool:
    return all(isinstance(value.get(key), str) for key in keys)


class _Media:
    _LONGEST_CAPTION = 4_000
    _FIELDS = ("type", "data", "mimeType", "resource", "uri", "name", "text")

    def __init__(self) -> None:
        self.blocks: list[Json] = []
        self._room = MAX_MEDIA_CHARS

    def extract(self, value: Any, *, beside_media: bool = False) -> Any:
        if isinstance(value, list):
            mixed = any(isinstance(item, dict) and _media_block(item) for item in value)
            return [self.extract(item, beside_media=mixed) for item in value]
        if not isinstance(value, dict):
            return value
        if _media_block(value):
            return self._without_bytes(value)
        if beside_media and value.get("type") == "text" and _strings(value, "text"):
            self._attach({"type": "text", "text": cut(value["text"], self._LONGEST_CAPTION)}, 0)
        return {key: self.extract(each) for key, each in value.items()}

    def _without_bytes(self, block: Json) -> Json:
        if "data" in block and block["type"] in ("image", "audio"):
            return {**block, "data": self._attach(block, len(block["data"]))}
        resource = block["resource"] if block["type"] == "resource" else {}
        if _strings(resource, "blob"):
            return {**block, "resource": {**resource, "blob": self._attach(block, len(resource["blob"]))}}
        # A model reads a resource's text, so that counts against the cap like any other.
        shown = {**block, "resource": {**resource, "text": cut(resource["text"], 24_000)}} if resource else block
        self._attach(shown, 200_000 if resource else 0)
        return block

    def _attach(self, block: Json, size: int) -> str:
        if size > self._room or len(self.blocks) >= _MOST_MEDIA:
            return f"(left out: past the limit of {_MOST_MEDIA} blocks or {MAX_MEDIA_CHARS:,} characters)"
        self._room -= size
        self.blocks.append({key: block[key] for key in self._FIELDS if block.get(key) is not None})
        return f"(attached as content block {len(self.blocks)})"
