"""The images and files in a result. Nothing that a server sent can run as part of the console."""

from starlette.responses import Response

from toolcrib.display.media import without_files
from toolcrib.errors import NotFoundError
from toolcrib.listing import Json
from toolcrib.serve.console.visits import Visit


async def of_call(visit: Visit) -> Response:
    return _file(await visit.front.one_call(visit.asked("id")), visit.asked("number"))


async def of_run(visit: Visit) -> Response:
    return _file(await visit.front.one_run(visit.asked("id")), visit.asked("number"))


def _file(record: Json, number: str) -> Response:
    """A picture keeps its type, which `nosniff` holds the browser to. Anything else is only a download."""
    _, files = without_files([record.get("result"), record.get("media")])
    file = next((each for each in files if str(each.number) == number), None)
    if file is None or file.content is None:
        raise NotFoundError("The journal holds no such file.")
    name = f"{record['id']}-{file.number}{file.suffix}"
    headers = {
        "Content-Disposition": f'{"inline" if file.is_picture else "attachment"}; filename="{name}"',
        "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox allow-downloads",
    }
    return Response(file.content, 200, headers, file.media_type if file.is_picture else "application/octet-stream")
