"""Asking the person at the client about a paused run, and going on with the stored run once they have decided."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from toolcrib.display import plans
from toolcrib.errors import ToolcribError
from toolcrib.gateway import MAX_REASON_CHARS, Channel, Ending, Front
from toolcrib.listing import Json
from toolcrib.serve.mcp.conversations import Conversation
from toolcrib.serve.mcp.request import UNANSWERED, Request
from toolcrib.text import counted, printable, shorten

log = logging.getLogger(__name__)

# Many clients give up on a request after 60 s, and the model would then never learn the id of the paused run.
QUESTION_SECONDS = 50
MAX_QUESTION_CHARS = 50_000
# Clients give up on a request that asks for input ten times.
_MOST_ROUNDS = 8
_SHOWN_STATE_CHARS = 2_000

_CHOICES = {
    "once": "Approve once",
    "run": "Approve, and allow for the rest of this run",
    "always": "Approve, and always allow",
    "deny": "Deny",
}
_FORM: Json = {
    "type": "object",
    "properties": {
        "decision": {
            "type": "string",
            "title": "Decision",
            "enum": list(_CHOICES),
            "enumNames": list(_CHOICES.values()),
            "default": "once",
        },
        "reason": {"type": "string", "title": "If you deny, why", "description": "The model reads this."},
    },
}
_STEPS = {"type": "string", "title": "Only these steps", "description": "Such as 1-3,5. Leave it empty for all."}
_PLAN_FORM = {"type": "object", "properties": {**_FORM["properties"], "steps": _STEPS}}

Start = Callable[[Channel, float], Awaitable[Ending]]
"""Does what the request asks. The number is how long a resume may wait for a decision."""


class Approver:
    """Sees one request through its pauses."""

    def __init__(self, conversation: Conversation, person: Front) -> None:
        self._conversation = conversation
        self._person = person

    @property
    def _request(self) -> Request:
        return self._conversation.request

    async def see_through(self, start: Start, *, resuming: bool) -> Ending | Json:
        """Where the run ends up, or the result that puts a question to a 2026 client."""
        request, usual_wait = self._request, self._person.limits.resume_wait_seconds
        if not (request.state or self._may_ask()):
            return await start(self._conversation.channel, usual_wait)
        if request.state:
            run_id = request.state["run"]
            decided = await self._record(request.state["calls"], request.answer)
        else:
            ending = await start(self._conversation.channel, 0)
            if ending.whole["status"] != "paused":
                return ending
            return await self._ask_and_resume(ending, usual_wait if resuming else 0)
        ending = await self._resume(run_id, 0 if decided or not resuming else usual_wait)
        return await self._ask_and_resume(ending, 0) if decided else ending

    async def _ask_and_resume(self, ending: Ending, wait: float) -> Ending | Json:
        """`wait` is how long to wait for a decision from elsewhere if none is made here."""
        while ending.whole["status"] == "paused":
            run_id, decided = ending.whole["runId"], False
            if asked := await self._question(run_id):
                question, ids = asked
                if self._request.modern:
                    return self._request.input_required(question, run=run_id, calls=ids)
                decided = await self._record(ids, await self._ask(question, run_id))
            ending = await self._resume(run_id, 0 if decided else wait)
            if not decided:
                break
            wait = 0
        return ending

    def _may_ask(self) -> bool:
        person, config = self._person.caller, self._person.config
        may_decide = person.operator or bool(person.roles and config.team.self_approval)
        return may_decide and config.elicitation and self._request.shows_forms

    async def _question(self, run_id: str) -> tuple[Json, list[str]] | None:
        """A form, and the ids that it decides: the plan if that can be shown whole, or else the calls that can."""
        if not self._may_ask() or self._request.round >= _MOST_ROUNDS:
            return None
        plan = await self._person.plan_of(run_id)
        if (
            plan
            and (len(plan["steps"]) > 1 or not plan["complete"])
            and not any(each["refusal"] for each in plan["steps"])
        ):
            message = "toolcrib: " + "\n".join(line.text for line in plans.lines(plan))
            if len(message) <= MAX_QUESTION_CHARS:
                return {"message": message, "requestedSchema": _PLAN_FORM}, [plan["id"]]
        shown, room = [], MAX_QUESTION_CHARS
        for call in await self._person.waiting_in(run_id):
            if call["refusal"] is None and (size := len(_described(call))) <= room:
                shown.append(call)
                room -= size
        return (_about_calls(shown), [call["id"] for call in shown]) if shown else None

    async def _ask(self, question: Json, run_id: str) -> Json:
        """The question is withdrawn if the person decides elsewhere, or takes too long."""
        asking = asyncio.create_task(self._request.ask(question))
        try:
            for _ in range(QUESTION_SECONDS):
                if (await asyncio.wait([asking], timeout=1))[0]:
                    return asking.result()
                if not await self._person.waiting_in(run_id):
                    break
            return UNANSWERED
        finally:
            if asking.cancel():
                await asyncio.wait([asking])

    async def _record(self, ids: Sequence[str], answer: Json) -> bool:
        """Whether the answer was a decision."""
        if answer.get("action") == "decline" and self._request.client.declines_unseen:
            return False  # Nobody may have seen the form. A person who did can choose Deny in it.
        if (decision := _decision(answer)) is None:
            return False
        typed = answer.get("content") or {}
        for each in ids:
            try:
                steps = plans.step_numbers(str(typed["steps"])) if typed.get("steps") else None
                if decision == "deny":
                    await self._person.deny(each, reason=str(typed.get("reason") or "")[:MAX_REASON_CHARS], steps=steps)
                else:
                    await self._person.approve(each, scope=decision, steps=steps)
            except ToolcribError as error:
                log.warning("A decision made in the client was not recorded: %s", error.message)
                return False
        return True

    async def _resume(self, run_id: str, wait: float) -> Ending:
        return await self._request.front.answer_execute({"resume": run_id}, self._conversation.channel, wait=wait)


def _decision(answer: Json) -> Any:
    if answer.get("action") == "decline":
        return "deny"
    chosen = (answer.get("content") or {}).get("decision", "once")
    return chosen if answer.get("action") == "accept" and chosen in list(_CHOICES) else None


def _about_calls(calls: Sequence[Json]) -> Json:
    heading = f"toolcrib: {counted(len(calls), 'call')} {'waits' if len(calls) == 1 else 'wait'} for your approval."
    return {"message": "\n\n".join([heading, *map(_described, calls)]), "requestedSchema": _FORM}


def _described(call: Json) -> str:
    lines = [call["path"], f"Why it waits: {call['note']}", f"Arguments: {_literal(call['arguments'])}"]
    if "undoable" in call:
        lines.append("It can be undone." if call["undoable"] else "It cannot be undone.")
    for change in call.get("changes", ()):
        before, after = (shorten(_literal(change.get(side)), _SHOWN_STATE_CHARS) for side in ("before", "after"))
        lines.append(f"Changes {_literal(change['field'])}: {before} -> {after}")
    return "\n".join(map(printable, lines))


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
