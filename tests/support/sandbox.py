"""A small gateway for stepping sandbox sessions."""

from dataclasses import dataclass, field

from toolcrib.sandbox.base import SLEEP, Finished, Reply, ScriptError

BINDINGS = {"codemode": {"search", "describe", "call"}, "files": {"read", "write", "list", "fail", "get"}}
EPOCH = 1_700_000_000.0


def answer(request):
    """`fail` fails, `list` lists, and every other tool echoes its request."""
    if request.name == SLEEP:
        return Reply(request.id)
    if request.name.endswith(".fail"):
        return Reply(request.id, error={"code": "tool_error", "message": "No such file."})
    if request.name.endswith(".list"):
        return Reply(request.id, ["a", "b"])
    return Reply(request.id, {"name": request.name, "args": list(request.args), "kwargs": request.kwargs})


@dataclass
class Run:
    value: object = None
    error: ScriptError | None = None
    logs: list = field(default_factory=list)
    batches: list = field(default_factory=list)

    @property
    def requests(self):
        return [request for batch in self.batches for request in batch]

    @property
    def names(self):
        return [request.name for request in self.requests]

    @property
    def result(self):
        if self.error:
            raise self.error
        return self.value


def calls_first(waiting):
    """Tools answer at once. Only when none is left does the shortest sleep end."""
    return [request for request in waiting if request.name != SLEEP] or [min(waiting, key=lambda sleep: sleep.args)]


async def prepare(sandbox, code, bindings=None, seconds=20, memory_mb=256, **options):
    return await sandbox.prepare(code, BINDINGS | (bindings or {}), seconds=seconds, memory_mb=memory_mb, **options)


async def run(sandbox, code, *, seed=1, inputs=None, now=EPOCH, answer=answer, pick=calls_first, **options):
    """Each step moves the clock on by one second. A refusal by `prepare` is raised."""
    session = (await prepare(sandbox, code, **options)).session(seed=seed, inputs=inputs)
    outcome, waiting = Run(), {}
    try:
        step = await session.start(now)
        while not isinstance(step, Finished):
            outcome.batches.append(step.requests)
            waiting |= {request.id: request for request in step.requests}
            now += 1
            step = await session.deliver([answer(waiting.pop(each.id)) for each in pick(list(waiting.values()))], now)
        outcome.value = step.value
    except ScriptError as error:
        outcome.error = error
    finally:
        outcome.logs = session.logs
        await session.close()
    return outcome
