"""Tools whose name and description point different ways."""

import json

import pytest

from tests.support import shared
from tests.support.classified import judged, tool
from toolcrib.config import ConnectorConfig
from toolcrib.connectors.openapi import OpenApiConnector
from toolcrib.listing import Listing, ToolSpec
from toolcrib.policy import classify

HINT = {"readOnlyHint": True}
TEXT = {"type": "string"}


@pytest.mark.parametrize(
    "name",
    [
        *("get_or_create_user", "getOrCreateUser", "findOneAndUpdate", "get_and_lock", "retrieve_and_rotate_key"),
        *("list_and_delete", "list_clear", "check_in_guest", "cache_flush", "hdel", "getset"),
        *("search_index_rebuild", "compute_create_instance", "compute_instances_stop", "get_guild_ban"),
    ],
)
def test_a_write_among_reading_words_waits_whatever_the_hint(name):
    assert judged(tool(name, hints=HINT)).safety == "gated"


@pytest.mark.parametrize(
    "description",
    [
        "Get or set the volume.",
        "Get/set the volume.",
        "List, create, or delete branches",
        "Read an email, marking it as read.",
        "Get a link for a file, creating one if none exists.",
        "Get a user. If the user does not exist, it will be created.",
        "Search for a file and delete it.",
        "Classify an email and apply the label.",
        "Get an attachment and save it locally.",
        "Check off a task.",
        "Book a cab.",
        "Provides CRUD operations on issues.",
        "Show (unhide) some rows.",
        "Lint the given files.",
        "Run an analysis with the vendor's CLI.",
    ],
)
def test_a_write_in_the_description_outweighs_the_name_and_the_hint(description):
    assert judged(tool("get_thing", description, hints=HINT)).safety == "gated"


@pytest.mark.parametrize(
    ("name", "description"),
    [
        ("get_guild_ban", "Get a ban."),
        ("get_config", "Get the configuration. Use set_config to change it."),
        ("get_invoice", "Retrieves an invoice, including the date that it was created."),
        ("list_stores", "List all App Configuration\nstores available. Stores are listed by name."),
        ("list_orders", "List orders, showing the newest first."),
        ("check_slot", "Check whether a slot is free before creating a booking."),
        ("search_docs", "Search docs on how to create, update and delete resources."),
        ("compute_distance", ""),
        ("get_broadcast", "Retrieve one broadcast."),
        ("check_job", "Check how a job stands. Stop asking once its failure is unrecoverable."),
        ("page", "Extracts content from a URL."),
    ],
)
def test_a_read_may_speak_of_writes(name, description):
    assert judged(tool(name, description)).safety == "read"


@pytest.mark.parametrize("name", ["return_order", "give_kudos", "tell_user"])
def test_giving_something_is_not_returning_a_value(name):
    assert judged(tool(name, name.replace("_", " the "))).safety == "gated"


@pytest.mark.parametrize(
    "spec",
    [
        tool("http_request", "Make a request", ["url", "method"]),
        tool("fetch", "Fetches a URL", ["url", "method"], HINT),
        tool("fetch", "Fetches a URL", ["url"], method={"enum": ["GET", "POST"], "default": "POST"}),
        tool("graphql", "Query the GraphQL API", ["query"], HINT),
        tool("query_database", "Query the database", ["query"]),
        tool("query", "Execute AQL queries", ["query"]),
        tool("query", "Run a query", ["query"]),
        tool("execute_query", "Execute a PromQL or SQL query", ["query_string"]),
        tool("compute", "Commands for virtual machines", ["intent"], command=TEXT),
        tool("pipeline_run", "Retrieve a run", ["action"], action={"enum": ["get", "cancel"]}),
    ],
)
def test_a_tool_that_sends_any_request_or_query_waits(spec):
    assert judged(spec).safety == "gated"


