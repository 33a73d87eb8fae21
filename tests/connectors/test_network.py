"""Every address here is on loopback, or is a reserved name that only a proxy on loopback is asked for."""

import asyncio
import logging
from pathlib import Path

import httpx2
import pytest

from tests.support.openapi import Recorder
from toolcrib.connectors import web
from toolcrib.connectors.network import explain, proxy_for
from toolcrib.environment import Environment

pytestmark = pytest.mark.anyio


async def get(url, **variables):
    async with web.new_client(Environment(Path(), variables)) as client:
        return await web.read(await web.send(client, "GET", httpx2.URL(url), {}), 1000)


@pytest.mark.parametrize(
    "variables",
    [
        {"HTTP_PROXY": "{}"},
        {"all_proxy": "socks5://127.0.0.1:1"},
        {"ALL_PROXY": "::bad"},
        {"SSL_CERT_FILE": "/no/file"},
    ],
)
async def test_loopback_is_reached_directly_whatever_the_variables_say(variables):
    with Recorder() as server, Recorder() as proxy:
        assert await get(server.url, **{name: value.format(proxy.url) for name, value in variables.items()}) == b"{}"
    assert proxy.requests == []


async def test_the_proxy_is_the_clients_and_not_that_of_the_process(monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    with Recorder() as ours, Recorder() as theirs:
        monkeypatch.setenv("HTTP_PROXY", ours.url)
        await get("http://api.test/k3y?key=k3y", HTTP_PROXY=theirs.url)
    assert (ours.targets, theirs.targets, "k3y" in caplog.text) == ([], ["http://api.test/k3y?key=k3y"], False)


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
async def test_a_socks_proxy_carries_the_request(scheme):
    async def proxy(reader, writer):
        await reader.readexactly(3)
        writer.write(b"\5\0")
        host = (await reader.readexactly((await reader.readexactly(5))[4] + 2))[:-2]
        writer.write(b"\5\0\0\1\0\0\0\0\0\0")
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + host)
        writer.close()

    async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
        address = f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        assert await get("http://api.test/", ALL_PROXY=address) == b"api.test"


@pytest.mark.parametrize(
    ("variables", "told"),
    [
        ({"ALL_PROXY": "socks4://me:hunter2@127.0.0.1:1"}, "ALL_PROXY is not the address of an HTTP or SOCKS 5 proxy"),
        ({"https_proxy": "me:hunter2@{}"}, "through the proxy of https_proxy"),
        ({"https_proxy": "{}", "SSL_CERT_FILE": "/no/file"}, "SSL_CERT_FILE cannot be loaded"),
    ],
)
async def test_a_bad_setting_is_named_and_not_quoted(variables, told):
    with Recorder() as proxy, pytest.raises(web.NEVER_SENT) as caught:
        await get("https://api.test/", **{name: value.format(proxy.url[7:]) for name, value in variables.items()})
    assert (told in explain(caught.value), "hunter2" in explain(caught.value)) == (True, False)


@pytest.mark.parametrize(
    ("url", "exempt", "direct"),
    [
        ("http://127.8.0.1", "", True),
        ("http://[::1]:80", "", True),
        ("http://app.localhost", "", True),
        ("http://localhost.test", "", False),
        ("https://a.corp.test", "x, .CORP.test", True),
        ("https://a.corp.test", "*.corp.test:443", True),
        ("https://a.corp.test", "corp.test:8443", False),
        ("https://acorp.test", "corp.test", False),
        ("https://10.1.2.3", "10.0.0.0/8", True),
        ("https://10.1.2.3", "2.3,192.168.0.0/16,::1,*", True),
    ],
)
def test_what_goes_round_the_proxy(url, exempt, direct):
    assert (proxy_for(httpx2.URL(url), {"ALL_PROXY": "proxy.test", "NO_PROXY": exempt}) is None) == direct
