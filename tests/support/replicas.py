"""Real `serve --http` processes on one config, whose tools note each write in a file that outlives them."""

import contextlib
import json
import os
import subprocess
import time
from collections import Counter
from pathlib import Path

import httpx2

from tests.support import TOOLCRIB, free_port

_TOOLS = '''
import asyncio
import os
from pathlib import Path

import toolcrib


async def _receive(key, seconds):
    with Path(__file__).with_name("received").open("a") as file:
        file.write(key + "\\n")
    await asyncio.sleep(seconds)
    return {"key": key}


@toolcrib.tool(safety="read")
async def get_balance() -> dict:
    """Get the balance."""
    return {"process": os.getpid()}


@toolcrib.tool(safety="gated")
async def pay(key: str, seconds: float = 0) -> dict:
    """Send a payment."""
    return await _receive(key, seconds)


@toolcrib.tool(safety="gated")
async def note(key: str, seconds: float = 0) -> dict:
    """Add a note."""
    return await _receive(key, seconds)
'''


class Replica:
    def __init__(self, team, options):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = team.folder / f"replica-{self.port}.log"
        self._team, self._options = team, options
        self.launch()

    def launch(self):
        command = ["serve", "--config", self._team.config, "--http", f"127.0.0.1:{self.port}", *self._options]
        with self.log.open("a") as log:
            self.process = subprocess.Popen([*TOOLCRIB, *command], stderr=log, **self._team.place)

    def wait_until_ready(self):
        deadline = time.monotonic() + 120
        with httpx2.Client(trust_env=False, verify=False) as client:
            while self.process.poll() is None and time.monotonic() < deadline:
                with contextlib.suppress(httpx2.TransportError):
                    if client.get(f"{self.url}/readyz").status_code == 200:
                        return self
                time.sleep(0.1)
        raise RuntimeError(f"The replica did not get ready:\n{self.log.read_text()}")

    def kill(self):
        self.process.kill()
        self.process.wait()


class Team(contextlib.AbstractContextManager):
    """`bank.get_balance` reads, `bank.pay` waits for approval, and a rule lets `bank.note` write unasked."""

    def __init__(self, folder, store=None):
        self.folder = Path(folder)
        self.config = self.folder / "team.toml"
        self.place = {"cwd": self.folder, "env": {**os.environ, "TOOLCRIB_HOME": str(self.folder / "home")}}
        self.replicas = []
        (self.folder / "bank.py").write_text(_TOOLS)
        (self.folder / "received").touch()
        self.config.write_text(
            (f"store = {json.dumps(store)}\n" if store else "")
            + 'semantic = false\n[connectors.bank]\npython = "bank.py"\n[tools."bank.note"]\napproval = "never"\n'
        )

    def start(self, count, *options):
        """All at once, so that they race to migrate."""
        self.replicas += [Replica(self, options) for _ in range(count)]
        return [replica.wait_until_ready() for replica in self.replicas[-count:]]

    def command(self, *args):
        done = subprocess.run([*TOOLCRIB, *args, "--config", self.config, "--json"], capture_output=True, **self.place)
        return json.loads(done.stdout)

    def received(self):
        return Counter((self.folder / "received").read_text().split())

    def __exit__(self, *_):
        for replica in self.replicas:
            replica.kill()
