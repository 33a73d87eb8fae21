import sys

import pytest

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.base import CallContext
from toolcrib.connectors.functions import ModuleConnector
from toolcrib.errors import ConnectorError

pytestmark = pytest.mark.anyio

MARKED = '''\
"""Shapes."""
from __future__ import annotations
from dataclasses import dataclass
from toolcrib.connectors.functions import ToolContext, tool
print("loading")

@dataclass
class Box:
    side: int

def helper(): ...

@tool(category="geometry")
def area(box: Box, context: ToolContext) -> int:
    return box.side ** 2
'''


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(file, source, target=None, encoding="utf-8"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_bytes(source.encode(encoding))
        return ModuleConnector(ConnectorConfig("app", tmp_path, python=target or file))

    return write


async def names(connector):
    return [spec.name for spec in (await connector.list_tools()).tools]


@pytest.mark.parametrize(
    ("file", "target"),
    [("json.py", None), ("shapes.py", "shapes"), ("my tools/a-b.py", None), ("geometry/flat.py", "geometry.flat")],
)
async def test_marked_functions_load_from_a_file_or_a_module(module, capsys, file, target):
    connector = module(file, MARKED, target)
    assert await names(connector) == ["area"]
    assert (await connector.call("area", {"box": {"side": 3}}, CallContext()))["structuredContent"] == 9
    assert capsys.readouterr() == ("", "loading\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_file_loads_however_it_was_saved(module, encoding):
    assert await names(module("shapes.py", MARKED.replace("\n", "\r\n"), encoding=encoding)) == ["area"]


async def test_a_module_with_no_marks_gives_its_own_public_functions(module):
    source = "from shutil import rmtree\ndef one(): ...\ndef two(): ...\ndef _private(): ...\n"
    assert await names(module("plain.py", source)) == ["one", "two"]
    assert await names(module("plain.py", source + "__all__ = ['two']")) == ["two"]


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("\n1 / 0", None, r"ZeroDivisionError.*bad\.py, line 2"),
        ("def (", None, "SyntaxError.*line 1"),
        ("raise SystemExit(3)", None, "SystemExit"),
        ("import absent_package", None, "absent_package.*Install it"),
        ("x = 1", None, "has no tools"),
        ("", "absent.py", "absent.py"),
    ],
)
async def test_a_module_that_cannot_load_says_why(module, source, target, message):
    with pytest.raises(ConnectorError, match=message):
        await module("bad.py", source, target).list_tools()
