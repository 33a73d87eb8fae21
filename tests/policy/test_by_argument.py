import json

import pytest

from toolcrib.listing import ToolSpec
from toolcrib.policy import classify
from toolcrib.policy.decision import Facts, Grant, decide
from toolcrib.policy.startup import Startup

TEXT = {"type": "string"}
POSTGRES = Startup(("server", "--dsn=postgresql://db/shop"))


def verdict(name, description="", startup=None, http=None, **properties):
    required = [each for each, schema in properties.items() if "default" not in schema]
    definition = {
        "name": name,
        "description": description,
        "inputSchema": {"properties": properties, "required": required},
    }
    return classify([ToolSpec(definition, http, http and f"/{name}")], startup=startup)[name]


def one_of(*values, **more):
    return {**TEXT, "enum": list(values), **more}


def runs(verdict, facts=None, /, **arguments):
    return decide(verdict, arguments, facts or Facts()).action == "run"


def test_a_call_reads_when_its_action_does():
    actions = one_of("list", "get_status", "delete", "get_or_create", "export", default="list")
    tool = verdict("manage_tabs", action=actions, output_path={**TEXT, "default": ""})
    assert (tool.safety, "depends on its arguments" in tool.note) == ("gated", True)
    assert [value for value in actions["enum"] if runs(tool, action=value)] == ["list", "get_status"]
    assert runs(tool) and not runs(tool, action="list", output_path="a.txt")


def holding(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("field", "schema", "value"),
    [
        ("script", TEXT, "submit()"),
        ("action", one_of("show", "delete"), "delete"),
        ("output_path", TEXT, "a.txt"),
        ("mark_as_read", {"type": "boolean"}, True),
    ],
)
def test_a_read_waits_when_it_is_given_a_risky_field_inside_an_argument(field, schema, value):
    risky, plain = holding(id=TEXT, **{field: schema}), holding(id=TEXT)
    tool = verdict("get_report", params={"anyOf": [risky, TEXT]})
    assert (tool.safety, tool.gated_arguments) == ("read", (f"params.{field}",))
    assert runs(tool, params={"id": "1"}) and runs(tool, params="1")
    assert not runs(tool, params={field: value}) and not runs(tool, params=json.dumps({field: value}))

    tool = verdict("get_report", steps={"items": {"oneOf": [holding(options=plain), holding(options=risky)]}})
    assert runs(tool, steps=[{"options": {"id": "1"}}])
    assert not runs(tool, steps=[{"options": {"id": "1"}}, {"options": {field: value}}])


def test_a_field_that_writes_by_default_gates_the_argument_that_holds_it():
    options = holding(action=one_of("keep", "delete", default="delete"))
    assert verdict("get_messages", options=options).safety == "gated"
    optional = verdict("get_messages", options={**options, "default": None})
    assert runs(optional) and not runs(optional, options={})


def test_an_unrelated_option_does_not_excuse_a_read_that_says_it_saves_a_file():
    about, flag = "Get the report and download it to disk.", {"type": "boolean", "default": False}
    assert verdict("get_report", about, overwrite=flag).safety == "gated"
    assert verdict("get_report", about, options=holding(overwrite=flag)).safety == "gated"
    assert verdict("get_report", about, options=holding(path=TEXT)).safety == "gated"


def test_the_search_for_risky_fields_ends_in_a_schema_that_holds_itself():
    again = {"$ref": "#"}
    schema = {"properties": {"script": TEXT} | {f"part{n}": again for n in range(50)}, "items": again}
    tool = classify([ToolSpec({"name": "get_tree", "inputSchema": schema})])["get_tree"]
    assert runs(tool, part0={}) and not runs(tool, part0={"script": "x"})
    assert len(tool.note) < 600


def test_an_http_client_reads_with_get():
    tool = verdict("http_request", "Send an HTTP request.", url=TEXT, method=TEXT)
    assert [each for each in ("GET", "HEAD", "POST", "GET ") if runs(tool, url="a", method=each)] == ["GET", "HEAD"]


