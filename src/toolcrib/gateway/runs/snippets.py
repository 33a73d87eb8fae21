"""Scripts that a person saves under a name."""

import re

from toolcrib.catalog.model import Snippet
from toolcrib.errors import InputError, NotFoundError
from toolcrib.gateway.hub import Hub
from toolcrib.gateway.runs.scripts import prepare
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams.views import View
from toolcrib.store import snippets

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")


async def save_snippet(session: Session, snippet: Snippet) -> None:
    """Replaces a snippet of the same name."""
    view = session.view
    if not _NAME.fullmatch(snippet.name):
        raise InputError("A snippet's name is a letter and then up to 63 letters, digits, `_` or `-`.")
    if snippet.name == "codemode" or view.section(snippet.name):
        raise InputError(f"{snippet.name!r} names a connector. Give the snippet another name.")
    if not snippet.description.strip():
        raise InputError("A snippet needs a description: search finds it by that.")
    if "\0" in snippet.code + snippet.description:
        raise InputError("The snippet holds a NUL character. Check that the file is text.")
    if _holds_secret(session.hub, view, f"{snippet.code}\n{snippet.description}"):
        raise InputError("The snippet holds a configured secret, and every caller can read a snippet. Take it out.")
    await prepare(session.hub, view, snippet.code, snippet.language)
    await session.store.write(snippets.save, snippet, session.caller.name)
    await session.hub.freshen(now=True)


def _holds_secret(hub: Hub, view: View, text: str) -> bool:
    for namespace in view:
        if hub.vault.scrub(namespace) != namespace:  # A password such as "postgres" must not bar its connector.
            text = text.replace(namespace, "")
    return hub.vault.scrub(text) != text


async def remove_snippet(session: Session, name: str) -> None:
    if _NAME.fullmatch(name) is None or not await session.store.write(snippets.remove, name, session.caller.name):
        raise NotFoundError(f"There is no snippet {name!r}. `toolcrib snippet list` shows them.")
    await session.hub.freshen(now=True)
