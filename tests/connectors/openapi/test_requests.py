import email
import email.policy
import json
from urllib.parse import unquote

import pytest

from tests.support.openapi import content, document, one, ref
from toolcrib.errors import InvalidArgumentsError
from toolcrib.gateway.calls.arguments import Checker

pytestmark = pytest.mark.anyio

WORD, LIST, OBJECT = "red", ["red", "tan"], {"x": 1, "y": 2}


@pytest.mark.parametrize(
    ("location", "style", "explode", "expected"),
    [
        ("path", "simple", False, ["red", "red,tan", "x,1,y,2"]),
        ("path", "simple", True, ["red", "red,tan", "x=1,y=2"]),
        ("path", "label", False, [".red", ".red,tan", ".x,1,y,2"]),
        ("path", "label", True, [".red", ".red.tan", ".x=1.y=2"]),
        ("path", "matrix", False, [";v=red", ";v=red,tan", ";v=x,1,y,2"]),
        ("path", "matrix", True, [";v=red", ";v=red;v=tan", ";x=1;y=2"]),
        ("query", "form", False, ["?v=red", "?v=red,tan", "?v=x,1,y,2"]),
        ("query", "form", None, ["?v=red", "?v=red&v=tan", "?x=1&y=2"]),
        ("query", "spaceDelimited", False, ["?v=red", "?v=red%20tan", "?v=x%201%20y%202"]),
        ("query", "pipeDelimited", False, ["?v=red", "?v=red%7Ctan", "?v=x%7C1%7Cy%7C2"]),
        ("query", "deepObject", True, ["?v=red", "?v%5B0%5D=red&v%5B1%5D=tan", "?v%5Bx%5D=1&v%5By%5D=2"]),
    ],
)
async def test_every_style_is_serialised_as_the_specification_says(connect, server, location, style, explode, expected):
    parameter = {"name": "v", "in": location, "style": style, "explode": explode}
    api = await connect(document(one(path="/t/{v}" if location == "path" else "/t/", parameters=[parameter])))
    for value in (WORD, LIST, OBJECT):
        await api.call({"v": value})
    assert server.targets == [f"/t/{each}" for each in expected]


async def test_values_cannot_spill_into_other_parameters(connect, server):
    parameters = [
        {"name": "q", "in": "query"},
        {"name": "tags", "in": "query", "explode": False},
        {"name": "raw", "in": "query", "allowReserved": True},
        {"name": "where", "in": "query", **content({"type": "object"})},
        {"name": "on", "in": "query"},
        {"name": "absent", "in": "query"},
        {"name": "X-Ids", "in": "header"},
        {"name": "theme", "in": "cookie"},
    ]
    api = await connect(document(one(parameters=parameters)), base_url=f"{server.url}/v1/?fixed=1")
    arguments = {"q": "é&a=b#", "tags": ["a,b", "c"], "raw": "/a&b#", "where": {"n": 1}, "on": False, "absent": None}
    await api.call({**arguments, "X-Ids": [1, 2.0], "theme": "a; admin=1"})
    (request,) = server.requests
    assert (
        request.target
        == "/v1/things?fixed=1&q=%C3%A9%26a%3Db%23&tags=a%2Cb,c&raw=/a%26b%23&where=%7B%22n%22%3A1%7D&on=false"
    )
    assert (request.headers["x-ids"], request.headers["cookie"]) == ("1,2", "theme=a%3B%20admin%3D1")
    with pytest.raises(InvalidArgumentsError, match="one line"):
        await api.call({"X-Ids": "1\r\nX-Admin: 1"})


async def test_one_name_in_path_query_and_body_goes_to_each_place(connect, server):
    paths = one("put", "/t/{id}", parameters=[{"name": "id", "in": "query"}, {"name": "body", "in": "query"}])
    paths["/t/{id}"]["put"]["requestBody"] = content({"type": "object"})
    paths["/t/{id}"]["parameters"] = [{"$ref": "#/components/parameters/Id"}]
    api = await connect(document(paths, components={"parameters": {"Id": {"name": "id", "in": "path"}}}))
    await api.call({"id": 1, "id_query": 2, "body_query": 3, "body": {"id": 4}})
    assert (server.targets, json.loads(server.requests[0].body)) == (["/t/1?id=2&body=3"], {"id": 4})


@pytest.mark.parametrize("body", [[1, 2], [], {}, 0, False, "", {"a": None, "b": "\ud800é"}])
async def test_a_body_may_be_any_json_value(connect, server, body):
    api = await connect(document(one("post", requestBody=content({}, "application/merge-patch+json"))))
    await api.call({"body": body})
    assert json.loads(server.requests[0].body) == body
    assert server.requests[0].headers["content-type"] == "application/merge-patch+json"


