"""How long looking ahead takes, and how carrying out an approved plan grows with its steps."""

import asyncio
import sys
import tempfile
import time

import toolcrib
from benchmarks.support.timing import Goal, Row, ms, run
from toolcrib.testing import FakeConnector

SCRIPTS = {
    "python": """
for n in range({pairs}):
    made = await desk.open_case(title=f"Case {{n}}")
    await desk.send_note(case=made["number"])
""",
    "javascript": """
for (let n = 0; n < {pairs}; n++) {{
  const made = await desk.open_case({{title: `Case ${{n}}`}});
  await desk.send_note({{case: made.number}});
}}
""",
}


async def _seconds(steps, language):
    """To pause on a plan of so many steps, and then to approve and run it. The tools answer at once."""
    desk = FakeConnector("desk").add("open_case", {"number": 1}, safety="gated").add("send_note", {}, safety="gated")
    with tempfile.TemporaryDirectory() as home:
        async with toolcrib.open(connectors=[desk], home=home) as gateway:
            await gateway.execute(SCRIPTS[language].format(pairs=1), language=language)
            began = time.perf_counter()
            paused = await gateway.execute(SCRIPTS[language].format(pairs=steps // 2), language=language)
            planned = time.perf_counter()
            await gateway.approve(paused.plan["id"])
            outcome = await gateway.resume(paused.run_id)
            ended = time.perf_counter()
    if (len(paused.plan["steps"]), outcome.status, len(desk.calls)) != (steps, "completed", steps):
        sys.exit(f"One approval did not carry out all {steps} steps: {outcome}")
    return planned - began, ended - planned


def ahead():
    for language in SCRIPTS:
        seconds = min(asyncio.run(_seconds(200, language))[0] for _ in range(3))
        yield Row(f"Pausing on a plan of 200 steps, {language}", ms(seconds), "1 s", seconds, Goal("≤", 1))


def carrying_out():
    each = {steps: asyncio.run(_seconds(steps, "python"))[1] / steps for steps in (100, 1_000)}
    what = "Each step of an approved plan of 1,000, beside one of 100"
    yield Row(what, ms(each[1_000]), ms(each[100]), each[1_000] / each[100], Goal("≤", 1.3))


if __name__ == "__main__":
    sys.exit(run(__doc__, {"ahead": ahead, "carrying-out": carrying_out}))
