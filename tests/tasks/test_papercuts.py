"""Small faults and bad input that would cost a model a turn, through the whole gateway, in both languages."""

import asyncio
import json

import pytest

import toolcrib
from tests.support import cli
from tests.support.desk import Desk
from toolcrib.testing import FakeConnector

pytestmark = pytest.mark.anyio

CONFIG = """
[limits]
script_memory_mb = 64

[tools."desk.send_email"]
hidden = true
"""
SNIPPETS = {
    "close.py": 'print("closing")\nawait desk.update_ticket(id=input["id"], status="closed")',
    "purge.js": "await desk.get_ticket({id: input.id}); await desk.delete_ticket({id: input.id})",
    "again.py": 'await codemode.run("again")',
}
NAMESAKES = ("time", "json", "fetch", "calendar")


@pytest.fixture(scope="module")
def desk():
    desk = Desk()
    desk.add("get-sum", 3)
    desk.add("get_text", "x" * 2_000_000)
    return desk


@pytest.fixture(scope="module")
async def gateway(folder, desk):
    config = folder / "toolcrib.toml"
    config.write_text(CONFIG)
    for name, code in SNIPPETS.items():
        (folder / name).write_text(code)
        stem = name.partition(".")[0]
        cli("snippet", "save", stem, folder / name, "-d", f"{stem} a support case by its id", "--config", config)
    namesakes = [FakeConnector(name, {"get": name}) for name in NAMESAKES]
    async with toolcrib.open(config, connectors=[desk, *namesakes]) as opened:
        yield opened


@pytest.fixture(params=["python", "javascript"])
def run(gateway, desk, request):
    """Takes the script in each language, or one that reads the same in both."""
    desk.calls.clear()
    desk.tickets = Desk().tickets
    tool, language = gateway.execute_tool(), request.param
    return lambda python, javascript=None: tool(
        code=python if language == "python" else javascript or python, language=language
    )


async def test_the_description_names_the_connectors_and_the_bindings_describe_themselves(gateway, run):
    assert "- desk (" in gateway.execute_tool().description
    assert "codemode.result(" in (await run('await codemode.describe("codemode")')).result["types"]


async def test_printed_text_comes_back_when_there_is_no_result(run):
    outcome = await run('print("a", 1)', 'console.log("a", 1)')
    assert (outcome.status, outcome.logs) == ("completed", ["a 1"])


@pytest.mark.parametrize(
    ("python", "javascript"),
    [
        ('desk.get_ticket({"id": 1})', None),
        ('t = desk.get_ticket({"id": 1})\nt["title"]', "const t = desk.get_ticket({id: 1}); t.title"),
        ("[desk.get_ticket(id=n) for n in [1]]", "[1].map(id => desk.get_ticket({id}))"),
        ('f"{desk.get_ticket(id=1)["title"]}"', "`${desk.get_ticket({id: 1}).title}`"),
    ],
)
async def test_a_missing_await_gives_the_value_or_an_error_and_never_an_empty_success(run, python, javascript):
    outcome = await run(python, javascript)
    assert "Ticket 1" in json.dumps(outcome.result) or outcome.error["code"] == "missing_await"


async def test_a_tool_with_a_hyphen_and_no_parameters_is_called_plainly(run):
    assert (await run('[await desk.get_sum(), await codemode.call("desk.get-sum")]')).result == [3, 3]


async def test_two_megabytes_stay_whole_in_the_script_and_do_not_reach_the_model(run):
    assert (await run("len(await desk.get_text())", "(await desk.get_text()).length")).result == 2_000_000
    assert len(json.dumps(await run("await desk.get_text()"))) < 25_000


async def test_a_markdown_fence_is_accepted_and_counted_in_line_numbers(run):
    assert (await run("```python\n1 + 1\n```", "```js\n1 + 1\n```")).result == 2
    assert (await run('```\nawait desk.get_ticket({"id": 9})\n```')).error["line"] == 2


async def test_a_variable_of_an_earlier_script_is_explained(run):
    await run("earlier = 1", "globalThis.earlier = 1")
    assert "Nothing carries over" in (await run("earlier")).error["message"]


async def test_a_run_may_make_hundreds_of_calls(run, desk):
    await run(
        "await asyncio.gather(*[desk.get_sum() for _ in range(200)])",
        "await Promise.all(Array.from({length: 200}, () => desk.get_sum()))",
    )
    assert len(desk.calls) == 200


