"""`@modelcontextprotocol/conformance` against `serve --http --surface direct`, with a fixture behind it."""

import re
import subprocess

import pytest
import tomlkit

from tests.support import TOOLCRIB
from tests.support.conformance import conformance
from tests.support.conformance_server import COMMAND

pytestmark = pytest.mark.slow

# The suite also fails if one of these passes. docs/serving.md explains each.
EXPECTED_FAILURES = [
    "logging-set-level",
    "tools-call-with-logging",
    "tools-call-sampling",
    "resources-subscribe",
    "resources-unsubscribe",
]


def test_every_server_scenario_passes_but_the_listed_ones(tmp_path):
    config, baseline = tmp_path / "toolcrib.toml", tmp_path / "expected.yml"
    config.write_text(tomlkit.dumps({"connectors": {"fixture": COMMAND}, "tools": {"*": {"approval": "never"}}}))
    baseline.write_text(f"server: [{', '.join(EXPECTED_FAILURES)}]")
    command = [*TOOLCRIB, "serve", "--config", config, "--surface", "direct", "--http", "127.0.0.1:0", "--no-auth"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as gateway:
        try:
            url = next(found[0] for line in gateway.stderr if (found := re.search(r"http://\S+/mcp", line)))
            done = conformance("server", "--url", url, "--expected-failures", baseline, cwd=tmp_path)
        finally:
            gateway.terminate()
            said = gateway.communicate()[1]

    assert done.returncode == 0, done.stdout
    assert done.stdout.count("✓") >= 25, done.stdout
    assert "Traceback" not in said
