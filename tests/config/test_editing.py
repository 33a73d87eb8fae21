import subprocess
import sys
import tomllib

import pytest

from tests.support.config import connectors, write
from toolcrib.config import add_connector, connector_table, load_config, remove_connector, resolve
from toolcrib.errors import ConfigError
from toolcrib.home import Home

TEXT = """\
# Mine.
[connectors.a]
command = "é"  # why

[connectors.a.env]
K = "v"

# The rules.
[tools."a.*"]
hidden = true
"""


def names(path):
    return [connector.name for connector in load_config(path, Home.find()).connectors]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_adding_and_removing_leaves_the_file_byte_for_byte(tmp_path, encoding, newline):
    saved = TEXT.replace("\n", newline).encode(encoding)
    path = write(tmp_path / "a.toml", saved)
    add_connector(path, 'b "x"', {"command": "y", "env": {"A": "1"}})
    assert names(path) == ["a", 'b "x"']
    assert set(path.read_bytes().decode(encoding).replace(newline, "")).isdisjoint("\r\n")
    remove_connector(path, 'b "x"')
    assert path.read_bytes() == saved


def test_removing_keeps_the_comments_of_what_follows(tmp_path):
    remove_connector(path := write(tmp_path / "a.toml", TEXT), "a")
    assert path.read_text().split() == '# Mine. # The rules. [tools."a.*"] hidden = true'.split()  # noqa: SIM905


@pytest.mark.parametrize(
    "text",
    ['connectors = { a = { command = "x" } }', '[connectors]\na.command = "x"', '[connectors]\na = { command = "x" }'],
)
def test_tables_in_any_spelling_can_be_edited(tmp_path, text):
    add_connector(path := write(tmp_path / "a.toml", text), "b", {"command": "y", "env": {"A": "1"}})
    remove_connector(path, "a")
    assert tomllib.loads(path.read_text()) == {"connectors": {"b": {"command": "y", "env": {"A": "1"}}}}


@pytest.mark.parametrize(
    ("text", "name", "table", "words"),
    [
        (TEXT, "a", {"command": "y"}, "exists already"),
        (TEXT, "b", {"comand": "y"}, "Did you mean command"),
        ('[mcp_servers.a]\ncommand = "x"', "b", {"command": "y"}, "belongs to Codex"),
    ],
)
def test_a_refused_edit_changes_nothing(tmp_path, text, name, table, words):
    with pytest.raises(ConfigError, match=words):
        add_connector(path := write(tmp_path / "a.toml", text), name, table)
    assert path.read_bytes() == text.encode()


def test_processes_that_edit_at_once_lose_no_edit(tmp_path):
    code = (
        "import sys, pathlib; from toolcrib.config import add_connector\n"
        "for n in range(10): add_connector(pathlib.Path(sys.argv[1]), f'{sys.argv[2]}{n}', {'command': 'x'})"
    )
    path = tmp_path / "new" / "a.toml"
    writers = [subprocess.Popen([sys.executable, "-c", code, path, prefix]) for prefix in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(names(path)) == 30


def test_a_connectors_table_means_the_same_in_another_folder(tmp_path):
    write(tmp_path / "t", "filed")
    text = '[connectors.a]\ncommand = "x"\nargs = ["${file:t}", "$${V}"]\ninclude_tools = []\nidentities.i.file = "t"'
    before = connectors(tmp_path / "a.toml", text)["a"]
    add_connector(moved := tmp_path / "other" / "b.toml", "a", connector_table(before))
    after = resolve(load_config(moved, Home.find()).connectors[0])
    assert (after.args, after.cwd, after.include_tools) == (("filed", "${V}"), str(tmp_path), ())
    assert after.identity_secrets == {"i": "filed"}
