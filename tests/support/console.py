"""A console served from a thread of its own, and ways to visit it with and without a browser."""

import asyncio
import base64
import contextlib
import html
import json
import random
import re
import struct
import subprocess
import zlib

import httpx2
from anyio.from_thread import start_blocking_portal

from tests.support import TOOLCRIB
from toolcrib.connectors.functions import as_connector
from toolcrib.gateway import Caller, Front, Member, Source
from toolcrib.home import Home
from toolcrib.serve.console import console_app, login_link
from toolcrib.serve.http.server import listen, run_server, url_of
from toolcrib.store import tokens
from toolcrib.testing import FakeConnector

AGENT = Caller("token:agent")
OPERATOR = Caller.local(operator=True)


class Served:
    def __init__(self, portal, front, url):
        self.front, self.url, self._portal = front, url, portal

    def do(self, function, *args, **options):
        """Await `function(front, ...)` on the console's own loop."""
        return self._portal.call(lambda: function(self.front, *args, **options))

    def as_caller(self, caller, function, *args):
        return self.do(lambda front: function(front.acting_as(caller), *args))

    def link(self):
        return self.do(login_link, self.url)

    def invoke(self, path, arguments=None, caller=AGENT):
        return self.as_caller(caller, Front.invoke, path, arguments).whole

    def execute(self, code):
        return self.as_caller(AGENT, Front.execute, code).whole

    def resume(self, outcome):
        return self.as_caller(AGENT, Front.resume, outcome["runId"]).whole

    def pending(self):
        return self.do(
            Front.pending,
        )

    def write(self, work, *args, **options):
        return self.do(lambda front: front.store.write(work, *args, **options))

    def token(self, name, *roles, **options):
        return self.write(tokens.mint, kind="agent", name=name, roles=roles, **options)[1]

    def visitor(self):
        return Visitor(self.url)

    def operator(self):
        return Visitor(self.url).enter(self.link())

    def reviewer(self, token):
        visitor = self.visitor()
        visitor.post("/login", data={"token": token}).raise_for_status()
        return visitor


class Visitor(httpx2.Client):
    def __init__(self, url):
        super().__init__(base_url=url, follow_redirects=True, trust_env=False, verify=False, timeout=60)

    def enter(self, link):
        self.get(link).raise_for_status()
        return self

    @property
    def csrf(self):
        return re.search(r'name="csrf" value="(\w+)"', self.get("/approvals").text)[1]

    def submit(self, path, **fields):
        return self.post(path, data={"csrf": self.csrf, **fields})

    def read(self, path):
        return text_of(self.get(path))


def noise_png(side=200):
    """Far larger than what the journal keeps of a read."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + random.Random(row).randbytes(3 * side) for row in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def picture_blocks():
    drawing = b'<svg xmlns="http://www.w3.org/2000/svg"><script>document.title = "ran"</script></svg>'
    return [
        {"type": "image", "mimeType": media_type, "data": base64.b64encode(content).decode()}
        for media_type, content in (("image/png", noise_png()), ("image/svg+xml", drawing))
    ]


def camera():
    return FakeConnector("camera", {"get_picture": picture_blocks()})


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


@contextlib.contextmanager
def serving(*connectors, local=True, config=None, catalog=None):
    home = Home.find()
    source = Source(home.state(), config, catalog=catalog, bare=config is None)
    embedded = [Member(*as_connector(each), saved=False) for each in connectors]

    @contextlib.asynccontextmanager
    async def running():
        async with Front.open(source, home, Caller.local(operator=True), embedded=embedded, lasting=True) as front:
            listener, ready = listen("127.0.0.1", 0), asyncio.Event()
            server = asyncio.create_task(run_server(console_app(front, local=local), listener, ready.set))
            await ready.wait()
            try:
                yield front, url_of(listener)
            finally:
                server.cancel()
                await asyncio.wait([server])

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(running()) as (front, url):
        yield Served(portal, front, url)


@contextlib.contextmanager
def console_process(*args):
    """The real command. Gives its process, its address and its login link."""
    command = [*TOOLCRIB, "console", "--json", *map(str, args)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            link = json.loads(process.stdout.readline())["url"]
            yield process, link.partition("/login")[0], link
        finally:
            process.terminate()
