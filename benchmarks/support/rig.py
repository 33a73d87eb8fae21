"""Upstream servers, and the gateways in front of them, in a scratch folder and a scratch home."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
import unittest.mock
from pathlib import Path

import psutil

from benchmarks.support.client import Client
from toolcrib.home import cache_folder
from toolcrib.sandbox import create_sandbox

ROOT = Path(__file__).parents[2]
TOOLCRIB = [sys.executable, "-m", "toolcrib"]


@functools.cache
def _compiled_sandbox():
    with unittest.mock.patch.dict(os.environ, TOOLCRIB_CACHE=str(ROOT / ".test_cache" / "toolcrib")):
        create_sandbox("python").compile()
        return cache_folder("python")


def _cache_in(folder):
    """As `toolcrib init` leaves it: empty, but for the compiled sandbox."""
    (cache := folder / "cache").mkdir()
    (cache / "python").symlink_to(_compiled_sandbox(), target_is_directory=True)
    return cache


class Rig:
    """One set of upstream servers, with a home of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "servers.json"
        self.servers = {}
        self.env = os.environ | {
            "HOME": str(folder),
            "TOOLCRIB_HOME": str(folder / "toolcrib"),
            "TOOLCRIB_CACHE": str(_cache_in(folder)),
            "TOOLCRIB_SEMANTIC": "off",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
        }
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.clients = contextlib.ExitStack()

    def add_reference_servers(self):
        """npm's everything, filesystem and memory servers: 36 tools."""
        packages = ROOT / "tests/node/node_modules/@modelcontextprotocol"
        if not packages.exists():
            sys.exit("The reference servers are missing. Install Node.js, then run `make bench`.")
        (self.folder / "files").mkdir()
        for name, args in {"everything": [], "filesystem": [str(self.folder / "files")], "memory": []}.items():
            self._add(name, "node", str(packages / f"server-{name}/dist/index.js"), *args)
        return self

    def add_mock(self, name, tools):
        spec = self.folder / f"{name}.json"
        spec.write_text(json.dumps({"tools": tools, "page_size": 10_000}))
        self._add(name, sys.executable, "-I", "-S", str(ROOT / "tests/support/mock_server.py"), str(spec))
        return self

    def toolcrib(self, surface="code"):
        return Client([*TOOLCRIB, "serve", "--config", str(self.config), "--surface", surface], self.env)

    def shared(self, surface="code"):
        """A window on the daemon, which is stopped with the rig."""
        return Client([*TOOLCRIB, "serve", "--shared", "--config", str(self.config), "--surface", surface], self.env)

    def command(self, *words):
        return subprocess.run([*TOOLCRIB, *words], env=self.env, check=True, capture_output=True).stdout

    def daemon(self):
        return psutil.Process(json.loads(self.command("daemon", "status", "--json"))["pid"])

    def stop_daemon(self):
        if any(self.folder.glob("toolcrib/daemon/*.sock")):
            self.command("daemon", "stop")

    def fastmcp(self, surface="code"):
        script = Path(__file__).with_name("fastmcp_gateway.py")
        return Client([sys.executable, "-P", str(script), str(self.config), surface], self.env)

    def direct(self, name):
        return Client([self.servers[name]["command"], *self.servers[name]["args"]], self.env)

    def keep(self, client):
        """Greet a client, and keep it open as long as the rig."""
        self.clients.enter_context(client).greet()
        return client

    def _add(self, name, command, *args):
        self.servers[name] = {"command": command, "args": args}
        self.config.write_text(json.dumps({"mcpServers": self.servers}))


@contextlib.contextmanager
def new_rig():
    with tempfile.TemporaryDirectory() as folder, (rig := Rig(Path(folder))).clients:
        rig.clients.callback(rig.stop_daemon)
        yield rig


def echo_through_toolcrib(client, number, *, connector="everything", reads=1):
    """The script differs with `number`, as a model's scripts do, so no cache of compiled scripts helps."""
    code = _script(f"{connector}.echo({{'message': 'hello {number}'}})", reads)
    client.call("execute", {"code": code}, expect=f"hello {number}")


def echo_through_fastmcp(client, number, *, connector="everything", reads=1):
    code = _script(f"call_tool('{connector}_echo', {{'message': 'hello {number}'}})", reads)
    client.call("execute", {"code": code}, expect=f"hello {number}")


def search_through_toolcrib(client, query, wanted):
    client.call("execute", {"code": f"return await codemode.search({query!r})"}, expect=wanted)


def _script(call, reads):
    if reads == 1:
        return f"return await {call}"
    return f"for _ in range({reads}):\n    answer = await {call}\nreturn answer"
