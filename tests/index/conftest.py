import os

import pytest

from tests.support import program
from tests.support.index import NpmRegistry, serving


@pytest.fixture
def npm(monkeypatch, tmp_path):
    """A registry on loopback, which the real npm is told to use."""
    program("npm")
    registry = NpmRegistry()
    with serving(registry.answer) as (url, registry.requests):
        monkeypatch.setenv("npm_config_registry", url)
        monkeypatch.setenv("npm_config_noproxy", "127.0.0.1")
        monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm-cache"))
        yield registry


@pytest.fixture
def wheels(monkeypatch, tmp_path):
    """The only folder that the real pip may install from."""
    folder = tmp_path / "wheels"
    folder.mkdir()
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder
