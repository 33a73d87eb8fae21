"""The outputs of the format's original reader, with its defects mended."""

import json

import pytest
from jsonschema_rs import Draft202012Validator

from tests.support import shared
from tests.support.index import write_files, write_index
from toolcrib.index import PackageIndexError, index_schema, search_index, select_package, validate_index

pytestmark = pytest.mark.anyio

FILES = {
    name: json.loads(shared(f"cases/index-{name}.json").read_bytes())
    for name in ("validate", "search", "resolve", "installed")
}
VALID = {"valid": True, "validByJsonSchemaAlone": True}
BETTER = {
    "version-empty-prerelease-parts": {"errorPaths": ["packages.0.packageVersion"], "validByJsonSchemaAlone": False},
    "title-81-emoji": VALID,
    "index-search-013": {"installSources": ["@acme/zeta@1.0.0"]},
    "index-search-015": {"installSources": ["@acme/mail@0.3.1"]},
    "index-resolve-016": {"error": "TOOL_INDEX_ENTRY_UNAVAILABLE"},
    "index-resolve-023": {"error": "TOOL_INDEX_AMBIGUOUS"},
}


def cases(name, skip=()):
    chosen = [case for case in FILES[name]["cases"] if case["id"] not in skip]
    rows = [pytest.param(case["input"], BETTER.get(case["id"], case["expected"]), id=case["id"]) for case in chosen]
    return pytest.mark.parametrize(("given", "expected"), rows)


def index_file(name, folder):
    if name == "bundled":
        return shared("data/firedrill/firedrill-index.json")
    return write_index(folder, *FILES["search"]["indexes"][name]["packages"])


async def outcome(work):
    try:
        return await work
    except PackageIndexError as error:
        return {"error": error.code}


def comparable(expected):
    return {key: value.removeprefix("framework.") if key == "error" else value for key, value in expected.items()}


def without_paths(tool):
    return tool and {key: value for key, value in tool.items() if key != "indexSource"}


@cases("validate")
def test_validation(given, expected):
    try:
        validate_index(given["index"], portable=True)
        paths = []
    except PackageIndexError as error:
        paths = error.details["errorPaths"]
    assert paths == expected.get("errorPaths", [])
    by_schema = Draft202012Validator(index_schema(portable=True)).is_valid(given["index"])
    assert by_schema == expected["validByJsonSchemaAlone"]


@cases("search", skip=["index-search-030"])
async def test_search(given, expected, tmp_path):
    page = await outcome(search_index(**{**given, "index": index_file(given["index"], tmp_path)}))
    tools = page.get("tools", [])
    page |= {"installSources": [tool["installSource"] for tool in tools], "tools": list(map(without_paths, tools))}
    assert {key: page.get(key) for key in expected} == comparable(expected)


@pytest.mark.parametrize("ranked", [False, True])
async def test_sending_email_finds_both_mail_services(ranked, tmp_path):
    page = await search_index("send email", index=index_file("bundled", tmp_path), ranked=ranked, limit=5)
    assert {"gmail", "resend"} <= {tool["id"] for tool in page["tools"]}


async def test_ranking_puts_a_package_before_a_passing_mention(tmp_path):
    page = await search_index("mail", index=index_file("team", tmp_path), ranked=True)
    assert [tool["id"] for tool in page["tools"]] == ["mail", "zeta"]


@cases("resolve")
async def test_selection(given, expected, tmp_path):
    async def selected():
        tool = await select_package(given["selector"], index=index_file(given["index"], tmp_path))
        return {"tool": without_paths(tool)}

    assert await outcome(selected()) == comparable(expected)


@cases("installed")
async def test_installed_declarations(given, expected, tmp_path):
    write_files(tmp_path / "node_modules" / "@acme" / "notes", given["installedFiles"] or {})
    write_index(tmp_path, *FILES["installed"]["index"]["packages"])
    [tool] = (await search_index(index="index.json", root=tmp_path))["tools"]
    assert {key: tool[key] for key in expected} == expected
    assert ("installProblem" in tool) != expected["installed"]
