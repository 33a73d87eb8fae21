import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import node_file, program, shared
from toolcrib.catalog import Catalog, declarations

LANGUAGES = pytest.mark.parametrize("language", ["typescript", "python"])
PIECES = ["*/", "\n", "\r", "\u2028", "\0", '"', "'", "\\", "`", "#", "@ts-ignore", "type: ignore", "class", " ", "x"]
AWKWARD = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=6).map("".join)


def complaints(folder, language, sources):
    names = [f"m{number}.{'py' if language == 'python' else 'ts'}" for number in range(len(sources))]
    for name, source in zip(names, sources, strict=True):
        (folder / name).write_text(source, "utf-8")
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary"]
    if language == "typescript":
        command = [
            program("node"),
            str(node_file("typescript/bin/tsc")),
            "--strict",
            "--noEmit",
            "--moduleDetection",
            "force",
        ]
    done = subprocess.run([*command, *names], cwd=folder, capture_output=True, encoding="utf-8")
    assert bool(done.returncode) == bool(done.stdout), done.stderr
    return [line for line in done.stdout.splitlines() if "error" in line]


def one_tool(text, name="send", key="to"):
    member = {"enum": [text], "description": text, "default": text, "pattern": text}
    schema = {"type": "object", "properties": {key: member}, "required": [key]}
    return Catalog.from_dict({"name": name, "tools": [{"name": name, "description": text, "inputSchema": schema}]})


@LANGUAGES
def test_a_right_call_type_checks_and_a_wrong_one_does_not(tmp_path, language):
    types = one_tool("ann").describe("send.send", language).types
    calls = [f'{types}\nreply = send.send({{"to": {to}}})\n' for to in ('"ann"', "1")]
    if language == "typescript":
        calls = [call.replace("\nreply =", "\nconst reply =") for call in calls]
    assert {line[:2] for line in complaints(tmp_path, language, calls)} == {"m1"}


@LANGUAGES
def test_no_name_or_description_breaks_the_generated_code(tmp_path, language):
    sources = []

    @given(AWKWARD, AWKWARD, AWKWARD)
    def collect(text, name, key):
        catalog = one_tool(f"{text} escaped()", f"{name} escaped()", key)
        sources.append(catalog.describe(catalog.tools[0].path, language).types)

    collect()
    assert complaints(tmp_path, language, sources) == []


@pytest.mark.slow
@LANGUAGES
def test_the_declarations_of_real_servers_compile(tmp_path, language):
    servers = [json.loads(path.read_text("utf-8")) for path in sorted(shared("data/catalogs").glob("*.json"))]
    catalog = Catalog.from_dict({"servers": servers})
    sources = [declarations(service, language) for service in catalog.services]
    sources += [catalog.describe(tool.path, language).types for tool in catalog.tools]
    paths = [tool.path for tool in catalog.tools]
    sources += [catalog.describe(paths[start : start + 24 : 2], language).types for start in range(0, len(paths), 24)]
    assert complaints(tmp_path, language, sources) == []
