import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Downloads are cached outside each test's scratch home, or every test would fetch them again.
_CACHE = Path(__file__).parent.parent / ".test_cache"
_PERSONAL = ("XDG_", "TOOLCRIB_HOME", "TOOLCRIB_CONFIG", "CLAUDE_", "CODEX_", "GEMINI_", "OPENCODE_")


def pytest_sessionstart(session):
    """Before a parallel run, so that no test spends its time on it."""
    if session.config.getoption("numprocesses", None) and not hasattr(session.config, "workerinput"):
        from toolcrib.sandbox import create_sandbox

        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TOOLCRIB_CACHE", str(_CACHE / "toolcrib"))
            create_sandbox("python").compile()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A scratch HOME for every test. The value is TOOLCRIB_HOME, which does not exist yet."""
    user = tmp_path_factory.mktemp("user")
    for name in [name for name in os.environ if name.startswith(_PERSONAL)]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(user))
    monkeypatch.setenv("APPDATA", str(user / "AppData" / "Roaming"))
    monkeypatch.setenv("LOCALAPPDATA", str(user / "AppData" / "Local"))
    monkeypatch.setenv("TOOLCRIB_HOME", str(user / "toolcrib"))
    monkeypatch.setenv("TOOLCRIB_SEMANTIC", "off")
    monkeypatch.setenv("TOOLCRIB_CACHE", str(_CACHE / "toolcrib"))
    monkeypatch.setenv("HF_HOME", str(_CACHE / "models"))
    monkeypatch.setenv("npm_config_cache", str(_CACHE / "npm"))
    monkeypatch.setenv("PIP_CACHE_DIR", str(_CACHE / "pip"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    yield user / "toolcrib"
    # A daemon whose socket is gone leaves as soon as it has no session.
    for state in ("toolcrib", ".local/state/toolcrib", "Library/Application Support/toolcrib"):
        for socket in (user / state / "daemon").glob("*.sock"):
            socket.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def gitea():
    """One for all tests, so each makes its own repository with `new_repo`."""
    from tests.support.gitea import running_gitea

    with running_gitea() as server:
        yield server
