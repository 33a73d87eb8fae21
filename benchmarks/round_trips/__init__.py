"""The services of the undo benchmark. Each module has `running()` and `cases(service)`."""

import contextlib
import subprocess
import sys
import time
from dataclasses import dataclass, field

import httpx2

from tests.support import ROOT


@dataclass
class Case:
    kind: str
    """`edit`, `create`, `delete`, or `harmful` for one that must ask."""
    tool: str
    arguments: dict
    views: list
    """What to read from the service before and after: paths to GET, or ("POST", path)."""
    no_op: bool = False
    leaves_a_trace: bool = False
    """The service cannot take all of it back, and nothing shows that beforehand. The undo must say so."""


@dataclass
class Service:
    http: httpx2.Client
    connector_toml: str
    stamps: frozenset = field(default_factory=frozenset)
    """The keys that only say when or in which revision something was written. All else must come back, ids too."""

    def api(self, method, path, body=None, **options):
        reply = self.http.request(method, path, json=body, **options)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def view(self, paths):
        replies = {
            str(path): self.http.get(path) if isinstance(path, str) else self.http.request(*path, json={})
            for path in paths
        }
        return {
            path: self._plain(reply.json()) if reply.is_success and reply.content else reply.status_code
            for path, reply in replies.items()
        }

    def _plain(self, value):
        if isinstance(value, dict):
            return {key: self._plain(child) for key, child in value.items() if key not in self.stamps}
        return [self._plain(item) for item in value] if isinstance(value, list) else value


def installed(package, version):
    """The program of a PyPI package, in an environment of its own."""
    folder = ROOT / ".test_cache" / package
    if not (program := folder / "bin" / package).exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", f"{package}=={version}"], check=True)
    return program


@contextlib.contextmanager
def serving(command, folder, env, http, health):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env={"HOME": str(folder), **env}, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 900
        while True:
            assert process.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
            with contextlib.suppress(httpx2.TransportError):
                if http.get(health).is_success:
                    break
            time.sleep(0.3)
        yield
    finally:
        process.terminate()
        process.wait()
