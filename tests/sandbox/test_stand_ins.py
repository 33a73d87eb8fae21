"""A look-ahead carries results that it does not have, and ends where one would decide something."""

import pytest

from tests.support.sandbox import answer, run
from toolcrib.sandbox.base import Mode, Reply
from toolcrib.sandbox.stand_ins import AS_TEXT, END, WHOLE, StandIn, parse

pytestmark = pytest.mark.anyio


def whole(*keys):
    return [StandIn(7, keys, as_text=False)]


def text(*keys):
    return StandIn(7, keys, as_text=True)


@pytest.fixture
def look_ahead(sandbox, either):
    def held(request):
        return Reply(request.id, stand_in=7) if request.name == "files.write" else answer(request)

    start = either("x = await files.write()\n", "const x = await files.write();\n")
    return lambda code: run(sandbox, start + code, answer=held, mode=Mode(look_ahead=True))


@pytest.mark.parametrize(
    ("python", "javascript", "pieces"),
    [
        ("x", "x", whole()),
        ("x['a'][0].b.get('c')", "x['a'][0].b?.get('c')", whole("a", 0, "b", "c")),
        ("(lambda row: row[-1])(x)", "(({a: row}) => row.at(-1))({a: x})", whole(-1)),
        ("[x.a[1]][0]", "(() => { const {a} = x, [, b] = a; return b })()", whole("a", 1)),
        ("f'n{x.id}!'", "`n${x.id}!`", ["n", text("id"), "!"]),
        ("'n' + x.id + str(x)", "'n' + x.id + String(x)", ["n", text("id"), text()]),
        ("'%s-{}'.format(x.b) % x.a", "x.a.toString() + '-' + x.b", [text("a"), "-", text("b")]),
        ("'/'.join(['a', x.id])", "['a', x.id].join('/')", ["a/", text("id")]),
        ("json.dumps([x.é])", "JSON.stringify([x.é])", ["[", text("é"), "]"]),
        ("json.dumps(f'n{x.id}')", "JSON.stringify(`n${x.id}`)", ['"n', text("id"), '"']),
    ],
)
async def test_a_stand_in_is_carried_to_calls_logs_and_the_result(look_ahead, either, python, javascript, pieces):
    value = either(python, javascript)
    outcome = await look_ahead(
        f"await files.read({{'k': [{value}]}});\n{either('print', 'console.log')}(x);\n({value})"
    )
    assert parse(outcome.result) == parse(outcome.requests[1].args[0]["k"][0]) == pieces
    assert parse(outcome.logs[0]) == [text()]


@pytest.mark.parametrize(
    ("python", "javascript"),
    [
        ("if x.ok: pass", "if (x.ok) {}"),
        ("x is None", "x === null"),
        ("x.a == 1", "x.a == 1"),
        ("not x", "!x"),
        ("1 if x else 2", "x ? 1 : 2"),
        ("x.a or 1", "x.a ?? 1"),
        ("while x: break", "for (; x; ) break"),
        ("isinstance(x, dict)", "typeof x"),
        ("[a for a in x]", "for (const a of x) {}"),
        ("len(x)", "x.length"),
        ("x.n + 1", "x.n + 1"),
        ("n = 0; n += x.n", "let n = 0; n += x.n"),
        ("{**x}", "({...x})"),
        ("x.name.upper()", "x.name.toUpperCase()"),
        ("f'{x}'.upper()", "`${x}`.toUpperCase()"),
        ("len(f'{x}')", "`${x}`.length"),
        ("f'{x}' == 'a'", "switch (`${x}`) {}"),
        ("re.match('a', x)", "/a/.test(x)"),
        ("urllib.parse.quote(x)", "encodeURIComponent(x)"),
    ],
)
async def test_deciding_on_a_stand_in_ends_the_session_whatever_is_caught(look_ahead, either, python, javascript):
    outcome = await look_ahead(
        either(
            f"try:\n  {python}\nexcept BaseException: pass\nprint(1)\nawait files.read()",
            f"try {{\n {javascript} }} catch {{}}\nconsole.log(1); await files.read()",
        )
    )
    assert (outcome.error.code, outcome.error.details["line"]) == ("unforeseeable", 3)
    assert (outcome.names, outcome.logs) == (["files.write"], [])


def test_what_only_looks_like_a_marker_is_text():
    for lookalike in (f"{AS_TEXT}[1{END}", f"{AS_TEXT}[]{END}", f"{AS_TEXT}[1, {{}}]{END}", f"a{WHOLE}[1]{END}", "a"):
        assert parse(lookalike) == [lookalike]
