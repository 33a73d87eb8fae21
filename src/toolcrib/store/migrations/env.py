"""Alembic runs this file. The caller holds the transaction, so each upgrade commits whole, with its version."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