async def test_a_form_follows_its_encoding(connect, server):
    form = content({"type": "object"}, "application/x-www-form-urlencoded", encoding={"m": {"style": "deepObject"}})
    api = await connect(document(one("post", requestBody=form)))
    await api.call({"body": {"a": "x y&", "n": [1, 2], "m": {"k": True}, "none": None}})
    assert server.requests[0].body == b"a=x%20y%26&n=1&n=2&m%5Bk%5D=true"


def parts_of(request):
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    return [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part["content-type"],
            part.get_payload(decode=True),
        )
        for part in email.message_from_bytes(head + request.body, policy=email.policy.HTTP).iter_parts()
    ]


async def test_multipart_carries_fields_json_and_files(connect, server):
    files = {"type": "array", "items": {"type": "string", "format": "binary"}}
    body = content({"allOf": [{"properties": {"files": files}}]}, "multipart/form-data")
    api = await connect(document(one("post", requestBody=body)))
    picture = {"base64": "/wA=", "filename": 'a"\r\n.png', "contentType": "image/png"}
    await api.call({"body": {"n": 1, "meta": {"a": 1}, "files": ["/etc/hostname", picture]}})
    assert parts_of(server.requests[0]) == [
        ("n", None, None, b"1"),
        ("meta", None, "application/json", b'{"a":1}'),
        ("files", "files", "application/octet-stream", b"/etc/hostname"),
        ("files", "a%22%0D%0A.png", "image/png", b"\xff\x00"),
    ]


async def test_a_binary_body_is_given_in_base64(connect, server):
    api = await connect(document(one("put", requestBody=content({}, "application/octet-stream"))))
    await api.call({"body": {"base64": "/wA="}})
    with pytest.raises(InvalidArgumentsError, match="not valid base64"):
        await api.call({"body": {"base64": "!"}})
    assert [request.body for request in server.requests] == [b"\xff\x00"]


async def test_swagger_parameters_bodies_and_forms(connect, server):
    def array(name, layout):
        return {"name": name, "in": "query", "type": "array", "items": {"type": "string"}, **layout}

    listed = [array("c", {}), array("m", {"collectionFormat": "multi"}), array("t", {"collectionFormat": "tsv"})]
    body = {"name": "pet", "in": "body", "required": True, "schema": {"$ref": "#/definitions/Pet"}}
    upload = [{"name": "file", "in": "formData", "type": "file"}, {"name": "n", "in": "formData", "type": "integer"}]
    paths = {
        "/a": {"post": {"parameters": [*listed, body], "responses": {"200": {"schema": body["schema"]}}}},
        "/b": {"post": {"parameters": upload}, "put": {"parameters": upload[1:]}},
    }
    api = await connect(document(paths, swagger="2.0", definitions={"Pet": {"type": "object", "x-nullable": True}}))
    await api.call({"c": LIST, "m": LIST, "t": LIST, "body": OBJECT}, "post_a")
    await api.call({"body": {"file": "text", "n": 1}}, "post_b")
    await api.call({"body": {"n": 1}}, "put_b")
    first, second, third = server.requests
    assert (first.target, json.loads(first.body)) == ("/a?c=red,tan&m=red&m=tan&t=red%09tan", OBJECT)
    assert [(name, filename) for name, filename, *_ in parts_of(second)] == [("file", "file"), ("n", None)]
    assert third.body == b"n=1"
    assert api.tools["post_a"].output_schema == {"type": ["object", "null"]}
    assert api.tools["post_a"].input_schema["required"] == ["body"]


ROUTES = {**one(path="/notes/{id}"), "/notes/{id}/keys": {"get": {}}, "/notes/purge": {"get": {}}}


@pytest.mark.parametrize(
    "value",
    ["", None, ".", "..", "../admin", "a/../b", "..\\b", "%2e%2e", "%252e%252e%252f", "..;x", "1/keys", "purge"],
)
async def test_an_argument_that_would_change_the_route_is_refused(connect, server, value):
    api = await connect(document(ROUTES), paths=("/notes/{id}",))
    with pytest.raises(InvalidArgumentsError, match="id"):
        await api.call({"id": value})
    assert server.requests == []


@pytest.mark.parametrize("value", ["a?b=1", "a#b", "group/project", "a%2Fb", "a b", "é", "a..b", "{id}"])
async def test_any_other_argument_stays_in_its_segment(connect, server, value):
    api = await connect(document(ROUTES))
    await api.call({"id": value})
    segment = server.targets[0].removeprefix("/notes/")
    assert (unquote(segment), set(segment) & set("/?#")) == (value, set())


