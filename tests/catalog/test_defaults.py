"""A required argument whose default the gateway fills in is shown as optional."""

import pytest

import toolcrib
from toolcrib.catalog import Catalog
from toolcrib.errors import InvalidArgumentsError
from toolcrib.testing import FakeConnector

FORMAT = {"type": "string", "enum": ["png", "jpeg"], "default": "png"}


def requiring(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def catalog_of(takes, gives=None):
    tool = {"name": "get", "inputSchema": takes} | ({"outputSchema": gives} if gives else {})
    return Catalog.from_dict({"name": "app", "tools": [tool]})


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("schema", "optional"),
    [
        (FORMAT, True),
        ({"$ref": "#/$defs/Format"}, True),
        ({"type": ["string", "null"], "default": None}, True),
        ({"type": "boolean", "default": False}, True),
        ({"type": "string"}, False),
        ({"type": "string", "default": None}, False),
        (FORMAT | {"default": "gif"}, False),
    ],
)
async def test_an_argument_is_shown_as_optional_where_a_call_works_without_it(schema, optional):
    takes = requiring(kind=schema) | {"$defs": {"Format": FORMAT}}
    async with toolcrib.open(connectors=[FakeConnector("app").add("get_shot", 1, input_schema=takes)]) as gateway:
        typescript, python = [(await gateway.describe("app.get_shot", each)).types for each in ("typescript", "python")]
        signature = (await gateway.search("get_shot")).results[0].signature
        shown = ["kind?:" in signature, "kind?:" in typescript, "(input?:" in typescript, "kind: NotRequired" in python]
        assert shown == [optional] * 4
        if optional:
            await gateway.invoke_tool("app.get_shot", {})
        else:
            with pytest.raises(InvalidArgumentsError):
                await gateway.invoke_tool("app.get_shot", {})


def test_a_result_keeps_a_field_that_is_optional_in_the_arguments():
    schema = requiring(shot={"$ref": "#/$defs/Shot"}) | {"$defs": {"Shot": requiring(kind=FORMAT)}}
    catalog = catalog_of(schema, schema)
    signature = catalog.search("get").results[0].signature
    assert signature == 'app.get({shot: {kind?: "png"|"jpeg"}}): {shot: {kind: "png"|"jpeg"}}'
    types = catalog.describe("app.get").types
    assert (types.count("kind?:"), types.count("kind:")) == (1, 1)


def test_the_tag_of_a_union_stays_required():
    options = [requiring(kind={"const": name, "default": name}) for name in ("cat", "dog")]
    assert "kind?" not in catalog_of(requiring(pet={"oneOf": options})).describe("app.get").types
