"""One process loads and launches for many clients, each with its own folder and variables."""

from pathlib import Path

from tests.support.config import write
from toolcrib.config import adhoc_config, load_config, resolve
from toolcrib.connectors.mcp.launch import prepare
from toolcrib.environment import Environment
from toolcrib.home import Home


def window(folder: Path, **variables: str) -> Environment:
    write(folder / "bin" / "server", "#!/bin/sh\n").chmod(0o755)
    return Environment(folder, {"HOME": str(folder / "user"), "PATH": "bin", **variables})


def test_each_client_gets_its_own_folder_and_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "of the process")
    text = '[connectors.a]\ncommand = "server"\nargs = ["${WHO}", "${userHome}", "${workspaceFolder}"]\ncwd = "~/.."'
    for name in ("one", "two"):
        folder = tmp_path / name
        write(folder / "mine.toml", text)
        environment = window(folder, WHO=name, LANG=name, TOOLCRIB_CONFIG="mine.toml")
        launch = prepare(resolve(load_config(None, Home.find(), environment).connectors[0]))
        assert launch.command == (str(folder / "bin" / "server"), name, str(folder / "user"), str(folder))
        assert (launch.cwd, launch.env["LANG"], launch.env.get("TZ")) == (str(folder), name, None)
        assert prepare(resolve(adhoc_config(["bin/server"], Home.find(), environment).connectors[0])).cwd == str(folder)


def test_a_clients_switches_are_read_from_its_own_home(tmp_path):
    environment = window(tmp_path)
    write(tmp_path / "user/.claude/settings.json", {"permissions": {"deny": ["mcp__a__drop"]}})
    path = write(tmp_path / ".mcp.json", {"mcpServers": {"a": {"command": "server"}}})
    assert load_config(path, Home.find(), environment).connectors[0].exclude_tools == ("drop",)
