"""Loopback servers and small documents for the OpenAPI tests."""

import contextlib
import json
import socket
import threading
import time
from collections import deque
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import uvicorn

HANG_UP = object()


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes


class Recorder(ThreadingHTTPServer):
    """Records requests as they came over the wire. Gives the queued answers, then `{}`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answers = deque()

    def answer(self, status=200, body=None, **headers):
        content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.answers.append((status, {"content-type": "application/json"} | named, content))

    @property
    def targets(self):
        return [request.target for request in self.requests]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(Received(self.command, self.requestline.split()[1], self.headers, body))
        if not self.server.answers:
            self.server.answer(200, {})
        answer = self.server.answers.popleft()
        if answer is HANG_UP:
            return
        status, headers, content = answer
        self.send_response(status)
        for name, value in {**headers, "content-length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(app):
    """Run an ASGI app on loopback, and give its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.005)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def document(paths, **rest):
    version = {} if "swagger" in rest else {"openapi": "3.0.3"}
    return {**version, "info": {"title": "Test", "version": "1"}, "paths": paths, **rest}


def one(method="get", path="/things", **operation):
    """The paths of a document with one operation, called `op`."""
    return {path: {method: {"operationId": "op", **operation}}}


def content(schema, media_type="application/json", **rest):
    return {"content": {media_type: {"schema": schema, **rest}}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}
