"""Requests worded as tasks, requests that nothing answers, and the signature of a hit."""

import pytest

from toolcrib.catalog import Catalog

TEXT = {"type": "string"}


def tool(name, description, required=(), **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "description": description, "inputSchema": schema}


def body(**fields):
    return {"allOf": [{"type": "object", "properties": fields}]}


FORGE = Catalog.from_dict(
    {
        "name": "forge",
        "tools": [
            tool("issueDelete", "Delete an issue", id=TEXT),
            tool("issueList", "List issues", state={"enum": ["open", "closed"]}),
            tool("issueCreate", "Create an issue", body=body(title=TEXT, closed={"type": "boolean"})),
            tool("issueEdit", "Edit an issue", ["id"], id=TEXT, body=body(title=TEXT, state=TEXT, assignees=TEXT)),
            tool("labelEdit", "Update a label", ["id"], id=TEXT, body=body(name=TEXT)),
            tool("nodeUpdate", "Update a node", body=body(spec=body(availability={"enum": ["active", "drain"]}))),
            tool("nodeInspect", "Inspect a node"),
            tool("postMessage", "Post a message in a room"),
            tool("imagePull", "Pull an image"),
            tool("hookCreate", "Create a hook", kind={"enum": ["slack", "plain"]}),
            *(tool(f"report{n}", "Get a report") for n in range(40)),
        ],
    }
)


@pytest.mark.parametrize(
    ("query", "method"),
    [
        ("close an issue", "issueEdit"),
        ("please reopen the issue", "issueEdit"),
        ("assign an issue to Ann", "issueEdit"),
        ("rename a label", "labelEdit"),
        ("drain a node", "nodeUpdate"),
        ("which issues are closed", "issueList"),
        ("remove an issue", "issueDelete"),
    ],
)
def test_a_task_finds_the_tool_whose_fields_can_do_it(query, method):
    found = FORGE.search(query)
    assert (found.results[0].method, found.weak) == (method, False)


@pytest.mark.parametrize(
    "query", ["asdfgh qwerty", "the", "book a flight to Rome", "create an invoice", "post a message in Slack"]
)
def test_a_request_that_nothing_answers_is_weak(query):
    found = FORGE.search(query)
    assert (found.to_dict()["weak"], found.confident) == (True, False)


@pytest.mark.parametrize(
    "query", ["isue", "pull the postgres image", "create an issue about slack", "create a slack hook", "report7"]
)
def test_a_typo_or_a_product_that_is_only_spoken_of_is_not_weak(query):
    assert FORGE.search(query).to_dict()["weak"] is False


def test_a_connector_answers_for_the_product_that_it_is_named_for():
    catalog = Catalog.from_dict({"name": "slack", "tools": [tool("post", "Post a message")]})
    assert not catalog.search("post a message in slack right away").weak


def signature(definition):
    return Catalog.from_dict({"name": "app", "tools": [definition]}).search("app.get").results[0].to_dict()["signature"]


def test_a_hit_shows_a_simple_call_whole():
    rows = {"type": "array", "items": {"properties": {"a-b": {"type": ["integer", "null"]}}}}
    definition = tool("get", "", ["path"], mode={"enum": ["a", "b"]}, rows=rows, path=TEXT)
    definition["outputSchema"] = {"properties": {"content": TEXT}}
    assert signature(definition) == 'app.get({path: string, mode?: "a"|"b", rows?: {"a-b"?: integer|null}[]}): string'
    assert signature(tool("get", "")) == "app.get()"


def test_a_long_signature_keeps_the_required_parameters_and_says_that_it_is_cut():
    line = signature(tool("get", "", ["last"], **{f"option\n{n}": TEXT for n in range(300)}, last={"$ref": "#"}))
    assert line.startswith("app.get({last: {…}, ") and line.endswith(", …})")
    assert len(line) < 220 and line.isprintable()
