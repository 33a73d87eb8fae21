"""One suite for the gate, through every door."""

import contextlib
import json
import re

import pytest
from anyio.from_thread import start_blocking_portal

import toolcrib
from tests.cli.conftest import shell  # noqa: F401
from tests.support import ROOT, mock_server
from tests.support.console import serving
from tests.support.desk import NUMBER, takes
from tests.support.gateway_client import served, write_config
from tests.support.site import running_site
from toolcrib.cli.app import main

TOOLS = [{"name": name, "inputSchema": takes(id=NUMBER)} for name in ("list_tickets", "delete_ticket")]


class Door:
    """`call` and `resume` go through the door. Whatever comes back, the journal says what the gate did."""

    def __init__(self, call, resume):
        self.call, self.resume = call, resume


def library(config, enter, portal, **_):
    gateway = enter(toolcrib.open(config))

    def call(name, arguments):
        with contextlib.suppress(toolcrib.ToolcribError):
            portal.call(gateway.invoke_tool, f"desk.{name}", arguments)

    return Door(call, lambda run_id: portal.call(gateway.resume, run_id))


def command_line(config, monkeypatch, **_):
    def run(*words):
        monkeypatch.setattr("sys.argv", ["toolcrib", *words])
        with pytest.raises(SystemExit):
            main()

    return Door(
        lambda name, arguments: run("call", f"desk.{name}", json.dumps(arguments), "--config", str(config)),
        lambda run_id: run("resume", run_id),
    )


def script(config, enter, portal, **_):
    client = enter(enter(served(config)).connect())
    return Door(
        lambda name, arguments: portal.call(client.call_tool, "execute", {"code": f"await desk.{name}({arguments})"}),
        lambda run_id: portal.call(client.call_tool, "execute", {"resume": run_id}),
    )


def direct(config, enter, portal, **_):
    client = enter(enter(served(config, "direct")).connect())
    return Door(
        lambda name, arguments: portal.call(client.call_tool, f"desk__{name}", arguments),
        lambda run_id: portal.call(client.call_tool, "resume", {"runId": run_id}),
    )


def http(config, enter, portal, **_):
    embedded = toolcrib.testing.FakeConnector("unused")
    client = portal.call(enter(running_site(config.parent, config.read_text(), desk=embedded)).caller)
    return Door(
        lambda name, arguments: portal.call(lambda: client.invoke(f"desk.{name}", **arguments)),
        lambda run_id: portal.call(client.post, f"/api/runs/{run_id}/resume"),
    )


def console(config, stack, **_):
    person = stack.enter_context(serving(config=config)).operator()
    stack.callback(person.close)
    return Door(
        lambda name, arguments: person.submit(f"/tools/desk.{name}", json=json.dumps(arguments)),
        lambda run_id: person.submit(f"/runs/{run_id}", action="resume"),
    )


@pytest.fixture(params=[library, command_line, script, direct, http, console], ids=lambda door: door.__name__)
def door(request, tmp_path, monkeypatch, shell):  # noqa: F811
    config = write_config(tmp_path, {"limits": {"resume_wait_seconds": 0.01}}, desk={"tools": TOOLS})
    with start_blocking_portal() as portal, contextlib.ExitStack() as stack:

        def enter(manager):
            return stack.enter_context(portal.wrap_async_context_manager(manager))

        yield request.param(config, enter=enter, portal=portal, stack=stack, monkeypatch=monkeypatch)


def test_the_gate_is_the_same(door, tmp_path, shell, capfd):  # noqa: F811
    def sent():
        return [(name, arguments["id"]) for name, arguments in mock_server.calls(tmp_path / "desk.log")]

    def waiting():
        capfd.readouterr()
        return shell.json("approvals")["pending"]

    door.call("list_tickets", {"id": 1})
    door.call("delete_ticket", {"id": "wrong"})
    assert (sent(), waiting()) == ([("list_tickets", 1)], [])

    for number, verdict in ((2, "deny"), (3, "approve")):
        door.call("delete_ticket", {"id": number})
        [call] = waiting()
        door.resume(call["runId"])
        assert (call["arguments"], sent()) == ({"id": number}, [("list_tickets", 1)])
        shell(verdict, call["planId"])
        door.resume(call["runId"])
        door.resume(call["runId"])
    assert (sent(), waiting()) == ([("list_tickets", 1), ("delete_ticket", 3)], [])

    shell("allow", "desk.delete_ticket", "--where", "id<=4", "--config", tmp_path / "toolcrib.toml")
    for number in (4, 5):
        door.call("delete_ticket", {"id": number})
    assert (sent()[2:], [call["arguments"] for call in waiting()]) == ([("delete_ticket", 4)], [{"id": 5}])


def test_no_door_reaches_past_the_front():
    source = ROOT / "src" / "toolcrib"
    doors = [source / "library.py", *(file for name in ("cli", "serve") for file in (source / name).rglob("*.py"))]
    reaching = re.compile(r"(front|origin|person)\.(hub|store|vault)\b")
    assert [file.name for file in doors if reaching.search(file.read_text("utf-8"))] == []
