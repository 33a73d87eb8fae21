"""The operations of the JSON API. Each hands its input to the gateway, which makes every decision."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, get_args

from starlette.responses import Response

from toolcrib.catalog import discovery
from toolcrib.errors import ApprovalRequired, InputError, InvalidArgumentsError, ToolcribError
from toolcrib.gateway import CallState, Channel, Ending, Filter, Front, RunStatus, Scope
from toolcrib.listing import SAFETY_CLASSES, Json
from toolcrib.serve.http.replies import error_reply, json_reply

RUN_HEADER = "Toolcrib-Run-Id"

_MOMENTS = ("since", "before")


@dataclass(frozen=True, slots=True)
class Asked:
    front: Front
    channel: Channel
    id: str
    """From the path, where it has one."""
    given: Json
    """The body of a POST or the query of a GET, checked against the operation's `takes`."""


@dataclass(frozen=True, slots=True)
class Operation:
    method: Literal["GET", "POST"]
    path: str
    name: str
    summary: str
    answer: Callable[[Asked], Awaitable[Any]]
    """Gives a JSON value, or a whole response."""
    takes: Mapping[str, Json] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    gives: Any = dict[str, Any]
    starts_run: bool = False
    may_pause: bool = False

    @property
    def input_schema(self) -> Json:
        schema = {"type": "object", "properties": dict(self.takes), "additionalProperties": False}
        return {**schema, "required": list(self.needs)} if self.needs else schema


async def _discover(name: str, asked: Asked) -> Json:
    return discovery.answer((await asked.front.settled_view()).catalog, name, asked.given)


async def _invoke_tool(asked: Asked) -> Response:
    given = asked.given
    name, parameters, timeout_ms = given["functionName"], given.get("parameters"), given.get("timeoutMs")
    ending = await asked.front.invoke(name, parameters, timeout_ms=timeout_ms, channel=asked.channel)
    headers = {RUN_HEADER: ending.whole["runId"]}
    try:
        return json_reply(ending.value(), 200, headers)
    except ApprovalRequired as waiting:
        return json_reply({**ending.whole, "error": waiting.to_dict()}, 202, headers)
    except ToolcribError as error:
        return error_reply(error, headers)


async def _search(asked: Asked) -> Json:
    return await asked.front.search_answer(**asked.given)


async def _describe(asked: Asked) -> Any:
    language = asked.given.get("language", asked.front.config.language)
    return (await asked.front.describe(asked.given["target"], language)).to_dict()


async def _execute(asked: Asked) -> Response:
    given = asked.given
    if ("code" in given) == ("resume" in given):
        raise InvalidArgumentsError("execute: give either `code`, or `resume` with the id of a paused run.")
    if "resume" in given:  # What a paused outcome tells a model to send, whichever door it came by.
        return await _resume(replace(asked, id=given["resume"], given={"rollback": given.get("rollback", False)}))
    return _outcome(asked, await asked.front.execute(channel=asked.channel, **given))


async def _resume(asked: Asked) -> Response:
    given = {**asked.given, "wait": min(asked.given.get("wait", 0), asked.front.limits.resume_wait_seconds)}
    return _outcome(asked, await asked.front.resume(asked.id, channel=asked.channel, **given))


def _outcome(asked: Asked, ending: Ending) -> Response:
    # A run that failed is still 200. It may have written, and an error status invites clients to send it again.
    outcome = ending.outcome(asked.front.limits)
    body = {**outcome, "media": outcome.media} if outcome.media else outcome
    return json_reply(body, 202 if outcome.status == "paused" else 200, {RUN_HEADER: outcome.run_id})


async def _runs(asked: Asked) -> Json:
    wanted: Json = {name: _moment(name, each) if name in _MOMENTS else each for name, each in asked.given.items()}
    return {"runs": await asked.front.recent_runs(Filter(**wanted))}


