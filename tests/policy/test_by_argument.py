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
