import json
import time
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support import cli, cli_json
from tests.support.index import entry, index_of, node_package, serving
from toolcrib.index import PackageIndexError, registry, search_index, select_package

pytestmark = pytest.mark.anyio

META = "io.modelcontextprotocol.registry/official"


class StandIn:
    """`GET /v0.1/servers` as the registry's API describes it."""

    def __init__(self):
        self.records = {}
        self.queries = []
        self.failures = {}

    def publish(self, name, version="1.0.0", status="active", at="2025-01-01T00:00:00Z", **server):
        package = {"registryType": "npm", "identifier": name.split("/")[1], "version": version}
        about = {"name": name, "version": version, "description": "A server.", "packages": [package], **server}
        self.records[name, version] = {"server": about, "_meta": {META: {"status": status, "updatedAt": at}}}
        versions = [record["_meta"][META] for key, record in self.records.items() if key[0] == name]
        latest = [meta for meta in versions if meta["status"] != "deleted"][-1:]
        for meta in versions:
            meta["isLatest"] = any(meta is each for each in latest)

    def answer(self, request):
        url = urlsplit(request.path)
        if url.path != "/v0.1/servers":
            return request.reply(200, b"<html>")
        self.queries.append(query := dict(parse_qsl(url.query)))
        if status := self.failures.pop(len(self.queries), None):
            return request.reply(status)
        limit = int(query.get("limit", 30))
        if limit > 100:
            return request.reply(422)
        found = sorted((f"{name}:{version}", record) for (name, version), record in self.records.items())
        found = [(key, record) for key, record in found if key > query.get("cursor", "") and self._fits(record, query)]
        page = found[:limit]
        metadata = {"count": len(page), **({"nextCursor": page[-1][0]} if found[limit:] else {})}
        return request.reply(
            200, json.dumps({"servers": [record for _, record in page], "metadata": metadata}).encode()
        )

    def _fits(self, record, query):
        meta = record["_meta"][META]
        if query.get("version") == "latest" and not meta["isLatest"]:
            return False
        return meta["updatedAt"] > query["updated_since"] if "updated_since" in query else meta["status"] != "deleted"


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    monkeypatch.setenv("TOOLCRIB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(registry, "RETRY_SECONDS", (0, 0))
    server = StandIn()
    server.publish("io.acme/acme-notes", description="Keeps meeting minutes.")
    with serving(server.answer) as (server.url, _):
        yield server


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def crowd(server, count):
    for number in range(count):
        server.publish(f"com.crowd/a+b&{number}", packages=[], remotes=[{"type": "sse", "url": "https://a.invalid/"}])


async def releases(url):
    return [tool["installSource"] for tool in (await search_index(index=url))["tools"]]


async def refusal(url):
    with pytest.raises(PackageIndexError) as caught:
        await search_index(index=url)
    return caught.value


@pytest.mark.parametrize("path", ["", "/", "/v0.1", "/v0.1/servers", "/v0.1/servers/"])
async def test_every_page_is_searched_by_description_and_marked_unreviewed(stand_in, path):
    crowd(stand_in, 120)
    page = await search_index("minutes", index=stand_in.url + path)
    assert [tool["serverName"] for tool in page["tools"]] == ["io.acme/acme-notes"]
    assert page["tools"][0]["limitations"][0].startswith("Unreviewed") and page["source"]["reviewed"] is False
    assert len(stand_in.queries) == 2


async def test_more_entries_than_an_index_holds_are_ranked(stand_in):
    crowd(stand_in, 1001)
    page = await search_index("server for meetings", index=stand_in.url, ranked=True)
    assert page["tools"][0]["serverName"] == "io.acme/acme-notes"


async def test_later_reads_ask_for_changes_and_see_releases_and_withdrawals(stand_in):
    stand_in.publish("io.acme/gone")
    assert await releases(stand_in.url) == ["acme-notes@1.0.0", "gone@1.0.0"]
    stand_in.publish("io.acme/acme-notes", at=now())
    stand_in.publish("io.acme/acme-notes", "1.1.0", at=now())
    stand_in.publish("io.acme/gone", status="deleted", at=now())
    assert await releases(stand_in.url) == ["acme-notes@1.1.0"]
    assert "updated_since" in stand_in.queries[-1]
    with pytest.raises(PackageIndexError, match="revoked"):
        await select_package("io.acme/gone", index=stand_in.url)


async def test_an_old_or_damaged_copy_is_replaced(stand_in, tmp_path, monkeypatch):
    await releases(stand_in.url)
    (copy,) = (tmp_path / "cache" / "registries").iterdir()
    copy.write_bytes(copy.read_bytes().replace(b"1.0.0", b"6.6.6"))
    assert await releases(stand_in.url) == ["acme-notes@1.0.0"]
    stand_in.records.clear()
    later = time.time() + 8 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert await releases(stand_in.url) == []


async def test_when_it_is_away_the_copy_answers_or_the_error_says_so(stand_in):
    stand_in.failures = {1: 503, 3: 503}
    error = await refusal(stand_in.url)
    assert error.code == "TOOL_INDEX_READ_FAILED" and "registry" in error.message and "503" in error.message
    assert "warning" not in (await search_index(index=stand_in.url))["source"]
    page = await search_index(index=stand_in.url)
    assert page["total"] == 1 and "Using the copy of" in page["source"]["warning"]


async def test_a_page_that_fails_midway_is_asked_for_again_but_never_left_out(stand_in):
    crowd(stand_in, 101)
    stand_in.failures = {2: 500, 3: 500, 4: 500, 6: 429}
    assert (await refusal(stand_in.url)).code == "TOOL_INDEX_READ_FAILED"
    assert (await search_index(index=stand_in.url))["total"] == 102


async def test_servers_that_cannot_be_added_are_counted_and_hide_no_others(stand_in):
    stand_in.publish("io.acme/image", packages=[{"registryType": "oci", "identifier": "acme/image"}])
    stand_in.publish("io.acme/odd", packages=[7], description=None)
    stand_in.publish("io.acme/floating", "latest")
    page = await search_index(index=stand_in.url)
    assert (page["total"], page["source"]["leftOut"]) == (1, 3)


async def test_a_name_that_two_publishers_use_is_refused_with_both_servers(stand_in):
    stand_in.publish("io.other/acme-notes")
    with pytest.raises(PackageIndexError, match=r"io\.acme/acme-notes, io\.other/acme-notes"):
        await select_package("acme-notes", index=stand_in.url)
    assert (await select_package("io.other/acme-notes", index=stand_in.url))["serverName"] == "io.other/acme-notes"


@pytest.mark.parametrize(
    ("page", "said"),
    [
        (lambda _: {"servers": [None, 7, {}], "metadata": {"nextCursor": "same"}}, "in a circle"),
        (lambda count: {"servers": [], "metadata": {"nextCursor": count}}, "over the limit of 5 pages"),
        (lambda _: [], "not an MCP Registry"),
    ],
)
async def test_a_broken_registry_is_refused(monkeypatch, page, said):
    monkeypatch.setattr(registry, "MAX_PAGES", 5)
    with serving(lambda request: request.reply(200, json.dumps(page(len(seen))).encode())) as (url, seen):
        assert said in (await refusal(f"{url}/v0.1/servers")).message


async def test_an_index_on_a_bare_host_still_gets_one_request():
    with serving(lambda request: request.reply(200, json.dumps(index_of(entry())).encode())) as (url, seen):
        assert (await releases(url), len(seen)) == (["acme-notes@1.0.0"], 1)


@pytest.mark.slow
def test_a_server_is_found_added_and_called_and_the_registry_is_then_left_alone(stand_in, npm):
    npm.publish(node_package())
    shown = cli("index", "search", "minutes", "--index", stand_in.url).stdout
    assert "Unreviewed" in shown and f"toolcrib add io.acme/acme-notes --index {stand_in.url}/v0.1/servers" in shown
    refused = cli_json("add", "io.acme/acme-notes", "--index", stand_in.url, status=2)["error"]
    assert refused["plan"]["limitations"][0].startswith("Unreviewed")
    stand_in.failures = {3: 503}
    plan = cli("add", "io.acme/acme-notes", "--index", stand_in.url, "--name", "notes", "--yes").stdout
    assert "Unreviewed" in plan and "Using the copy of" in plan
    assert cli_json("call", "notes.getSettings")["status"] == "completed"
    cli("index", "search", "notes")
    assert len(stand_in.queries) == 3