def _moment(name: str, text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        raise InputError(f"`{name}` must be a time such as 2026-01-31T09:00:00Z.") from None


async def _run(asked: Asked) -> Json:
    return await asked.front.one_run(asked.id)


async def _undo(asked: Asked) -> Json:
    return await asked.front.undo(asked.id, by_agent=True)


async def _approvals(asked: Asked) -> Json:
    pending = await asked.front.pending(remember=True)
    return {"pending": pending, "plans": await asked.front.plans_for(pending)} if pending else {"pending": []}


async def _approve(asked: Asked) -> Json:
    return {"decided": await asked.front.approve(asked.id, **asked.given)}


async def _withdraw(asked: Asked) -> Json:
    return {"decided": await asked.front.withdraw(asked.id, **asked.given)}


async def _deny(asked: Asked) -> Json:
    return {"decided": await asked.front.deny(asked.id, **asked.given)}


def _field(kind: str, description: str, **rules: Any) -> Json:
    return {"type": kind, "description": description, **rules}


def _discovery(name: str, gives: Any) -> Operation:
    schema, invokes = discovery.INPUT_SCHEMAS[name], name == "invoke_tool"
    answer = _invoke_tool if invokes else partial(_discover, name)
    takes, needs = schema["properties"], tuple(schema.get("required", ()))
    return Operation(
        "POST", f"/api/discovery/{name}", name, schema["description"], answer, takes, needs, gives, invokes, invokes
    )


_STEPS = _field("array", "Only these steps of a plan, counting from 1.", items={"type": "integer"})
_ROLLBACK = _field("boolean", "Undo the run's writes if it fails or is denied.")
_SAFETY = _field("string", "Only this safety class.", enum=list(SAFETY_CLASSES))

OPERATIONS = (
    _discovery("discover_tools", discovery.Discovery),
    _discovery("get_tool_schema", discovery.ToolSchema),
    _discovery("list_tool_names", discovery.ToolNames),
    _discovery("list_tool_categories", discovery.ToolCategories),
    _discovery("get_rpc_invocation_info", discovery.InvocationInfo),
    _discovery("invoke_tool", Any),
    Operation(
        "GET",
        "/api/search",
        "search",
        "Find tools by what they do.",
        _search,
        takes={
            "query": _field("string", "What you want to do."),
            "limit": _field("integer", "The most results.", minimum=1),
            "connector": _field("string", "Only this connector."),
            "safety": _SAFETY,
        },
        needs=("query",),
    ),
    Operation(
        "GET",
        "/api/describe",
        "describe",
        "Give the typed declaration of a tool or a connector.",
        _describe,
        takes={
            "target": _field("string", "A tool's path, or a connector's name."),
            "language": _field("string", "python or typescript."),
        },
        needs=("target",),
    ),
    Operation(
        "POST",
        "/api/execute",
        "execute",
        "Run a script, and give its outcome.",
        _execute,
        takes={
            "code": _field("string", "The script."),
            "language": _field("string", "python or javascript."),
            "resume": _field("string", "In place of `code`: the id of a paused run to go on with."),
            "rollback": _ROLLBACK,
        },
        starts_run=True,
        may_pause=True,
    ),
    Operation(
        "GET",
        "/api/runs",
        "list_runs",
        "List your runs, newest first.",
        _runs,
        takes={
            "status": _field("string", "Only runs with this status.", enum=list(get_args(RunStatus))),
            "path": _field("string", "Only runs that called a tool matching this glob.", pattern="^[ -~]{1,500}$"),
            "state": _field("string", "Only runs with a call in this state.", enum=list(get_args(CallState))),
            "safety": _SAFETY,
            "since": _field("string", "Only runs from this ISO 8601 time on."),
            "before": _field("string", "Only runs before this ISO 8601 time."),
            "limit": _field("integer", "The most runs; 20 by default.", minimum=1, maximum=200),
        },
    ),
    Operation("GET", "/api/runs/{id}", "get_run", "Show one of your runs, with its calls.", _run),
    Operation(
        "POST",
        "/api/runs/{id}/resume",
        "resume",
        "Go on with a paused run. A run that is over gives its outcome again.",
        _resume,
        takes={"wait": _field("number", "Seconds to wait for a decision.", minimum=0), "rollback": _ROLLBACK},
        starts_run=True,
        may_pause=True,
    ),
    Operation("POST", "/api/runs/{id}/undo", "undo", "Put back what a run or a call changed.", _undo, starts_run=True),
    Operation(
        "GET", "/api/approvals", "list_approvals", "List the waiting calls and plans that concern you.", _approvals
    ),
    Operation(
        "POST",
        "/api/approvals/{id}/approve",
        "approve",
        "Approve a call, a run's pending calls, or a plan.",
        _approve,
        takes={
            "scope": _field("string", "Also allow the tool to this caller.", enum=list(get_args(Scope))),
            "force": _field("boolean", "Approve although the connector has changed."),
            "steps": _STEPS,
        },
    ),
    Operation(
        "POST",
        "/api/approvals/{id}/deny",
        "deny",
        "Deny a call, a run's pending calls, or a plan.",
        _deny,
        takes={"reason": _field("string", "What the caller is told."), "steps": _STEPS},
    ),
    Operation(
        "POST",
        "/api/approvals/{id}/withdraw",
        "withdraw",
        "Take back a decision that has not been acted on.",
        _withdraw,
        takes={"steps": _STEPS},
    ),
)
