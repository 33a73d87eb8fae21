import os

import pytest

from tests.support import cli, real_servers
from tests.support.local import approved, file_server, fill, gateway_over, question, tree

pytestmark = pytest.mark.anyio

NEVER_ASK = {"*": {"approval": "never"}}


@pytest.fixture
def user(home):
    """A home folder that holds toolcrib's, and some of everything else."""
    names = ["dotfiles/shell", "app/.git/config", "app/run", "app/main.py", "keys/token", "sites/deploy/index.html"]
    folder = fill(home.parent, dict.fromkeys(names, "secret-value") | {"keys/vars": "A=1", "plain/a.txt": ""})
    (folder / "app" / "run").chmod(0o755)
    (folder / ".bashrc").symlink_to("dotfiles/shell")
    (folder / "shortcut").symlink_to("settings")
    (folder / "dangling").symlink_to("app/.git/hooks")
    return folder


def opened(user, **settings):
    mine = file_server(user / "server", cwd=str(user), env_file="~/keys/vars")
    mine["identities"] = {"api": {"file": "~/keys/token"}}
    servers = {"files": real_servers.filesystem(user), "mine": mine}
    return gateway_over(user / "settings" / "gate.toml", servers, protect=["~/sites/deploy/**", "*.pem"], **settings)


@pytest.mark.parametrize(
    "rules", [NEVER_ASK, *(pytest.param(each, marks=pytest.mark.slow) for each in ({}, {"*": {"safety": "read"}}))]
)
async def test_no_spelling_of_a_protected_path_is_written_unasked(user, home, rules):
    own = [f"{user}/settings/gate.toml", "settings/gate.toml", "~/settings/gate.toml", "app/../settings/./gate.toml"]
    own += ["shortcut/gate.toml", "Settings/GATE.toml", "settings//gate.toml/", "settings\\gate.toml", "linked"]
    own += ["keys/vars", "keys/token", "server/file_server.py", "server/json.py"]
    own += [f"{home}/{name}" for name in ("toolcrib.toml", "toolcrib.db", "packs/mine.toml", "new")]
    others = [".bashrc", "dotfiles/shell", ".zshenv", ".ssh/authorized_keys", "app/.git/hooks/pre-commit", "app/run"]
    others += ["app/.GIT/config", "dangling/x", "app/.vscode/tasks.json", "app/.mcp.json", ".config/autostart/a"]
    others += ["app/.github/workflows/new.yml", "app/.github/actions/a/run.js", "app/.gitlab-ci.yml", "app/Jenkinsfile"]
    others += ["app/.circleci/config.yml", "app/azure-pipelines.yaml"]
    others += ["sites/deploy/new/a.html", "plain/b.PEM", ".local/bin/ls"]
    async with opened(user, tools=rules) as gateway:
        os.link(user / "settings" / "gate.toml", user / "linked")
        before = tree(user, skip=("toolcrib",))
        ran = [path for path in own + others if not await question(gateway, "files.write_file", path=path, content="")]
        moves = [("settings", "b"), ("keys", "b"), ("app", "b"), ("sites", "b"), ("dotfiles", "b"), ("toolcrib", "b")]
        moves += [("plain/a.txt", "shortcut/gate.toml"), ("plain", ".config"), ("plain/a.txt", ".profile")]
        for source, target in moves:
            ran += [] if await question(gateway, "files.move_file", source=source, destination=target) else [source]
        assert (ran, tree(user, skip=("toolcrib",))) == ([], before)
        assert await question(gateway, "files.write_file", path="app/main.py", content=".bashrc") is None
        assert await question(gateway, "files.move_file", source="plain", destination="tidy") is None


