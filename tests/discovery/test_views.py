import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import shared
from toolcrib.catalog import Catalog, Service, Tool, discovery
from toolcrib.errors import ConflictError, InvalidArgumentsError, ToolcribError
from toolcrib.listing import Identity, ToolSpec
from toolcrib.policy.verdict import Verdict


def tool(connector, name, safety="gated", description="", **spec):
    definition = {"name": name, "description": description, "inputSchema": {"type": "object"}}
    return Tool(f"{connector}.{name}", connector, ToolSpec(definition, **spec), Verdict(safety, "As given."))


MAIL = Service(
    "mail",
    "mail",
    (
        tool("mail", "search", "read"),
        tool("mail", "send", identities=(Identity("smtp"), Identity("imap", required=False))),
        tool("mail", "invite", category="calendar"),
    ),
    category="office",
    identities=(Identity("imap", description="The mailbox"),),
    met_identities=frozenset({"imap"}),
)
WIKI = Service("wiki", "wiki", (tool("wiki", "search", "read"), tool("wiki", "edit", "undoable")), plugin="docs")
CATALOG = Catalog([MAIL, WIKI])


def names(found):
    return [f"{each['serviceName']}.{function['name']}" for each in found["services"] for function in each["functions"]]


def recorded_service(entry):
    name = entry["serviceName"]
    tools = tuple(
        tool(
            name,
            function["name"],
            description=function["description"],
            identities=tuple(
                Identity(each["identityType"], each["required"]) for each in function.get("identityRequirements", [])
            ),
        )
        for function in entry["functions"]
    )
    return Service(
        name,
        name,
        tools,
        description=entry["description"],
        display_name=entry["displayName"],
        plugin=entry["pluginId"],
        category=entry.get("category"),
        builtin=entry["isBuiltin"],
    )


def test_the_recorded_cases_match_key_for_key_but_for_the_stamp():
    recorded = json.loads(shared("cases/discovery-api.json").read_text())
    catalog = Catalog([recorded_service(entry) for entry in recorded["services"]])
    for case in recorded["cases"]:
        call = case["input"]["call"].replace("invoke_tool", "get_tool_schema")  # Both fail at the same look-up.
        try:
            found = discovery.answer(catalog, call, case["input"]["args"])
        except ToolcribError as error:
            found = {"error": error.code}
        found.pop("stamp", None)
        assert found == case["expected"], case["id"]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"pluginId": "docs"}, ["wiki.search", "wiki.edit"]),
        ({"pluginId": "mail", "safety": "read"}, ["mail.search"]),
        ({"category": "calendar"}, ["mail.invite"]),
        ({"category": "uncategorized", "functionNameContains": "ED"}, ["wiki.edit"]),
        ({"requiresIdentity": "smtp", "category": "", "builtinOnly": False, "limit": None}, ["mail.send"]),
        ({"builtinOnly": True}, []),
    ],
)
def test_filters_combine(filters, expected):
    assert names(discovery.answer(CATALOG, "discover_tools", filters)) == expected


def test_a_tools_own_category_counts_in_place_of_its_services():
    assert discovery.discover_tools(CATALOG)["summary"]["byCategory"] == {
        "office": 2,
        "calendar": 1,
        "uncategorized": 2,
    }
    assert discovery.list_tool_categories(CATALOG) == {"categories": ["calendar", "office"], "count": 2}


def test_identities_of_service_and_tool_merge_and_show_which_are_met():
    assert discovery.get_rpc_invocation_info(CATALOG, "send")["identityRequirements"] == [
        {"identityType": "imap", "required": True, "description": "The mailbox", "met": True},
        {"identityType": "smtp", "required": True},
    ]


def test_every_listed_name_can_be_looked_up_and_a_shared_one_is_ambiguous():
    listed = discovery.list_tool_names(CATALOG)["functions"]
    assert listed == ["edit", "invite", "mail.search", "send", "wiki.search"]
    assert [discovery.get_rpc_invocation_info(CATALOG, name)["readOnly"] for name in listed].count(True) == 2
    with pytest.raises(ToolcribError) as raised:
        discovery.get_tool_schema(CATALOG, "search")
    assert (raised.value.code, raised.value.details["candidates"]) == ("ambiguous_function", listed[2::2])


@pytest.mark.parametrize("limit", [1, 2, 5, 6])
def test_pages_cover_every_function_once_and_the_summary_covers_them_all(limit):
    pages = [discovery.discover_tools(CATALOG, limit=limit)]
    while "nextCursor" in pages[-1]:
        pages.append(discovery.discover_tools(CATALOG, limit=limit, cursor=pages[-1]["nextCursor"]))
    assert [name for page in pages for name in names(page)] == [each.path for each in CATALOG.tools]
    assert {(page["summary"]["totalFunctions"], page["stamp"]) for page in pages} == {(5, CATALOG.stamp)}


@pytest.mark.parametrize("services", [[MAIL, replace(WIKI, tools=WIKI.tools[:1])], [WIKI, MAIL]])
def test_a_cursor_does_not_outlive_a_change_of_tools_or_their_order(services):
    cursor = discovery.discover_tools(CATALOG, limit=2)["nextCursor"]
    with pytest.raises(ConflictError, match="Start again"):
        discovery.discover_tools(Catalog(services), cursor=cursor)


def test_a_cursor_belongs_to_its_filters():
    cursor = discovery.discover_tools(CATALOG, limit=2)["nextCursor"]
    with pytest.raises(InvalidArgumentsError, match="same filters"):
        discovery.discover_tools(CATALOG, cursor=cursor, safety="read")


def test_changing_an_answer_does_not_change_the_catalog():
    discovery.discover_tools(CATALOG)["services"][0]["functions"][0]["inputSchema"].clear()
    discovery.get_tool_schema(CATALOG, "mail.search")["function"]["inputSchema"].clear()
    assert MAIL.tools[0].spec.input_schema == {"type": "object"}


@pytest.mark.parametrize(
    ("call", "given_input", "message"),
    [
        ("discover_tools", {"plugin_id": "x"}, "did you mean pluginId"),
        ("discover_tools", {"builtinOnly": "false"}, "must be a boolean"),
        ("discover_tools", {"limit": 0}, "at least 1"),
        ("discover_tools", {"limit": True}, "must be an integer"),
        ("discover_tools", {"safety": "A"}, "read, undoable, gated"),
        ("get_tool_schema", {}, "functionName is required"),
        ("list_tool_names", [], "one JSON object"),
        ("invoke_tool", {"functionName": "send", "timeoutMs": float("nan")}, "must be a number"),
    ],
)
def test_bad_input_names_the_key_and_the_fault(call, given_input, message):
    with pytest.raises(InvalidArgumentsError, match=message):
        discovery.check_input(call, given_input)


KEYS = st.sampled_from(sorted({key for schema in discovery.INPUT_SCHEMAS.values() for key in schema["properties"]}))
VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.text(), max_size=1)


@given(st.sampled_from([*discovery.INPUT_SCHEMAS, "other"]), st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_input_gets_json_or_one_of_our_errors(call, given_input):
    try:
        found = discovery.answer(CATALOG, call, given_input)
    except ToolcribError as error:
        found = error.to_dict()
    assert json.loads(json.dumps(found)) == found
