"""Running commands in the test's own process, which is quick, or on a real terminal."""

import json
import os
import select
import subprocess
import sys
from dataclasses import dataclass

import pytest

from tests.support import TOOLCRIB, mock_server
from toolcrib.cli.app import main


@dataclass
class Printed:
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


class Shell:
    def __init__(self, capfd, monkeypatch):
        self._capfd, self._monkeypatch = capfd, monkeypatch

    def __call__(self, *args, status=0):
        self._monkeypatch.setattr(sys, "argv", ["toolcrib", *map(str, args)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = Printed(*self._capfd.readouterr())
        assert ended.value.code == status, printed.text
        return printed

    def json(self, *args, status=0):
        return json.loads(self(*args, "--json", status=status).out)


class Desk:
    """A mock server named `desk`, whose tools can change while its command line stays the same."""

    def __init__(self, folder):
        self.log, self.spec, self.file = folder / "desk.log", folder / "desk.json", folder / "servers.json"
        self.option = "--config", self.file
        self.offer("get_ticket", "delete_ticket")
        self.configure()

    def offer(self, *tools, **spec):
        self.spec.write_text(json.dumps({"log": str(self.log), "tools": tools, **spec}))

    def configure(self, *, env=None, **others):
        entry = {**mock_server.entry(self.spec), "env": env or {}}
        self.file.write_text(json.dumps({"mcpServers": {"desk": entry, **others}}))

    @property
    def calls(self):
        return mock_server.calls(self.log)

    @property
    def writes(self):
        """The gateway also reads by itself, for a before-and-after."""
        return [call for call in self.calls if not call[0].startswith("get_")]


class Terminal:
    """The real command, on a pseudo-terminal."""

    def __init__(self, *args):
        self._ours, theirs = os.openpty()
        self.process = subprocess.Popen([*TOOLCRIB, *map(str, args)], stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self.screen, self._seen = "", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def await_text(self, text):
        while (found := self.screen.find(text, self._seen)) < 0:
            assert self._read(), f"{text!r} never came:\n{self.screen}"
        self._seen = found + len(text)

    def answer(self, prompt, keys):
        self.await_text(prompt)
        os.write(self._ours, keys.encode())

    def status(self):
        while self._read():
            pass
        assert "Traceback" not in self.screen, self.screen
        return self.process.wait(60)

    def _read(self):
        assert select.select([self._ours], [], [], 60)[0], f"It hangs:\n{self.screen}"
        try:
            data = os.read(self._ours, 65536)
        except OSError:
            data = b""
        self.screen += data.decode(errors="replace")
        return bool(data)
