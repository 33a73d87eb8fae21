"""Runs `@modelcontextprotocol/conformance`, which `.ci/conformance-setup` installs.

done = conformance("server", "--url", url, "--expected-failures", baseline, cwd=tmp_path)
assert done.returncode == 0, done.stdout
"""

import shutil
import subprocess
from functools import cache

from tests.support import ROOT, missing

SUITE = ROOT / "tests/node/conformance/node_modules/@modelcontextprotocol/conformance/dist/index.js"


@cache
def _recent_node():
    for node in filter(None, map(shutil.which, ("node", ROOT / ".test_cache/node22/bin/node"))):
        version = subprocess.run([node, "--version"], capture_output=True, text=True).stdout
        if int(version.lstrip("v").split(".")[0]) >= 22:
            return node
    return None


def conformance(*args, **options):
    """The finished process, with both of its streams in `stdout`."""
    if not (_recent_node() and SUITE.exists()):
        missing("the conformance suite (run .ci/conformance-setup)")
    command = [_recent_node(), SUITE, *map(str, args)]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", **options)


def scenarios(side):
    """The names of the "client" or the "server" scenarios."""
    lines = conformance("list", f"--{side}").stdout.splitlines()
    return [line.split()[1] for line in lines if line.startswith("  - ")]
