"""One behaviour suite for both languages, through the whole gateway."""

import asyncio
import json

import pytest

import toolcrib
from tests.support import mock_server
from tests.support.desk import connector_toml
from toolcrib.testing import FakeConnector

pytestmark = pytest.mark.anyio

PNG = {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}


@pytest.fixture(params=["python", "javascript"])
def language(request):
    return request.param


@pytest.fixture
def run(gateway, language):
    """Takes the script in each language, or one that reads the same in both."""
    return lambda python, javascript=None: gateway.execute(
        python if language == "python" else javascript or python, language=language
    )


async def test_a_script_finds_describes_and_calls_a_tool(run, language):
    outcome = await run(
        'path = (await codemode.search("get ticket", limit=1))["results"][0]["path"]\n'
        '[(await codemode.describe(path))["types"], await codemode.call(path, {"id": 2})]',
        'const {path} = (await codemode.search("get ticket", {limit: 1})).results[0];\n'
        "[(await codemode.describe(path)).types, await codemode.call(path, {id: 2})]",
    )
    types, ticket = outcome.result
    assert (ticket["id"], "Promise<" in types) == (2, language == "javascript")


@pytest.mark.parametrize(
    ("fault", "code", "hint"),
    [
        ('await desk.get_tiket({"id": 1})', "unknown_function", "desk.get_ticket"),
        ('await dsek.get_ticket({"id": 1})', "unknown_function", "desk.get_ticket"),
        ('await codemode.call("desk.nope")', "unknown_function", "desk.nope"),
        ('await codemode.serach("x")', "unknown_function", "codemode.search"),
        ('await desk.get_ticket({"id": "one"})', "invalid_parameters", "id"),
        ("await (", "syntax_error", ""),
    ],
)
async def test_a_fault_in_the_source_is_reported_before_anything_runs(run, desk, fault, code, hint):
    error = (await run('await desk.update_ticket({"id": 1, "title": "x"});\n' + fault)).error
    assert (error["code"], error["line"], hint in error["message"], desk.calls) == (code, 2, True, [])


async def test_an_error_gives_the_line_what_was_printed_and_the_writes_made(run):
    rest = '("before");\nawait desk.update_ticket({"id": 1, "title": "x"});\nawait desk.get_ticket({"id": 9})'
    outcome = await run("print" + rest, "console.log" + rest)
    assert (outcome.error["code"], outcome.error["line"], outcome.logs) == ("tool_error", 3, ["before"])
    assert [(write["path"], write["undoable"]) for write in outcome.writes] == [("desk.update_ticket", True)]


async def test_calls_really_run_in_parallel_and_one_failure_loses_no_other(run, desk):
    everyone = asyncio.Barrier(3)

    async def meet(arguments):
        await everyone.wait()
        return 6 // arguments["n"]

    desk.add("get_share", meet)
    outcome = await run(
        "import asyncio\n"
        "found = await asyncio.gather(*[desk.get_share(n=n) for n in (1, 0, 2)], return_exceptions=True)"
        "\n[None if isinstance(each, Exception) else each for each in found]",
        "(await Promise.allSettled([1, 0, 2].map(n => desk.get_share({n})))).map(each => each.value ?? null)",
    )
    assert outcome.result == [6, None, 3]


async def test_parallel_gated_calls_are_offered_together(run, gateway, desk):
    paused = await run(
        "import asyncio\nawait asyncio.gather(*[desk.delete_ticket(id=n) for n in (1, 2, 3)])",
        "await Promise.all([1, 2, 3].map(id => desk.delete_ticket({id})))",
    )
    assert len(paused.pending) == len(await gateway.approve(paused.run_id)) == 3
    assert (await gateway.resume(paused.run_id)).result == [{"deleted": 1}, {"deleted": 2}, {"deleted": 3}]


async def test_catching_the_pause_allows_no_further_call(run, desk):
    outcome = await run(
        'try:\n    await desk.delete_ticket(id=1)\nfinally:\n    await desk.update_ticket(id=2, title="x")',
        'try { await desk.delete_ticket({id: 1}) } catch {} await desk.update_ticket({id: 2, title: "x"})',
    )
    assert (outcome.status, desk.called("update_ticket")) == ("paused", [])


async def test_a_large_result_is_cut_says_so_and_can_be_read_on_without_another_call(run, desk):
    desk.add("get_rows", {"total": 50_000, "rows": [{"n": n, "text": "é\n" * 10} for n in range(50_000)]})
    outcome = await run("await desk.get_rows()")
    assert (outcome["truncated"], outcome.result["total"], outcome.result["rows"][0]["n"]) == (True, 50_000, 0)
    assert len(json.dumps(outcome, ensure_ascii=False, separators=(",", ":"))) < 25_000
    rest = await run(f'(await codemode.result("{outcome.run_id}"))["rows"][49999]["n"]')
    assert (rest.result, len(desk.called("get_rows"))) == (49_999, 1)


