"""Agreeing on a revision with a server of either era, on one connection."""

import asyncio
import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.mcp.peer import CLIENT_INFO, Peer
from toolcrib.connectors.mcp.wire import (
    HANDSHAKE_REVISIONS,
    META,
    STATELESS_REVISION,
    RefusedError,
    RpcError,
    as_list,
    as_object,
)
from toolcrib.errors import ConnectorError, InputError, OutcomeUnknownError
from toolcrib.home import Home
from toolcrib.listing import Json

_OTHER_ANSWER_SECONDS = 1.0
"""Once a server has answered one era's opening, how long it gets to answer the other's."""
_MEMORY_SECONDS = 30 * 86_400
_REFUSALS = (RpcError, RefusedError, OutcomeUnknownError)


@dataclass(frozen=True, slots=True)
class Greeting:
    revision: str
    info: Json
    capabilities: Json
    instructions: str
    probe_ignored: bool = False


class ProbeMemory:
    """Remembers, as an empty file, that a server ignored `server/discover` or exited on it. It is only a hint."""

    def __init__(self, config: ConnectorConfig, home: Home) -> None:
        self._home = home
        self._key = hashlib.sha256(ascii((config.name, config.command, config.args)).encode()).hexdigest()[:8]

    def recall(self) -> bool:
        try:
            return time.time() - (self._home.state_dir / "no-probe-v1" / self._key).stat().st_mtime < _MEMORY_SECONDS
        except OSError:
            return False

    def keep(self) -> None:
        with suppress(OSError, InputError):
            (self._home.state("no-probe-v1") / self._key).touch(mode=0o600)


async def greet(peer: Peer, revision: str | None, *, probe: bool) -> Greeting:
    """Open with `revision` if one is given, else with the newest that the server speaks."""
    if revision is None:
        greeting = await (_probe_first(peer) if probe else _initialize_first(peer))
    elif revision == STATELESS_REVISION:
        greeting = await _discover(peer)
    else:
        greeting = await _initialize(peer, revision)
    peer.transport.revision = greeting.revision
    if not peer.stateless:
        peer.post({"method": "notifications/initialized"})
    return greeting


async def _initialize_first(peer: Peer) -> Greeting:
    try:
        return await _initialize(peer)
    except RpcError as refusal:
        try:
            return await _discover(peer)
        except _REFUSALS:
            raise refusal from None


async def _probe_first(peer: Peer) -> Greeting:
    """An unanswered probe is overtaken but not given up, so a server that is merely slow to start loses nothing."""
    probe = asyncio.create_task(_discover(peer))
    attempts = [probe]
    try:
        await asyncio.wait([probe], timeout=peer.transport.probe_seconds)
        if probe.done() and (peer.ended or not isinstance(probe.exception(), _REFUSALS)):
            return probe.result()
        handshake = asyncio.create_task(_initialize(peer, overtakes=probe))
        attempts.append(handshake)
        await asyncio.wait(attempts, return_when=asyncio.FIRST_COMPLETED)
        # A server that accepts the handshake is in its era from then on, whatever it said to the probe.
        await asyncio.wait([handshake], timeout=_OTHER_ANSWER_SECONDS if _succeeded(probe) else None)
        if _succeeded(handshake):
            return handshake.result()
        await asyncio.wait([probe], timeout=_OTHER_ANSWER_SECONDS)
        return (probe if _succeeded(probe) else handshake).result()
    finally:
        for attempt in attempts:
            attempt.cancel()
        await asyncio.gather(*attempts, return_exceptions=True)


def _succeeded(attempt: asyncio.Task[Greeting]) -> bool:
    return attempt.done() and attempt.exception() is None


async def _discover(peer: Peer) -> Greeting:
    result = await peer.request("server/discover", {})
    if STATELESS_REVISION not in as_list(result.get("supportedVersions")):
        raise RpcError({"message": f"it does not speak MCP {STATELESS_REVISION}"})
    info = as_object(result.get("_meta")).get(f"{META}serverInfo") or result.get("serverInfo")
    return _greeting(STATELESS_REVISION, info, result)


async def _initialize(
    peer: Peer, revision: str = HANDSHAKE_REVISIONS[-1], *, overtakes: asyncio.Task[Greeting] | None = None
) -> Greeting:
    params = {"protocolVersion": revision, "capabilities": peer.capabilities, "clientInfo": CLIENT_INFO}
    try:
        result = await peer.request("initialize", params)
    except RpcError as error:
        # Some servers refuse a revision that they do not know, where they should offer their own.
        offered = as_list(as_object(error.data).get("supported"))
        older = [known for known in HANDSHAKE_REVISIONS if known < revision and known in offered]
        if not older:
            raise
        return await _initialize(peer, older[-1], overtakes=overtakes)
    agreed = result.get("protocolVersion", revision)
    if agreed not in (*HANDSHAKE_REVISIONS, "2024-10-07"):
        raise ConnectorError(
            f"{peer.name} speaks MCP {agreed!r}, and toolcrib speaks {HANDSHAKE_REVISIONS[0]} to {STATELESS_REVISION}."
        )
    return _greeting(agreed, result.get("serverInfo"), result, overtakes is not None and not overtakes.done())


def _greeting(revision: str, info: object, result: Json, probe_ignored: bool = False) -> Greeting:
    instructions = result.get("instructions")
    text = instructions if isinstance(instructions, str) else ""
    return Greeting(revision, as_object(info), as_object(result.get("capabilities")), text, probe_ignored)
