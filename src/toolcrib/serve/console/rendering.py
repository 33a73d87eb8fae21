"""Templates, in which every value is escaped and has its control and direction characters spelled out."""

import asyncio
import functools
import hashlib
import json
import re
from datetime import datetime
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from toolcrib.display.media import without_files
from toolcrib.display.values import OTHERS_WORDS
from toolcrib.gateway import FOR_THE_MODEL, was_cut
from toolcrib.listing import Json
from toolcrib.serve.console import diffs
from toolcrib.serve.console.layout import json_text
from toolcrib.text import counted, printable, shorten, timestamp

ASSET_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}
SHOWN_CHARS = 20_000
"""Of one value on a page. A longer one is cut there, with a link to all of it."""
_NOT_ASCII = re.compile(r"[^\x00-\x7e]")
_QUOTED = re.compile(r"`([^`\n]+)`")


async def html(template: str, status: int, **values: Any) -> Response:
    # In a thread, as a long diff must not hold up the agents that this process also serves.
    text = await asyncio.to_thread(lambda: _environment().get_template(template).render(values))
    return HTMLResponse(text.encode(errors="replace"), status)


@functools.cache
def asset(name: str) -> bytes:
    return files(__package__).joinpath("static", name).read_bytes()


async def whole_json(value: Any) -> Response:
    """Nothing cut. Characters that could hide or reorder text become JSON's own escapes."""

    def spelled() -> str:
        return _NOT_ASCII.sub(_json_escape, json_text(value))

    return PlainTextResponse(await asyncio.to_thread(spelled))


def _json_escape(match: re.Match[str]) -> str:
    return match[0] if printable(match[0]) == match[0] else json.dumps(match[0])[1:-1]


@functools.cache
def _asset_url(name: str) -> str:
    return f"/static/{name}?v={hashlib.sha256(asset(name)).hexdigest()[:10]}"


def _visible(value: Any) -> Any:
    if value is None:
        return ""
    return value if isinstance(value, Markup) else printable(str(value), keep="\n\t")


def _message(text: str) -> Markup:
    """One of toolcrib's own, which are written for a terminal and a model as well."""
    pieces = _QUOTED.split(printable(str(text).replace(FOR_THE_MODEL, ""), keep="\n\t"))
    return Markup().join(Markup("<code>{}</code>").format(each) if n % 2 else each for n, each in enumerate(pieces))


def _gist(arguments: Json) -> str:
    """The start of every argument, so that a long one does not hide the others."""
    starts = (f"{name} {shorten(' '.join(json_text(value, 80).split()), 48)}" for name, value in arguments.items())
    return shorten(", ".join(starts), 400) or "No arguments"


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB" if count >= 1e3 else f"{count} bytes"


def _duration(milliseconds: float) -> str:
    return f"{milliseconds / 1000:,.1f} s" if milliseconds >= 1000 else f"{max(milliseconds, 1):.0f} ms"


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        asset_url=_asset_url,
        compare=diffs.compare,
        signed_rows=diffs.signed_rows,
        was_cut=was_cut,
        without_files=without_files,
        OTHERS_WORDS=OTHERS_WORDS,
        SHOWN_CHARS=SHOWN_CHARS,
    )
    environment.filters.update(
        counted=counted,
        duration=_duration,
        json=json_text,
        line=printable,
        message=_message,
        for_a_person=lambda text: text.replace(FOR_THE_MODEL, ""),
        gist=_gist,
        size=_size,
        stamp=timestamp,
        number="{:,}".format,
        segment=lambda text: quote(text, safe="", errors="replace"),
        # What a person typed goes back into its field as it was, since they will send it again.
        typed=escape,
        utc=lambda stamp: datetime.fromisoformat(stamp).strftime("%Y-%m-%d %H:%M UTC"),
    )
    return environment
