import contextlib
import json

import jsonschema_rs
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.caps import capped
from tests.support.openapi import content, document, one, ref
from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.openapi.api import Api
from toolcrib.connectors.openapi.parsing import ParseError, parse
from toolcrib.errors import ConnectorError

pytestmark = pytest.mark.anyio

YAML = """\
# Lamps
openapi: 3.0.3
x-common: &common {in: query, required: true}
paths:
  /lamps:
    get:
      summary: Café lamps
      parameters:
        - <<: *common
          name: on
          schema: {enum: [on, no, 2020-01-01, 12:30, 007, 1e3, "1", ~, true]}
      responses:
        200: {content: {application/json: {schema: {type: integer}}}}
"""


def taking(schema, **schemas):
    return document(one("post", requestBody=content(schema)), components={"schemas": schemas})


def accepts(api, body):
    return jsonschema_rs.Draft202012Validator(api.tools["op"].input_schema, offline=True).is_valid({"body": body})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_yaml_is_read_as_json_values_however_it_was_saved(connect, encoding):
    spec = (await connect(YAML.replace("\n", "\r\n").encode(encoding))).tools["get_lamps"]
    assert spec.input_schema["properties"]["on"]["enum"] == [
        "on",
        "no",
        "2020-01-01",
        "12:30",
        "007",
        1e3,
        "1",
        None,
        True,
    ]
    assert (spec.input_schema["required"], spec.description) == (["on"], "Café lamps")
    assert spec.output_schema == {"type": "integer"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "not an OpenAPI document"),
        (b"<html></html>", "not an OpenAPI document"),
        (b'{"openapi": "3.0.0", "paths": {', "not valid JSON.*line 1"),
        (b"openapi: 3.0.0\npaths:\n\t- x", "line 3.*not tabs"),
        (b"```yaml\nopenapi: 3.0.0\n```", "Markdown fence"),
        (b"openapi: 3.0.0\ninfo: caf\xe9", "Save the file as UTF-8"),
        (b"swagger: '1.2'", "its version is 1.2"),
        (b"openapi: 3.0.0\npaths: [1]", "not an object"),
        (b"a: &a [*a]", "before its anchor"),
        pytest.param(BOMB.encode(), "aliases expand", id="aliases"),
        pytest.param(b"a: " + b"[" * 100_000, "nest", id="deep-yaml"),
        pytest.param(b'{"a":' * 100_000, "nested", id="deep-json"),
    ],
)
async def test_a_bad_document_is_refused_with_the_cause(connect, text, message):
    with pytest.raises(ConnectorError, match=message):
        await connect(text)


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "nullable": True, "enum": ["a"]}, None, "b"),
        ({"allOf": [ref("Id")], "nullable": True}, None, "x"),
        ({**ref("Id"), "nullable": True, "type": "string"}, 1, "x"),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, 0.5, 0),
        ({"type": "number", "maximum": 0, "exclusiveMaximum": False}, 0, 1),
        ({"required": ["id", "a"], "properties": {"id": ref("Id"), "a": {"required": True}}}, {"a": 1}, {}),
        ({"oneOf": [{"type": "object"}, {"type": "object", "required": ["a"]}]}, {"a": 1}, 1),
        ({"properties": {"$ref": {"type": "string"}}, "default": {"$ref": "x"}}, {"$ref": "x"}, {"$ref": 1}),
        ({"type": "String"}, "a", 1),
        ({"items": [{"type": "string"}]}, ["a", 1], [1]),
    ],
)
async def test_a_schema_means_the_same_in_json_schema(connect, schema, good, bad):
    api = await connect(taking(schema, Id={"type": "integer", "readOnly": True}))
    assert (accepts(api, good), accepts(api, bad)) == (True, False)


async def test_a_recursive_schema_keeps_its_reference_and_only_the_definitions_it_reaches(connect):
    folder = {"type": "object", "properties": {"children": {"items": ref("Folder")}, "owner": ref("A")}}
    a, b = {"type": "object", "properties": {"b": ref("B")}}, {"properties": {"a": ref("A")}}
    api = await connect(taking(ref("Folder"), Folder=folder, A=a, B=b, Unused={}))
    assert set(api.tools["op"].input_schema["$defs"]) == {"Folder", "A", "B"}
    assert accepts(api, {"children": [{"owner": {"b": {"a": {}}}}]})
    assert not accepts(api, {"children": [{"owner": {"b": {"a": 1}}}]})


async def test_a_parent_that_lists_the_children_that_extend_it_still_checks_values(connect):
    pet = {"required": ["kind"], "oneOf": [ref("Cat")], "discriminator": {"propertyName": "kind"}}
    api = await connect(taking(ref("Pet"), Pet=pet, Cat={"allOf": [ref("Pet"), {"required": ["lives"]}]}))
    assert (accepts(api, {"kind": "Cat", "lives": 9}), accepts(api, {"kind": "Cat"})) == (True, False)


