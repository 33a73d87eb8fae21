import subprocess
import sys
from dataclasses import replace

import pytest

from tests.support import ROOT
from toolcrib.catalog import Catalog, Snippet, bindings, create_catalog
from toolcrib.errors import CatalogError, EmptyCatalogError, EmptyQueryError, UnknownTargetError
from toolcrib.listing import Identity


def server(name, *tools):
    return {"name": name, "tools": [{"name": tool} for tool in tools]}


def paths(*servers):
    return {(tool.connector, tool.method): tool.path for tool in Catalog.from_dict({"servers": servers}).tools}


def test_names_that_clean_alike_get_paths_of_their_own():
    names = ["a-b", "a_b", "a.b", "a b", "", "天気", "class", "2fa", "__proto__", "x#2"]
    catalog = Catalog.from_dict({"servers": [server(name, *names) for name in [*names, "codemode"]]})
    assert len({tool.path for tool in catalog.tools}) == 110
    for tool in catalog.tools:
        compile(tool.path, "path", "eval")
        assert not tool.path.startswith("codemode.")
        assert catalog.describe(tool.path).path == tool.path
        assert catalog.search(tool.path).results[0].path == tool.path


@pytest.mark.parametrize("added", [server("wiki", "search"), server("a_b", "c", "search"), server("a", "b_c")])
def test_adding_a_connector_renames_nothing(added):
    before = [server("mail", "search"), server("a-b", "c")]
    assert paths(*before).items() < paths(*before, added).items()


def test_the_order_of_tools_does_not_decide_their_paths():
    assert paths(server("s", "a-b", "a_b", "a.b")) == paths(server("s", "a.b", "a_b", "a-b"))


def test_original_spellings_are_accepted():
    catalog = Catalog.from_dict(server("billing.v2", "refund.create"))
    assert catalog.describe("billing.v2.refund.create").path == "billing_v2.refund_create"


@pytest.mark.parametrize(
    "change",
    [
        {"plugin": "x"},
        {"category": "x"},
        {"builtin": True},
        {"identities": (Identity("x"),)},
        {"met_identities": frozenset("x")},
        {"instructions": "x"},
        {"tools": ()},
    ],
)
def test_the_stamp_covers_all_that_is_shown_of_a_connector(change):
    (service,) = Catalog.from_dict(server("s", "get")).services
    assert Catalog([service]).stamp == Catalog([replace(service)]).stamp != Catalog([replace(service, **change)]).stamp


def test_a_catalog_does_not_change_with_the_data_that_it_came_from():
    data = server("s", "get")
    catalog = Catalog.from_dict(data)
    data["tools"][0]["description"] = "later"
    assert catalog.tools[0].description == ""


def test_a_malformed_tool_is_named_and_its_siblings_stay():
    catalog = Catalog.from_dict({"name": "s", "tools": [{"name": "a"}, {"name": "b", "inputSchema": {"type": "int"}}]})
    assert ([tool.method for tool in catalog.tools], [each.name for each in catalog.problems["s"]]) == (["a"], ["b"])


@pytest.mark.parametrize("data", [None, [], {}, {"servers": 1}, {"servers": [1]}, {"servers": [server("a", "b")] * 2}])
def test_what_is_not_a_catalog_is_refused(data):
    with pytest.raises(CatalogError):
        Catalog.from_dict(data)


def test_no_tools_is_an_error_to_create_but_can_be_served():
    with pytest.raises(EmptyCatalogError):
        create_catalog([{"name": "s", "descriptors": {}}])
    assert Catalog().search("anything").results == []
    with pytest.raises(UnknownTargetError, match="no tools yet"):
        Catalog().describe("s.get")


@pytest.mark.anyio
async def test_bindings_answer_in_plain_values():
    tools = {"descriptors": {"send": {"description": "Send mail"}}, "annotations": {"send": {"requiresApproval": True}}}
    functions = bindings(create_catalog([{"name": "mail", **tools}], [Snippet("digest", "Weekly news", "1")]), "python")
    (hit,) = (await functions.search("send"))["results"]
    assert (hit["path"], hit["requiresApproval"]) == ("mail.send", True)
    assert "async def send" in (await functions["describe"](hit["path"]))["types"]
    assert (await functions.search("weekly"))["results"][0]["kind"] == "snippet"
    with pytest.raises(EmptyQueryError):
        await functions.search("  ")


def test_only_the_standard_library_is_needed():
    code = (
        "import sys; sys.path.insert(0, sys.argv[1]); from toolcrib import Catalog;"
        "catalog = Catalog.from_dict({'name': 's', 'tools': [{'name': 'get'}]});"
        "catalog.describe(catalog.search('get').results[0].path)"
    )
    subprocess.run([sys.executable, "-S", "-c", code, ROOT / "src"], check=True)


@pytest.mark.slow
def test_a_hundred_thousand_tools_are_searched_and_suggested():
    tools = [f"get_item_{number}" for number in range(1000)]
    catalog = Catalog.from_dict({"servers": [server(f"shop{number}", *tools) for number in range(100)]})
    assert catalog.search("shop99 get item 999").results[0].path == "shop99.get_item_999"
    for miss in ("shop99.get_itme_999", "shopp99.get_item_999"):
        with pytest.raises(UnknownTargetError) as caught:
            catalog.describe(miss)
        assert caught.value.details["suggestions"][0] == "shop99.get_item_999"
