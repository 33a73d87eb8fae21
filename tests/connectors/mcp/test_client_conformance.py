import sys

import pytest

from tests.support import ROOT
from tests.support.conformance import conformance, scenarios

pytestmark = pytest.mark.slow

EXPECTED_FAILURES = {
    "auth/client-credentials-jwt": "an extension: the config has no place for a client's private key",
    "auth/cross-app-access-complete-flow": "an extension: it needs an ID token from a company's identity provider",
}


@pytest.mark.timeout(600)
def test_every_client_scenario_passes_but_the_listed_extensions(tmp_path):
    command = f"{sys.executable} {ROOT / 'tests/support/conformance_client.py'}"
    names = scenarios("client")
    runs = {name: conformance("client", "--command", command, "--scenario", name, cwd=tmp_path) for name in names}
    failed = {name: run.stdout for name, run in runs.items() if run.returncode}

    assert len(names) == 26
    assert failed.keys() == EXPECTED_FAILURES.keys(), [
        failed[name][-3000:] for name in failed if name not in EXPECTED_FAILURES
    ]
