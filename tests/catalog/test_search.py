import json

import pytest

from tests.support import shared
from toolcrib.catalog import Catalog, search_connectors
from toolcrib.catalog.shapes import infer_shape
from toolcrib.errors import UnknownTargetError


def catalog_of(**descriptions):
    return Catalog.from_dict({"name": "app", "tools": [{"name": k, "description": v} for k, v in descriptions.items()]})


@pytest.mark.parametrize("query", ["find_user", "findUser", "find user", "app.find_user", "use find_user for Ann"])
def test_an_exact_name_beats_wordy_rivals_in_any_spelling(query):
    rivals = {f"user_finder_{n}": "Find user records. Finds a user by name." for n in range(50)}
    assert catalog_of(find_user="", **rivals).search(query).results[0].method == "find_user"


@pytest.mark.parametrize(("query", "method"), [("счёт", "a"), ("订单", "b"), ("isue", "c"), ("remove folder", "d")])
def test_other_scripts_typos_and_synonyms_match(query, method):
    catalog = catalog_of(a="удалить счёт", b="查询订单状态", c="Open an issue", d="Delete a directory")
    assert catalog.search(query).results[0].method == method


def test_a_deprecated_tool_ranks_below_its_replacement():
    catalog = catalog_of(read_file="Read a file. DEPRECATED: use load_text instead.", load_text="Load a file")
    assert [hit.method for hit in catalog.search("read file").results] == ["load_text", "read_file"]


def test_a_near_miss_is_an_error_with_suggestions():
    with pytest.raises(UnknownTargetError) as caught:
        catalog_of(send="").describe("typo.send")
    assert caught.value.details["suggestions"] == ["app.send"]


def test_clear_first_hits_of_the_conformance_cases_are_kept():
    data = json.loads(shared("cases/search.json").read_text("utf-8"))
    for case in data["cases"]:
        given, hits = case["input"], case["expected"]["results"]
        if hits and "better" not in case:
            first = search_connectors(
                given["query"], data["catalogs"][given["catalog"]], given.get("snippets")
            ).results[0]
            close = [(hit["connector"], hit["method"]) for hit in hits if hit["score"] >= 0.9 * hits[0]["score"]]
            assert (first.connector, first.method) in close, given


def test_learned_shapes_hold_no_values_and_no_keys_that_are_data():
    shape = infer_shape({"total": 1, "users": {"ann@example.com": {"name": "Ann"}}})
    assert "ann" not in json.dumps(shape).lower()
    assert shape["properties"]["users"]["additionalProperties"]["properties"] == {"name": {"type": "string"}}
