"""Driving local servers through a gateway, and comparing folders."""

import contextlib
import shutil
import stat
import sys
from pathlib import Path

import tomlkit

import toolcrib


def tree(folder, *, skip=(".git",)):
    """Every path beneath a folder, with its mode and its bytes or its link."""
    return {
        str(path.relative_to(folder)): (
            stat.S_IMODE(path.lstat().st_mode),
            path.readlink() if path.is_symlink() else path.read_bytes() if path.is_file() else None,
        )
        for path in Path(folder).rglob("*")
        if set(path.relative_to(folder).parts).isdisjoint(skip)
    }


def fill(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(folder)


def file_server(folder, **more):
    """Its program is copied into `folder`, so that a test which fails cannot harm the project's."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    program = shutil.copy(Path(__file__).with_name("file_server.py"), folder)
    return {"command": sys.executable, "args": ["-I", "-S", str(program)], **more}


@contextlib.asynccontextmanager
async def gateway_over(file, connectors, home=None, **settings):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(tomlkit.dumps({**settings, "connectors": connectors}))
    async with toolcrib.open(file, home=home) as gateway:
        yield gateway


async def call(gateway, path, /, **arguments):
    """The outcome of one call, which must not fail."""
    outcome = await gateway.execute(f"await codemode.call({path!r}, {arguments!r})")
    assert outcome["status"] != "error", outcome
    return outcome


async def question(gateway, path, /, **arguments):
    """What a person is asked about a call, or None if it ran. A call that waits is denied."""
    outcome = await call(gateway, path, **arguments)
    if outcome["status"] != "paused":
        return None
    [waiting] = [each for each in await gateway.approvals() if each["runId"] == outcome["runId"]]
    await gateway.deny(outcome["runId"])
    return waiting


async def approved(gateway, path, /, **arguments):
    outcome = await call(gateway, path, **arguments)
    assert outcome["status"] == "paused", outcome
    await gateway.approve(outcome["runId"])
    outcome = await gateway.resume(outcome["runId"])
    assert outcome["status"] == "completed", outcome
    return outcome


async def undone(gateway, outcome, **options):
    report = await gateway.undo(outcome["runId"], **options)
    assert not report["notUndone"], report
    return report
