"""Command lines that a message offers to a person."""

import os
import shlex
import subprocess

from toolcrib.gateway.callers import Source
from toolcrib.gateway.session import Session
from toolcrib.text import printable


def spelled(source: Source, *words: str) -> str:
    """A command line for the person to run next, on the same connectors."""
    named = {"--config": source.config, "--catalog": source.catalog, "--profile": source.profile}
    options = [word for option, value in named.items() if value for word in (option, str(value))]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return printable(join(["toolcrib", *words, *options]))


def store_source(session: Session) -> Source:
    """All that a later command needs to find this hub's runs: the config matters only if it names a store."""
    return Source(session.source.directory, session.source.config if session.config.store else None)
