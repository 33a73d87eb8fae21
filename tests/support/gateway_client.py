"""Clients for `toolcrib serve`: the official one in either era, and a bare one that shows the wire.

config = write_config(tmp_path, desk={"tools": ["get_ticket"]})   # a mock server for each spec
async with connect("--config", config, era="modern") as client:
    outcome = await execute(client, "await desk.get_ticket()")
"""

import asyncio
import contextlib
import itertools
import json
import os
import subprocess

import httpx2
import tomlkit
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ElicitResult
from starlette.datastructures import Headers

from tests.support import TOOLCRIB, mock_server
from toolcrib.gateway import Caller, Front, Source
from toolcrib.home import Home
from toolcrib.serve.http.server import listen, run_server, url_of
from toolcrib.serve.mcp import McpDoor

MODES = {"legacy": "legacy", "modern": "auto"}
ERAS = list(MODES)
META = "io.modelcontextprotocol/"
CALLERS = {
    "operator": Caller("operator", operator=True),
    "ann": Caller("ann"),
    "bob": Caller("bob"),
    "reviewer": Caller("reviewer", frozenset({"approver"})),
    "narrow": Caller("narrow", profile="narrow"),
}


def write_config(folder, settings=None, **specs):
    """Each mock logs to `folder / NAME.log`."""
    connectors = {name: mock_server.entry({"log": folder / f"{name}.log", **spec}) for name, spec in specs.items()}
    path = folder / "toolcrib.toml"
    path.write_text(tomlkit.dumps({**(settings or {}), "connectors": connectors}), encoding="utf-8")
    return path


def connect(*args, era="legacy", errors=subprocess.DEVNULL, **options):
    server = StdioServerParameters(
        command=TOOLCRIB[0], args=[*TOOLCRIB[1:], "serve", *map(str, args)], env=dict(os.environ)
    )
    return Client(stdio_client(server, errlog=errors), mode=MODES[era], **options)


async def execute(client, code=None, **given):
    result = await client.call_tool("execute", {"code": code, **given} if code else given)
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.is_error == (result.structured_content["status"] == "error")
    return result.structured_content


def envelope(**capabilities):
    """The `_meta` of a 2026 request."""
    return {f"{META}protocolVersion": "2026-07-28", f"{META}clientCapabilities": capabilities}


class Wire:
    """Every line that the gateway writes must be a JSON-RPC message."""

    def __init__(self, process):
        self.process = process
        self.notifications = []
        self._ids = itertools.count(1)

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def begin(self, method, **params):
        self.send(id=(request_id := next(self._ids)), method=method, params=params)
        return request_id

    async def next(self):
        """The next reply or request."""
        while "id" not in (message := json.loads(await asyncio.wait_for(self.process.stdout.readline(), 60))):
            self.notifications.append(message)
        return message

    async def request(self, method, **params):
        request_id = self.begin(method, **params)
        reply = await self.next()
        assert reply["id"] == request_id, reply
        return reply

    async def result(self, method, **params):
        reply = await self.request(method, **params)
        assert "result" in reply, reply
        return reply["result"]

    async def initialize(self, revision="2025-11-25", **capabilities):
        client = {"name": "wire", "version": "1"}
        result = await self.result("initialize", protocolVersion=revision, capabilities=capabilities, clientInfo=client)
        self.send(method="notifications/initialized")
        return result

    async def execute(self, code):
        return (await self.result("tools/call", name="execute", arguments={"code": code}))["structuredContent"]


@contextlib.asynccontextmanager
async def wire(*args, errors=subprocess.DEVNULL, **options):
    process = await asyncio.create_subprocess_exec(
        *TOOLCRIB,
        "serve",
        *map(str, args),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        limit=2**27,
        **options,
    )
    try:
        yield Wire(process)
    finally:
        process.stdin.close()
        try:
            await asyncio.wait_for(process.stdout.read(), 30)
        except TimeoutError:
            process.kill()
            raise
        finally:
            await process.wait()


class Person:
    """An elicitation callback that gives these answers in turn: an action, or the content of an acceptance."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.asked = []

    async def __call__(self, _context, params):
        self.asked.append(params.message)
        answer = self.answers.pop(0)
        answer = await answer() if callable(answer) else answer
        return ElicitResult(action=answer) if isinstance(answer, str) else ElicitResult(action="accept", content=answer)


class Served:
    """The door in this process, which spares a test the cost of a launch. A header names one of `CALLERS`."""

    def __init__(self, front, url, http):
        self.front, self.url, self.http = front, url, http

    @contextlib.asynccontextmanager
    async def connect(self, era="legacy", caller="operator", **options):
        async with (
            httpx2.AsyncClient(headers={"caller": caller}, verify=False, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(self.url, http_client=http), mode=MODES[era], **options) as client,
        ):
            yield client

    async def post(self, method, headers, **params):
        """The response, and the JSON-RPC reply in it."""
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {"accept": "application/json, text/event-stream", **headers}
        response = await self.http.post(self.url, json=body, headers=headers)
        return response, json.loads(response.text.rpartition("\ndata: ")[2])

    async def modern(self, method, caller="operator", **params):
        """The reply to one 2026 request from a client that can show forms."""
        headers = {"caller": caller, "mcp-protocol-version": "2026-07-28", "mcp-method": method}
        headers |= {"mcp-name": params["name"]} if "name" in params else {}
        return (await self.post(method, headers, **params, _meta=envelope(elicitation={})))[1]


@contextlib.asynccontextmanager
async def served(config=None, surface="code", *, catalog=None):
    source = Source((config or catalog).parent, config, catalog=catalog)
    async with (
        Front.open(source, Home.find(), Caller.local(operator=True), lasting=True) as front,
        McpDoor(front, surface).http() as door,
    ):

        async def app(scope, receive, send):
            await door({**scope, "state": {"caller": CALLERS[Headers(scope=scope)["caller"]]}}, receive, send)

        listener, ready = listen("127.0.0.1", 0), asyncio.Event()
        serving = asyncio.create_task(run_server(app, listener, ready.set))
        await ready.wait()
        try:
            async with httpx2.AsyncClient(verify=False, trust_env=False, timeout=60) as http:
                yield Served(front, url_of(listener), http)
        finally:
            serving.cancel()
            await asyncio.wait([serving])
