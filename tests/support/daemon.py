"""Windows on the daemon, and what can be seen of it from outside."""

import contextlib
import os
import subprocess

import psutil
import tomlkit

from tests.support import mock_server
from tests.support.gateway_client import wire
from toolcrib.daemon import census


def configure(path, **connectors):
    """Each is a mock's spec, with the connector's own settings under `settings`. It logs to NAME.log beside `path`."""
    tables = {}
    for name, spec in connectors.items():
        mock = {key: value for key, value in spec.items() if key != "settings"}
        tables[name] = mock_server.entry({"log": path.with_name(f"{name}.log"), **mock}) | spec.get("settings", {})
    path.write_text(tomlkit.dumps({"connectors": tables}), encoding="utf-8")
    return path


@contextlib.asynccontextmanager
async def window(config, *args, variables=None, cwd=None, errors=subprocess.DEVNULL, capabilities=None):
    env = os.environ | (variables or {})
    async with wire("--shared", "--config", config, *args, errors=errors, env=env, cwd=cwd) as client:
        await client.initialize(**capabilities or {})
        yield client


def daemon():
    (found,) = census.find()
    return psutil.Process(found.pid)


def is_gone(process):
    try:
        return psutil.Process(getattr(process, "pid", process)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
