"""What a gateway adds to search: its cache, what it learns, and where it points when nothing fits."""

import json
import sys

import pytest

import toolcrib
import toolcrib.index
from tests.support import ROOT, shared
from tests.support.desk import connector_toml
from toolcrib.catalog import Catalog
from toolcrib.gateway import Caller, Front, Source
from toolcrib.gateway.upstreams.codec import decode, encode
from toolcrib.home import Home

pytestmark = pytest.mark.anyio

THINGS = ("invoice", "order", "report", "order_line", "quote")
TOOLS = [
    *({"name": f"get_{thing}", "description": f"Get a billing {thing}. {'It is long. ' * 40}"} for thing in THINGS),
    {"name": "delete_invoice", "description": "Delete a billing invoice."},
]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLCRIB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "tools"


@pytest.fixture
def shop(tmp_path, configure):
    """Writes the config of a real server process."""

    def write(tools=TOOLS, before="", after="", **settings):
        (tmp_path / "shop.json").write_text(json.dumps({"tools": tools}))
        command = [sys.executable, "-I", "-S", ROOT / "tests/support/mock_server.py", tmp_path / "shop.json"]
        return configure(before + connector_toml("shop", command, **settings) + after)

    return write


async def classes(config):
    """As a new start shows them in search, and as it would decide a call."""
    async with toolcrib.open(config) as gateway:
        found = {hit.method: hit.safety for hit in (await gateway.search("billing")).results}
        assert found == {tool.method: tool.safety for tool in gateway.catalog.tools}
        return found


def files_of(cache):
    return {path.name: path.stat().st_ino for path in cache.iterdir()}


async def test_a_second_start_uses_what_the_first_worked_out_until_a_rule_changes(shop, cache):
    first = await classes(shop())
    kept = files_of(cache)
    assert sorted(name.partition(".")[2] for name in kept) == ["classes", "index", "overview"]
    assert (await classes(shop()), files_of(cache)) == (first, kept)
    ruled = await classes(
        shop(after='[tools."shop.get_order"]\nsafety = "gated"\n[tools."shop.get_quote"]\nhidden = true')
    )
    assert (first["get_order"], ruled["get_order"], "get_quote" in ruled) == ("read", "gated", False)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data.replace(b'"gated"', b'"read"').replace(b'"grrrrr"', b'"rrrrrr"').replace(b"6", b"5"),
        lambda data: data[: len(data) // 2],
        lambda data: b"",
    ],
    ids=["edited", "cut", "empty"],
)
async def test_a_damaged_cache_is_rebuilt_and_lowers_no_class(shop, cache, damage):
    first = await classes(config := shop())
    sound = {path: path.read_bytes() for path in cache.iterdir()}
    for path, data in sound.items():
        assert damage(data) != data
        path.write_bytes(damage(data))
    assert await classes(config) == first and first["delete_invoice"] == "gated"
    assert {path: path.read_bytes() for path in cache.iterdir()} == sound


async def test_an_edited_recording_is_not_answered_from_the_cache(tmp_path, cache, home):
    async def safety(**more):
        (file := tmp_path / "catalog.json").write_text(
            json.dumps({"name": "shop", "tools": [TOOLS[0] | more, *TOOLS[1:]]})
        )
        async with Front.open(Source(tmp_path, catalog=file), Home.at(home), Caller("ann")) as front:
            return (await front.search("get_invoice")).results[0].safety

    assert [await safety(), await safety(annotations={"destructiveHint": True})] == ["read", "gated"]


