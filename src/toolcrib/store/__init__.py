"""The durable state: SQLite on one machine, PostgreSQL for replicas.

`Store` runs the functions of the other modules here, each of which takes a connection first. Write transactions
take one lock across all processes, so such a function may check a row and then change it.
"""

from toolcrib.store.database import Store

__all__ = ["Store"]
