import json

import pytest

from tests.support.sandbox import run
from toolcrib.sandbox.javascript.names import GLOBALS

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def language():
    return "javascript"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("interface A { x: 1 }\ntype B = A[]\nconst f = <T,>(a: T, b?: B): T => a; f<number>(1 as any)!", 1),
        (
            "enum E { a, b }; class C<T> { constructor(private v: T) {} get(): T { return this.v } }; new C(E.b).get()",
            1,
        ),
        ("export default async function main() { return (await files.list<string[]>()).length }", 2),
        ("const { list } = files; (await list()).concat(await files['list']())", ["a", "b", "a", "b"]),
        ("const a = 1, b = 2;\n{a, b}", {"a": 1, "b": 2}),
        ("const o = { C: class { x = 1 } }\nnew o.C().x", 1),
        ("new URL('../b?x=1 2', 'https://A.com:443/p/q/r')", "https://a.com/p/b?x=1%202"),
        ("String(new URLSearchParams({ a: 'b c' }))", "a=b+c"),
        ("new TextDecoder().decode(new TextEncoder().encode('é😀'))", "é😀"),
        ("structuredClone({ a: [new Set([1])] })", {"a": [[1]]}),
        ("'😀'.slice(0, 1)", "\ufffd"),
    ],
)
async def test_an_idiom_works(sandbox, code, expected):
    assert (await run(sandbox, code)).result == expected


async def test_a_race_ends_without_its_losers(sandbox):
    outcome = await run(sandbox, "await Promise.race([files.list(), files.read()])", pick=lambda waiting: waiting[:1])
    assert (outcome.result, len(outcome.batches)) == (["a", "b"], 1)


@pytest.mark.parametrize("code", ["const p = files.fail(); 1", "(async () => { await files.fail() })(); 1"])
async def test_a_failure_that_nothing_awaits_ends_the_run(sandbox, code):
    assert (await run(sandbox, code)).error.code == "tool_error"


async def test_every_global_that_passes_the_check_exists(sandbox):
    code = f"{json.dumps(sorted(GLOBALS))}.filter((name) => !(name in globalThis))"
    assert (await run(sandbox, code)).result == ["arguments"]
