import asyncio
import base64
import json
import logging

import pytest

from tests.support.openapi import Recorder, document, one
from toolcrib.config.model import IdentityConfig, OAuthConfig
from toolcrib.errors import ConnectorError, IdentityRequiredError
from toolcrib.results import error_text

pytestmark = pytest.mark.anyio

SECRET = "ann:s3cret/+key"
BASIC = base64.b64encode(SECRET.encode()).decode()
KEY = {"type": "apiKey", "in": "header", "name": "X-Key"}


def secured(scheme, method="get", **operation):
    return document(
        one(method, **operation), components={"securitySchemes": {"main": scheme}}, security=[{"main": ["a"]}]
    )


def issuer(url):
    return {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": url}}}


def holding(**secrets):
    return {"identities": tuple(map(IdentityConfig, secrets)), "identity_secrets": secrets}


@pytest.mark.parametrize(
    ("scheme", "header", "expected"),
    [
        (KEY, "x-key", SECRET),
        ({"type": "apiKey", "in": "cookie", "name": "sid"}, "cookie", f"sid={SECRET}"),
        ({"type": "http", "scheme": "Basic"}, "authorization", f"Basic {BASIC}"),
        ({"type": "http", "scheme": "bearer"}, "authorization", f"Bearer {SECRET}"),
        ({"type": "oauth2", "flows": {"implicit": {}}}, "authorization", f"Bearer {SECRET}"),
    ],
)
async def test_each_scheme_sends_its_secret_and_an_echo_of_it_is_masked(connect, server, scheme, header, expected):
    api = await connect(secured(scheme), **holding(main=SECRET))
    server.answer(403, {"got": expected})
    result = json.dumps(await api.call())
    assert server.requests[0].headers[header] == expected
    assert ("[secret]" in result, "s3cret" in result, BASIC in result) == (True, False, False)


async def test_a_key_in_the_query_is_neither_logged_nor_replaced_by_an_argument(connect, server, caplog):
    parameters = [{"name": "key", "in": "query"}, {"name": "filter", "in": "query"}]
    scheme = {"type": "apiKey", "in": "query", "name": "key"}
    api = await connect(secured(scheme, parameters=parameters), **holding(main=SECRET))
    with caplog.at_level(logging.DEBUG):
        await api.call({"filter": {"key": "theirs"}})
    assert list(api.tools["op"].input_schema["properties"]) == ["filter"]
    assert server.targets == ["/things?key=ann%3As3cret%2F%2Bkey"]
    assert server.url in caplog.text
    assert "s3cret" not in caplog.text


async def test_alternatives_are_not_each_required_and_the_one_that_is_met_is_used(connect, server):
    schemes = {"key": KEY, "token": {"type": "http", "scheme": "bearer"}}
    paths = one(security=[{"key": []}, {"token": []}])
    paths["/both"] = {"get": {"security": [{"key": [], "token": []}]}}
    paths["/open"] = {"get": {"security": []}}
    source = document(paths, components={"securitySchemes": schemes}, security=[{"key": []}])
    with pytest.raises(IdentityRequiredError, match="key or token"):
        await (await connect(source)).call()
    api = await connect(source, **holding(token="t", typo="x"))
    await api.call()
    await api.call(name="get_open")
    required = {name: [each.required for each in spec.identities] for name, spec in api.tools.items()}
    assert required == {"op": [False, False], "get_both": [True, True], "get_open": []}
    assert [request.headers["authorization"] for request in server.requests] == ["Bearer t", None]
    assert "use one of key, token" in api.problems["typo"]


async def test_a_configured_header_satisfies_its_scheme(connect, server):
    api = await connect(secured(KEY), headers={"X-KEY": "k"})
    await api.call()
    assert (api.tools["op"].identities, server.requests[0].headers["x-key"]) == ((), "k")


async def test_client_credentials_are_exchanged_once_and_again_when_the_token_is_refused(connect, server):
    api = await connect(secured(issuer("/token"), "post"), **holding(main="id:pass"))
    server.answer(200, {"access_token": "first", "expires_in": 600})
    await asyncio.gather(api.call(), api.call())
    server.answer(401)
    server.answer(200, {"access_token": "second", "expires_in": 1e-9})
    await api.call()
    server.answer(200, {"access_token": "third"})
    await api.call()
    client = "Basic " + base64.b64encode(b"id:pass").decode()
    sent = [request.headers["authorization"] for request in server.requests]
    assert sent == [client, *["Bearer first"] * 3, client, "Bearer second", client, "Bearer third"]
    assert server.requests[0].body == b"grant_type=client_credentials&scope=a"


async def test_refused_client_credentials_stop_the_call(connect, server):
    api = await connect(secured(issuer("/token"), "post"), oauth=OAuthConfig("id", "pass"))
    for _ in range(2):
        server.answer(401, {"error": "invalid_client"})
    with pytest.raises(IdentityRequiredError, match="invalid_client"):
        await api.call()
    assert server.targets == ["/token", "/token"]
    assert server.requests[1].body.endswith(b"client_id=id&client_secret=pass")


async def test_a_document_cannot_send_the_client_secret_elsewhere(connect):
    with Recorder() as other:
        source = secured(issuer(f"{other.url}/token"))
        with pytest.raises(ConnectorError, match="token_url"):
            await (await connect(source, **holding(main="id:pass"))).call()
        assert other.requests == []
        other.answer(200, {"access_token": "t"})
        await (await connect(source, **holding(main="id:pass"), oauth=OAuthConfig(token_url=other.url))).call()
        assert other.targets == ["/"]


@pytest.mark.parametrize("status", [301, 302, 307, 308])
async def test_a_redirect_is_followed_only_within_the_origin(connect, server, status):
    with Recorder() as other:
        api = await connect(secured(KEY), **holding(main=SECRET))
        server.answer(status, location="/moved", set_cookie="sid=1")
        server.answer(status, location=f"{other.url}/away")
        assert "/away, which was not followed" in error_text(await api.call())
        assert (server.targets, other.requests) == (["/things", "/moved"], [])
        assert server.requests[1].headers["cookie"] is None


async def test_a_document_cannot_choose_where_calls_go(connect, server):
    with Recorder() as other:
        source = document(one(), servers=[{"url": other.url + "/{v}", "variables": {"v": {"default": "v1"}}}])
        server.answer(200, source)
        from_url = await connect(openapi=f"{server.url}/api.json", base_url=None)
        for api in (from_url, await connect(source, base_url=None)):
            with pytest.raises(ConnectorError, match=f'base_url = "{other.url}/v1"'):
                await api.call()
        await (await connect(document(one(servers=[{"url": other.url}])))).call()
        assert (server.targets, other.requests) == (["/api.json", "/things"], [])


@pytest.mark.parametrize(
    ("rest", "target"),
    [
        ({}, "/things"),
        ({"servers": [{"url": "v2"}]}, "/docs/v2/things"),
        ({"swagger": "2.0", "basePath": "/b"}, "/b/things"),
    ],
)
async def test_a_document_from_a_url_is_called_at_its_own_origin(connect, server, rest, target):
    server.answer(200, document(one(), **rest))
    await (await connect(openapi=f"{server.url}/docs/api.json?v=1", base_url=None)).call()
    assert server.targets[1] == target


async def test_the_host_of_a_document_does_not_get_the_headers_of_the_api(connect):
    with Recorder() as host:
        host.answer(200, document(one()))
        await connect(openapi=host.url, headers={"X-Key": SECRET})
        assert host.requests[0].headers["x-key"] is None
