import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import cli_json, program
from tests.support.index import NODE_SERVER, entry, index_of, node_package, write_index
from toolcrib.index import validate_index
from toolcrib.index.spelling import default_id, first_sentence, slug


@pytest.fixture
def server(tmp_path):
    (tmp_path / "server.js").write_text(NODE_SERVER)
    return ["--", program("node"), tmp_path / "server.js"]


def publish(release, index, *more, status=0):
    return cli_json("index", "publish", release, "--index", index, *more, status=status)


def test_a_scan_becomes_a_portable_entry(server, tmp_path):
    index = tmp_path / "new.json"
    assert publish("@acme/notes-mcp@1.0.0", index, "--secret", "NOTES_KEY", *server)["created"]
    document = json.loads(index.read_text())
    validate_index(document, portable=True)
    [written] = document["packages"]
    assert written["tool"]["id"] == "notes"
    assert written["toolcrib"]["settings"] == [{"name": "NOTES_KEY", "secret": True}]
    assert written["toolcrib"]["operations"] == {
        "get_settings": {"name": "getSettings", "safety": "read", "description": "Show how it was started."},
        "delete_all": {"safety": "gated", "description": "Delete everything."},
    }


def test_an_update_keeps_its_place_its_lifecycle_and_what_the_keeper_wrote(server, tmp_path):
    old = entry(lifecycle="revoked", owner="platform", source={"kind": "npm", "integrity": f"sha512-{'A' * 86}=="})
    index = write_index(tmp_path, old, entry("other"))
    assert not publish("acme-notes@1.0.0", index, *server)["created"]
    publish("acme-notes@1.1.0", index, *server)
    updated, other, newer = json.loads(index.read_text())["packages"]
    assert {**updated, "tool": None, "toolcrib": None} == {**old, "tool": None, "toolcrib": None}
    assert (len(updated["tool"]["operations"]), other) == (2, entry("other"))
    assert (newer["lifecycle"], newer["owner"], newer["source"]) == ("active", "platform", {"kind": "npm"})


def test_a_failure_leaves_the_index_as_it_was(server, tmp_path):
    index = write_index(tmp_path, entry())
    before = index.read_bytes()
    publish("acme-notes@latest", index, *server, status=2)
    publish("acme-notes@1.0.0", index, *server[:2], "--eval", "process.exit(1)", status=1)
    assert index.read_bytes() == before


@pytest.mark.slow
def test_a_published_release_is_pinned_and_can_be_added(npm, tmp_path):
    pin, index = npm.publish(node_package()), tmp_path / "team.json"
    written = publish("acme-notes@1.0.0", index, "--id", "notes", "--arg=--quiet", "--yes")["entry"]
    assert (written["source"]["integrity"], written["toolcrib"]["program"]) == (pin, "notes")
    cli_json("add", "notes", "--index", index, "--yes")
    assert cli_json("call", "notes.getSettings")["result"]["args"] == ["--quiet"]


@given(st.text(max_size=300))
def test_any_name_and_description_can_be_spelled_in_the_format(text):
    title = first_sentence(text) or "Notes"
    validate_index(index_of(entry(tool_id=default_id(text), operations=[slug(text)], description=title)))
