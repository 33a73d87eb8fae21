"""Command lines that a message offers to a person."""

import os
import re
import shlex
import subprocess
from typing import TYPE_CHECKING

from toolcrib.gateway.callers import Source
from toolcrib.text import printable

if TYPE_CHECKING:
    from toolcrib.gateway.session import Session

_QUOTED_COMMAND = re.compile(r"`toolcrib ([a-z]+)( [^`\n]*)?`")
_ON_CONNECTORS = frozenset({"accept", "allow", "call", "describe", "doctor", "scan", "search", "tools"})
_ON_THE_CONFIG = frozenset({"add", "login", "remove"})
_ON_THE_STORE = frozenset({"approvals", "approve", "console", "deny", "log", "resume", "settle", "undo", "withdraw"})


def spelled(source: Source, *words: str) -> str:
    """A command line for the person to run next, on the same connectors."""
    named = {"--config": source.config, "--catalog": source.catalog, "--profile": source.profile}
    options = [word for option, value in named.items() if value for word in (option, str(value))]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return printable(join(["toolcrib", *words, *options]))


def store_source(session: "Session") -> Source:
    """All that a later command needs to find this hub's runs: the config matters only if it names a store."""
    return Source(session.source.directory, session.source.config if session.config.store else None)


def with_options(message: str, source: Source, *, names_store: bool) -> str:
    """The commands that one of our messages quotes, each with the options that make it act on this source."""

    def completed(command: re.Match[str]) -> str:
        name = command[1]
        if re.search(" --(config|catalog|profile)\\b", command[0]):
            return command[0]
        if name in _ON_CONNECTORS:
            own = source
        elif name in _ON_THE_CONFIG or (names_store and name in _ON_THE_STORE):
            own = Source(source.directory, source.config)
        else:
            return command[0]
        return f"{command[0][:-1]}{spelled(own).removeprefix('toolcrib')}`"

    return _QUOTED_COMMAND.sub(completed, message)
