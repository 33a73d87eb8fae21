"""Searching the bundled index. Installing is left to the command line, which shows what it would run."""

from starlette.responses import Response

from toolcrib.index import search_index
from toolcrib.serve.console.visits import Visit


async def browse(visit: Visit) -> Response:
    found = await search_index(visit.asked("q").strip(), offset=visit.offset, ranked=True)
    return await visit.page("index.html", found=found)
