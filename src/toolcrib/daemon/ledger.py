"""What the front keeps of an MCP conversation, so that it can go on with another daemon. No I/O."""

import itertools
import json
import re
from collections import deque
from typing import Any, NamedTuple

Message = dict[str, Any]
Id = int | str

MAX_UNDER_WAY = 32
"""Of calls, and again of other requests. The rest wait here, so that a flood costs only its own window."""

_CALLS = ("tools/call", "resources/read", "prompts/get")
_LISTEN = "subscriptions/listen"
_CANCELLED = "notifications/cancelled"
_OPENING = ("initialize", "notifications/initialized")
_REPEATABLE = re.compile(rf"initialize|ping|server/discover|{_LISTEN}|.*/list")
_MOST_SENDS = 3
_REOPENING_ID = "toolcrib-reopening"
# Spares parsing a large result for its id.
_REPLY = re.compile(rb'\{"jsonrpc":"2\.0","id":(-?\d+|"[^"\\]*"),"(result|error)"')
_INTERNAL_ERROR = -32603
_LOST = (
    "The toolcrib daemon stopped while this call was under way. The call was not sent again, and its writes may or may "
    "not have happened: `toolcrib log` shows how far it got. New calls work."
)


class _Line(NamedTuple):
    data: bytes
    method: str = ""
    id: Id | None = None
    """Of a request."""
    sends: int = 0

    @property
    def lane(self) -> str | None:
        """Which limit it counts against."""
        if self.id is None or self.method == _LISTEN:
            return None
        return "calls" if self.method in _CALLS else "others"


