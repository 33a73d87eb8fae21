"""A question as a card: its steps in blocks, and in words what was decided and what comes next."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from toolcrib.display.plans import Group, groups
from toolcrib.gateway import Question, Sequel
from toolcrib.listing import Json
from toolcrib.text import counted

UNDECIDED = ("pending", "foreseen")
_SENT = ("running", "done", "failed", "unknown")
_UNLESS_CAUGHT = "ends the script, unless it catches that, and cancels the steps that have not run."
_ENDINGS = {"expired": "The run waited too long, and has expired.", "undone": "The run was undone, which ended it."}


@dataclass(frozen=True, slots=True)
class Status:
    tone: str
    decided: str
    next: str


@dataclass(frozen=True)
class Card:
    question: Question
    failure: str | None = None
    """Why its run could not go on."""

    @property
    def version(self) -> str:
        states = [(step["state"], step.get("decidedBy"), step.get("reason")) for step in self.question.steps]
        return hashlib.sha256(ascii((states, self.failure)).encode()).hexdigest()[:16]

    @cached_property
    def undecided(self) -> list[Json]:
        return [step for step in self.question.steps if step["state"] in UNDECIDED]

    @cached_property
    def refusal(self) -> str | None:
        """Why this person can approve none of what is left."""
        refusals = [step["refusal"] for step in self.undecided]
        return refusals[0] if refusals and all(refusals) else None

    @property
    def withdrawable(self) -> bool:
        return self.question.deniable and any(step["state"] in ("approved", "denied") for step in self.question.steps)

    @property
    def blocks(self) -> list[Group]:
        """A step's state is left out of the tables, as it changes while they must not."""
        steps = self.question.steps
        try:
            found = groups([{**step, "state": None} for step in steps])
        except RecursionError:  # One such call must not take down the page that the others wait on.
            return [Group([step], {}, (), ()) for step in steps]
        by_number = {step["number"]: step for step in steps}
        return [
            Group([by_number[step["number"]] for step in each.steps], each.shared, each.columns, each.rows)
            for each in found
        ]

    @property
    def status(self) -> Status:
        question = self.question
        states = Counter(step["state"] for step in question.steps)
        several = len(question.steps) > 1
        tone = "waiting" if question.waiting else "denied" if states["denied"] else "approved"
        if self.failure:
            tone, after = "waiting", "The run cannot go on yet. Open it to try again."
        elif self.refusal and question.waiting:
            after = self.refusal
        elif states["denied"] and several:
            after = "Unless caught, a denial cancels the rest."
        elif question.waiting and len(self.undecided) < len(question.steps):
            after = "The rest wait for a decision."
        elif question.waiting:
            after = f"Denying a step {_UNLESS_CAUGHT}" if several else "It waits for your decision."
        elif question.in_console:
            after = "The run goes on."
        elif states["denied"]:
            after = "The agent is told when it resumes."
        else:
            after = "It runs when the agent resumes."
        return Status(tone, _decided(question.steps, counts=True), after)


def status_after(sequel: Sequel) -> Status:
    states = Counter(step["state"] for step in sequel.steps)
    if sequel.status == "error":
        after = _ENDINGS.get(str(sequel.error), "The run has ended." if states["denied"] else "The run failed.")
    else:
        after = {
            "completed": "The run has completed.",
            "running": "The run is under way.",
            "paused": "The run went on, and has paused again.",
            "interrupted": "The run was interrupted.",
        }[sequel.status]
    if cancelled := states["cancelled"]:
        after += f" That cancelled {counted(cancelled, 'waiting call')}."
    decided = _decided([step for step in sequel.steps if step["decidedBy"]], counts=False)
    tone = "denied" if states["denied"] or sequel.status == "error" else "approved" if decided else "over"
    return Status(tone, decided, after)


def _decided(steps: Sequence[Json], *, counts: bool) -> str:
    states = Counter("approved" if step["state"] in _SENT else step["state"] for step in steps)
    made = [state for state in ("approved", "denied", "allowed") if states[state]]
    if not made:
        return ""
    if made == ["allowed"] and not states["pending"]:
        return "A standing approval or a rule now allows it."
    if counts and len(states) > 1:
        said = ", ".join(f"{states[state]:,} {state}" for state in made)
    else:
        said = made[0].capitalize() if len(made) == 1 else "Partly approved and partly denied"
    # The journal adds the step or the standing approval in brackets.
    people = dict.fromkeys(step["decidedBy"].partition(" (")[0] for step in steps if step.get("decidedBy"))
    reason = next((step["reason"] for step in steps if step.get("reason")), None)
    return said + (f" by {', '.join(people)}" if people else "") + (f": “{reason}”" if reason else ".")
