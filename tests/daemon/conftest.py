import os

import pytest

collect_ignore_glob = [] if os.name == "posix" else ["test_*.py"]


@pytest.fixture(autouse=True)
def no_daemon_left(home, monkeypatch):
    from toolcrib.daemon import census

    yield
    census.stop()