@pytest.mark.parametrize(
    "code", ['await desk.send_email({"to": "a"})', 'await codemode.call("desk.send" + "_email", {"to": "a"})']
)
async def test_a_hidden_tool_cannot_be_called_by_name(run, desk, code):
    assert ((await run(code)).error["code"], desk.calls) == ("unknown_function", [])


async def test_connectors_named_like_modules_leave_both_usable(run):
    calls = ", ".join(f"await {name}.get()" for name in NAMESAKES)
    outcome = await run(
        f"import calendar, json, time\n[{calls}, json.loads('1'), time.time() > 0, calendar.isleap(2024)]",
        f"const time = [1], json = '1'; [{calls}, JSON.parse(json), time.includes(1), true]",
    )
    assert outcome.result == [*NAMESAKES, 1, True, True]


async def test_a_snippet_is_found_described_and_run_with_input_from_either_language(run):
    outcome = await run(
        '[(await codemode.search("close a support case"))["results"][0]["path"],'
        ' (await codemode.describe("close"))["types"], await codemode.run("close", {"id": 2})]'
    )
    path, types, ticket = outcome.result
    assert (path, "codemode.run" in types, ticket["status"]) == ("close", True, "closed")
    assert (outcome.logs, [write["path"] for write in outcome.writes]) == (["closing"], ["desk.update_ticket"])


async def test_a_snippet_is_under_the_same_gate(run, gateway, desk):
    paused = await run('await codemode.run("purge", {"id": 3})')
    assert (paused.status, desk.called("delete_ticket")) == ("paused", [])
    await gateway.approve(paused.run_id)
    assert (await gateway.resume(paused.run_id)).result == {"deleted": 3}
    assert desk.called("delete_ticket") == [{"id": 3}]


async def test_a_new_run_has_cpythons_order_of_a_set_before_and_after_a_pause(gateway):
    paused = await gateway.execute("order = list({3, 1, 2})\nawait desk.delete_ticket(id=order[0])\norder")
    await gateway.approve(paused.run_id)
    assert (await gateway.resume(paused.run_id)).result == [1, 2, 3]


async def test_a_misspelt_snippet_gets_a_near_name(run):
    assert "'close'" in (await run('await codemode.run("clsoe")')).error["message"]


async def test_an_error_in_a_snippet_names_it_and_gives_the_line_of_the_call(run):
    error = (await run('1;\n2;\nawait codemode.run("close", {})')).error
    assert (error["line"], "'close', line 2" in error["message"]) == (3, True)


@pytest.mark.parametrize(
    ("python", "javascript", "code"),
    [
        ("['x' * 10**6 for _ in range(999)]", "for (const a = []; ; ) a.push(new Uint8Array(1e7))", "memory_limit"),
        ("def f(): return f()\nf()", "const f = () => f() + 1; f()", "limit_exceeded"),
        ("while True: print('x' * 10**6)", "for (;;) console.log('x'.repeat(1e6))", "limit_exceeded"),
        ('await codemode.run("again")', None, "limit_exceeded"),
    ],
    ids=["memory", "recursion", "output", "snippets"],
)
async def test_a_runaway_script_ends_with_a_small_clear_error_and_others_go_on(run, python, javascript, code):
    runaway, beside = await asyncio.gather(run(python, javascript), run("await desk.get_sum()"))
    assert (runaway.error["code"], len(json.dumps(runaway)) < 30_000) == (code, True)
    assert (beside.result, (await run("await desk.get_sum()")).result) == (3, 3)


@pytest.mark.parametrize(("language", "code"), [("python", "while True: pass"), ("javascript", "for (;;) {}")])
async def test_an_endless_loop_ends_at_the_limit_and_others_go_on(tmp_path, language, code):
    config = tmp_path / "toolcrib.toml"
    config.write_text("[limits]\nscript_seconds = 1")
    async with toolcrib.open(config) as gateway:
        endless, beside = await asyncio.gather(*(gateway.execute(each, language=language) for each in (code, "1")))
    assert (endless.error["code"], beside.result) == ("timeout", 1)


@pytest.mark.parametrize(
    ("python", "javascript"),
    [
        ("open('notes.txt').read()", "require('fs').readFileSync('notes.txt')"),
        ("from pathlib import Path\nPath('notes.txt').read_text()", "import fs from 'fs'"),
        ("import os\nos.environ['HOME']", "process.env.HOME"),
        ("import requests", "new WebSocket('')"),
    ],
)
async def test_files_the_network_and_the_environment_are_refused_before_any_call(run, desk, python, javascript):
    write = 'await desk.update_ticket({"id": 1, "title": "x"});\n'
    assert ((await run(write + python, write + javascript)).error["code"], desk.calls) == ("unsupported", [])
