"""The resources, templates, prompts and completions of a view's MCP servers. Lists come from saved listings."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND

from toolcrib.catalog.names import assign_names
from toolcrib.errors import ToolcribError
from toolcrib.gateway import Section, View
from toolcrib.listing import Json
from toolcrib.serve.mcp.conversations import Conversation
from toolcrib.serve.mcp.names import exposed_name
from toolcrib.serve.mcp.results import is_valid, without_envelope
from toolcrib.text import shorten

_ALIAS = "toolcrib://"
_RESOURCE_NOT_FOUND = -32002
"""In the handshake era. The 2026 revision uses `INVALID_PARAMS`."""


@dataclass(frozen=True, slots=True)
class _Item:
    section: Section
    original: str
    """Its name, URI or template at its own server."""
    listed: Json


class Passthrough:
    def __init__(self, view: View) -> None:
        self._view = view

    def listed(self, kind: str) -> list[Json]:
        items = {"resources": self._resources, "resourceTemplates": self._templates, "prompts": self._prompts}[kind]
        return [item.listed for item in items.values()]

    async def read_resource(self, conversation: Conversation) -> Json:
        uri, missing = conversation.request.params["uri"], None
        for section, original in self._holders(uri):
            try:
                result = await self._forward(section, conversation, {"uri": original})
            except MCPError as error:
                missing = missing or error
                continue
            return result if original == uri else _under_alias(result, original, uri)
        if missing and missing.code != _RESOURCE_NOT_FOUND:
            raise missing
        code = INVALID_PARAMS if conversation.request.modern else _RESOURCE_NOT_FOUND
        raise MCPError(code, f"No connector has the resource {shorten(uri, 200)!r}.", {"uri": uri})

    async def get_prompt(self, conversation: Conversation) -> Json:
        request = conversation.request
        prompt = self._prompt(request.params["name"])
        return await self._forward(
            prompt.section, conversation, {"name": prompt.original, "arguments": request.arguments}
        )

    async def complete(self, conversation: Conversation) -> Json:
        params = conversation.request.params
        key = "name" if params["ref"]["type"] == "ref/prompt" else "uri"
        wanted = params["ref"][key]
        item = self._prompt(wanted) if key == "name" else self._templates.get(wanted) or self._resources.get(wanted)
        if item is None:
            raise MCPError(INVALID_PARAMS, f"No connector has the resource template {shorten(wanted, 200)!r}.")
        asked: Json = {name: params[name] for name in ("argument", "context") if name in params}
        try:
            return await self._forward(
                item.section, conversation, {**asked, "ref": {**params["ref"], key: item.original}}
            )
        except MCPError as error:
            if error.code != METHOD_NOT_FOUND:
                raise
            return {"completion": {"values": []}}

    @cached_property
    def _resources(self) -> dict[str, _Item]:
        return self._addressed("resources", "resources/list", "resources", "uri")

    @cached_property
    def _templates(self) -> dict[str, _Item]:
        return self._addressed("resource_templates", "resources/templates/list", "resourceTemplates", "uriTemplate")

    @cached_property
    def _prompts(self) -> dict[str, _Item]:
        prompts: dict[str, _Item] = {}
        for section in self._view.sections.values():
            sound = _sound(section, "prompts", "prompts/list", "prompts")
            identifiers = assign_names(prompt["name"] for prompt in sound)
            for prompt in sound:
                name = exposed_name(section, prompt["name"], identifiers[prompt["name"]])
                prompts.setdefault(name, _Item(section, prompt["name"], {**prompt, "name": name}))
        return prompts

    def _addressed(self, field: str, method: str, kind: str, key: str) -> dict[str, _Item]:
        """URIs stay as they are, since tool results refer to them. Only one that is already taken gets an alias."""
        items: dict[str, _Item] = {}
        for section in self._view.sections.values():
            for each in _sound(section, field, method, kind):
                uri = each[key]
                if uri.startswith(_ALIAS) or (uri in items and items[uri].section is not section):
                    uri = f"{_ALIAS}{section.namespace}/{uri}"
                items.setdefault(uri, _Item(section, each[key], {**each, key: uri}))
        return items

    def _prompt(self, name: str) -> _Item:
        if name in self._prompts:
            return self._prompts[name]
        bare = {exposed: item for exposed, item in self._prompts.items() if item.original == name}
        if len(bare) == 1:
            return next(iter(bare.values()))
        advice = f"Use {' or '.join(bare)}." if bare else "List the prompts again."
        raise MCPError(INVALID_PARAMS, f"There is no prompt {shorten(name, 200)!r}. {advice}")

    def _holders(self, uri: str) -> Iterator[tuple[Section, str]]:
        """The servers to ask. A tool may link to a resource that is in no list."""
        if item := self._resources.get(uri):
            yield item.section, item.original
        elif uri.startswith(_ALIAS):
            namespace, _, original = uri.removeprefix(_ALIAS).partition("/")
            if section := self._view.sections.get(namespace):
                yield section, original
        else:
            yield from ((section, uri) for section in self._likely_holders(uri))

    def _likely_holders(self, uri: str) -> list[Section]:
        stems = [(item.original.partition("{")[0], item.section) for item in self._templates.values()]
        stems.sort(key=lambda pair: -len(pair[0]))
        stems += [(item.original, item.section) for item in self._resources.values()]
        scheme = uri.partition(":")[0]
        likely = (
            [section for stem, section in stems if uri.startswith(stem)]
            or [section for stem, section in stems if stem.partition(":")[0] == scheme]
            or [section for section in self._view.sections.values() if _serves_resources_now(section)]
        )
        return list(dict.fromkeys(likely))

    async def _forward(self, section: Section, conversation: Conversation, params: Json) -> Json:
        request = conversation.request
        try:
            result = await request.front.forward(section, request.context.method, params, conversation.channel)
        except ToolcribError as error:
            code = error.details.get("rpcCode")
            raise MCPError(code if type(code) is int else INTERNAL_ERROR, error.message) from None
        return without_envelope(result)


def _sound(section: Section, field: str, method: str, kind: str) -> list[Json]:
    """One malformed entry would make a client reject the whole list."""
    entries = getattr(section.inventory.listing, field) if section.inventory else ()
    present = ({key: value for key, value in each.items() if value is not None} for each in entries)
    return [each for each in present if is_valid(method, {kind: [each]})]


def _serves_resources_now(section: Section) -> bool:
    server = section.inventory.listing.server if section.inventory else {}
    return section.link.live and "resources" in server.get("capabilities", ())


def _under_alias(result: Json, original: str, alias: str) -> Json:
    contents = result.get("contents")
    if not isinstance(contents, list):
        return result
    renamed = [
        {**each, "uri": alias} if isinstance(each, dict) and each.get("uri") == original else each for each in contents
    ]
    return {**result, "contents": renamed}
