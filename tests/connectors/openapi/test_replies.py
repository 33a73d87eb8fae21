import email.utils

import pytest

from tests.support import free_port
from tests.support.openapi import HANG_UP, content, document, one
from toolcrib.connectors.openapi.replies import MAX_REPLY_BYTES
from toolcrib.errors import ConnectorError, OutcomeUnknownError
from toolcrib.results import error_text, script_value

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("media_type", "body", "expected"),
    [
        ("application/json", b'{"result": null}', {"result": None}),
        ("application/json", b'"[1]"', "[1]"),
        ("application/json", b"", None),
        ("application/json", b"\xef\xbb\xbf[NaN]", ["NaN"]),
        ("application/problem+json", b"not json", "not json"),
        ("text/plain", b"[1]", "[1]"),
        ("text/plain; charset=latin-1", b"\xe9", "é"),
        ("text/plain", b"\xe9", {"contentType": "text/plain", "base64": "6Q=="}),
        ("application/pdf", b"%PDF", {"contentType": "application/pdf", "base64": "JVBERg=="}),
        ("image/png", b"\x89PNG", [{"type": "image", "data": "iVBORw==", "mimeType": "image/png"}]),
    ],
)
async def test_a_reply_arrives_whatever_the_document_promised(connect, server, media_type, body, expected):
    api = await connect(document(one(responses={"200": content({"type": "integer"})})))
    server.answer(200, body, content_type=media_type)
    assert script_value(api.tools["op"], await api.call()) == expected


async def test_an_http_error_has_its_status_and_body(connect, server):
    api = await connect(document(one()))
    server.answer(402, {"detail": "quota used up"})
    result = await api.call()
    assert (result["isError"], error_text(result)) == (True, 'HTTP 402 Payment Required: {"detail":"quota used up"}')
    assert result["structuredContent"] == {"status": 402, "body": {"detail": "quota used up"}}


async def test_a_read_waits_as_long_as_the_server_asks(connect, server, monkeypatch):
    api = await connect(document(one()))
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    server.answer(429, retry_after="7")
    server.answer(503, retry_after=email.utils.formatdate(0, usegmt=True))
    server.answer(200, "done")
    with monkeypatch.context() as patch:
        patch.setattr("asyncio.sleep", sleep)
        result = await api.call()
    assert (result["structuredContent"], [wait for wait in waits if wait], len(server.requests)) == ("done", [7], 3)


@pytest.mark.parametrize(("method", "wait", "sent"), [("post", "0", 1), ("get", "3600", 1), ("get", "0", 4)])
async def test_a_write_or_a_long_or_endless_wait_gives_the_error(connect, server, method, wait, sent):
    api = await connect(document(one(method)))
    for _ in range(5):
        server.answer(429, retry_after=wait)
    assert error_text(await api.call()) == f"HTTP 429 Too Many Requests (Retry-After: {wait})"
    assert len(server.requests) == sent


async def test_a_lost_reply_is_unknown_for_a_write_and_sent_again_for_a_read(connect, server):
    api = await connect(document({"/t": {"get": {}, "post": {}}}))
    server.answers.extend([HANG_UP, HANG_UP])
    with pytest.raises(OutcomeUnknownError):
        await api.call(name="post_t")
    assert (await api.call(name="get_t"))["structuredContent"] == {}
    assert [request.method for request in server.requests] == ["POST", "GET", "GET"]


async def test_a_refused_connection_certainly_did_not_run(connect):
    api = await connect(document(one("post")), base_url=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(ConnectorError, match="Could not connect"):
        await api.call()


async def test_a_write_that_happened_is_not_reported_as_failed(connect, server):
    api = await connect(document({"/t": {"get": {}, "post": {}}}))
    server.answer(303, location="/t/1")
    for _ in range(2):
        server.answer(200, b" " * (MAX_REPLY_BYTES + 1))
    assert (await api.call(name="post_t"))["structuredContent"] == {"status": 303, "location": "/t/1"}
    assert "32 MB" in (await api.call(name="post_t"))["structuredContent"]["omitted"]
    assert (await api.call(name="get_t"))["isError"]