@pytest.mark.parametrize(
    "spec",
    [
        tool("query", "Run a read-only SQL query", ["sql"]),
        tool("query_metrics", "Execute a PromQL query", ["query"]),
        tool("search_issues", "Search with JQL", ["query"]),
        tool("execute_range_query", "Execute a PromQL query over a range", ["query"]),
        tool("pipeline_run", "Retrieve a run", ["action"], action={"enum": ["get", "list"]}),
        tool("fetch", "Fetches a URL", ["url"], method={"enum": ["GET", "HEAD"]}),
    ],
)
def test_a_query_that_can_only_read_runs(spec):
    assert (judged(spec).safety, judged(spec).gated_arguments) == ("read", ())


@pytest.mark.parametrize(
    ("argument", "schema"),
    [
        ("method", TEXT),
        ("method", {"enum": ["GET", "DELETE"], "default": "GET"}),
        ("responseFilePath", {"description": "A file to save the body to."}),
        ("outputDirPath", TEXT),
    ],
)
def test_only_the_optional_argument_that_writes_is_gated(argument, schema):
    verdict = judged(tool("fetch", "Fetches a URL", ["url"], **{argument: schema}))
    assert (verdict.safety, verdict.gated_arguments) == ("read", (argument,))


@pytest.mark.parametrize("thing", ["db_cluster_config", "load_balancer", "reserved_ip", "application", "broadcast"])
def test_an_edit_of_a_running_system_waits_though_it_can_be_put_back(thing):
    verdict = judged(tool(f"update_{thing}", required=["id", "size"]), tool(f"get_{thing}", required=["id"]))
    assert (verdict.safety, "always wait" in verdict.note) == ("gated", True)


def test_a_reader_is_told_which_entity_even_where_that_is_optional():
    write = tool("hub_update", required=["hub", "status"])
    assert judged(write, tool("hub_get", hub=TEXT)).undo.read == {"hub": "$arguments.hub"}


def test_recorded_discoveries_agree_except_where_they_are_marked_as_defects():
    better = {
        "two-readers": {"update_ticket": "undoable"},
        "reader-with-optional-arg": {"update_ticket": "undoable"},
        "no-id-arg": {"set_setting": "undoable"},
        "wrong-entity": {"update_project": "gated"},
        "create-as-A": {"add_comment": "gated"},
        "first-id-alphabetically": {"update_ticket": "gated"},
        "writer-as-reader": {"resolve_alert": "gated", "update_alert": "gated"},
        "annotations-ignored": {"format_volume": "gated", "whoami": "read"},
    }
    safeties = {"A": "undoable", "B": "read", "C": "gated"}
    for case in json.loads(shared("cases/discover.json").read_text("utf-8"))["cases"]:
        verdicts, expected = classify(Listing.of_mcp_tools(case["input"]["tools"]).tools), case["expected"]
        wanted = {each["name"]: safeties[each["reversibility_class"]] for each in expected["tools"]}
        assert {name: each.safety for name, each in verdicts.items()} == wanted | better.get(case["id"], {}), case["id"]
        if "better" not in case:
            assert [name for name, each in verdicts.items() if each.demoted] == expected["demoted"]
            assert [name for name, each in verdicts.items() if each.unreadable] == expected["unreadable"]


@pytest.mark.slow
@pytest.mark.anyio
async def test_real_operations_are_sorted_without_their_http_methods():
    reads, writes = [], []
    for path in sorted(shared("data/openapi").glob("*.[jy]*")):
        connector = OpenApiConnector(ConnectorConfig(name=path.stem, openapi=str(path)))
        specs = (await connector.list_tools()).tools
        await connector.close()
        bare = [{"description": spec.description.replace(f"{spec.http_method} /", "/")} for spec in specs]
        verdicts = classify(
            [ToolSpec(spec.definition | text | {"annotations": {}}) for spec, text in zip(specs, bare, strict=True)]
        )
        for spec in specs:
            (reads if spec.http_method in ("GET", "HEAD", "OPTIONS") else writes).append(verdicts[spec.name].safety)
    assert writes.count("read") <= 0.003 * len(writes)
    assert reads.count("read") >= 0.9 * len(reads) > 0
