"""What tests share: outside data, real programs, and the command line."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
NODE_MODULES = ROOT / "tests" / "node" / "node_modules"
TOOLCRIB = [sys.executable, "-m", "toolcrib"]


def shared(name):
    """A path in the outside data sets. Skips the test, or the module, where they are absent."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}", allow_module_level=True)
    return path


def missing(what):
    """A missing server or browser fails in CI, and skips elsewhere."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def program(name):
    return shutil.which(name) or missing(name)


def node_file(name):
    path = NODE_MODULES / name
    return path if path.exists() else missing(f"tests/node/node_modules/{name}")


def reference_server(name, *args):
    """The command line of npm's `filesystem`, `memory` or `everything` server."""
    return [program("node"), str(node_file(f"@modelcontextprotocol/server-{name}/dist/index.js")), *map(str, args)]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def cli(*args, status=0, input="", **options):
    """Run the real command, and check its exit status and that it showed no traceback."""
    done = subprocess.run([*TOOLCRIB, *map(str, args)], input=input, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def cli_json(*args, **options):
    own = args.index("--") if "--" in args else len(args)
    return json.loads(cli(*args[:own], "--json", *args[own:], **options).stdout)
