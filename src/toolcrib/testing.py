"""A connector for tests: it gives set answers and records its calls."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.functions.connector import FunctionConnector, Loaded
from toolcrib.connectors.functions.context import ToolContext
from toolcrib.connectors.functions.declared import IdentityLike, ToolOptions, Undo, identity_configs, merged
from toolcrib.connectors.functions.entries import Entry, Passed, declared_entries
from toolcrib.connectors.functions.running import run
from toolcrib.errors import ConnectorError, OutcomeUnknownError
from toolcrib.listing import Json, Safety

__all__ = ["Call", "FakeConnector"]


class Call(NamedTuple):
    method: str
    arguments: Json


class FakeConnector(FunctionConnector):
    """Pass it in `toolcrib.open(connectors=[...])`, then assert on `calls`.

    `tools` maps each name to its answer: a value, a function of the arguments, or an exception to fail with.
    `ConnectorError` stands for a connector that cannot be reached, and `OutcomeUnknownError` for a lost reply.
    """

    def __init__(
        self,
        name: str = "fake",
        tools: Mapping[str, Any] | None = None,
        *,
        description: str = "",
        display_name: str | None = None,
        category: str | None = None,
        plugin: str | None = None,
        builtin: bool = False,
        identities: Iterable[IdentityLike] = (),
    ) -> None:
        config = ConnectorConfig(
            name,
            description=description,
            display_name=display_name,
            category=category,
            plugin=plugin,
            builtin=builtin,
            identities=identity_configs(identities),
        )
        super().__init__(config, self._read)
        self.calls: list[Call] = []
        self._tools: dict[str, list[Entry]] = {}
        for method, answer in (tools or {}).items():
            self.add(method, answer)

    def add(
        self,
        method: str,
        answer: Any = None,
        *,
        description: str = "",
        input_schema: Json | None = None,
        output_schema: Json | None = None,
        annotations: Json | None = None,
        category: str | None = None,
        identities: Iterable[IdentityLike] = (),
        safety: Safety | None = None,
        undo: Undo | None = None,
    ) -> Self:
        """Add or replace a tool. An open gateway is told of the change."""

        async def invoke(arguments: Json, context: ToolContext) -> Any:
            self.calls.append(Call(method, copy.deepcopy(arguments)))
            try:
                if isinstance(answer, BaseException):
                    raise answer
                return await run(answer, arguments) if callable(answer) else answer
            except (ConnectorError, OutcomeUnknownError) as error:
                raise Passed(error) from None

        definition = {"name": method, "description": description, "inputSchema": input_schema or {"type": "object"}}
        optional = {"outputSchema": output_schema, "annotations": annotations}
        definition |= {key: value for key, value in optional.items() if value is not None}
        options = ToolOptions(category=category, identities=identity_configs(identities), safety=safety, undo=undo)
        self.config = replace(self.config, identities=merged([*self.config.identities, *options.identities]))
        self._tools[method] = list(declared_entries(definition, invoke, options))
        return self._changed()

    def remove(self, method: str) -> Self:
        del self._tools[method]
        return self._changed()

    def _changed(self) -> Self:
        self._entries = None
        if self.on_event is not None:
            self.on_event("changed")
        return self

    def _read(self) -> Loaded:
        return [entry for entries in list(self._tools.values()) for entry in entries], ""
