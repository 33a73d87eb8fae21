"""A real Gitea of our own, on loopback in a scratch folder. `.ci/gitea-setup` installs it."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import httpx2

from tests.support import ROOT, free_port, missing

_PROGRAM = ROOT / ".test_cache" / "gitea" / "bin" / "gitea"
_SETTINGS = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
DISABLE_GIT_HOOKS = false
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    """`user` is an administrator, and `token` is theirs."""

    user = "ada"

    def __init__(self, folder):
        if not _PROGRAM.exists():
            missing("Gitea (run .ci/gitea-setup)")
        self.folder, port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{port}"
        (self.folder / "app.ini").write_text(_SETTINGS.format(folder=folder, port=port))
        program, path = _PROGRAM, f"{_PROGRAM.parent}{os.pathsep}{os.defpath}"
        self._as = {"cwd": folder, "env": {"HOME": folder, "PATH": path}}
        if os.geteuid() == 0:  # It refuses to run as root, and another user may not reach our folder.
            program = shutil.copy(_PROGRAM, folder)
            self._as |= {"user": "nobody", "group": "nogroup", "extra_groups": []}
            for each in (self.folder, self.folder / "app.ini"):
                shutil.chown(each, "nobody")
        self._command = [program, "--config", self.folder / "app.ini"]
        self._run("migrate")
        account = ["--username", self.user, "--email", f"{self.user}@example.com", "--password", secrets.token_hex()]
        self._run("admin", "user", "create", "--admin", "--must-change-password=false", *account)
        self.token = self._run("admin", "user", "generate-access-token", "--username", self.user, "--raw").split()[-1]
        headers = {"Authorization": f"token {self.token}"}
        self.http = httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, trust_env=False)

    def api(self, method, path, body=None, **query):
        """A call made straight to Gitea, which must succeed."""
        reply = self.http.request(method, path, json=body, params=query or None)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def new_repo(self, **options):
        """A repository with a README. Gives the `owner` and `repo` arguments that name it."""
        name = f"repo-{secrets.token_hex(4)}"
        self.api("POST", "/user/repos", {"name": name, "auto_init": True, "default_branch": "main", **options})
        return {"owner": self.user, "repo": name}

    def new_user(self):
        name = f"user-{secrets.token_hex(4)}"
        account = {"username": name, "email": f"{name}@example.com", "password": secrets.token_hex()}
        self.api("POST", "/admin/users", {**account, "must_change_password": False})
        return name

    def connector_toml(self, name="gitea"):
        return (
            f"[connectors.{name}]\n"
            f"openapi = {json.dumps(f'{self.url}/swagger.v1.json')}\n"
            f"base_url = {json.dumps(f'{self.url}/api/v1')}\n"
            f'headers = {{ Authorization = "token {self.token}" }}\n'
        )

    @contextlib.contextmanager
    def serving(self):
        with (self.folder / "log").open("w") as log:
            process = subprocess.Popen([*self._command, "web"], stdout=log, stderr=log, **self._as)
        try:
            deadline = time.monotonic() + 120
            while not self._answers():
                assert process.poll() is None and time.monotonic() < deadline, (self.folder / "log").read_text()
                time.sleep(0.1)
            yield self
        finally:
            self.http.close()
            process.kill()
            process.wait()

    def _answers(self):
        try:
            return self.http.get("/version").is_success
        except httpx2.TransportError:
            return False

    def _run(self, *args):
        done = subprocess.run([*self._command, *args], capture_output=True, text=True, **self._as)
        if done.returncode:
            raise RuntimeError(f"gitea {args[0]} failed: {done.stdout}{done.stderr}")
        return done.stdout


@contextlib.contextmanager
def running_gitea():
    # Not under pytest's folder, which only its owner may enter.
    with (
        tempfile.TemporaryDirectory(prefix="toolcrib-gitea-", ignore_cleanup_errors=True) as folder,
        Gitea(folder).serving() as server,
    ):
        yield server
