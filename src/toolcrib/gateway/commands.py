"""Command lines that a message offers to a person."""

import os
import re
import shlex
import subprocess
from typing import TYPE_CHECKING

from toolcrib.config import Config
from toolcrib.gateway.callers import Source
from toolcrib.text import printable

if TYPE_CHECKING:
    from toolcrib.gateway.session import Session

_QUOTED_COMMAND = re.compile(r"`toolcrib ([a-z]+)( [a-z]+)?[^`\n]*`")
_ON_CONNECTORS = frozenset(
    {"accept", "allow", "call", "describe", "docs", "doctor", "run", "scan", "search", "serve", "snippet save", "tools"}
)
_ON_THE_CONFIG = frozenset({"index publish", "login"})
_ON_OUR_OWN_FILE = frozenset({"add", "connect", "index list", "index search", "index show", "init", "remove"})
"""These edit the config, or print a command that does, and a client's file is never edited."""
_ON_THE_STORE = frozenset(
    {"approvals", "approve", "console", "deny", "log", "resume", "settle", "undo", "withdraw"}
    | {"snippet", "store", "token"}
)


def spelled(source: Source, *words: str) -> str:
    """A command line for the person to run next, on the same connectors."""
    named = {"--config": source.config, "--catalog": source.catalog, "--profile": source.profile}
    options = [word for option, value in named.items() if value for word in (option, str(value))]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return printable(join(["toolcrib", *words, *options]))


def store_source(session: "Session") -> Source:
    """All that a later command needs to find this hub's runs: the config matters only if it names a store."""
    return Source(session.source.directory, session.source.config if session.config.store else None)


def with_options(message: str, source: Source, config: Config | None) -> str:
    """The commands that one of our messages quotes, each with the options that make it act on this source.

    Without a `config`, as when the file does not load, each command that might need the file gets it.
    """
    on_the_file = set(_ON_THE_CONFIG)
    if config is None or config.store:
        on_the_file |= _ON_THE_STORE
    if config is None or not is_a_clients(config):
        on_the_file |= _ON_OUR_OWN_FILE

    def completed(command: re.Match[str]) -> str:
        names = {command[1], command[1] + (command[2] or "")}
        if re.search(" --(config|catalog|profile)\\b", command[0]):
            return command[0]
        if names & _ON_CONNECTORS:
            own = source
        elif names & on_the_file:
            own = Source(source.directory, source.config)
        else:
            return command[0]
        return f"{command[0][:-1]}{spelled(own).removeprefix('toolcrib')}`"

    return _QUOTED_COMMAND.sub(completed, message)


def is_a_clients(config: Config) -> bool:
    """Our own TOML comes last among a config's files, also where a client's file names the servers."""
    return config.path is not None and config.path not in config.sources[-1:]