class Ledger:
    def __init__(self) -> None:
        self.held_bytes = 0
        """Of the client's lines that have not been sent."""
        self._ready: deque[_Line] = deque()
        self._waiting: dict[str, deque[_Line]] = {"calls": deque(), "others": deque()}
        self._admitted = dict.fromkeys(self._waiting, 0)
        self._under_way: dict[Id, _Line] = {}
        self._opening: dict[str, _Line] = {}
        self._questions: dict[int, Id] = {}
        """The daemon's own id for each of its requests, by the id that the client was given."""
        self._numbers = itertools.count(1)

    def from_client(self, data: bytes) -> None:
        message = _parse(data)
        method, its_id = message.get("method"), _id(message.get("id"))
        if method is None and its_id is not None and message.keys() & {"result", "error"}:
            # An answer to a dead daemon's form must never pass for the answer to another.
            if isinstance(its_id, str) and re.fullmatch("[0-9]{1,15}", its_id):
                its_id = int(its_id)
            if isinstance(its_id, int) and its_id in self._questions:
                self._queue(_Line(_encode({**message, "id": self._questions.pop(its_id)})))
        elif method != _CANCELLED or not self._withdraw(_cancelled_id(message)):
            self._queue(_Line(data, method, its_id) if isinstance(method, str) else _Line(data))

    @property
    def has_more(self) -> bool:
        return bool(self._ready)

    @property
    def is_awaited(self) -> bool:
        """Whether the client waits for an answer to something that has not been sent."""
        return any(line.lane and line.id != _REOPENING_ID for line in self._ready)

    def for_daemon(self) -> bytes:
        """The next line, which counts as sent from now on."""
        line = self._ready.popleft()
        self.held_bytes -= len(line.data)
        if line.id is not None:
            self._end(line.id)
            self._under_way[line.id] = line._replace(sends=line.sends + 1)
        elif line.method in _OPENING:
            self._opening[line.method] = line
        return line.data + b"\n"

    def from_daemon(self, data: bytes) -> bytes | None:
        """The line for the client, if it is to have one."""
        if head := _REPLY.match(data):
            return self._reply(data, json.loads(head[1]), succeeded=head[2] == b"result")
        message = _parse(data)
        its_id = _id(message.get("id"))
        if "method" not in message:
            return self._reply(data, its_id, succeeded="result" in message)
        if its_id is not None:
            self._questions[number := next(self._numbers)] = its_id
            return _encode({**message, "id": number})
        if message["method"] == _CANCELLED:
            number = next((ours for ours, theirs in self._questions.items() if theirs == _cancelled_id(message)), 0)
            return self._withdraw_question(number, message["params"]) if number else None
        return data

    def restart(self) -> list[bytes]:
        """Prepare to open the conversation afresh. Gives the lines that tell the client what was lost."""
        told = [self._withdraw_question(number, {"reason": "The daemon stopped."}) for number in list(self._questions)]
        unsent = [*self._ready, *itertools.chain(*self._waiting.values())]
        again = []
        for line in self._under_way.values():
            if _REPEATABLE.fullmatch(line.method) and (line.sends < _MOST_SENDS or line.method == _LISTEN):
                again.append(line)
            elif line.id != _REOPENING_ID:
                told.append(error_line(line.id, _INTERNAL_ERROR, _LOST))
        opening = {line.method: line for line in (*again, *unsent) if line.method in _OPENING} | self._opening
        self._under_way.clear()
        self.drop_unsent()
        for line in filter(None, map(opening.get, _OPENING)):
            self._queue(line)
        for line in (*again, *unsent):
            if line.method and line.method not in _OPENING:
                self._queue(line)
        return told

    def drop_unsent(self) -> None:
        for lines in (self._ready, *self._waiting.values()):
            lines.clear()
        self._admitted = {lane: sum(each.lane == lane for each in self._under_way.values()) for lane in self._waiting}
        self.held_bytes = 0

    def _reply(self, data: bytes, its_id: Id | None, *, succeeded: bool) -> bytes | None:
        line = self._end(its_id)
        if line and line.method == "initialize" and succeeded:
            request = _encode({**_parse(line.data), "id": _REOPENING_ID})
            self._opening[line.method] = _Line(request, line.method, _REOPENING_ID)
        return None if its_id == _REOPENING_ID else data

    def _queue(self, line: _Line) -> None:
        self.held_bytes += len(line.data)
        if lane := line.lane:
            self._waiting[lane].append(line)
            self._admit(lane)
        else:
            self._ready.append(line)

    def _admit(self, lane: str) -> None:
        while self._waiting[lane] and self._admitted[lane] < MAX_UNDER_WAY:
            self._admitted[lane] += 1
            self._ready.append(self._waiting[lane].popleft())

    def _end(self, its_id: Id | None) -> _Line | None:
        line = None if its_id is None else self._under_way.pop(its_id, None)
        if line and line.lane:
            self._admitted[line.lane] -= 1
            self._admit(line.lane)
        return line

    def _withdraw(self, its_id: Id | None) -> bool:
        """Forget a request that the client gave up. True if the daemon had not been sent it."""
        if its_id is None or self._end(its_id):
            return False
        for lines in (self._ready, *self._waiting.values()):
            if line := next((each for each in lines if each.id == its_id), None):
                lines.remove(line)
                self.held_bytes -= len(line.data)
                if lines is self._ready and line.lane:
                    self._admitted[line.lane] -= 1
                    self._admit(line.lane)
                return True
        return False

    def _withdraw_question(self, number: int, params: Message) -> bytes:
        del self._questions[number]
        return _encode({"jsonrpc": "2.0", "method": _CANCELLED, "params": {**params, "requestId": number}})


def error_line(its_id: Id | None, code: int, message: str) -> bytes:
    return _encode({"jsonrpc": "2.0", "id": its_id, "error": {"code": code, "message": message}})


def _parse(data: bytes) -> Message:
    """Empty if it is no message. The daemon says what is wrong with it."""
    try:
        message = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _encode(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode()


def _id(value: Any) -> Id | None:
    return value if type(value) in (int, str) else None


def _cancelled_id(message: Message) -> Id | None:
    params = message.get("params")
    return _id(params.get("requestId")) if isinstance(params, dict) else None
