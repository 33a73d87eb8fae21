"""What a gateway process does while a test kills it. It lives here so that a fork server can import it."""

import asyncio
import os

import toolcrib
import toolcrib.connectors.mcp
import toolcrib.library
import toolcrib.sandbox.python  # Imported once, in the fork server, so that each trial starts quickly.


def resume(config, home, run_id, pipe, start=None):
    """Says "ready" just before it resumes, and then acknowledges the outcome."""

    async def work():
        async with toolcrib.open(config, home=home) as gateway:
            await gateway.execute("await m.get_ready()")
            pipe.send("ready")
            if start is not None:
                start.wait()
            pipe.send((await gateway.resume(run_id)).to_dict())

    os.environ["HOME"] = os.path.dirname(home)
    asyncio.run(work())
