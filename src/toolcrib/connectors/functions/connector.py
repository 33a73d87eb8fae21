"""The connector that calls Python functions."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.base import CallContext, Connector
from toolcrib.connectors.functions.context import ToolContext, close, passed_on
from toolcrib.connectors.functions.entries import Entry, Passed
from toolcrib.connectors.functions.running import in_thread
from toolcrib.errors import ConnectorError, ToolcribError
from toolcrib.listing import Json, Listing, Problem

Loaded = tuple[Iterable[Entry | Problem], str]
"""The tools, and instructions for using them."""


class FunctionConnector(Connector):
    def __init__(self, config: ConnectorConfig, load: Callable[[], Loaded]) -> None:
        self.config = config
        self._load = load
        self._entries: dict[str, Entry] | None = None

    @property
    def connected(self) -> bool:
        return self._entries is not None

    async def list_tools(self) -> Listing:
        self._entries, listing = await in_thread(self._list)
        return listing

    async def call(self, method: str, arguments: Json, context: CallContext) -> Json:
        if self._entries is None:
            await self.list_tools()
        entry = (self._entries or {}).get(method)
        if entry is None:
            raise ConnectorError(f"{self.config.name} no longer has a tool {method!r}.")
        tool_context = ToolContext(context, self.config.identity_secrets)
        try:
            # A copy, or a function that changes its arguments would change the record of the call.
            return _success(await entry.invoke(copy.deepcopy(arguments), tool_context))
        except Passed as passed:
            raise passed.error from None
        except (Exception, SystemExit) as error:
            if passed_on(tool_context, error):
                raise
            return _failure(error)
        finally:
            close(tool_context)

    async def close(self) -> None:
        self._entries = None

    def _list(self) -> tuple[dict[str, Entry], Listing]:
        found, instructions = self._load()
        entries: dict[str, Entry] = {}
        problems = []
        for each in found:
            if isinstance(each, Problem):
                problems.append(each)
            elif entries.setdefault(each.spec.name, each) is not each:
                problems.append(Problem(each.spec.name, "two functions have this name; the first is used"))
        return entries, Listing(tuple(entry.spec for entry in entries.values()), instructions, tuple(problems))


def _success(value: object) -> Json:
    from toolcrib.connectors.functions.signatures import to_json

    data = to_json(value)
    blocks = data if isinstance(data, list) else [data]
    if any(map(_is_media, blocks)) and all(_is_media(block) or _is_text(block) for block in blocks):
        return {"content": [{key: item for key, item in block.items() if item is not None} for block in blocks]}
    return {"content": [], "structuredContent": data}


def _is_media(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") in ("image", "audio") and block.keys() >= {"data", "mimeType"}


def _is_text(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") == "text" and "text" in block


def _failure(error: BaseException) -> Json:
    text = error.message if isinstance(error, ToolcribError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    return {"content": [{"type": "text", "text": text}], "isError": True}
