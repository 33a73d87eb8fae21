"""What a script can count on, in both languages."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.sandbox import EPOCH, prepare, run
from toolcrib.sandbox.base import SLEEP, Reply, ScriptError

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("ending", ["1 + 1", "return 2", "return 2\n3"])
async def test_the_last_expression_or_a_return_is_the_result(sandbox, ending):
    assert (await run(sandbox, ending)).result == 2


@pytest.mark.parametrize("code", ["```py\n\n{}\n```", "\n\n    {}", "\ufeff\r\n\r\n{}\r\n", "\n~~~\n  {}\n~~~\n"])
async def test_fenced_and_indented_code_keeps_its_lines(sandbox, code):
    [request] = (await run(sandbox, code.format("await files.read({'path': 'a'})"))).requests
    assert (request.name, request.args, request.line) == ("files.read", ({"path": "a"},), 3)


async def test_a_last_assignment_to_result_is_the_result(sandbox, either):
    assert (await run(sandbox, either("result = 2", "const result = 2"))).result == 2


async def test_a_main_function_is_run(sandbox, either):
    code = either("async def main():\n  return await files.list()\nasyncio.run(main())", "async () => files.list()")
    assert (await run(sandbox, code)).result == ["a", "b"]


async def test_an_error_has_its_line_and_keeps_what_was_printed(sandbox, either):
    code = either(
        "print('hi', 1)\nrow = {}\nx = {\n 'k': row['a']['b']}",
        "console.log('hi', 1)\nconst row = {}\nconst x = {\n k: row.a.b}",
    )
    outcome = await run(sandbox, code)
    assert (outcome.error.code, outcome.error.details["line"], outcome.logs) == ("script_error", 4, ["hi 1"])


async def test_a_failed_call_can_be_caught(sandbox, either):
    code = either(
        "try:\n  await files.fail()\nexcept Exception as e:\n  [e.code, str(e)]",
        "try { await files.fail() } catch (e) { [e.code, e.message] }",
    )
    assert (await run(sandbox, code)).result == ["tool_error", "No such file."]


async def test_an_uncaught_failure_keeps_its_code_and_the_line_of_its_call(sandbox, either):
    code = either(
        "await asyncio.gather(files.read(),\n files.fail())", "await Promise.all([files.read(),\n files.fail()])"
    )
    assert (await run(sandbox, code)).error.to_dict() == {"code": "tool_error", "message": "No such file.", "line": 2}


async def test_parallel_calls_come_together_and_one_failure_loses_no_other(sandbox, either):
    code = either(
        "await asyncio.gather(files.list(), files.fail(), files.list(), return_exceptions=True)",
        "(await Promise.allSettled([files.list(), files.fail(), files.list()])).map(r => r.value ?? r.reason)",
    )
    outcome = await run(sandbox, code)
    assert (outcome.result, len(outcome.batches)) == ([["a", "b"], "No such file.", ["a", "b"]], 1)


@pytest.mark.parametrize(
    "scripts",
    [
        ("files.write()\n1", "files.write(); 1"),
        ("print(files.write())", "console.log(files.write())"),
        ("x = files.write()\nx['name']", "const x = files.write(); x.name"),
        ("[files.write() for _ in 'a']", "[1].map(() => files.write())"),
        ("asyncio.create_task(files.write())\n1", "[1].forEach(async () => { await files.read(); files.write() })"),
        ("w = files.write\nawait files.read([w()])", "const w = files.write; await files.read([w()])"),
    ],
)
async def test_a_missing_await_runs_the_call_or_is_pointed_out(sandbox, either, scripts):
    outcome = await run(sandbox, either(*scripts))
    assert outcome.error.code == "missing_await" if outcome.error else "files.write" in outcome.names
    assert "coroutine" not in str([outcome.value, outcome.logs])


async def test_a_variable_may_take_a_connectors_name(sandbox, either):
    code = either(
        "files = await files.list()\nfiles.append('c')\nawait files.write(files)",
        "const files = await files.list()\nfiles.push('c')\nawait files.write(files)",
    )
    assert (await run(sandbox, code)).result["args"] == [["a", "b", "c"]]


async def test_connectors_named_like_built_ins_leave_both_usable(sandbox, either):
    names = ["time", "json", "fetch", "re", "list", "input", "Math", "console"]
    calls = "".join(f"await {name}.ask();\n" for name in names)
    code = either(
        f"import time\n{calls}[time.time() > 0, json.loads('1'), list('a'), input]",
        f"{calls}console.log(); [Date.now() > 0, Math.abs(-1), ['a'], input]",
    )
    outcome = await run(sandbox, code, bindings={name: {"ask"} for name in names}, inputs=5)
    assert (outcome.result, outcome.names) == ([True, 1, ["a"], 5], [f"{name}.ask" for name in names])


async def test_calls_are_listed_before_anything_runs(sandbox, either):
    code = "await files.read({'n': [-1, 'a']})\nawait fiels.read(input)\n"
    code += either("try: await files.nope()\nexcept Exception: pass", "try { await files.nope() } catch {}")
    assert [(call.name, call.line, call.args, call.guarded) for call in (await prepare(sandbox, code)).calls] == [
        ("files.read", 1, ({"n": [-1, "a"]},), False),
        ("fiels.read", 2, None, False),
        ("files.nope", 3, (), True),
    ]


async def test_a_script_is_checked_again_when_the_bindings_change(sandbox, either):
    name = either("json", "JSON")
    code = f"await {name}.{either('loads', 'parse')}('1')"
    assert not (await prepare(sandbox, code)).calls
    assert (await prepare(sandbox, code, {name: {"loads", "parse"}})).calls


@pytest.mark.parametrize(
    ("kind", "scripts"),
    [
        ("syntax_error", ("x = = 1", "x = = 1")),
        ("script_error", ("nothing + 1", "nothing + 1")),
        ("unsupported", ("open('a')", "require('fs')")),
        ("unsupported", ("import socket", "import fs from 'fs'")),
        ("unsupported", ("os.environ", "process.env")),
    ],
)
async def test_what_cannot_work_is_refused_beforehand(sandbox, either, kind, scripts):
    with pytest.raises(ScriptError) as refusal:
        await prepare(sandbox, "await files.write();\n" + either(*scripts))
    assert (refusal.value.code, refusal.value.details["line"]) == (kind, 2)


async def test_results_become_plain_json(sandbox, either):
    code = either(
        "[(1,), {2, 1}, datetime.date(2020, 1, 2), float('nan'), None, {1: 2}, 5]",
        "[[1], new Set([1, 2]), new Date('2020-01-02').toJSON().slice(0, 10), NaN, undefined, new Map([[1, 2]]), 5n]",
    )
    assert (await run(sandbox, code)).result == [[1], [1, 2], "2020-01-02", None, None, {"1": 2}, 5]
    cycle = either("a = []\na.append(a)\na", "const a = []; a.push(a); a")
    assert (await run(sandbox, cycle)).result == either(["[...]"], ["[Circular]"])


async def test_a_reply_cut_inside_an_emoji_still_arrives(sandbox):
    outcome = await run(sandbox, "await files.read()", answer=lambda request: Reply(request.id, ["a\ud83d", "b"]))
    assert outcome.result == ["a\ufffd", "b"]


async def test_sleeps_are_requests_and_move_the_clock(sandbox, either):
    code = either(
        "await asyncio.sleep(2)\ntime.time()", "await new Promise(r => setTimeout(r, 2000)); Date.now() / 1000"
    )
    outcome = await run(sandbox, code)
    assert (outcome.names, outcome.requests[0].args, outcome.result) == ([SLEEP], (2,), EPOCH + 1)


async def test_nothing_carries_over_between_runs(sandbox, either):
    code = either("print(random.random())\nrandom.seed(3)", "console.log(Math.left); Math.left = 1")
    assert (await run(sandbox, code)).logs == (await run(sandbox, code)).logs


@pytest.mark.slow
async def test_a_large_value_passes_both_ways(sandbox):
    text = "x" * 32_000_000
    assert (await run(sandbox, "await files.read()", answer=lambda request: Reply(request.id, text))).result == text


_RACE = (
    """
