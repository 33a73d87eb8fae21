import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import shared
from toolcrib.serve.console import diffs, forms
from toolcrib.serve.console.layout import json_text
from toolcrib.serve.console.matching import match

KEYWORDS = st.sampled_from(
    ["type", "properties", "required", "items", "enum", "default", "$ref", "anyOf", "allOf", "description", "a"]
)
LEAVES = st.none() | st.booleans() | st.integers() | st.sampled_from(["object", "array", "string", "#/a", "#", "a"])
VALUES = st.recursive(LEAVES | st.text(), lambda inner: st.lists(inner) | st.dictionaries(KEYWORDS, inner))
TEXTS = st.lists(st.sampled_from(["", "a", "a b", "a c", "b"]), max_size=30).map("\n".join)


def compared(before, after, arguments=None):
    return diffs.compare([{"field": "text", "before": before, "after": after}], arguments or {})


def text_of(row):
    return "".join(piece for piece, _ in row.parts)


@given(TEXTS, TEXTS)
def test_a_diffs_rows_turn_the_old_text_into_the_new(before, after):
    old, new, position = before.split("\n"), [], 0
    for row in compared(before, after).fields[0].rows:
        count = int(text_of(row).split()[0]) if row.kind == "skipped" else int(row.kind != "added")
        if row.kind in ("same", "removed"):
            assert (row.old, text_of(row)) == (position + 1, old[position])
        if row.kind != "removed":
            new += [text_of(row)] if row.kind == "added" else old[position : position + count]
        position += count
    assert "\n".join(new) == after


@given(st.text("abcdefghijklmnop"), st.text("abcdefghijklmnop"), st.sampled_from([0, 10_000]))
def test_blocks_cover_both_sides_in_order_and_equal_ones_are_equal(old, new, most_pairs):
    blocks = match(old, new, most_pairs)
    assert [place for _, left, _ in blocks for place in left] == list(range(len(old)))
    assert [place for _, _, right in blocks for place in right] == list(range(len(new)))
    assert all(old[a.start : a.stop] == new[b.start : b.stop] for equal, a, b in blocks if equal)


def test_one_changed_line_in_a_large_file_is_shown_whole():
    lines = [f"line {number}" for number in range(20_000)]
    diff = compared("\n".join(lines), "\n".join([*lines[:1000], "other", *lines[1001:]]))
    assert not diff.cut
    assert [text_of(row) for row in diff.fields[0].rows if row.kind in ("removed", "added")] == ["line 1000", "other"]


def test_two_changes_far_apart_in_a_large_file_are_shown_alone():
    lines = [f"line {number}" if number % 5 else "" for number in range(5_000)]
    diff = compared("\n".join(["a", *lines, "b"]), "\n".join(["c", *lines, "d"]))
    assert [text_of(row) for row in diff.fields[0].rows if row.kind in ("removed", "added")] == ["a", "c", "b", "d"]


def test_a_diff_that_is_cut_says_so():
    assert compared("a\n" * 50_000, "b\n" * 50_000).cut
    assert compared("a" * 50_000, "b").cut


def test_a_rewritten_file_shows_both_what_goes_and_what_comes():
    before, after = ("\n".join(f"{word} {number}" for number in range(500)) for word in ("old", "new"))
    diff = compared(before, after)
    kinds = [row.kind for row in diff.fields[0].rows]
    assert diff.cut and kinds.count("removed") == kinds.count("added") > 150


def test_a_change_late_in_a_long_line_is_the_part_that_is_shown():
    rows = compared("x" * 9_000 + " red " + "y" * 9_000, "x" * 9_000 + " blue " + "y" * 9_000).fields[0].rows
    assert [[piece for piece, changed in row.parts if changed] for row in rows] == [["red"], ["blue"]]
    assert all(len(text_of(row)) < diffs.MAX_LINE_CHARS for row in rows)


def test_text_and_a_number_that_read_alike_are_told_apart():
    assert [text_of(row) for row in compared("1", 1).fields[0].rows] == ['"1"', "1"]


def test_an_edit_whose_result_is_not_known_is_not_shown_as_a_deletion():
    (field,) = compared("a\nb", {"edits": [1]}, {"path": "x", "edits": [1]}).fields
    assert field.unforeseen and [(row.kind, text_of(row)) for row in field.rows] == [("same", "a"), ("same", "b")]


@given(VALUES)
def test_laid_out_json_is_the_same_json(value):
    assert json.loads(json_text(value)) == value


@pytest.mark.slow
@given(st.dictionaries(KEYWORDS, VALUES), VALUES)
def test_any_schema_gives_a_form_or_the_fallback(properties, rest):
    schema = {**(rest if isinstance(rest, dict) else {}), "properties": properties}
    assert {field.name for field in forms.fields_of(schema) or ()} >= properties.keys()
    json.loads(forms.outline(schema))


def test_a_schema_that_refers_to_itself_gives_a_small_outline():
    names = [f"p{number}" for number in range(150)]
    node = {"type": "object", "properties": {name: {"$ref": "#/$defs/node"} for name in names}, "required": names}
    assert len(forms.outline({**node, "$defs": {"node": node}})) < 100_000


def test_a_value_that_is_not_yet_valid_comes_back_from_raw_json_as_it_was_typed():
    fields = forms.fields_of({"properties": {"amount": {"type": "number"}}})
    typed = {"arg.amount": "12,5"}
    assert forms.form_from(fields, forms.arguments_from(fields, typed, lenient=True)) == typed


def test_plain_text_will_do_wherever_a_string_is_allowed():
    text, either = {"type": "string"}, {"anyOf": [{"type": "array"}, {"type": "string"}, {"type": "null"}]}
    properties = {
        "one": either,
        "many": either,
        "id": {"type": ["string", "integer"]},
        "anything": {},
        "tags": {"type": "array", "items": text},
        "owner": {"type": "object", "properties": {"name": text, "age": {"type": "integer"}}},
        "unset": {"type": "object", "properties": {"name": text}, "required": ["name"]},
    }
    fields = forms.fields_of({"properties": properties})
    typed = {"one": "a b", "many": '["a"]', "id": "007", "anything": "hi", "tags": "a\nb", "owner/age": "7"}
    arguments = forms.arguments_from(fields, {f"arg.{key}": value for key, value in typed.items()})
    expected = {"one": "a b", "many": ["a"], "id": "007", "anything": "hi", "tags": ["a", "b"], "owner": {"age": 7}}
    assert arguments == expected == forms.arguments_from(fields, forms.form_from(fields, expected))
    assert forms.form_from(fields, {"id": "7"}) is forms.form_from(fields, {"other": 1}) is None


def test_every_argument_of_every_recorded_tool_has_a_field():
    for file in shared("data/catalogs").glob("*.json"):
        for tool in json.loads(file.read_text(encoding="utf-8"))["tools"]:
            names = {field.name for field in forms.fields_of(tool["inputSchema"]) or ()}
            assert names == set(tool["inputSchema"].get("properties") or ()), tool["name"]
