"""A decided plan while its run goes on. Each step is used up by one call, which must be just what was shown."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from toolcrib.gateway.payloads import PlanPayload, PlanStep
from toolcrib.gateway.plans.arguments import fulfils
from toolcrib.gateway.plans.watch import Watch
from toolcrib.gateway.upstreams.views import Entry
from toolcrib.listing import Json
from toolcrib.results import script_value, whole_reply
from toolcrib.store import plans
from toolcrib.store.plans import StepDecision
from toolcrib.store.records import CallRecord, PlanRecord

if TYPE_CHECKING:
    from toolcrib.gateway.runs.run import Run


@dataclass(frozen=True, slots=True)
class Match:
    number: int
    step: PlanStep
    moment: int
    """That of the plan's watch, before the call read its earlier state."""


class PlanInForce:
    def __init__(self, run: "Run", record: PlanRecord) -> None:
        self._run = run
        self.id = record.id
        self.revision: int | None = record.revision
        self.decisions: dict[int, StepDecision] = plans.decisions_of(record)
        self.steps = dict(enumerate(PlanPayload.exact(record, run.hub.vault).steps, 1))
        self.changed: set[str] = set()
        """The keys of steps that follow others, and whose earlier state changed while the run waited."""
        writes = (call for call in run.calls.values() if call.safety != "read")
        self._calls = {payload.step: call for call in writes if (payload := run.payload_of(call)).plan == self.id}
        self._by_key = {step.key: number for number, step in self.steps.items()}
        self._unused: dict[str, dict[int, None]] = defaultdict(dict)
        for number, step in self.steps.items():
            if number not in self._calls:
                self._unused[step.path][number] = None
        self.watch = Watch({n: step for n, step in self.steps.items() if step.follows and n not in self._calls})

    @property
    def following(self) -> list[PlanStep]:
        """The steps still to come whose earlier state the plan's own steps may change."""
        return [step for number, step in self.steps.items() if step.follows and number not in self._calls]

    def take(self, key: str, entry: Entry, arguments: Json) -> Match | None:
        """Set aside the step that a call is, so that no other call can be it. `use` or `put_back` must follow."""
        unused = self._unused[entry.tool.path]
        # Calls made side by side may come in another order than was foreseen, and then have other keys.
        for numbers in ([self._by_key.get(key, 0)], unused):
            for number in numbers:
                if number in unused and self._is(self.steps[number], key, entry, arguments):
                    del unused[number]
                    return Match(number, self.steps[number], self.watch.moment)
        return None

    def use(self, match: Match, call: CallRecord) -> None:
        """The call's own record says so, which makes it as durable as the sending."""
        self._calls[match.number] = call
        payload = self._run.payload_of(call)
        payload.plan, payload.step = self.id, match.number

    def put_back(self, match: Match) -> None:
        if (call := self._calls.get(match.number)) is None or call.state in ("pending", "approved"):
            self._calls.pop(match.number, None)
            self._unused[match.step.path][match.number] = None

    async def reload(self) -> None:
        record = await self._run.hub.store.read(plans.find, self.id)
        self.revision, self.decisions = (record.revision, plans.decisions_of(record)) if record else (None, {})

    def _is(self, step: PlanStep, key: str, entry: Entry, arguments: Json) -> bool:
        if step.call_id:
            return step.key == key
        same_tool = (step.fingerprint, step.definition) == (entry.link.fingerprint, entry.definition)
        return same_tool and fulfils(arguments, step.arguments, self._result_of)

    def _result_of(self, number: int) -> Any:
        call = self._calls[number]
        if (raw := self._run.payload_of(call).raw) is None:
            raise LookupError(number)
        return (
            whole_reply(raw) if self.steps[number].raw else script_value(self._run.view.entry(call.path).tool.spec, raw)
        )
