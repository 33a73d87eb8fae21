"""The two ways to offer a view's tools: behind `execute`, or each under its own name."""

import contextlib
from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS

from toolcrib.catalog.model import Tool
from toolcrib.errors import ToolcribError, UnknownTargetError
from toolcrib.gateway import EXECUTE_SCHEMA, Channel, Ending, FailedResult, Front, Outcome, View, refusal
from toolcrib.listing import Json
from toolcrib.serve.mcp.definitions import exposed
from toolcrib.serve.mcp.keys import SafeKeys
from toolcrib.serve.mcp.names import SEPARATOR
from toolcrib.serve.mcp.passthrough import Passthrough
from toolcrib.serve.mcp.request import Request
from toolcrib.serve.mcp.results import outcome_result, text_block, upstream_result
from toolcrib.suggest import nearest_names
from toolcrib.text import shorten

MAX_INSTRUCTION_CHARS = 32_000
_LEAST_SHARE = 80

# A script can do whatever its tools can, and undoable writes run unasked.
_MAY_DO_ANYTHING = {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True}
_RESUME = {
    "name": "resume",
    "title": "Resume a paused call",
    "description": "Go on with a call that paused for approval, once the person has decided. It runs at most once.",
    "inputSchema": {
        "type": "object",
        "properties": {"runId": {"type": "string", "description": "From the paused result."}},
        "required": ["runId"],
    },
    "annotations": {**_MAY_DO_ANYTHING, "idempotentHint": True},
}


class Surface(ABC):
    """What one view offers. Each part is worked out at first use and kept for as long as the view lasts."""

    lists_upstream_tools: ClassVar[bool]

    def __init__(self, front: Front, view: View) -> None:
        self.front = front
        self.view = view
        self.passthrough = Passthrough(view)

    @property
    @abstractmethod
    def tools(self) -> list[Json]: ...

    @abstractmethod
    def instructions(self, room: int) -> str: ...

    @abstractmethod
    def resumes(self, name: str, arguments: Json) -> bool: ...

    @abstractmethod
    async def start(self, request: Request, channel: Channel, wait: float) -> Ending: ...

    @abstractmethod
    def result(self, request: Request, ending: Ending) -> Json: ...

    def knows(self, name: str) -> bool:
        """False if the name may belong to a connector that has not been listed yet."""
        return True

    def input_schema(self, name: str) -> Json | None:
        """For checking the headers that a schema asks for."""
        return None


class CodeSurface(Surface):
    lists_upstream_tools = False

    @cached_property
    def tools(self) -> list[Json]:
        execute = {
            "name": "execute",
            "title": "Run a script",
            "description": self.front.execute_description(self.view),
            "inputSchema": EXECUTE_SCHEMA,
            "annotations": _MAY_DO_ANYTHING,
        }
        return [execute]

    def instructions(self, room: int) -> str:
        names = shorten(", ".join(self.view.sections), min(room - 100, 1_000))
        return f"Use the execute tool to search for and call the tools of these connectors: {names or 'none yet'}."

    def resumes(self, name: str, arguments: Json) -> bool:
        return bool(arguments.get("resume"))

    async def start(self, request: Request, channel: Channel, wait: float) -> Ending:
        if (name := request.params["name"]) != "execute":
            raise MCPError(
                INVALID_PARAMS, f"There is no tool {shorten(name, 200)!r}. Call tools from a script sent to execute."
            )
        return await request.front.answer_execute(request.arguments, channel, wait=wait)

    def result(self, request: Request, ending: Ending) -> Json:
        return outcome_result(ending.outcome(self.front.limits), request)


