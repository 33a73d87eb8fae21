"""The manual's examples run, its configs load, and its commands and links exist."""

import re
import shlex
import subprocess
import sys

import click
import pytest

import toolcrib
from tests.support import ROOT, reference_server
from tests.support.desk import connector_toml
from toolcrib.cli.app import toolcrib as root
from toolcrib.config import load_config
from toolcrib.home import Home

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def blocks(language, pages):
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in pages
        for number, block in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    ]


@pytest.mark.parametrize("code", blocks("python", PAGES))
def test_a_python_example_runs(code, tmp_path):
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.anyio
@pytest.mark.parametrize("code", blocks("python", [README]))
async def test_the_script_in_the_readme_does_what_its_comments_say(code, tmp_path):
    (tmp_path / "plan.md").write_text("ship it")
    memory = connector_toml("memory", reference_server("memory"), env={"MEMORY_FILE_PATH": str(tmp_path / "graph")})
    (tmp_path / "config.toml").write_text(connector_toml("files", reference_server("filesystem", tmp_path)) + memory)
    async with toolcrib.open(tmp_path / "config.toml") as gateway:
        outcome = await gateway.execute(code)
    assert (outcome.writes[0]["undoable"], outcome.pending[0]["path"]) == (True, "memory.delete_entities")
    assert (tmp_path / "plan.md").read_text() == "SHIP IT"


@pytest.mark.parametrize("text", blocks("toml", PAGES))
def test_a_config_example_loads(text, tmp_path, home):
    (tmp_path / "toolcrib.toml").write_text(text, encoding="utf-8")
    assert load_config(tmp_path / "toolcrib.toml", Home.at(home)).path == tmp_path / "toolcrib.toml"


@pytest.mark.parametrize("text", blocks("sh", [README, *PAGES]))
def test_a_shell_example_uses_only_commands_and_flags_that_exist(text):
    for line in re.findall(r"^toolcrib (.*)", text.replace("\\\n", " "), re.MULTILINE):
        words, command = shlex.split(line, comments=True), root
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        own = words[: words.index("--")] if "--" in words else words
        flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        assert {word.partition("=")[0] for word in own if word.startswith("--")} <= flags, line


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    links = {
        page: {(page.parent / link).resolve() for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))}
        for page in [README, *PAGES]
    }
    assert [link for found in links.values() for link in found if not link.exists()] == []
    assert set(PAGES) <= links[README]
