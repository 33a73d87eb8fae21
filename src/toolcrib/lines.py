"""Cutting a stream of bytes into lines, in linear time and bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
EDGE_BYTES = 256


@dataclass(frozen=True, slots=True)
class Oversized:
    """The two ends of a message that passed the limit."""

    head: bytes
    tail: bytes


class Buffer:
    """Collects one message. Past the limit it keeps only the ends, which hold the id."""

    def __init__(self, limit: int = MAX_MESSAGE_BYTES) -> None:
        self._limit = limit
        self._data = bytearray()
        self._overflowed = False

    def __bool__(self) -> bool:
        return bool(self._data)

    def add(self, piece: bytes | Oversized) -> None:
        if isinstance(piece, Oversized):
            self._overflowed = True
            piece = piece.head + piece.tail
        self._data += piece
        if self._overflowed or len(self._data) > self._limit:
            self._overflowed = True
            del self._data[EDGE_BYTES:-EDGE_BYTES]

    def take(self) -> bytes | Oversized:
        data, overflowed = bytes(self._data), self._overflowed
        self._data.clear()
        self._overflowed = False
        return Oversized(data[:EDGE_BYTES], data[-EDGE_BYTES:]) if overflowed else data


class Lines:
    def __init__(self, limit: int = MAX_MESSAGE_BYTES) -> None:
        self._partial = Buffer(limit)

    def feed(self, chunk: bytes) -> Iterator[bytes | Oversized]:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._partial.add(piece)
            yield self._partial.take()
        self._partial.add(rest)
