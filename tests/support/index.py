"""Indexes, a loopback npm registry, wheels and git commits of a small real MCP server."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import program

TOOLS = [
    {"name": "getSettings", "description": "Show how it was started. Twice.", "annotations": {"readOnlyHint": True}},
    {"name": "delete_all", "description": "Delete everything."},
]
NODE_SERVER = f"""#!/usr/bin/env node
require("readline").createInterface({{ input: process.stdin }}).on("line", (line) => {{
  const {{ id, method }} = JSON.parse(line);
  const result = {{
    initialize: {{ protocolVersion: "2025-06-18", capabilities: {{ tools: {{}} }}, serverInfo: {{ name: "notes" }} }},
    "tools/list": {{ tools: {json.dumps(TOOLS)} }},
    "tools/call": {{ content: [], structuredContent: {{ args: process.argv.slice(2), env: process.env.NOTES_KEY }} }},
  }}[method];
  const reply = result ? {{ result }} : {{ error: {{ code: -32601, message: "No such method" }} }};
  if (id !== undefined) console.log(JSON.stringify({{ jsonrpc: "2.0", id, ...reply }}));
}});
"""
PYTHON_SERVER = f"""
import importlib.metadata, json, sys

def main():
    version = importlib.metadata.version("acme-notes")
    results = {{
        "initialize": {{"protocolVersion": "2025-06-18", "capabilities": {{"tools": {{}}}}, "serverInfo": {{}}}},
        "tools/list": {{"tools": {TOOLS!r}}},
        "tools/call": {{"content": [], "structuredContent": {{"args": sys.argv[1:], "version": version}}}},
    }}
    for request in map(json.loads, sys.stdin):
        result = results.get(request["method"])
        reply = {{"result": result}} if result else {{"error": {{"code": -32601, "message": "No such method"}}}}
        if "id" in request:
            print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], **reply}}), flush=True)
"""


def entry(name="acme-notes", version="1.0.0", tool_id="notes", operations=("notes.get",), **more):
    tool = {"id": tool_id, "operations": [{"id": name, "fidelity": "contract"} for name in operations]}
    about = {"packageName": name, "packageVersion": version, "description": "Keeps notes.", "lifecycle": "active"}
    return {**about, "tool": tool, **more}


def index_of(*entries):
    return {"schemaVersion": 1, "packages": list(entries)}


def write_index(folder, *entries):
    path = folder / "index.json"
    path.write_text(json.dumps(index_of(*entries)), encoding="utf-8")
    return path


def integrity(data, algorithm="sha512"):
    return f"{algorithm}-{base64.b64encode(hashlib.new(algorithm, data).digest()).decode()}"


@contextmanager
def serving(answer):
    """A loopback server that hands each request to `answer`. Gives its URL and the requests that it saw."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self)
            answer(self)

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.do_GET()

        def reply(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # Clients hang up on purpose.
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()


def node_package(server=NODE_SERVER, **manifest):
    about = {"name": "acme-notes", "version": "1.0.0", "bin": {"notes": "server.js"}, **manifest}
    return {"package.json": json.dumps(about), "server.js": server}


def tarball(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


class NpmRegistry:
    """Serves each package as version 1.0.0, whatever it calls itself."""

    def __init__(self):
        self.archives = {}
        self.manifests = {}

    def publish(self, files, name="acme-notes"):
        self.archives[name] = tarball(files)
        self.manifests[name] = {**json.loads(files["package.json"]), "name": name, "version": "1.0.0"}
        return integrity(self.archives[name])

    def answer(self, request):
        name, _, file = request.path.lstrip("/").partition("/")
        if name not in self.archives:
            return request.reply(404, b"{}")
        if file:
            return request.reply(200, self.archives[name])
        url = f"http://{request.headers['Host']}/{name}/-/{name}-1.0.0.tgz"
        release = {**self.manifests[name], "dist": {"tarball": url, "integrity": integrity(self.archives[name])}}
        about = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
        return request.reply(200, json.dumps(about).encode(), Content_Type="application/json")


def write_wheel(folder, version="1.0", requires=()):
    path, about = folder / f"acme_notes-{version}-py3-none-any.whl", f"acme_notes-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("acme_notes.py", PYTHON_SERVER)
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: acme-notes\nVersion: {version}\n{needs}")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/entry_points.txt", "[console_scripts]\nnotes = acme_notes:main\n")
        wheel.writestr(f"{about}/RECORD", "")
    return integrity(path.read_bytes(), "sha256")


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


def commit(folder, files):
    """Commit files to a repository, which the scratch HOME's git then finds by an https URL. Gives the source."""

    def git(*args):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output([program("git"), *who, *args], cwd=folder, text=True).strip()

    url = "https://git.invalid/notes.git"
    write_files(folder, files)
    git("init", "--quiet")
    git("add", ".")
    git("commit", "--quiet", "-m", "Notes")
    git("config", "--global", f"url.{folder.as_uri()}.insteadOf", url)
    return {"kind": "git", "url": url, "commit": git("rev-parse", "HEAD")}
