"""Installing a package in a process of its own, which has the operator's variables.

npm, pip and the server's first start take their PATH, proxy and certificates from their parent. The daemon has few
variables of its own, and those are of whichever window started it.
"""

import asyncio
import contextlib
import json
import signal
import sys
from pathlib import Path

from toolcrib.environment import Environment
from toolcrib.errors import InputError, ToolcribError
from toolcrib.home import Home
from toolcrib.index import adding
from toolcrib.index.entry import Entry
from toolcrib.index.errors import InstallError
from toolcrib.index.plan import Plan


async def add(plan: Plan, config: Path, environment: Environment) -> None:
    """The plan goes over standard input, as it may hold secrets."""
    paths = (plan.home.config_dir, plan.home.state_dir, plan.folder, config)
    request = json.dumps([plan.entry.data, plan.connector, dict(plan.values), *map(str, paths)])
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-c", f"import {__name__} as child; child.main()"),
        env=environment.variables,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        answer, _ = await process.communicate(request.encode())
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
    if answer:
        failure = json.loads(answer)
        raise (InputError if failure["input"] else ToolcribError)(failure["message"], code=failure["code"])
    if process.returncode:
        raise InstallError(f"The install stopped before it was done. Try `toolcrib add {plan.entry.id}`.")


async def _add_here() -> None:
    entry, connector, values, *paths = json.load(sys.stdin)
    config_dir, state_dir, folder, config = map(Path, paths)
    plan = Plan(Entry(entry), connector, Home(config_dir, state_dir), folder, values)
    work = asyncio.create_task(adding.add(plan, config))
    with contextlib.suppress(NotImplementedError):  # Cancelled, it clears away what it has fetched.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, work.cancel)
    try:
        await work
    except ToolcribError as error:
        json.dump({"message": error.message, "code": error.code, "input": isinstance(error, InputError)}, sys.stdout)


def main() -> None:
    try:
        asyncio.run(_add_here())
    except (asyncio.CancelledError, KeyboardInterrupt):
        sys.exit(1)
