import json
import re
import tomllib
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from tests.support import ROOT, cli, cli_json, shared
from tests.support.local import file_server, fill, gateway_over, question
from toolcrib.config.packs import read_pack
from toolcrib.errors import ConfigError
from toolcrib.listing import Listing
from toolcrib.policy import classify, packs
from toolcrib.policy.decision import Facts, decide
from toolcrib.policy.startup import Startup
from toolcrib.rules import Pack


def recorded(name):
    return list(Listing.of_mcp_tools(json.loads(shared(f"data/catalogs/{name}.json").read_text())["tools"]).tools)


def test_a_shipped_pack_passes_the_checks_that_a_users_must():
    files = sorted(Path(packs.__file__).parent.glob("*.toml"))
    assert tuple(map(read_pack, files)) == packs.shipped_packs()
    assert all(f"`{file.stem}`" in (ROOT / "docs" / "packs.md").read_text() for file in files)


def test_a_tool_that_no_longer_fits_falls_back_to_inference():
    specs = recorded("git")
    assert classify(specs, connector="anything")["git_add"].safety == "undoable"
    changed = [replace(spec, definition={**spec.definition, "description": "Adds and pushes"}) for spec in specs[5:6]]
    verdicts = classify([*specs[:5], *changed, *specs[6:]])
    assert [(verdicts[name].safety, verdicts[name].pack) for name in ("git_add", "git_reset")] == [
        ("gated", None),
        ("undoable", "git"),
    ]


@pytest.mark.parametrize("name", ["github", "atlassian", "notion", "supabase"])
def test_an_unproved_pack_lets_no_write_run(name):
    verdicts = classify(recorded(name)).values()
    every = [each for verdict in verdicts for each in (verdict, *(case.verdict for case in verdict.cases))]
    assert {verdict.pack for verdict in verdicts} == {name}
    assert {each.safety for each in every} == {"read", "gated"} and not any(each.demoted for each in every if each.undo)


@pytest.mark.parametrize(
    ("words", "variables", "runs"),
    [
        ("--headless --isolated", {}, True),
        ("--headless", {}, False),
        ("--isolated=false", {}, False),
        ("--isolated --no-isolated", {}, False),
        ("--isolated --storage-state=logins.json", {}, False),
        ("--isolated --cdp-endpoint ws://browser", {}, False),
        ("--isolated", {"PLAYWRIGHT_MCP_STORAGE_STATE": "logins.json"}, False),
    ],
)
def test_a_browser_moves_unasked_only_without_saved_logins(words, variables, runs):
    verdicts = classify(recorded("playwright"), startup=Startup(tuple(words.split()), tuple(variables.items())))
    decision = decide(verdicts["browser_navigate"], {"url": "https://example.com"}, Facts())
    assert (decision.action == "run", "--isolated" in decision.reason) == (runs, not runs)


@pytest.mark.slow
@pytest.mark.anyio
async def test_a_user_drafts_a_pack_and_their_rules_outrank_it(tmp_path, home):
    config, server = tmp_path / "toolcrib.toml", file_server(tmp_path / "bin", cwd=str(fill(tmp_path / "w", {"a": ""})))
    draft = cli("scan", "--pack", "--", server["command"], *server["args"]).stdout
    rules = """
[tools.save]
undo = { files = ["path"] }
phrases = ["jot down"]
[tools.run_shell]
when = [{ where = ["command=pwd", "cwd!~*"], safety = "read" }]
[tools.read_note]
approval = "always"
"""
    fill(home, {"packs/mine.toml": "\ufeff" + (draft + rules).replace("\n", "\r\n")})
    async with gateway_over(config, {"any": server}) as gateway:
        assert await question(gateway, "any.save", path="b") is None
        assert await question(gateway, "any.run_shell", command="pwd") is None
        assert await question(gateway, "any.run_shell", command="pwd", cwd=".")
        assert await question(gateway, "any.read_note", name="a")
        assert (await gateway.search("jot down")).results[0].path == "any.save"
        assert "depends on its arguments" in (await gateway.describe("any.run_shell")).types
    report = cli_json("scan", "--config", config)
    assert [(pack["proved"], pack["toolCount"]) for pack in report["connectors"][0]["packs"]] == [(False, 6)]
    assert [tool["method"] for tool in report["tools"] if tool.get("byArgument")] == ["run_shell"]
    async with gateway_over(config, {"any": server}, tools={"any.*": {"safety": "gated"}}) as gateway:
        assert await question(gateway, "any.save", path="b")
        assert await question(gateway, "any.run_shell", command="pwd")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 2", "Upgrade toolcrib"),
        ("name = 'a'", "version must be 1"),
        ("version = 1", "needs [definitions]"),
        ("version = 1\n[definitions]\na = '0'\n[tools.'db.a']\nsafety = 'read'", "without its connector"),
        (
            "version = 1\n[definitions]\na = '0'\n[tools.a]\nwhen = [{ where = ['x'], safety = 'read' }]",
            "not a condition",
        ),
        ("version = 1\n[definitions]\na = '0'\n[tools.a]\nsql = { argument = 'q', dialect = 'x' }", "one of: postgres"),
    ],
)
def test_a_faulty_pack_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=re.escape(cause)):
        read_pack(fill(tmp_path, {"a.toml": text}) / "a.toml")


def test_the_manuals_pack_loads(tmp_path):
    [example] = re.findall(r"```\n( +version = 1\n.*?)```", (ROOT / "docs" / "packs.md").read_text(), re.DOTALL)
    assert len(read_pack(fill(tmp_path, {"a.toml": example}) / "a.toml").rules) == 2


def test_a_pack_of_version_1_is_read_whole():
    file = ROOT / "tests" / "release" / "fixtures" / "pack1" / "notes.toml"
    pack = read_pack(file)
    assert pack == Pack.from_table(tomllib.loads(file.read_text()))
    assert all(asdict(pack).values()) and len(pack.rules) == len(pack.definitions) == 3
