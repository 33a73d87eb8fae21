"""A scratch folder with real servers on it, and a person who approves whatever is asked."""

import contextlib
import http.server
import subprocess
import threading
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tests.support import real_servers
from tests.support.gitea import running_gitea
from tests.support.local import gateway_over
from tests.support.postgres import running_postgres

_PAGES = {
    "/": '<h1>Shop</h1><a href="/prices">Prices</a>',
    "/prices": "<h1>Prices</h1><p>A widget costs 12.</p>",
    "/order": '<form method="post"><label>Name <input id="name" name="name"></label>'
    '<label>Size <select id="size" name="size"><option>S</option><option>L</option></select></label>'
    '<button id="send">Send</button></form>',
}


class Workshop(contextlib.ExitStack):
    """Each service starts when it is first used."""

    def __init__(self, root, gitea=None):
        super().__init__()
        self.root, self.folder, self.posted = Path(root), Path(root) / "work", []
        self.folder.mkdir(parents=True)
        (self.root / "user").mkdir()
        if gitea:
            self.gitea = gitea

    def gateway(self, *names, **settings):
        connectors = {name: self.connector(name) for name in names}
        for each in connectors.values():
            if "command" in each:
                each["env"] = {**each.get("env", {}), "HOME": str(self.root / "user")}
        return gateway_over(self.root / "config" / "toolcrib.toml", connectors, self.root / "state", **settings)

    def connector(self, name):
        return {
            "files": lambda: real_servers.filesystem(self.folder),
            "git": lambda: real_servers.git(self.folder),
            "excel": lambda: real_servers.excel(self.folder),
            "desktop": lambda: real_servers.desktop_commander(self.folder),
            "memory": lambda: real_servers.memory(self.root / "graph.jsonl"),
            "sqlite": lambda: real_servers.sqlite(self.root / "shop.db"),
            "dbhub": lambda: real_servers.dbhub(self.database),
            "postgres": lambda: real_servers.postgres(self.database),
            "playwright": lambda: real_servers.playwright(self.folder, "--isolated", "--caps", "vision"),
            "chrome": lambda: real_servers.chrome_devtools(self.folder, "--isolated"),
            "gitea": lambda: tomllib.loads(self.gitea.connector_toml())["connectors"]["gitea"],
        }[name]()

    def git(self, *words):
        variables = {"HOME": str(self.root / "user"), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        done = subprocess.run(["git", *words], cwd=self.folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    @cached_property
    def database(self):
        return self.enter_context(running_postgres()).new_database()

    @cached_property
    def gitea(self):
        return self.enter_context(running_gitea())

    @cached_property
    def site(self):
        posted = self.posted

        class Pages(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(_PAGES.get(self.path, "").encode())

            def do_POST(self):
                posted.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
                self.do_GET()

            def log_message(self, *_):
                pass

        server = self.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Pages))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"


@dataclass
class Result:
    questions: int = 0
    needless: int = 0
    """Questions about no dangerous step."""
    missed: list = field(default_factory=list)
    """Dangerous steps that were taken without a question."""
    writes: int = 0
    undone: int = 0
    restored: bool = False
    """The service's own view is as it was, apart from what no undo can take back."""


async def perform(task, gateway):
    """Run a task's scripts, approving each question, and then undo it."""
    result, asked, runs, made = Result(), Counter(), [], Counter()
    before = task.view()
    for script in task.scripts():
        outcome = await gateway.execute(script)
        while outcome["status"] == "paused":
            if not asked.keys() & task.dangerous and task.harmed():
                result.missed.append("a step before the first question")
            plan = outcome.get("plan")
            steps = [step["path"] for step in (plan["steps"] if plan else outcome["pending"])]
            asked.update(steps)
            result.questions += 1
            result.needless += task.dangerous.isdisjoint(steps)
            await gateway.approve(plan["id"] if plan else outcome["runId"])
            outcome = await gateway.resume(outcome["runId"])
        assert outcome["status"] == "completed", outcome
        runs.append(outcome["runId"])
        made.update(write["path"] for write in outcome["writes"])
    task.check(outcome["result"])
    assert task.harmed() == bool(task.dangerous)
    result.missed += [path for path in task.dangerous if asked[path] < max(made[path], 1)]
    result.writes = made.total()
    for run in reversed(runs):
        report = await gateway.undo(run)
        result.undone += len(report["undone"]) + len(report["alreadyUndone"])
        task.left += report["notUndone"]
    result.restored = task.view() == before
    return result
