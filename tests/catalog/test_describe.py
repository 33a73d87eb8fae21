import ast
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.caps import capped
from toolcrib.catalog import Catalog, Snippet
from toolcrib.catalog.describe import MAX_TYPES
from toolcrib.errors import InputError, UnknownTargetError

LANGUAGES = pytest.mark.parametrize("language", ["typescript", "python"])


def catalog_of(properties=None, definitions=None, **more):
    schema = {"type": "object", "properties": properties or {}, **(definitions or {})}
    return Catalog.from_dict({"name": "app", "tools": [{"name": "get", "inputSchema": schema, **more}]})


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def pages(catalog, target, language="typescript"):
    found = []
    while target:
        page = catalog.describe(target, language)
        assert len(page.types) <= MAX_TYPES
        assert page.next is None or page.next in page.types
        found.append(page.types)
        target = page.next
    return found


@LANGUAGES
@pytest.mark.parametrize("pointer", ["#/$defs/Colour", "#/definitions/Colour", "#/properties/other"])
def test_every_kind_of_local_pointer_resolves(pointer, language):
    colours = {name: {"enum": [name]} for name in ("$defs", "definitions", "properties")}
    blocks = {block: {"Colour": colours[block]} for block in ("$defs", "definitions")}
    catalog = catalog_of({"colour": {"$ref": pointer}, "other": colours["properties"]}, blocks)
    types = catalog.describe("app.get", language).types
    name = pointer.split("/")[2].title()
    assert re.search(rf'{name}\b.* = .*"{re.escape(pointer.split("/")[1])}"', types)
    assert re.search(rf"colour\??: (NotRequired\[)?{name}", types)


@LANGUAGES
def test_types_that_refer_to_each_other_get_names(language):
    folder = {"properties": {"children": {"items": ref("Folder")}, "owner": ref("Owner")}}
    catalog = catalog_of({"root": ref("Folder")}, {"$defs": {"Folder": folder, "Owner": {"items": ref("Folder")}}})
    assert re.search(r"Folder\[\]|list\[Folder\]", catalog.describe("app.get", language).types)


@LANGUAGES
@pytest.mark.parametrize("joint", ["properties", "allOf", "anyOf"])
def test_definitions_that_double_at_each_level_stay_small(joint, language):
    def level(below):
        return {joint: {"a": below, "b": below} if joint == "properties" else [below, below]}

    definitions = {f"L{n}": level(ref(f"L{n + 1}")) for n in range(200)} | {"L200": {"properties": {"leaf": {}}}}
    found = pages(catalog_of({"top": ref("L0")}, {"$defs": definitions}), "app.get", language)
    assert len(found) < 5


@LANGUAGES
def test_nesting_beyond_the_limit_is_left_open(language):
    schema = {"type": "string"}
    for _ in range(150):
        schema = {"type": "object", "properties": {"inner": schema}}
    assert catalog_of({"top": schema}).describe("app.get", language).types.count("inner") < 25


@LANGUAGES
def test_a_huge_schema_is_cut_and_the_rest_can_be_asked_for(language):
    definitions = {f"T{n}": {"properties": {f"f{n}_{m}": {"type": "string"} for m in range(30)}} for n in range(60)}
    catalog = catalog_of({name.lower(): ref(name) for name in definitions}, {"$defs": definitions})
    first, *rest = pages(catalog, "app.get", language)
    assert "f59_29" not in first and "t59" in first
    assert len(set(re.findall(r"f\d+_\d+", "\n".join(rest)))) == 60 * 30
    assert "f59_29" in catalog.describe("app.get#T59", language).types
    with pytest.raises(UnknownTargetError, match="pages"):
        catalog.describe("app.get#99", language)


@LANGUAGES
@pytest.mark.parametrize("text", ["word " * 20_000, "a\n" * 20_000, "\x1b" * 20_000], ids=["long", "tall", "escapes"])
@pytest.mark.slow
def test_huge_texts_are_bounded(text, language):
    tool = {"name": "get", "description": text, "inputSchema": {"properties": {"a": {"description": text}}}}
    catalog = Catalog.from_dict({"name": "app", "instructions": text, "tools": [tool]})
    assert pages(catalog, "app.get", language) and pages(catalog, "app", language)


def test_a_large_connector_gives_a_line_for_each_tool_page_by_page():
    tools = [{"name": f"get_{n}", "description": f"Gets thing {n}. More words."} for n in range(250)]
    found = pages(Catalog.from_dict({"name": "app", "tools": tools}), "app")
    lines = [line for page in found for line in page.splitlines() if "(read)" in line]
    assert lines == [f"// app.get_{n} (read) Gets thing {n}." for n in range(250)]


def test_a_snippet_is_fenced_whatever_it_holds_and_a_long_one_is_paged():
    catalog = Catalog(snippets=[Snippet("short", "", "x = '```'"), Snippet("long", "", "step()\n" * 5000)])
    assert "````python\nx = '```'\n````" in catalog.describe("short").types
    assert "".join(pages(catalog, "long")).count("step()") == 5000


def test_an_observed_shape_is_marked_and_never_replaces_a_declared_one():
    def observed(tool):
        return {"type": "object", "properties": {"seen": {"type": "string"}}}

    learned = catalog_of().describe("app.get", observed=observed).types
    declared = catalog_of(outputSchema={"properties": {"a": {}, "b": {}}}).describe("app.get", observed=observed).types
    assert "seen?: string" in learned and "observed" in learned
    assert "seen" not in declared and "observed" not in declared


def test_a_wrapper_is_described_as_the_value_that_a_script_gets():
    catalog = catalog_of(outputSchema={"type": "object", "properties": {"result": {"type": "integer"}}})
    assert "type GetOutput = number" in catalog.describe("app.get").types
    assert "-> int: ..." in catalog.describe("app.get", "python").types


def test_the_reason_for_a_class_is_given_only_where_a_call_may_wait():
    assert "# Safety: read.\n" in catalog_of().describe("app.get", "python").types
    assert "gives `output_path` waits" in catalog_of({"output_path": {}}).describe("app.get", "python").types


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="python"):
        catalog_of().describe("app.get", "rust")


KEYWORDS = """type properties required items prefixItems additionalProperties patternProperties anyOf oneOf allOf
    $ref enum const nullable default description format minimum a"""
LEAVES = [None, True, False, 1, 1e400, "object", "array", "string", "#", "#/$defs/a", "#/properties/a", "#/%", "\ud800"]
SCHEMAS = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS.split()), inner, max_size=5),
    max_leaves=25,
)


@given(SCHEMAS, SCHEMAS, SCHEMAS)
@capped()
def test_any_schema_can_be_searched_and_described(member, definition, output):
    catalog = catalog_of({"a": member}, {"$defs": {"a": definition}}, outputSchema=output)
    assert catalog.search("get").results
    assert catalog.describe("app.get").types.encode()
    ast.parse(catalog.describe("app.get", "python").types)
