import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ROOT, shared
from tests.support.caps import capped
from tests.support.classified import judged, tool
from toolcrib.listing import Listing, ToolSpec
from toolcrib.policy import changed_definition, classify, definition_digest


def test_the_targets_are_met_on_real_catalogs():
    subprocess.run([sys.executable, ROOT / "benchmarks" / "safety.py", shared("data")], check=True)


def test_no_recorded_case_is_judged_a_read_wrongly_or_a_write_needlessly():
    for case in json.loads(shared("cases/classify.json").read_text())["cases"]:
        given, better = case["input"], case.get("better")
        spec = ToolSpec(given, http_method=given.get("method", "").upper() or None)
        if "marks it" not in (better or ""):
            reads = better.startswith("B") if better else case["expected"]["class"] == "B"
            assert (judged(spec).safety == "read") == reads, given


@pytest.mark.parametrize(
    "spec",
    [
        tool("get_report", "Deletes the report.", hints={"readOnlyHint": True}),
        tool("get_job", "Returns the next job and removes it from the queue."),
        tool("get_report", hints={"destructiveHint": True}),
        tool("query", required=["sql"], hints={"readOnlyHint": True}),
        tool("download_report", required=["output_path"]),
        tool("tabs", "List tabs.", action={"enum": ["list", "close"]}),
    ],
)
def test_any_sign_of_a_write_outweighs_a_reading_name(spec):
    assert judged(spec).safety == "gated"


def test_an_untrusted_hint_leaves_a_tool_unreadable():
    spec = tool("frobnicate", hints={"readOnlyHint": True})
    assert judged(spec).safety == "read"
    assert judged(spec, trust_hints=False).unreadable


def test_a_read_that_can_write_a_file_is_gated_only_for_that_argument():
    verdict = judged(tool("take_screenshot", hints={"readOnlyHint": True}, filename={"type": "string"}))
    assert (verdict.safety, verdict.gated_arguments) == ("read", ("filename",))


def test_two_possible_readers_demote_and_both_are_named():
    write = tool("update_ticket", required=["id", "title"])
    one, two = tool("get_ticket", required=["id"]), tool("fetch_ticket", required=["id"])
    assert judged(write, one, tool("get_user", required=["id"])).reader == "get_ticket"
    verdict = judged(write, one, two)
    assert verdict.demoted and "get_ticket" in verdict.note and "fetch_ticket" in verdict.note


def test_a_change_of_credentials_is_gated_but_can_be_shown():
    verdict = judged(tool("update_user", required=["id", "password"]), tool("get_user", required=["id"]))
    assert (verdict.safety, verdict.reader, verdict.undo.reader) == ("gated", None, "get_user")


KEYS = st.sampled_from(["properties", "required", "type", "$ref", "anyOf", "enum", "default", "id", "action", "data"])
JSON = st.recursive(
    st.none() | st.booleans() | st.sampled_from(["#/properties/data", "object", "id", "delete"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.dictionaries(KEYS, JSON), JSON, st.text(max_size=40))
@capped()
def test_malformed_schemas_still_get_a_verdict(properties, output, text):
    shape = {"inputSchema": {"properties": properties, "required": ["id"]}, "outputSchema": output, "description": text}
    specs = Listing.of_mcp_tools([{"name": name, **shape} for name in ("get_x", "set_x", "delete_x", text)]).tools
    assert classify(specs)["delete_x"].safety == "gated"


def test_reordering_a_definition_is_no_change_but_rewording_is():
    old, new = tool("a", "Old", ["x", "y"]).definition, tool("a", "Old", ["y", "x"]).definition
    assert (changed_definition(old, new), definition_digest(old)) == ([], definition_digest(new))
    new["description"] = "New"
    assert changed_definition(old, new) == ['- description: "Old"', '+ description: "New"']
    assert definition_digest(old) != definition_digest(new)
