"""Saved scripts."""

from dataclasses import asdict

from sqlalchemy import Connection, delete, select

from toolcrib.catalog.model import Snippet
from toolcrib.store import chain, settings
from toolcrib.store.engines import upsert
from toolcrib.store.tables import snippets


def load(connection: Connection) -> tuple[Snippet, ...]:
    return tuple(Snippet(**row._asdict()) for row in connection.execute(select(snippets).order_by(snippets.c.name)))


def save(connection: Connection, snippet: Snippet, by: str) -> None:
    upsert(connection, snippets, [asdict(snippet)])
    chain.note(connection, "save snippet", name=snippet.name, by=by)
    settings.revise(connection)


def remove(connection: Connection, name: str, by: str) -> bool:
    if not connection.execute(delete(snippets).where(snippets.c.name == name)).rowcount:
        return False
    chain.note(connection, "remove snippet", name=name, by=by)
    settings.revise(connection)
    return True
