"""The time of a one-call script in each sandbox, beside bare Monty in the same run: `python benchmarks/sandbox.py`."""

import asyncio
import statistics
import time

from pydantic_monty import AsyncMonty

from toolcrib.sandbox import create_sandbox
from toolcrib.sandbox.base import Reply

ROUNDS = 500


def script(number):
    return f"await files.read({{'path': '{number}.txt'}})"


async def through_sandbox(sandbox, code):
    program = await sandbox.prepare(code, {"files": {"read"}}, seconds=30, memory_mb=256)
    session = program.session(seed=1)
    await session.start(0)
    await session.deliver([Reply(0, "text")], 0)
    await session.close()


async def through_monty(pool):
    async with pool.checkout() as session:
        call = await session.feed_start("await read({'path': 'a.txt'})")
        waiting = await call.resume({"future": ...})
        await waiting.resume({call.call_id: {"return_value": "text"}})


async def main():
    python, javascript = create_sandbox("python"), create_sandbox("javascript")
    async with AsyncMonty() as pool:
        routes = {
            "bare Monty": lambda _: through_monty(pool),
            "Python, same script": lambda _: through_sandbox(python, script(-1)),
            "Python, new script": lambda number: through_sandbox(python, script(number)),
            "JavaScript, new script": lambda number: through_sandbox(javascript, script(number)),
        }
        times = {name: [] for name in routes}
        for number in range(ROUNDS):
            for name, route in routes.items():
                started = time.perf_counter()
                await route(number)
                times[name].append(time.perf_counter() - started)
                await asyncio.sleep(0.002)
    for name, samples in times.items():
        median = statistics.median(samples)
        print(f"{name:24}{median * 1000:6.2f} ms {median / statistics.median(times['bare Monty']):5.1f}x")
    await python.close()
    await javascript.close()


if __name__ == "__main__":
    asyncio.run(main())
