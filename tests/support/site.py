"""`serve_http` in this process on a real socket, and small servers for it to talk to."""

import asyncio
import contextlib
import json
from dataclasses import dataclass

import httpx2
import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse

from tests.support.desk import Desk, eventually
from toolcrib.connectors.functions import as_connector
from toolcrib.gateway import Caller, Front, Member, Source
from toolcrib.home import Home
from toolcrib.serve.http import serve_http
from toolcrib.serve.http.server import listen, url_of
from toolcrib.serve.mcp import McpDoor
from toolcrib.store import tokens

EMAIL = {"code": 'await desk.send_email(to="private@example.com")'}


class Client(httpx2.AsyncClient):
    def __init__(self, url, token=None):
        headers = {"Accept": "application/json, text/event-stream"}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, timeout=60, verify=False, trust_env=False)
        self.token = token

    async def invoke(self, name, **parameters):
        return await self.post("/api/discovery/invoke_tool", json={"functionName": name, "parameters": parameters})

    async def execute_over_mcp(self, **arguments):
        call = {"name": "execute", "arguments": arguments}
        return await self.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})


def mcp_outcome(reply):
    return json.loads(reply.text.rpartition("data: ")[2])["result"]["structuredContent"]


def fault(reply):
    return reply.status_code, reply.json()["error"]["code"]


@dataclass
class Site:
    front: Front
    desk: Desk
    url: str
    serving: asyncio.Task
    _closing: contextlib.AsyncExitStack

    def client(self, token=None):
        client = Client(self.url, token)
        self._closing.push_async_callback(client.aclose)
        return client

    async def caller(self, *roles, name=None, kind="agent", **rest):
        _, secret = await self.front.store.write(tokens.mint, kind=kind, name=name, roles=roles or ["agent"], **rest)
        return self.client(secret)


@contextlib.asynccontextmanager
async def running_site(folder, config="", *, desk=None, no_auth=False):
    file, desk, ready = folder / "team.toml", desk or Desk(), asyncio.Future()
    file.write_text(config)
    embedded = [Member(*as_connector(desk), saved=False)]
    async with Front.open(
        Source(folder, file), Home.find(), Caller.local(operator=True), embedded=embedded, lasting=True
    ) as front:
        serving = asyncio.create_task(
            serve_http(front, McpDoor(front), "127.0.0.1", 0, no_auth=no_auth, on_ready=ready.set_result)
        )
        try:
            [first, *_], _ = await asyncio.wait([ready, serving], return_when=asyncio.FIRST_COMPLETED)
            async with contextlib.AsyncExitStack() as closing:
                yield Site(front, desk, first.result(), serving, closing)
        finally:
            serving.cancel()
            await asyncio.wait([serving])


class Peer:
    """Records each request, and gives `answer` with the next of `statuses`, or else 200."""

    def __init__(self, url):
        self.url, self.answer, self.statuses, self.requests = url, {}, [], []

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        self.requests.append((scope["path"], dict(request.headers), await request.body()))
        await JSONResponse(self.answer, self.statuses.pop(0) if self.statuses else 200)(scope, receive, send)


@contextlib.asynccontextmanager
async def running_peer():
    with listen("127.0.0.1", 0) as listener:
        peer = Peer(url_of(listener))
        server = uvicorn.Server(uvicorn.Config(peer, lifespan="off", ws="none", log_config=None, access_log=False))
        serving = asyncio.create_task(server.serve([listener]))
        await eventually(lambda: server.started)
        try:
            yield peer
        finally:
            server.should_exit = True
            await serving