async def test_a_listing_that_quotes_a_secret_is_not_cached(shop, cache, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hunter2hunter2")
    tools = [*TOOLS, {"name": "get_login", "description": "Get the billing login hunter2hunter2."}]
    assert "get_login" in await classes(shop(tools, env={"TOKEN": "${SHOP_TOKEN}"}))
    assert not list(cache.glob("*"))


async def test_search_goes_on_where_the_cache_cannot_be_written(shop, cache):
    cache.parent.write_text("not a folder")
    assert len(await classes(shop())) == len(TOOLS)


@pytest.mark.slow
def test_every_verdict_of_real_servers_comes_back_from_the_cache_as_it_was():
    servers = [json.loads(path.read_text("utf-8")) for path in sorted(shared("data/catalogs").glob("*.json"))]
    for tool in Catalog.from_dict({"servers": servers}).tools:
        assert decode(json.loads(json.dumps(encode(tool.verdict)))) == tool.verdict


async def order(front, query):
    return [hit.method for hit in (await front.search(query)).results]


async def test_a_hit_that_was_called_rises_for_its_caller_alone_and_never_past_a_name(shop, tmp_path, home):
    config = shop(after="[profiles.other]\n")

    def opened(name, profile=None):
        return Front.open(Source(tmp_path, config), Home.at(home), Caller(name, profile=profile))

    async with opened("ann") as front:
        before = await order(front, "billing swordfish")
        assert before[0] != "get_report"
    async with opened("ann") as front:  # As in a shell, the call comes from another process.
        await front.invoke("shop.get_report", {})
    async with opened("ann") as front:
        assert (await order(front, "the swordfish billing"))[0] == "get_report"
        await order(front, "get order")
        await front.invoke("shop.get_order_line", {})
        assert (await order(front, "get order"))[:2] == ["get_order", "get_order_line"]
    for other in (opened("bob"), opened("ann", "other")):
        async with other as front:
            assert await order(front, "billing swordfish") == before
    assert not any(b"swordfish" in path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize(("setting", "does"), [("learn = false\n", {}), ("", {"does": {"error": "no"}})])
async def test_nothing_is_learned_from_a_failure_or_when_it_is_off(shop, setting, does):
    async with toolcrib.open(shop([tool | does for tool in TOOLS], before=setting)) as gateway:
        before = await order(gateway, "billing")
        outcome = await gateway.execute("await shop.get_report()")
        assert outcome["status"] == ("error" if does else "completed")
        assert await order(gateway, "billing") == before and before[0] != "get_report"


async def test_a_script_describes_a_list_and_hears_why_a_tool_is_missing(shop):
    async with toolcrib.open(shop([*TOOLS, {"name": "broken", "inputSchema": []}])) as gateway:
        outcome = await gateway.execute('(await codemode.describe(["shop.get_order", "get_quote"]))["types"]')
        assert "def get_order" in outcome["result"] and "def get_quote" in outcome["result"]
        assert "broken: its inputSchema is not" in (await gateway.describe("shop")).types


@pytest.mark.slow
@pytest.mark.parametrize("language", ["python", "javascript"])
async def test_the_search_that_execute_shows_gives_a_line_for_each_hit(shop, language):
    old = {"name": "fetch_invoice", "description": "Deprecated: fetches an invoice."}
    async with toolcrib.open(shop([*TOOLS, old], before=f'language = "{language}"\n')) as gateway:
        searching, describing = gateway.execute_tool().description.splitlines()[1:3]
        answer = (await gateway.execute(searching.replace("what you need", "invoice"))).result
        assert sorted(answer["results"]) == [
            "shop.delete_invoice() [gated] Delete a billing invoice.",
            "shop.fetch_invoice() [read, deprecated] Deprecated: fetches an invoice.",
            "shop.get_invoice() [read] Get a billing invoice.",
        ]
        missed = (await gateway.execute(searching.replace("what you need", "create a jira ticket"))).result
        assert (answer["weak"], missed["weak"], bool(missed["installable"])) == (False, True, True)
        described = (await gateway.execute(describing.replace("connector.tool", "shop.get_order"))).result
        assert "get_order" in described["types"]


async def test_a_miss_points_to_the_index_but_not_to_a_server_that_is_connected(shop):
    code = 'await codemode.search("create a jira ticket")'
    async with toolcrib.open(shop()) as gateway:
        answer = (await gateway.execute(code))["result"]
        assert answer["weak"] and "index search" in answer["hint"]
        package = await toolcrib.index.select_package(answer["installable"][0]["id"])
        assert "installable" not in (await gateway.execute('await codemode.search("get an order")'))["result"]
    tools = [{"name": each["id"]} for each in package["operations"]]
    async with toolcrib.open(shop(tools, after='[tools."*"]\nhidden = true\n', env={"RELEASE": "2"})) as gateway:
        answer = (await gateway.execute(code))["result"]
        assert answer["weak"] and package["id"] not in [each["id"] for each in answer.get("installable", [])]


async def test_a_path_in_a_recording_stays_when_a_rival_name_is_added(tmp_path, cache, home):
    async def path_of_first(*names):
        (file := tmp_path / "catalog.json").write_text(
            json.dumps({"name": "shop", "tools": [{"name": n} for n in names]})
        )
        async with Front.open(Source(tmp_path, catalog=file), Home.at(home), Caller("ann")) as front:
            return next(hit.path for hit in (await front.search("get order")).results if hit.method == names[0])

    assert await path_of_first("get-order") == await path_of_first("get-order", "get.order") == "shop.get_order"


async def test_describe_says_when_a_class_depends_on_the_arguments(shop):
    tool = {"name": "run", "inputSchema": {"properties": {"query": {"type": "string"}}}}
    async with toolcrib.open(
        shop([tool], after='[tools."shop.run"]\nsql = { argument = "query", dialect = "sqlite" }')
    ) as gateway:
        assert "depends on its arguments" in (await gateway.describe(["shop.run"])).types
