import asyncio
import os
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.sandbox import EPOCH, prepare, run
from toolcrib.sandbox import create_sandbox
from toolcrib.sandbox.base import Finished, Reply, ScriptError

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("kind", "scripts"),
    [
        ("timeout", ("while True: pass", "while (true) {}")),
        ("timeout", ("await files.read()\nwhile True: pass", "await files.read(); for (;;) await 0")),
        ("timeout", ("sum(range(10**12))", "Array.prototype.indexOf.call({length: 2 ** 50}, 1)")),
        ("timeout", ("re.match('(a+)+$', 'a' * 60 + 'b')", "/(a+)+$/.test('a'.repeat(60) + 'b')")),
        ("limit_exceeded", ("json.loads('[' * 10**6)", "JSON.parse('['.repeat(1e6))")),
        (
            "memory_limit",
            ("x = []\nwhile True: x.append([0] * 99999)", "x = []; for (;;) x.push(new ArrayBuffer(1e6))"),
        ),
        ("limit_exceeded", ("def f(): f()\nf()", "function f() { f() }; f()")),
        ("limit_exceeded", ("while True: print('x' * 9999)", "for (;;) console.log('x'.repeat(9999))")),
        ("limit_exceeded", ("x = []\nfor _ in range(300): x = [x]\nx", "x = []; for (i = 0; i < 300; i++) x = [x]; x")),
        pytest.param(
            "limit_exceeded",
            ("await asyncio.gather(*[files.read() for _ in range(20001)])", "for (;;) void files.read()"),
            marks=pytest.mark.slow,
        ),
    ],
)
async def test_a_runaway_script_ends_and_harms_no_other(sandbox, either, kind, scripts):
    bystander = (await prepare(sandbox, "await files.read()")).session(seed=1)
    await bystander.start(EPOCH)
    outcome = await run(sandbox, either(*scripts), seconds=0.2 if kind == "timeout" else 60, memory_mb=64)
    assert outcome.error.code == kind
    assert await bystander.deliver([Reply(0, "fine")], EPOCH) == Finished("fine")
    await bystander.close()


async def test_many_sessions_wait_at_once(sandbox):
    program = await prepare(sandbox, "input + await files.read()")
    sessions = [program.session(seed=1, inputs=number) for number in range(64)]
    await asyncio.gather(*(session.start(EPOCH) for session in sessions))
    steps = await asyncio.gather(*(session.deliver([Reply(0, 1)], EPOCH) for session in sessions))
    assert [step.value for step in steps] == list(range(1, 65))


async def test_a_killed_worker_fails_its_script_clearly_and_is_replaced(language):
    others = set(psutil.Process().children())
    sandbox = create_sandbox(language)
    session = (await prepare(sandbox, "await files.read()")).session(seed=1)
    await session.start(EPOCH)
    for worker in set(psutil.Process().children()) - others:
        worker.kill()
    with pytest.raises(ScriptError, match="worker process ended"):
        await session.deliver([Reply(0)], EPOCH)
    assert (await run(sandbox, "1")).result == 1
    await sandbox.close()
    assert all(map(_has_ended, set(psutil.Process().children()) - others))


async def test_time_in_which_a_script_does_not_compute_is_free(language, either):
    others = set(psutil.Process().children())
    sandbox = create_sandbox(language)
    code = either("sum(i for i in range(500_000))", "let n = 0; for (let i = 0; i < 500000; i++) n += i; n")
    session = (await prepare(sandbox, f"await files.read()\n{code}", seconds=1)).session(seed=1)
    await session.start(EPOCH)
    [worker] = set(psutil.Process().children()) - others
    step = asyncio.create_task(session.deliver([Reply(0)], EPOCH))
    await asyncio.sleep(0.01)
    worker.suspend()
    await asyncio.sleep(1.1)
    worker.resume()
    assert (await step).value == sum(range(500_000))
    await sandbox.close()


def _eventually_idle(processes):
    return any(sum(each.cpu_percent(0.05) for each in processes if each.is_running()) == 0 for _ in range(100))


async def test_cancelling_a_step_stops_the_script(sandbox, either):
    await run(sandbox, "1")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(run(sandbox, either("while True: pass", "for (;;) await 0"), seconds=100), 0.2)
    assert (await run(sandbox, "1")).result == 1
    await asyncio.sleep(0.2)
    busy = [child for child in psutil.Process().children() if child.status() == psutil.STATUS_RUNNING]
    assert await asyncio.to_thread(_eventually_idle, busy)


_GATEWAY = """
import asyncio, sys
from toolcrib.sandbox import create_sandbox
from toolcrib.sandbox.base import Reply

async def main():
    program = await create_sandbox(sys.argv[1]).prepare(sys.argv[2], {"a": {"b"}}, seconds=100, memory_mb=64)
    session = program.session(seed=1)
    await session.start(0)
    asyncio.get_running_loop().call_later(0.1, lambda: print(flush=True))
    await session.deliver([Reply(0)], 0)

asyncio.run(main())
"""


def _has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_busy_worker_has_no_secrets_and_dies_with_a_killed_gateway(language, either, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "secret")
    monkeypatch.setenv("PROCESSOR_ARCHITECTURE", processor := os.environ.get("PROCESSOR_ARCHITECTURE", "AMD64"))
    code = "await a.b()\n" + either("while True: pass", "for (;;) {}")
    with subprocess.Popen([sys.executable, "-c", _GATEWAY, language, code], stdout=subprocess.PIPE) as gateway:
        gateway.stdout.readline()
        workers = psutil.Process(gateway.pid).children()
        environments = [worker.environ() for worker in workers]
        gateway.kill()
    assert workers and not any("SOME_TOKEN" in environment for environment in environments)
    assert environments[0]["PROCESSOR_ARCHITECTURE"] == processor  # Windows cannot load wasmtime without it.
    for _ in range(200):
        if all(map(_has_ended, workers)):
            break
        time.sleep(0.05)
    assert all(map(_has_ended, workers))
