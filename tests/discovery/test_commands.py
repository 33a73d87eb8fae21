import ast
import json

import pytest

from tests.support import cli, cli_json

pytestmark = pytest.mark.slow


@pytest.fixture
def source(tmp_path):
    files = [{"name": "read_file", "description": "Read \x1b[31ma file."}, {"name": "delete_file"}]
    servers = [{"name": "files", "tools": files}, {"name": "mail", "tools": [{"name": "send_mail"}]}]
    (tmp_path / "catalog.json").write_text(json.dumps({"servers": servers}))
    return "--catalog", tmp_path / "catalog.json"


def test_tools_filters_and_pages(source):
    first = cli_json("tools", *source, "--safety", "gated", "--limit", 1)
    assert first["summary"]["byPlugin"] == {"files": 1, "mail": 1}
    second = cli("tools", *source, "--safety", "gated", "--cursor", first["nextCursor"]).stdout
    assert ("mail.send_mail" in second, "delete_file" in second) == (True, False)


def test_tools_shows_control_characters_as_text(source):
    assert "files.read_file  read  Read \\x1b[31ma file." in cli("tools", *source, "--name-contains", "READ").stdout


def test_docs_writes_a_reference_or_a_stub_for_each_connector(source, tmp_path):
    assert "### `mail.send_mail`" in cli("docs", *source).stdout
    assert "--output FOLDER" in cli("docs", *source, "--format", "python", status=2).stderr
    cli("docs", *source, "--format", "python", "-o", tmp_path / "stubs")
    declared = {path.name: ast.parse(path.read_text()).body[-1].target.id for path in (tmp_path / "stubs").iterdir()}
    assert declared == {"files.pyi": "files", "mail.pyi": "mail"}
