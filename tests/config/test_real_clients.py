"""Real clients from npm run a script through the file that `connect` wrote, with no account and no network."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from tests.support import ROOT, cli_json, free_port, missing, mock_server, program
from tests.support.config import file_of, write
from tests.support.scripted_model import scripted_model

pytestmark = pytest.mark.slow

MODULES = ROOT / "tests/node/clients/node_modules"
SYSTEM = f"{sys.platform}-{'arm64' if platform.machine() in ('arm64', 'aarch64') else 'x64'}"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
SCRIPT = """
seen = await desk.get_environment()
print("profile", seen["env"].get("AWS_PROFILE", "none"))
print("roots", await desk.get_roots())
await desk.send_invoice()
"""


def installed(name):
    found = MODULES / name
    return str(found) if found.exists() else missing(f"tests/node/clients/node_modules/{name} (run make test-all)")


def gemini(server, url):
    settings = {
        "mcpServers": {"desk": server},
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    command = [program("node"), installed("@google/gemini-cli/bundle/gemini.js"), "-y", "-m", "scripted", "-p", "go"]
    return settings, command, {"GEMINI_API_KEY": "unused", "GOOGLE_GEMINI_BASE_URL": url}


def opencode(server, url):
    settings = {
        "mcp": {"desk": {"type": "local", "command": [server["command"], *server["args"]]}},
        "provider": {"local": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": {"m": {}}}},
    }
    settings["provider"]["local"]["models"]["m"]["modalities"] = {"input": ["text", "image"], "output": ["text"]}
    quiet = {f"OPENCODE_DISABLE_{what}": "1" for what in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")}
    return settings, [installed(f"opencode-{SYSTEM}/bin/opencode"), "run", "--pure", "-m", "local/m", "go"], quiet


def claude_code(server, url):
    command = [installed(f"@anthropic-ai/claude-code-{SYSTEM}/claude"), "-p", "go", "--allowedTools", "mcp__toolcrib"]
    variables = {"ANTHROPIC_API_KEY": "unused", "ANTHROPIC_BASE_URL": url, "ENABLE_TOOL_SEARCH": "false"}
    # On a busy machine it would ask the model before its servers have started.
    variables |= dict.fromkeys(("CLAUDE_CODE_MCP_STARTUP_WAIT_MS", "MCP_CONNECT_TIMEOUT_MS", "MCP_TIMEOUT"), "90000")
    return {"mcpServers": {"desk": server}}, command, variables | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}


def codex(server, url):
    settings = {
        "model": "scripted",
        "model_provider": "local",
        "model_providers": {"local": {"name": "local", "base_url": url}},
        "analytics": {"enabled": False},
        "features": {"plugins": False},
        "mcp_servers": {"desk": server | {"env_vars": ["AWS_PROFILE"]}},
    }
    command = [program("node"), installed("@openai/codex/bin/codex.js"), "exec", "--skip-git-repo-check"]
    ours = ["mcp_servers.toolcrib.default_tools_approval_mode='approve'", "mcp_servers.toolcrib.required=true"]
    ours.append("mcp_servers.toolcrib.startup_timeout_sec=90")
    return tomlkit.dumps(settings), [*command, *(f"--config={setting}" for setting in ours), "go"], {}


CLIENTS = {"gemini": gemini, "opencode": opencode, "claude-code": claude_code, "codex": codex}


def converse(client, folder, script):
    """All that the model was shown by the end, and the log of the server."""
    picture = {"content": [{"type": "image", "mimeType": "image/png", "data": PIXEL}]}
    tools = [
        {"name": "get_environment", "does": {"environment": True}},
        {"name": "get_picture", "does": {"result": picture}},
        {"name": "get_roots", "does": {"ask": "roots/list"}},
        "send_invoice",
    ]
    log = folder / "log"
    with scripted_model(script) as model:
        settings, command, variables = CLIENTS[client](mock_server.entry({"log": log, "tools": tools}), model.url)
        write(file_of(client), settings)
        cli_json("init")
        assert cli_json("connect", client, "--yes")["files"][0]["removed"] == ["desk"]
        # Whatever else a client reaches for goes to a closed port.
        variables |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{free_port()}")
        variables |= {"HOME": str(Path.home()), "NO_PROXY": "127.0.0.1", "AWS_PROFILE": "staging"}
        variables |= {name: os.environ[name] for name in ("PATH", "TOOLCRIB_SEMANTIC", "TOOLCRIB_CACHE")}
        done = subprocess.run(command, cwd=folder, env=variables, input="", capture_output=True, text=True, timeout=180)
    assert (done.returncode, "done" in done.stdout) == (0, True), done.stdout + done.stderr
    return model.requests[-1], log


@pytest.mark.parametrize("client", CLIENTS)
def test_a_real_client_runs_a_script_and_leaves_the_gated_call_waiting(client, tmp_path):
    shown, log = converse(client, tmp_path, SCRIPT)
    assert "profile staging" in shown
    assert [name for name, _ in mock_server.calls(log)] == ["get_environment", "get_roots"]
    assert (tmp_path.as_uri() in shown) == (client != "codex"), "Codex has no roots"
    assert "toolcrib approve run_" in shown
    assert "desk.send_invoice" in str(cli_json("approvals"))


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_an_image_reaches_the_model(client, tmp_path):
    shown, _ = converse(client, tmp_path, "await desk.get_picture()")
    assert re.search(r'"type":\s*"(input_)?image"', shown)
