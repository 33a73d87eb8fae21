import pytest

import toolcrib
from tests.support.desk import Desk


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def configure(tmp_path):
    """Writes a config, and gives its path."""

    def write(text=""):
        path = tmp_path / "toolcrib.toml"
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
async def gateway(desk):
    async with toolcrib.open(connectors=[desk]) as opened:
        yield opened