async def work(n):
    for _ in range(random.randint(1, 3)):
        await files.read(n, time.time(), str(uuid.uuid4()), {"a", "b", str(n)}, datetime.now())
await asyncio.gather(*[work(n) for n in range(4)])
""",
    """
await Promise.all([0, 1, 2, 3].map(async (n) => {
  do await files.read(n, Date.now(), crypto.randomUUID(), new Date()); while (Math.random() < 0.5)
}))
""",
)


@settings(max_examples=15)
@given(seed=st.integers(0, 2**64), order=st.integers())
async def test_the_same_seed_clock_and_replies_make_the_same_requests(sandbox, either, seed, order):
    async def requests(seed):
        chance = random.Random(order)

        def pick(waiting):
            return chance.sample(waiting, chance.randint(1, len(waiting)))

        outcome = await run(sandbox, either(*_RACE), seed=seed, pick=pick)
        assert outcome.error is None
        return outcome.batches

    assert await requests(seed) == await requests(seed) != await requests(seed + 1)


_PIECES = ["files", ".read", "(", ")", "{", "}", "[", "]", "'", '"', 'f"', "`", "await ", "\n", " ", "x", "=", ":", ","]


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*_PIECES, "=>", "\\", "1", "class ", "del ", "```", "é", "!"]), max_size=9))
async def test_any_text_is_accepted_or_refused_with_a_known_code(sandbox, pieces):
    try:
        await prepare(sandbox, "".join(pieces))
    except ScriptError as error:
        assert error.code in {"syntax_error", "unsupported", "missing_await", "script_error"}
