"""A real PostgreSQL of our own, on loopback in a scratch folder."""

import contextlib
import glob
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support import free_port, missing


class Postgres:
    def __init__(self, folder):
        installed = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
        initdb = shutil.which("initdb") or (installed[-1] if installed else missing("PostgreSQL"))
        self._programs = Path(initdb).resolve().parent
        self._folder = Path(folder)
        self._user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        self.port = free_port()
        self._run("initdb", "--no-sync", "--auth=trust", "--username=toolcrib", "--encoding=UTF8", "--locale=C")
        with (self._folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\nunix_socket_directories = ''\n")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log")

    def crash(self):
        """No goodbye to clients and no checkpoint: the next start recovers from the log."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextlib.contextmanager
    def away(self):
        self.crash()
        try:
            yield
        finally:
            self.start()

    def new_database(self, *settings):
        """Its URL. Each of `settings` is a default for it, such as `work_mem = '1MB'`."""
        name = f"db_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
            for setting in settings:
                connection.execute(f"ALTER DATABASE {name} SET {setting}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://toolcrib@127.0.0.1:{self.port}/{database}"

    def _run(self, name, *args):
        command = [self._programs / name, "--pgdata", self._folder / "data", *args]
        done = subprocess.run(command, user=self._user, cwd=self._folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{name} failed: {done.stdout}{done.stderr}")


@contextlib.contextmanager
def running_postgres():
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="toolcrib-postgres-") as folder:
        server = Postgres(folder)
        server.start()
        try:
            yield server
        finally:
            server.crash()
