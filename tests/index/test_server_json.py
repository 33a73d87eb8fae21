import hashlib
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import cli_json
from tests.support.caps import capped
from tests.support.index import entry, node_package, serving, write_index
from toolcrib.errors import InputError
from toolcrib.home import Home
from toolcrib.index.plan import Plan
from toolcrib.index.server_json import entry_from_server_json

PACKAGE = {"registryType": "npm", "identifier": "acme-notes", "version": "1.0.0", "transport": {"type": "stdio"}}
KEY = {"name": "NOTES_KEY", "isRequired": True, "isSecret": True}


def server(**more):
    return {"name": "org.example/notes-mcp", "description": "Keeps\nnotes.", "version": "1.0.0", **more}


def starts(document, **given):
    return Plan.of(entry_from_server_json(document, "server.json"), Home.find(), given).preview()["starts"]


def test_arguments_and_variables_become_settings(tmp_path):
    arguments = [
        {"type": "positional", "value": "serve"},
        {"type": "positional", "valueHint": "target_dir", "format": "filepath", "isRequired": True},
        {"type": "named", "name": "--port", "default": 8080},
        {"type": "named", "name": "--log-level"},
        {"type": "named", "name": "--mount", "value": "{from}:{kept}", "variables": {"from": {"default": "a"}}},
    ]
    package = {**PACKAGE, "packageArguments": arguments, "environmentVariables": [KEY, {"name": "NOTES_COLOUR"}]}
    table = starts(server(packages=[{"registryType": "oci"}, package]), target_dir=str(tmp_path), NOTES_KEY="hunter2")
    assert table["args"] == ["serve", str(tmp_path), "--port", "8080", "--mount", "a:{kept}"]
    assert table["env"] == {"NOTES_KEY": "<NOTES_KEY>"}


def test_the_older_snake_case_spelling_reads_the_same():
    variables = [{"name": "NOTES_KEY", "is_required": True, "is_secret": True}]
    older = {"registry_name": "npm", "name": "acme-notes", "version": "1.0.0", "environment_variables": variables}
    assert starts(server(packages=[older])) == starts(server(packages=[{**PACKAGE, "environmentVariables": [KEY]}]))


def test_a_remote_fills_its_url_and_keeps_its_header_secret():
    header = {"name": "Authorization", "value": "Bearer {key}", "isSecret": True, "variables": {"key": {}}}
    remote = {"type": "sse", "url": "https://{team}.example.org/sse", "variables": {"team": {}}, "headers": [header]}
    assert starts(server(remotes=[remote]), team="acme", key="hunter2") == {
        "url": "https://acme.example.org/sse",
        "transport": "sse",
        "headers": {"Authorization": "Bearer <key>"},
    }


@pytest.mark.parametrize(
    ("package", "cause"),
    [
        ({**PACKAGE, "version": "latest"}, "exact SemVer"),
        ({**PACKAGE, "identifier": "--registry=x"}, "package name"),
        ({**PACKAGE, "registryType": "oci"}, "no npm or PyPI package"),
        ({**PACKAGE, "transport": {"type": "streamable-http"}}, "over stdio"),
    ],
)
def test_what_cannot_be_installed_exactly_is_refused(package, cause):
    with pytest.raises(InputError, match=cause):
        starts(server(packages=[package]))


KEYS = st.sampled_from(["name", "value", "type", "variables", "default", "choices", "description", "a"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "named", "{a}", "${a}", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@given(st.sampled_from([*PACKAGE, "packageArguments", "environmentVariables", "fileSha256"]), JSON, st.booleans())
@capped()
def test_any_malformed_file_gives_a_plan_or_a_message(key, value, listed):
    try:
        assert starts(server(packages=[{**PACKAGE, key: [value] if listed else value}]))["command"]
    except InputError as error:
        assert error.message.endswith(".")


def add(tmp_path, document, *more, status=0):
    (tmp_path / "server.json").write_text(json.dumps(document), encoding="utf-8-sig")
    return cli_json("add", tmp_path / "server.json", "--yes", *more, status=status)


def test_a_withdrawn_or_revoked_server_is_refused(npm, tmp_path):
    document = server(packages=[PACKAGE])
    withdrawn = {"server": document, "_meta": {"io.modelcontextprotocol.registry/official": {"status": "deleted"}}}
    revoking = write_index(tmp_path, entry(lifecycle="revoked"))
    errors = [add(tmp_path, withdrawn, status=2), add(tmp_path, document, "--index", revoking, status=2)]
    assert ({error["error"]["code"] for error in errors}, npm.requests) == ({"TOOL_INDEX_ENTRY_UNAVAILABLE"}, [])


@pytest.mark.slow
def test_a_package_is_added_only_if_its_hash_holds(npm, tmp_path):
    npm.publish(node_package())
    wrong = server(packages=[{**PACKAGE, "fileSha256": "0" * 64}])
    assert add(tmp_path, wrong, status=1)["error"]["code"] == "TOOL_INDEX_PACKAGE_MISMATCH"
    package = {**PACKAGE, "fileSha256": hashlib.sha256(npm.archives["acme-notes"]).hexdigest()}
    add(tmp_path, server(packages=[{**package, "environmentVariables": [KEY]}]), "--set", "NOTES_KEY=hunter2")
    assert cli_json("call", "notes.getSettings")["result"]["env"] == "hunter2"


def test_a_remote_that_wants_a_login_is_added_unscanned(tmp_path, home):
    with serving(lambda request: request.reply(401, WWW_Authenticate="Bearer", Content_Length=0)) as (url, _):
        added = add(tmp_path, server(remotes=[{"type": "streamable-http", "url": f"{url}/mcp"}]))
    assert added["loginRequired"] and url in (home / "toolcrib.toml").read_text()


REMOTE = """
import socket, uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("notes")
server.tool(name="get_note")(lambda: "Buy milk")
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
"""


@pytest.mark.slow
def test_a_remote_is_added_called_and_removed(tmp_path, home):
    with subprocess.Popen([sys.executable, "-c", REMOTE], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            add(tmp_path, server(remotes=[{"type": "streamable-http", "url": url}]))
            assert cli_json("call", "notes.get_note")["result"] == "Buy milk"
        finally:
            process.kill()
    cli_json("remove", "notes")
    assert "notes" not in (home / "toolcrib.toml").read_text()