@pytest.mark.parametrize(
    ("name", "properties", "arguments"),
    [
        ("shell", {"command": one_of("ls", "rm")}, {"command": "ls"}),
        ("create_monitor", {"method": one_of("GET", "POST")}, {"method": "GET"}),
        ("uptime_monitor", {"method": one_of("GET", "POST")}, {"method": "GET"}),
        ("manage_permission", {"action": one_of("read", "write")}, {"action": "read"}),
        ("grant", {"action": one_of("list", "delete")}, {"action": "list"}),
        ("manage", {"action": one_of("list", "delete"), "script": TEXT}, {"action": "list", "script": "x"}),
        ("manage", {"action": one_of("get", "set"), "method": TEXT}, {"action": "get", "method": "DELETE"}),
    ],
)
def test_a_value_that_reads_is_not_always_what_the_call_does(name, properties, arguments):
    assert not runs(verdict(name, **properties), **arguments)


def test_sql_is_read_in_the_dialect_of_the_connection_string():
    tool = verdict("run_query", startup=POSTGRES, sql=TEXT)
    assert runs(tool, sql="SELECT 1") and not runs(tool, sql="SELECT 1; DELETE FROM t") and not runs(tool)
    assert not runs(verdict("query", "Run a read-only SQL query.", POSTGRES, sql=TEXT), sql="COMMIT; DROP TABLE t")
    both = Startup(POSTGRES.words, (("OTHER", "mysql://db"),))
    for name, startup in [
        ("run_query", None),
        ("run_query", both),
        ("save_query", POSTGRES),
        ("run_migration", POSTGRES),
    ]:
        assert not runs(verdict(name, startup=startup, sql=TEXT), sql="SELECT 1")


def test_a_hosts_variable_names_the_dialect():
    tool = verdict("execute_sql", startup=Startup(variables=(("MYSQL_HOST", "db"),)), query=TEXT)
    assert runs(tool, query="SELECT `a` FROM t") and not runs(tool, query="DELETE FROM t")


def test_sql_is_checked_even_for_a_tool_that_promises_to_only_read():
    tool = verdict("execute_query", "Execute SELECT queries.", sql=TEXT)
    assert tool.safety == "read" and runs(tool, sql="SELECT count(*) FROM t")
    assert not runs(tool, sql="WITH gone AS (DELETE FROM t RETURNING 1) SELECT * FROM gone")
    assert not runs(tool, sql="SELECT 1; DROP TABLE t")


def test_a_guessed_dialect_lets_no_sql_run_that_would_have_asked():
    tool = verdict("read_query", "Get rows.", sql={**TEXT, "default": ""})
    assert runs(tool) and not runs(tool, sql="SELECT 1 SHUTDOWN")


def test_an_optional_method_beside_the_action_is_only_a_setting():
    tool = verdict("manage_indexes", operation=one_of("get", "create"), method=one_of("btree", "hash", default="btree"))
    assert runs(tool, operation="get") and not runs(tool, operation="create", method="hash")


@pytest.mark.parametrize(
    ("glob", "text", "covered"),
    [
        ("SELECT *", "SELECT 1", True),
        ("SELECT *", "SELECT 1; DELETE FROM t", False),
        ("SELECT *", "SELECT 1 INTO t", False),
        ("UPDATE t *", "UPDATE t SET a = 1", True),
        ("UPDATE t *", "UPDATE t SET a = 1; DROP TABLE t", False),
    ],
)
def test_a_standing_approval_of_some_sql_covers_no_more_than_it_seems_to(glob, text, covered):
    facts = Facts(grants=(Grant("grant", "ann", (f"sql~{glob}",)),))
    assert runs(verdict("execute", sql=TEXT), facts, sql=text) == covered


@pytest.mark.parametrize(
    ("name", "description", "safety"),
    [
        ("dialog_open", "Open a dialog with someone.", "gated"),
        ("views_push", "Push a view onto the stack.", "gated"),
        ("jobs_stepFailed", "Indicate that a step of a job failed to run.", "gated"),
        ("session_new", "Starts a session.", "gated"),
        ("pulls", "Open pull requests of a repository.", "read"),
        ("usage", "Report the usage of this month.", "read"),
    ],
)
def test_the_description_outweighs_a_get(name, description, safety):
    assert verdict(name, description, http="GET").safety == safety