class DirectSurface(Surface):
    lists_upstream_tools = True

    def __init__(self, front: Front, view: View) -> None:
        super().__init__(front, view)
        self._keys: dict[str, SafeKeys] = {}

    def _keys_of(self, tool: Tool) -> SafeKeys:
        if tool.path not in self._keys:
            self._keys[tool.path] = SafeKeys(tool.spec.input_schema)
        return self._keys[tool.path]

    @cached_property
    def _by_name(self) -> dict[str, Tool]:
        return {name: tool for section in self.view.sections.values() for name, tool in exposed(section).tools.items()}

    @cached_property
    def tools(self) -> list[Json]:
        parts = (exposed(section).definitions for section in self.view.sections.values())
        return [_RESUME, *{name: definition for part in parts for name, definition in part.items()}.values()]

    def instructions(self, room: int) -> str:
        parts = [
            "Tools are named connector__tool. A call that needs approval gives a paused result with a runId: tell the "
            "person what waits, then call resume. Never repeat the call."
        ]
        for section in self.view.sections.values():
            if section.inventory and (text := section.inventory.listing.instructions.strip()):
                parts.append(f"The connector {section.namespace} says of its own tools:\n{text}")
        own, *others = parts
        share = _fair_share([len(part) + 2 for part in others], room - len(own))
        return shorten("\n\n".join([own, *(shorten(part, max(share - 2, _LEAST_SHARE)) for part in others)]), room)

    def resumes(self, name: str, arguments: Json) -> bool:
        return name == "resume"

    def knows(self, name: str) -> bool:
        return name == "resume" or name in self._by_name

    def input_schema(self, name: str) -> Json | None:
        tool = self._by_name.get(name)
        return self._keys_of(tool).schema() if tool else None

    async def start(self, request: Request, channel: Channel, wait: float) -> Ending:
        name, arguments = request.params["name"], request.arguments
        if name == "resume":
            run_id = arguments.get("runId") or arguments.get("resume")
            if not run_id:
                raise MCPError(INVALID_PARAMS, 'resume needs {"runId": ...}, from the result that paused.')
            return await request.front.answer_execute({"resume": run_id}, channel, wait=wait)
        try:
            target = self._target(name)
            with contextlib.suppress(UnknownTargetError):
                arguments = self._keys_of(self.view.entry(target).tool).restore(arguments)
            ending = await request.front.invoke(target, arguments, channel=channel)
        except ToolcribError as error:
            return refusal(error)
        if isinstance(ending.failure, UnknownTargetError):
            near = nearest_names(name, self._by_name)
            advice = f"Did you mean {' or '.join(near)}?" if near else "List the tools again."
            raise MCPError(INVALID_PARAMS, f"There is no tool {shorten(name, 200)!r}. {advice}")
        return ending

    def _target(self, name: str) -> str:
        """Unshortened names are taken too, and so are the bare ones that a server's own instructions use."""
        if tool := self._by_name.get(name):
            return tool.path
        connector, _, member = name.partition(SEPARATOR)
        return f"{connector}.{member}" if member and self.view.section(connector) else name

    def result(self, request: Request, ending: Ending) -> Json:
        if isinstance(ending.failure, FailedResult):
            return upstream_result(self._scrubbed(ending.failure.result), request)
        if ending.answer and not ending.failure:
            return upstream_result(ending.answer.result, request)
        outcome = ending.outcome(self.front.limits)
        if outcome.status == "paused":
            as_script = f'{{"resume": "{outcome.run_id}"}}'
            as_tool = f'the resume tool and {{"runId": "{outcome.run_id}"}}'
            outcome["message"] = outcome["message"].replace(as_script, as_tool)
        return self._own_result(outcome, request)

    def _own_result(self, outcome: Outcome, request: Request) -> Json:
        """Where a tool has an output schema, clients reject anything else unless it is an error with no structure."""
        name = request.params["name"]
        try:
            checked = name != "resume" and self.view.entry(self._target(name)).tool.spec.output_schema is not None
        except UnknownTargetError:
            checked = False
        return {"content": [text_block(outcome)], "isError": True} if checked else outcome_result(outcome, request)

    def _scrubbed(self, failed: Json) -> Json:
        """A failure often quotes the request that caused it, credentials and all."""
        return dict(self.front.redact(failed))


def _fair_share(lengths: list[int], room: int) -> int:
    """The length to cut texts at so that they fit. The short ones leave their room to the long."""
    for position, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - position)):
            return share
        room -= length
    return max(lengths, default=0)


SURFACES: dict[str, type[Surface]] = {"code": CodeSurface, "direct": DirectSurface}