async def test_references_that_double_at_each_of_thousands_of_steps_stay_small(connect):
    chain = {f"S{n}": {"properties": {"a": ref(f"S{n + 1}"), "b": ref(f"S{n + 1}")}} for n in range(3_000)}
    api = await connect(taking(ref("S0"), **chain, S3000={}))
    assert len(json.dumps(api.tools["op"].input_schema)) < 2 * len(json.dumps(chain))


async def test_a_reference_that_leaves_the_document_is_reported_and_the_rest_work(connect, server, tmp_path):
    (tmp_path / "other.json").write_text("{}")
    outside = {"url": f"{server.url}/s.json", "file": (tmp_path / "other.json").as_uri(), "beside": "other.json"}
    faulty = {
        **outside,
        "dangling": "#/nope",
        "circle": "#/components/schemas/Loop",
        "deep": "#/components/schemas/Far",
    }
    paths = {f"/{name}": {"post": {"requestBody": content({"$ref": target})}} for name, target in faulty.items()}
    paths["/typeless"] = {"get": {"responses": {"200": content({"$ref": outside["url"]})}}}
    paths["@elsewhere/"] = {"get": {}}
    paths["/typo"] = {"gte": {}}
    schemas = {"Loop": ref("Loop"), "Far": {"items": {"$ref": outside["url"]}}}
    api = await connect(document(paths | one(), components={"schemas": schemas}))
    assert set(api.tools) == {"op", "get_typeless"}
    assert set(api.problems) == {*(f"post_{name}" for name in faulty), "get_typeless", "get_elsewhere", "gte /typo"}
    assert "leaves the document" in api.problems["post_deep"]
    assert server.requests == []


async def test_missing_and_clashing_names_become_distinct_whatever_the_filter(connect):
    paths = {
        "/a": {"get": {"operationId": "list", "tags": ["Pets"]}},
        "/b": {"get": {"operationId": "list"}},
        "/c/{id}": {"get": {}},
        "/c/id": {"get": {}},
    }
    assert list((await connect(document(paths))).tools) == ["list_get_a", "list_get_b", "get_c_id", "get_c_id_2"]
    assert list((await connect(document(paths), tags=("pets",))).tools) == ["list_get_a"]
    assert list((await connect(document(paths), paths=("/c", "/b*"))).tools) == ["list_get_b", "get_c_id", "get_c_id_2"]
    with pytest.raises(ConnectorError, match="Its tags: Pets"):
        await connect(document(paths), tags=("pest",))


def json_values(keys, words):
    return st.recursive(
        st.none() | st.booleans() | st.integers() | words,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
        max_leaves=8,
    )


WORDS = st.text("ab:#- \n'\"é[{", max_size=6)


@given(json_values(WORDS, WORDS), st.booleans())
@capped()
def test_whatever_pyyaml_writes_is_read_back(value, flow):
    assert parse(yaml.safe_dump([value], default_flow_style=flow)) == [value]


@given(st.lists(st.sampled_from([*"[]{}:,-?|>#'\"\n \0a1", "&a ", "*a ", "<<: ", "!!str ", "---\n"])).map("".join))
@capped()
def test_any_text_parses_to_json_or_is_refused(text):
    with contextlib.suppress(ParseError):
        json.dumps(parse(text), allow_nan=False)


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@settings(max_examples=400)
@given(st.data(), st.sampled_from([{"openapi": "3.1.0"}, {"swagger": "2.0"}]))
@capped()
def test_damage_to_any_part_of_a_document_leaves_json_tools_or_a_reason(data, version):
    form = content(
        {"properties": {"f": {"format": "binary"}}}, "multipart/form-data", encoding={"f": {"style": "form"}}
    )
    parameters = [{"name": "id", "in": "path", "schema": ref("A")}, {"name": "q", "in": "query", **content({})}]
    parameters += [{"name": "f", "in": "formData", "type": "array"}] if "swagger" in version else []
    responses = {"200": {"schema": ref("A"), **content(ref("A"))}}
    paths = one("post", "/t/{id}", parameters=parameters, requestBody=form, responses=responses, security=[{"k": []}])
    schema = {"type": "object", "required": ["a"], "enum": [], "nullable": True, "allOf": [{"properties": {"a": {}}}]}
    components = {"schemas": {"A": schema}, "securitySchemes": {"k": {"type": "apiKey", "in": "query", "name": "k"}}}
    source = json.loads(json.dumps(document(paths, components=components, servers=[{"url": "/"}], **version)))
    owner, key = data.draw(st.sampled_from(list(places(source))))
    owner[key] = data.draw(
        st.sampled_from([None, True, 1, "", "x", [], [[]], [{}], {}, {"$ref": 1}, {"$ref": "#/paths"}])
    )
    with contextlib.suppress(ParseError):
        json.dumps([spec.definition for spec in Api(json.dumps(source), ConnectorConfig("api")).listing.tools])