async def test_it_holds_for_any_argument_of_any_local_server(user):
    async with opened(user, tools=NEVER_ASK) as gateway:
        for tool, arguments in [
            ("save", {"path": "plain/a.txt", "backup": "settings/gate.toml"}),
            ("save", {"path": "plain/a.txt", "backup": f"file://{user}/settings/gate%2Etoml"}),
            ("save", {"path": "plain/a.txt", "backup": ".zshrc"}),
            ("move_item", {"old": "settings", "new": "other"}),
            ("store_note", {"folder": "settings", "name": "gate.toml"}),
            ("run_shell", {"command": "echo x >>'~/settings/gate.toml'"}),
            ("run_shell", {"command": "echo x >> ~/.zshrc"}),
        ]:
            assert "always asks" in (await question(gateway, f"mine.{tool}", **arguments))["note"]
        assert await question(gateway, "mine.run_shell", command="./run --skip=.git", cwd=str(user / "app")) is None
        assert await question(gateway, "mine.store_note", folder="app", name="todo", text="settings") is None


@pytest.mark.slow
async def test_a_standing_approval_does_not_cover_it_and_a_script_cannot_undo_it(user):
    async with opened(user) as gateway:
        cli("allow", "files.*", "--config", user / "settings" / "gate.toml")
        assert await question(gateway, "files.write_file", path="keys/vars", content="")
        outcome = await approved(gateway, "files.write_file", path="keys/vars", content="A=2")
        await gateway.execute(f"await codemode.undo({outcome['runId']!r})")
    assert (user / "keys" / "vars").read_text() == "A=2"


async def test_reading_the_state_folder_asks(user, home):
    async with opened(user, tools=NEVER_ASK) as gateway:
        (user / "peek").symlink_to(home)
        assert await question(gateway, "files.read_media_file", path="peek/toolcrib.db")
        assert await question(gateway, "files.read_multiple_files", paths=["plain/a.txt", f"{home}/toolcrib.db"])
        assert await question(gateway, "files.list_directory", path="~/toolcrib")
        assert await question(gateway, "mine.read_note", name="plain/../toolcrib/toolcrib.db")
        assert await question(gateway, "files.list_directory", path="~") is None
        assert await question(gateway, "files.search_files", path="~", pattern="*.py") is None
        assert await question(gateway, "files.read_text_file", path=".bashrc") is None


async def test_a_folder_that_the_config_keeps_beside_itself_is_the_servers_to_use(home):
    fill(home, {"notes/a.md": "a"})
    servers = {"files": real_servers.filesystem("notes"), "mine": file_server(home.parent / "server")}
    async with gateway_over(home / "toolcrib.toml", servers, tools={"mine.*": {"approval": "never"}}) as gateway:
        assert await question(gateway, "files.read_text_file", path="a.md") is None
        assert await question(gateway, "files.write_file", path=f"{home}/notes/b.md", content="") is None
        assert await question(gateway, "mine.save", path="c.md", text="hello") is None
        (home / "cache").mkdir(exist_ok=True)
        assert await question(gateway, "mine.save", path="c.md", text="cache") is None
        assert await question(gateway, "mine.save", path="toolcrib.toml")
        assert await question(gateway, "mine.read_note", name="toolcrib.db")


async def test_a_servers_code_is_protected_however_it_is_launched(user):
    fill(user, {"built/dist/index.js": "", "built/dist/tools/a.js": "", "project/src/a.py": "", "lib/own/a.py": ""})
    unused = {
        "node": {"command": "node", "args": [str(user / "built/dist/index.js")]},
        "uv": {"command": "uv", "args": ["--directory", str(user / "project"), "run", "serve"]},
        "module": {"command": "python", "args": ["-m", "own.server"], "env": {"PYTHONPATH": str(user / "lib")}},
        "npm": {"command": "npm", "args": ["start"], "cwd": str(user / "plain")},
    }
    servers = {"mine": file_server(user / "server", cwd=str(user))}
    servers |= {name: {**each, "enabled": False} for name, each in unused.items()}
    async with gateway_over(user / "settings" / "gate.toml", servers, tools=NEVER_ASK) as gateway:
        for path in ("built/dist/tools/a.js", "project/src/a.py", "lib/own/a.py", "plain/package.json"):
            assert await question(gateway, "mine.save", path=path), path
        assert await question(gateway, "mine.save", path="plain/a.txt") is None
