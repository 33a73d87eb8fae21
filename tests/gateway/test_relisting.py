"""Which servers a miss starts, in case one has added the tool. Each `open` stands for a command in a shell."""

import asyncio
import json
import os
import time

import pytest

import toolcrib
from tests.support import mock_server
from tests.support.desk import connector_toml
from toolcrib.errors import UnknownTargetError

pytestmark = pytest.mark.anyio

NAMES = ["alpha", "bravo", "charlie", "delta", "echo"]


class Servers:
    def __init__(self, folder, configure, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        for name in NAMES:
            self.write(name)
        self.config = configure("".join(connector_toml(n, mock_server.command(folder / f"{n}.json")) for n in NAMES))
        self._seen = dict.fromkeys(NAMES, 0)

    def write(self, name, *more, **spec):
        spec |= {"tools": [f"get_{name[::-1]}", *more], "log": str(self.folder / f"{name}.log")}
        (self.folder / f"{name}.json").write_text(json.dumps(spec))

    def started(self):
        """Since this was last asked."""
        before, self._seen = self._seen, {n: len(mock_server.launches(self.folder / f"{n}.log")) for n in NAMES}
        return [name for name in NAMES if self._seen[name] > before[name]]

    def wait(self, seconds):
        now = time.time
        self._monkeypatch.setattr(time, "time", lambda: now() + seconds)

    async def search(self, query, **filters):
        async with toolcrib.open(self.config) as gateway:
            return [hit.path for hit in (await gateway.search(query, **filters)).results]


@pytest.fixture
async def servers(tmp_path, configure, monkeypatch):
    monkeypatch.setenv("TOOLCRIB_CACHE", str(tmp_path / "cache"))
    servers = Servers(tmp_path, configure, monkeypatch)
    await servers.search("get")
    assert servers.started() == NAMES
    return servers


@pytest.mark.slow
async def test_gibberish_starts_a_few_servers_in_turn_and_then_none_for_a_while(servers):
    await servers.search("asdfgh qwerty")
    first = servers.started()
    assert len(first) == 3
    async with toolcrib.open(servers.config) as gateway:
        await gateway.search("zxcvb poiuy")
        with pytest.raises(UnknownTargetError):
            await gateway.describe("zxcvb")
    assert servers.started() == []
    (rested, _) = (name for name in NAMES if name not in first)
    servers.write(rested, "export_invoices")
    servers.wait(601)
    assert await servers.search("export invoices") == [f"{rested}.export_invoices"]
    assert {*first, *servers.started()} == set(NAMES)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "filters"), [("export invoices", {"connector": "delta"}), ("export unpaid invoices from delta", {})]
)
async def test_a_miss_that_points_to_a_server_starts_that_one_once_a_minute(servers, query, filters):
    await servers.search(query, **filters)
    assert servers.started() == ["delta"]
    servers.write("delta", "export_invoices")
    await servers.search(query, **filters)
    assert servers.started() == []
    servers.wait(61)
    assert (await servers.search(query, **filters))[0] == "delta.export_invoices"


@pytest.mark.slow
async def test_an_old_listing_does_not_start_its_server_at_every_search(servers):
    for name in NAMES:
        servers.write(name, hang=["tools/list"])
    servers.wait(2 * 86_400)
    for expected in (NAMES, []):
        async with toolcrib.open(servers.config) as gateway:
            await gateway.search("get_ahpla")
            started = []
            for _ in range(600 if expected else 10):  # They start in the background.
                await asyncio.sleep(0.05)
                if len(started := started + servers.started()) == len(NAMES):
                    break
        assert sorted(started) == expected
        for mark in servers.folder.glob("cache/tools/*.asked"):  # Files go by the real clock.
            os.utime(mark, (time.time(), time.time()))


async def test_a_list_asks_only_the_server_of_its_unknown_path(servers):
    servers.write("bravo", "export_invoices")
    async with toolcrib.open(servers.config) as gateway:
        found = await gateway.describe(["alpha.get_ahpla", "bravo.export_invoices", "bravo.nothing"])
    assert (found.path, found.unknown) == ("alpha.get_ahpla, bravo.export_invoices", ("bravo.nothing",))
    assert servers.started() == ["bravo"]


async def test_a_list_is_described_although_one_of_its_connectors_is_unavailable(configure):
    specs = {"good": {"tools": ["get_it"]}, "bad": {"exit_at_start": 1}}
    config = configure("".join(connector_toml(name, mock_server.command(spec)) for name, spec in specs.items()))
    async with toolcrib.open(config) as gateway:
        found = await gateway.describe(["bad.get_it", "good.get_it"], "python")
        assert (found.path, found.unknown) == ("good.get_it", ("bad.get_it",))
        assert "def get_it" in found.types
        with pytest.raises(toolcrib.ToolcribError) as raised:
            await gateway.describe("bad.get_it")
    assert raised.value.code != "unknown_function" and raised.value.message[:40] in found.types