async def test_a_flood_of_calls_ends_the_run_even_if_the_script_catches_errors(desk, configure, language):
    code = {
        "python": "while True:\n    try:\n        await desk.get_ticket(id=1)\n    except Exception:\n        pass",
        "javascript": "for (;;) { try { await desk.get_ticket({id: 1}) } catch {} }",
    }
    async with toolcrib.open(configure("[limits]\ncalls_per_run = 20"), connectors=[desk]) as gateway:
        outcome = await gateway.execute(code[language], language=language)
    assert (outcome.error["code"], len(desk.calls)) == ("limit_exceeded", 20)


async def test_a_run_that_sleeps_past_its_limit_ends(configure, desk):
    async with toolcrib.open(configure("[limits]\nrun_seconds = 1"), connectors=[desk]) as gateway:
        assert (await gateway.execute("import asyncio\nawait asyncio.sleep(1e9)")).error["code"] == "timeout"


async def test_describe_shows_the_shape_of_results_seen_and_none_of_their_values(run):
    await run('await desk.get_ticket({"id": 1})')
    types = (await run('(await codemode.describe("desk.get_ticket"))["types"]')).result
    assert ("observed" in types.lower(), "status" in types, "Ticket 1" in types) == (True, True, False)


async def test_the_discovery_api_is_bound(run):
    outcome = await run(
        '[(await codemode.discover_tools({"functionNameContains": "ticket"}))["summary"]["totalFunctions"],'
        ' await codemode.invoke_tool({"functionName": "get_ticket", "parameters": {"id": 3}})]'
    )
    assert (outcome.result[0], outcome.result[1]["id"]) == (3, 3)


async def test_a_discovery_call_takes_its_function_by_position_as_in_the_library(run):
    outcome = await run(
        '[(await codemode.get_tool_schema("get_ticket"))["function"]["name"],'
        ' (await codemode.invoke_tool("get_ticket", {"id": 3}))["id"]]'
    )
    assert outcome.result == ["get_ticket", 3]


async def test_a_search_with_no_good_hit_names_a_package_to_install(run):
    found = (await run('await codemode.search("take a browser screenshot")')).result
    assert found["installable"][0]["command"].startswith("toolcrib add ")


async def test_a_script_gets_values_and_not_envelopes(configure, language):
    wrapper = {"type": "object", "properties": {"result": {"type": "string"}}}
    tools = [
        {"name": "get_rows", "does": {"json": {"rows": [1, 2]}}},
        {"name": "get_zero", "does": {"result": {"content": [], "structuredContent": {"total": 0}}}},
        {"name": "get_wrapped", "outputSchema": wrapper, "does": {"result": {"structuredContent": {"result": "[1]"}}}},
        {"name": "get_off", "outputSchema": wrapper, "does": {"result": {"structuredContent": {"result": None}}}},
        {"name": "get_shot", "does": {"result": {"content": [{"type": "text", "text": "a"}, PNG]}}},
    ]
    async with toolcrib.open(configure(connector_toml("m", mock_server.command({"tools": tools})))) as gateway:
        code = "[await m.get_rows(), await m.get_zero(), await m.get_wrapped(), await m.get_off()]"
        assert (await gateway.execute(code, language=language)).result == [{"rows": [1, 2]}, {"total": 0}, [1], None]
        shot = await gateway.execute("await m.get_shot()", language=language)
    assert (shot.media, PNG["data"] in json.dumps(shot)) == (({"type": "text", "text": "a"}, PNG), False)


async def test_the_description_of_execute_stays_small_whatever_the_catalog():
    many = [FakeConnector(f"service_{n}", {"get": 1}, description="Ünïcode " * 40) for n in range(300)]
    for connectors in (many[:3], many[:40], many):
        async with toolcrib.open(connectors=connectors) as gateway:
            tool = gateway.execute_tool()
        assert len(json.dumps([tool.name, tool.description, tool.input_schema])) <= 4096
        assert "service_2" in tool.description


async def test_a_gateway_with_no_tools_starts_and_says_so(configure):
    async with toolcrib.open(configure()) as gateway:
        assert "no connectors yet" in gateway.execute_tool().description
        assert "no tools yet" in (await gateway.execute('await codemode.search("anything")')).result["message"]