async def test_headers_that_steer_a_request_are_not_arguments(connect):
    names = ["Host", "Authorization", "X-HTTP-Method-Override", "X-Tenant", "X-Trace"]
    paths = one(parameters=[{"name": name, "in": "header"} for name in names])
    api = await connect(document(paths), headers={"x-tenant": "ours"})
    assert list(api.tools["op"].input_schema["properties"]) == ["X-Trace"]


PNG = {"type": "string", "contentMediaType": "image/png"}
SCAN = {"base64": "iVBORw==", "filename": "scan.bin"}


async def sent_through_the_check(api, server, arguments):
    await api.call(Checker("api.op", api.tools["op"].input_schema).check(arguments))
    return server.requests[-1]


@pytest.mark.parametrize(
    ("part", "encoding", "given", "media_type"),
    [
        (PNG, {}, SCAN, "image/png"),
        (ref("Picture"), {}, SCAN, "image/png"),
        ({"anyOf": [PNG, {"type": "null"}]}, {}, SCAN, "image/png"),
        ({"type": "array", "items": PNG}, {}, [SCAN], "image/png"),
        ({"type": "string"}, {"contentType": "image/gif"}, SCAN, "image/gif"),
        ({}, {}, SCAN, "application/octet-stream"),
        ({"description": "A scan."}, {}, SCAN, "application/octet-stream"),
        ({"type": "array", "items": {}}, {}, [SCAN], "application/octet-stream"),
    ],
)
async def test_each_way_that_3_1_marks_a_file_part(connect, server, part, encoding, given, media_type):
    others = {"note": {"description": "Untyped."}, "old": PNG | {"contentEncoding": "base64"}}
    body = content({"allOf": [ref("Upload")]}, "multipart/form-data", encoding={"doc": encoding})
    components = {"schemas": {"Upload": {"properties": {"doc": part, **others}}, "Picture": PNG}}
    api = await connect(document(one("post", requestBody=body), openapi="3.1.0", components=components))
    request = await sent_through_the_check(api, server, {"body": {"doc": given, "note": "hi", "old": "iVBORw=="}})
    assert f'filename="scan.bin"\r\nContent-Type: {media_type}\r\n\r\n'.encode() + b"\x89PNG" in request.body
    assert b'name="note"\r\n\r\nhi' in request.body
    assert b'name="old"\r\n\r\niVBORw==' in request.body


@pytest.mark.parametrize(("body", "kind"), [({"name": "x"}, "merge-patch"), ([{"op": "remove"}], "json-patch")])
async def test_a_patch_is_sent_as_the_kind_that_it_is(connect, server, body, kind):
    kinds = {"json-patch": "array", "strategic-merge-patch": "object", "merge-patch": "object"}
    offered = {f"application/{name}+json": {"schema": {"type": each}} for name, each in kinds.items()}
    api = await connect(document(one("patch", requestBody={"content": offered})))
    request = await sent_through_the_check(api, server, {"body": body})
    assert request.headers["content-type"] == f"application/{kind}+json"


NEEDS_BOTH = {"required": ["id", "name"]}
MARKS_ID = {"properties": {"id": {"readOnly": True}}}


@pytest.mark.parametrize(
    "schema",
    [
        {"allOf": [ref("Marks"), NEEDS_BOTH]},
        {"allOf": [ref("Needs"), MARKS_ID]},
        {"allOf": [{"allOf": [ref("Marks")]}, {"allOf": [ref("Needs")]}]},
        {"properties": {"id": {"allOf": [ref("Id")]}}, **NEEDS_BOTH},
        {**MARKS_ID, "oneOf": [ref("Needs")]},
    ],
)
async def test_a_read_only_field_is_not_demanded_however_the_schema_is_put_together(connect, schema):
    components = {"schemas": {"Marks": MARKS_ID, "Needs": NEEDS_BOTH, "Id": {"readOnly": True}}}
    body = content({"properties": {"thing": schema, "other": ref("Needs")}})
    api = await connect(document(one("post", requestBody=body), components=components))
    checker = Checker("api.op", api.tools["op"].input_schema)
    assert checker.check({"body": {"thing": {"name": "x"}}})
    with pytest.raises(InvalidArgumentsError) as caught:
        checker.check({"body": {"thing": {}, "other": {"name": "x"}}})
    assert caught.value.details["paths"] == ["body.thing.name", "body.other.id"]


async def test_an_address_goes_in_one_segment_but_slashes_hide_no_other_route(connect, server):
    api = await connect(document(one(path="/links/{url}") | {"/links/all": {"get": {}}}))
    await api.call({"url": "https://example.com/a/"})
    for value in ("all/", "//all", "//"):
        with pytest.raises(InvalidArgumentsError):
            await api.call({"url": value})
    assert server.targets == ["/links/https%3A%2F%2Fexample.com%2Fa%2F"]
