"""Generated scripts give the same run however often they are paused and resumed in new gateways."""

import asyncio
import random

import pytest

import toolcrib
from toolcrib.testing import FakeConnector

pytestmark = pytest.mark.anyio

# Each branch logs what it sees, in the order in which it sees it, and each write sends the whole log so far. So a
# replay that differed in any reply, its order, the clock or a random number would differ in a write's arguments.
SCRIPTS = {
    "python": """
import asyncio, random, time
seen = []
async def branch(steps):
    for step in steps:
        if step == "write":
            await box.send_log(log=list(seen))
        elif step == "sleep":
            await asyncio.sleep(0.001)
        else:
            try:
                seen.append(await box.get_number())
            except Exception as error:
                seen.append(str(error))
        seen.append([random.random(), time.time()])
await asyncio.gather(*[branch(steps) for steps in PLAN])
await box.send_log(log=seen)
seen
""",
    "javascript": """
const seen = [];
async function branch(steps) {
  for (const step of steps) {
    if (step === "write") await box.send_log({log: [...seen]});
    else if (step === "sleep") await new Promise(resolve => setTimeout(resolve, 1));
    else try { seen.push(await box.get_number()) } catch (error) { seen.push(error.message) }
    seen.push([Math.random(), Date.now()]);
  }
}
await Promise.all(PLAN.map(branch));
await box.send_log({log: seen});
seen
""",
}


@pytest.mark.parametrize("language", SCRIPTS)
@pytest.mark.parametrize("seed", range(4))
async def test_resuming_repeats_no_call_and_sends_what_was_approved(language, seed):
    chance = random.Random(seed)
    plan = [chance.choices(["read", "read", "write", "sleep"], k=chance.randint(2, 4)) for _ in range(4)]

    async def get_number(arguments):
        await asyncio.sleep(chance.random() / 200)
        if chance.random() < 0.3:
            raise RuntimeError(f"failure {chance.random()}")
        return chance.randrange(1000)

    box = FakeConnector("box", {"get_number": get_number, "send_log": "sent"})
    async with toolcrib.open(connectors=[box]) as gateway:
        outcome = await gateway.execute(SCRIPTS[language].replace("PLAN", repr(plan)), language=language)
    approved = []
    while outcome.status == "paused":
        async with toolcrib.open(connectors=[box]) as gateway:
            for call in chance.sample(outcome.pending, chance.randint(1, len(outcome.pending))):
                await gateway.approve(call["id"])
                approved.append(call["arguments"])
            outcome = await gateway.resume(outcome.run_id)

    assert outcome.status == "completed", outcome
    sent = [call.arguments for call in box.calls if call.method == "send_log"]
    steps = [step for branch in plan for step in branch]
    assert (len(sent), len(box.calls) - len(sent)) == (steps.count("write") + 1, steps.count("read"))
    assert sorted(map(repr, sent)) == sorted(map(repr, approved))
    assert all(each["log"] == outcome.result[: len(each["log"])] for each in sent)
