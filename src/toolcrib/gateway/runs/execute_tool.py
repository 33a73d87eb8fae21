"""The `execute` tool: its input, whichever protocol or framework carries it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from toolcrib.errors import InputError, ToolcribError
from toolcrib.gateway.callers import NO_CHANNEL, Channel
from toolcrib.gateway.runs import runner as runs
from toolcrib.gateway.runs.messages import EXECUTE_SCHEMA, execute_description
from toolcrib.gateway.runs.outcome import Outcome
from toolcrib.gateway.session import Session
from toolcrib.listing import Json
from toolcrib.results import parse_container
from toolcrib.text import shorten

_USAGE = 'Send {"code": "..."} to run a script, or {"resume": "run_..."} to go on with a paused run.'


async def answer_execute(
    session: Session, given: Json, channel: Channel = NO_CHANNEL, *, wait: float | None = None
) -> runs.Ending:
    """Never raises a `ToolcribError`: a model reads a refusal as it reads any other outcome."""
    try:
        return await _answer(session, given, channel, wait)
    except ToolcribError as error:
        return refusal(error, given.get("resume"))


def refusal(error: ToolcribError, run_id: Any = None) -> runs.Ending:
    echoed = shorten(run_id, 80) if isinstance(run_id, str) else None
    whole: Json = {"status": "error", "runId": echoed, "logs": [], "writes": []}
    return runs.Ending({**whole, "error": {"line": None, **error.to_dict()}}, is_script=True, failure=error)


async def _answer(session: Session, given: Json, channel: Channel, wait: float | None) -> runs.Ending:
    # Some models fill in every field of a schema, with nulls or empty strings for those they do not mean.
    given = {name: value for name, value in given.items() if value not in (None, "")}
    if unknown := given.keys() - EXECUTE_SCHEMA["properties"].keys():
        raise InputError(f"execute takes no {', '.join(map(repr, sorted(unknown)))}. {_USAGE}")
    if ("code" in given) == ("resume" in given):
        raise InputError(f"execute needs either `code` or `resume`. {_USAGE}")
    if not isinstance(rollback := given.get("rollback", False), bool):
        raise InputError("`rollback` must be true or false.")
    if "resume" in given:
        wait = session.limits.resume_wait_seconds if wait is None else wait
        return await runs.resume(session, given["resume"], wait=wait, rollback=rollback, channel=channel)
    language = given.get("language")
    return await runs.execute(session, given["code"], language=language, rollback=rollback, channel=channel)


@dataclass(frozen=True)
class ExecuteTool:
    """`execute` as a plain definition and an async callable, for any agent framework."""

    name: str
    description: str
    input_schema: Json
    _session: Session = field(repr=False)

    async def __call__(self, arguments: Json | str | None = None, /, **named: Any) -> Outcome:
        """Some model APIs give a tool's input as JSON text, which is taken too."""
        given = parse_container(arguments) if isinstance(arguments, str) else arguments or {}
        if not isinstance(given, Mapping):
            return refusal(InputError(f"execute takes one JSON object. {_USAGE}")).outcome(self._session.limits)
        return (await answer_execute(self._session, {**given, **named})).outcome(self._session.limits)


def execute_tool(session: Session) -> ExecuteTool:
    return ExecuteTool("execute", execute_description(session, session.view), EXECUTE_SCHEMA, session)
