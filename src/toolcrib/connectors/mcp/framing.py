"""From bytes to messages, in linear time and bounded memory, whatever else a server prints."""

import json
import re
from collections.abc import Iterator

from toolcrib.connectors.mcp.wire import Receiver
from toolcrib.errors import OutcomeUnknownError
from toolcrib.lines import EDGE_BYTES, MAX_MESSAGE_BYTES, Buffer, Lines, Oversized
from toolcrib.listing import Json

_TAIL_BYTES = 16 * 1024
_MAX_FALSE_STARTS = 16
_SERVER_METHODS = ("ping", "elicitation/", "roots/", "sampling/", "notifications/")

# NaN and Infinity are not JSON, and no client could be sent them. JavaScript writes them as null too.
_decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_MESSAGE_START = re.compile(r'\{\s*"(?:jsonrpc|id|result|error|method|params)"\s*:')
_VERSION = rb'"jsonrpc"\s*:\s*"2\.0"'
_ID = rb'"id"\s*:\s*(\d{1,15})'
_REPLY_HEAD = re.compile(
    rb'[^{]*\{\s*(?:%b\s*,\s*)?%b\s*,\s*(?:%b\s*,\s*)?"(?:result|error)"' % (_VERSION, _ID, _VERSION)
)
_REPLY_TAIL = re.compile(rb"(?:[}\]]|%b)\s*,\s*%b\s*(?:,\s*%b\s*)?\}\s*$" % (_VERSION, _ID, _VERSION))


class Events:
    """A server-sent event stream. Unlike httpx2's reader, it goes on after an event that is too large."""

    def __init__(self, limit: int = MAX_MESSAGE_BYTES) -> None:
        self.last_id: bytes | None = None
        self.retry_seconds: float | None = None
        self._lines = Lines(limit + len("data: "))
        self._data = Buffer(limit)
        self._kind = b""
        self._id: bytes | None = None
        self._after_return = False

    def feed(self, chunk: bytes) -> Iterator[tuple[bytes, bytes | Oversized]]:
        """The kind and data of each event that the chunk completes."""
        if not chunk:
            return
        fresh = chunk.removeprefix(b"\n") if self._after_return else chunk
        self._after_return = chunk.endswith(b"\r")
        for line in self._lines.feed(fresh.replace(b"\r\n", b"\n").replace(b"\r", b"\n")):
            if isinstance(line, Oversized):
                self._data.add(line)
            elif line:
                self._read_field(line)
            else:
                kind, self._kind = self._kind or b"message", b""
                self.last_id = self._id or self.last_id
                if self._data:
                    yield kind, self._data.take()

    def continued(self) -> "Events":
        """A reader for the stream that takes over from this one. Half an event does not carry over."""
        events = Events()
        events.last_id, events.retry_seconds = self.last_id, self.retry_seconds
        return events

    def _read_field(self, line: bytes) -> None:
        name, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data.add(b"\n" + value if self._data else value)
        elif name == b"event":
            self._kind = value
        elif name == b"id" and b"\0" not in value:
            self._id = value.strip() or None
        elif name == b"retry" and value.isdigit() and len(value) < 10:
            self.retry_seconds = int(value) / 1000


class Tail:
    """The end of what a server wrote outside the protocol."""

    def __init__(self) -> None:
        self._data = bytearray()

    def add(self, data: bytes) -> None:
        self._data += data[-_TAIL_BYTES:]
        del self._data[:-_TAIL_BYTES]

    def text(self) -> str:
        return self._data.decode("utf-8", "replace")


def deliver(frame: bytes | Oversized, receiver: Receiver, noise: Tail, origin: int | None = None) -> None:
    """Hand over the messages in a line, event or body. A reply that cannot be read fails its own request only."""
    if isinstance(frame, Oversized):
        fault = f"is larger than the limit of {MAX_MESSAGE_BYTES >> 20} MB. Ask the tool for less"
        noise.add(f"[dropped a message of more than {MAX_MESSAGE_BYTES >> 20} MB]\n".encode())
        request_id = origin or _reply_id(frame.head, frame.tail)
    else:
        messages, rest = split_messages(frame.decode("utf-8", "replace"))
        for message in messages:
            receiver.receive(message, origin)
        if rest:
            noise.add(rest.encode() + b"\n")
        if messages or not rest.startswith("{") or b'"jsonrpc"' not in frame:
            return
        fault = "is not valid JSON, or is nested too deeply to read"
        request_id = _reply_id(frame[:EDGE_BYTES], frame[-EDGE_BYTES:])
    if request_id is not None:
        receiver.fail(request_id, OutcomeUnknownError(f"The server answered, but its reply {fault}."))


def split_messages(text: str) -> tuple[list[Json], str]:
    """The JSON-RPC messages in a text, and whatever else it holds."""
    try:
        value = _decoder.decode(text)
    except (ValueError, RecursionError):
        return _salvage(text)
    messages = [item for item in (value if isinstance(value, list) else [value]) if _is_message(item)]
    return messages, "" if messages else text.strip()


def _salvage(text: str) -> tuple[list[Json], str]:
    messages: list[Json] = []
    rest: list[str] = []
    kept = position = false_starts = 0
    while false_starts < _MAX_FALSE_STARTS and (start := _MESSAGE_START.search(text, position)):
        try:
            value, position = _decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            false_starts += 1
            position = start.end()
            continue
        # A debug line may quote one of our own requests, which must not be answered.
        if _is_message(value) and str(value.get("method", "ping")).startswith(_SERVER_METHODS):
            messages.append(value)
            rest.append(text[kept : start.start()])
            kept = position
    return messages, "".join([*rest, text[kept:]]).strip()


def _is_message(value: object) -> bool:
    return isinstance(value, dict) and "jsonrpc" in value


def _reply_id(head: bytes, tail: bytes) -> int | None:
    match = _REPLY_HEAD.match(head) or _REPLY_TAIL.search(tail)
    return int(match[1]) if match else None
