"""Bounded fuzzing of the parsers that read a server's bytes."""

import json

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.shared.inbound import find_invalid_x_mcp_header

from tests.support.caps import capped
from toolcrib.connectors.mcp.framing import Events, Tail, deliver, split_messages
from toolcrib.connectors.mcp.oauth.discovery import challenge_of
from toolcrib.connectors.mcp.request_headers import read_marks
from toolcrib.lines import Lines, Oversized

REPLY = {"jsonrpc": "2.0", "id": 7, "result": {"id": 8, "text": '{"jsonrpc": "2.0"}'}}


class Recorder:
    def __init__(self):
        self.messages, self.failed = [], []

    def receive(self, message, origin=None):
        self.messages.append(message)

    def fail(self, request_id, error):
        self.failed.append(request_id)


def fed(reader, data, size):
    return [item for start in range(0, len(data), size) for item in reader.feed(data[start : start + size])]


def received(data, size=64, limit=10_000):
    recorder = Recorder()
    for line in fed(Lines(limit), data + b"\n", size):
        deliver(line, recorder, Tail())
    return recorder


@given(st.binary(), st.binary(), st.integers(1, 50))
@capped()
def test_a_reply_survives_any_bytes_around_it(before, after, size):
    assert received(before + json.dumps(REPLY).encode() + after, size).messages == [REPLY]


@given(
    st.lists(st.sampled_from([b"data:", b"a", b" ", b"\r", b"\n", b"id:", b"event:", b"retry:", b"1", b"\xff"])),
    st.integers(1, 9),
)
@capped()
def test_events_do_not_depend_on_how_the_stream_is_cut(pieces, size):
    data = b"".join(pieces) + b"\n\ndata: the\r\ndata: end\r\n\r\n"
    events = fed(Events(), data, size)

    assert events == list(Events().feed(data))
    assert events[-1] == (b"message", b"the\nend")


def test_an_oversized_event_spares_the_next():
    (_, first), (_, second) = fed(Events(limit=600), b"data: " + b"x" * 5000 + b"\n\ndata: next\n\n", 100)

    assert (type(first), second) == (Oversized, b"next")


@pytest.mark.parametrize(
    "order", ["jsonrpc id result", "id jsonrpc result", "result jsonrpc id", "id result jsonrpc", "jsonrpc result id"]
)
def test_an_oversized_reply_fails_its_own_request(order):
    reply = {**REPLY, "result": {"id": 8, "text": "x" * 20_000, "last": {"id": 9}}}

    assert received(json.dumps({key: reply[key] for key in order.split()}).encode()).failed == [7]


@pytest.mark.parametrize("result", [b"{'a': 1}", b"[" * 100_000 + b"]" * 100_000], ids=["malformed", "deep"])
def test_an_unreadable_reply_fails_its_request(result):
    assert received(b'{"jsonrpc":"2.0","id":7,"result":%b}' % result, 65_536, 1_000_000).failed == [7]


def test_a_batch_is_taken_apart_and_a_logged_copy_of_our_request_is_noise():
    assert split_messages(json.dumps([REPLY, REPLY])) == ([REPLY, REPLY], "")
    assert split_messages('got {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}')[0] == []


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126, exclude_characters='"')))
@capped()
def test_a_challenge_is_read_whatever_its_other_values_hold(realm):
    header = f'Bearer scope="a b", realm="{realm}", Error=insufficient_scope'
    challenge = challenge_of(httpx2.Response(401, headers={"WWW-Authenticate": header}))

    assert challenge == {"scope": "a b", "realm": realm, "error": "insufficient_scope"}


leaves = st.fixed_dictionaries(
    {"type": st.sampled_from(["string", "number", ["string"]])},
    optional={"x-mcp-header": st.sampled_from(["A", "a", "B", "no good", 1])},
)
schemas = st.recursive(
    leaves,
    lambda inner: st.fixed_dictionaries(
        {"properties": st.dictionaries(st.sampled_from("xyz"), inner)}, optional={"anyOf": st.lists(inner, max_size=1)}
    ),
    max_leaves=4,
)


@given(schemas)
@capped()
def test_header_marks_are_judged_as_the_official_sdk_judges_them(schema):
    if find_invalid_x_mcp_header(schema):
        with pytest.raises(ValueError, match="x-mcp-header"):
            read_marks(schema)
    else:
        assert len(read_marks(schema)) == json.dumps(schema).count("x-mcp-header")
