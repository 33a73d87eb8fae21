"""What the demo runs on: a scratch home, the desk behind a gateway process, and the official client in front."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp import Client, MCPError, StdioServerParameters, stdio_client

from toolcrib.config.references import escape
from toolcrib.demo import desk
from toolcrib.errors import InputError, ToolcribError
from toolcrib.home import Home, cache_folder
from toolcrib.listing import Json

# -P keeps the modules of the working directory off the import path.
_TOOLCRIB = ["-P", "-m", "toolcrib"]


@dataclass(frozen=True, slots=True)
class Stage:
    home: Home
    client: Client

    async def execute(self, expected: str | None = "completed", **given: Any) -> Json:
        outcome: Json = (await self.client.call_tool("execute", given)).structured_content
        if expected not in (None, outcome["status"]):
            raise ToolcribError(f"The demo expected a {expected} run, and got {json.dumps(outcome)}.")
        return outcome

    async def command(self, *words: str) -> bytes:
        """Run `toolcrib`, as a person would in another terminal."""
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            *_TOOLCRIB,
            *words,
            env=_environment(self.home),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        printed, errors = await process.communicate()
        if process.returncode:
            raise ToolcribError(f"`toolcrib {' '.join(words)}` failed: {errors.decode(errors='replace').strip()}")
        return printed


@contextlib.asynccontextmanager
async def open_stage() -> AsyncIterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="toolcrib-demo-", ignore_cleanup_errors=True) as folder:
        home, log = Home.at(folder), Path(folder, "gateway.log")
        home.config_file.write_text(_config(home), encoding="utf-8")
        gateway = StdioServerParameters(
            command=sys.executable, args=[*_TOOLCRIB, "serve"], env=_environment(home), cwd=Path.cwd()
        )
        try:
            with log.open("w", encoding="utf-8") as errors:
                async with Client(stdio_client(gateway, errlog=errors)) as client:
                    yield Stage(home, client)
        except BaseExceptionGroup as group:  # The client's task groups wrap whatever passes through them.
            cause: BaseException = group
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            if isinstance(cause, MCPError):
                said = log.read_text(encoding="utf-8", errors="replace")[-1_000:]
                raise ToolcribError(f"The demo's gateway failed: {cause.message}\n{said}") from None
            raise cause from None


def _config(home: Home) -> str:
    words = [sys.executable, "-I", desk.__file__, str(home.state_dir / "tickets.db")]
    command, *args = (json.dumps(escape(word), ensure_ascii=False) for word in words)
    return f"semantic = false\n\n[connectors.desk]\ncommand = {command}\nargs = [{', '.join(args)}]\n"


def _environment(home: Home) -> dict[str, str]:
    """None of the user's own settings: no config, store, model or collector of theirs is touched."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("TOOLCRIB_", "OTEL_"))}
    with contextlib.suppress(InputError):  # The compiled sandbox is worth keeping, where it can be kept.
        kept["TOOLCRIB_CACHE"] = str(cache_folder("python").parent)
    return {**kept, "TOOLCRIB_HOME": str(home.state_dir)}
