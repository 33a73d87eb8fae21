"""The mock server of `mock_server` over HTTP on loopback, in a thread, with an OAuth issuer at the same origin.

    with MockRemote({"tools": ["echo"]}) as remote:   # remote.url; remote.sse_url for the legacy transport
        ...

`stream=True` answers with event streams in place of JSON, and `token_seconds` demands a login.
`remote.requests` records what arrived. `remote.faults` holds what to do to the next `tools/call` requests:
"drop" (act, then hang up), or a (status, headers, body) to answer with.
"""

import base64
import hashlib
import json
import secrets
import threading
import time
from collections import namedtuple
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.mock_server import Server

Request = namedtuple("Request", "method path headers message port")


class MockRemote(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, spec, *, stream=False, token_seconds=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_address[1]}"
        self.url, self.sse_url = f"{self.origin}/mcp", f"{self.origin}/sse"
        self.stream = stream
        self.issuer = Issuer(self.origin, token_seconds) if token_seconds else None
        self.requests, self.faults = [], []
        self.stopped = threading.Event()
        self.push = None
        self.restart(spec)

    def restart(self, spec):
        self.mock, self.session = Server(spec), secrets.token_hex(4)

    def sent(self, method):
        return [request for request in self.requests if request.message.get("method") == method]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stopped.set()
        self.shutdown()
        self.server_close()


class Issuer:
    """Checks PKCE and the resource, and accepts each code and each refresh token once."""

    def __init__(self, origin, token_seconds):
        self.origin, self.token_seconds = origin, token_seconds
        self.access, self.refresh, self.codes = {}, set(), {}
        self.grants, self.authorizations = [], []
        self.answer_overrides = {}
        self.down = False
        self.protection = {"resource": f"{origin}/mcp", "authorization_servers": [origin]}
        self.metadata = {
            "issuer": origin,
            "code_challenge_methods_supported": ["S256"],
            **{f"{kind}_endpoint": f"{origin}/{kind}" for kind in ("authorization", "token", "registration")},
        }

    def accepts(self, header):
        return self.access.get((header or "").removeprefix("Bearer "), 0) > time.time()

    def answer(self, path, query, form):
        if path == "/authorization":
            code = secrets.token_hex(8)
            self.codes[code] = query
            self.authorizations.append(query)
            answer = {"code": code, "state": query["state"], "iss": self.origin, **self.answer_overrides}
            answer = {name: value for name, value in answer.items() if value}
            return 302, {"Location": f"{query['redirect_uri']}?{urlencode(answer)}"}, ""
        if path == "/token":
            return self.token(form)
        documents = {
            "/.well-known/oauth-protected-resource/mcp": self.protection,
            "/.well-known/oauth-authorization-server": self.metadata,
            "/registration": {"client_id": "registered"},
        }
        return (200, {}, documents[path]) if path in documents else None

    def token(self, form):
        if self.down:
            return 503, {}, ""
        self.grants.append(form["grant_type"])
        if form["grant_type"] == "refresh_token":
            valid = form["refresh_token"] in self.refresh
            self.refresh.discard(form["refresh_token"])
            time.sleep(0.1)  # Long enough for a rival to arrive.
        else:
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            valid = self.codes.pop(form["code"])["code_challenge"] == proof.decode().rstrip("=")
        if not valid or form["resource"] != self.protection["resource"]:
            return 400, {}, {"error": "invalid_grant"}
        access, refresh = secrets.token_hex(12), secrets.token_hex(12)
        self.access[access] = time.time() + self.token_seconds
        self.refresh.add(refresh)
        return 200, {}, {"access_token": access, "refresh_token": refresh, "expires_in": self.token_seconds}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def serve(self):
        remote, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        message = json.loads(body) if body.startswith("{") else {}
        remote.requests.append(Request(self.command, url.path, self.headers, message, self.client_address[1]))
        issuer = remote.issuer
        if issuer and (answer := issuer.answer(url.path, dict(parse_qsl(url.query)), dict(parse_qsl(body)))):
            self.reply(*answer)
        elif issuer and not issuer.accepts(self.headers["Authorization"]):
            self.reply(401, {"WWW-Authenticate": 'Bearer scope="read"'})
        elif url.path == "/mcp":
            self.streamable(message)
        elif url.path == "/old":
            self.reply(307, {"Location": "/mcp"})
        elif (self.command, url.path) == ("GET", "/sse"):
            self.hold_stream(f"event: endpoint\r\ndata: {remote.mock.spec.get('endpoint', '/messages')}\r\n\r\n")
        elif url.path == "/messages":
            self.reply(202)
            threading.Thread(target=remote.mock.handle, args=(message, remote.push), daemon=True).start()
        else:
            self.reply(405 if url.path == "/sse" else 404)

    do_GET = do_POST = do_DELETE = serve

    def streamable(self, message):
        remote, method = self.server, message.get("method")
        session = {"Mcp-Session-Id": remote.session} if method == "initialize" else {}
        if self.headers["Mcp-Session-Id"] not in (None, remote.session):
            self.reply(404)
        elif self.command != "POST":
            self.reply(405)
        elif method == "tools/call" and remote.faults:
            self.misbehave(remote.faults.pop(0), message)
        elif method is None or "id" not in message:
            remote.mock.handle(message, None)
            self.reply(202)
        elif method == "subscriptions/listen":
            self.hold_stream("", message)
        elif remote.stream:
            self.begin_stream(session)
            remote.mock.handle(message, self.event)
            self.chunk("")
        else:
            sent = []
            remote.mock.handle(message, sent.append)
            self.reply(200, session, {"jsonrpc": "2.0", **sent[-1]})

    def misbehave(self, fault, message):
        if fault == "drop":
            self.server.mock.handle(message, lambda reply: None)
            self.close_connection = True
        else:
            self.reply(*fault)

    def reply(self, status, headers=None, body=""):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.begin(status, {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})})
        self.wfile.write(data)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def begin_stream(self, headers):
        self.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **headers})

    def hold_stream(self, opening, message=None):
        self.server.push = self.event
        self.begin_stream({})
        self.chunk(opening or ": open\n\n")
        if message:
            self.server.mock.handle(message, self.event)
        self.server.stopped.wait()
        self.close_connection = True

    def event(self, message):
        self.chunk(f"data: {json.dumps({'jsonrpc': '2.0', **message})}\n\n")

    def chunk(self, text):
        with suppress(OSError):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(text), text.encode()))
