import logging

import pytest

from tests.support.commands import Desk, Shell


@pytest.fixture
def shell(capfd, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOOLCRIB_DEBUG", "1")
    logger = logging.getLogger("toolcrib")
    level = logger.level
    yield Shell(capfd, monkeypatch)
    logger.setLevel(level)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
