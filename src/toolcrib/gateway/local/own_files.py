"""The files that decide what the gate lets through: the config, and all that it uses."""

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import toolcrib
from toolcrib.config import local
from toolcrib.config.model import Config, ConnectorConfig
from toolcrib.config.references import references_in, references_of
from toolcrib.config.resolution import expand
from toolcrib.config.sources import input_file
from toolcrib.environment import Environment
from toolcrib.errors import ToolcribError
from toolcrib.home import Home

_INSTALLED = re.compile(r"(.*?[/\\](?:node_modules|site-packages))[/\\]")


def home_folders(home: Home, environment: Environment) -> list[Path]:
    """Those of the config, the state and the cache."""
    import platformdirs

    cache = environment.variables.get("TOOLCRIB_CACHE") or platformdirs.user_cache_dir("toolcrib", appauthor=False)
    return [home.config_dir, home.state_dir, environment.locate(cache)]


def data_files(config: Config, launched: Iterable[ConnectorConfig]) -> Iterator[Path]:
    """`launched` are the connectors with their references resolved."""
    environment = config.environment
    yield from config.sources
    folder = config.sources[-1].parent if config.sources else environment.directory
    for text in filter(None, (config.store, config.team.webhook)):
        yield from (environment.locate(each.name, folder) for each in references_in(text) if each.kind == "file")
    if config.store:
        for store in _located(config.store.removeprefix("sqlite:///"), folder, environment):
            yield from (Path(f"{store}{ending}") for ending in ("", "-wal", "-shm", "-journal"))
    if isinstance(config.semantic, str):
        yield Path(config.semantic)
    for connector in config.connectors:
        with contextlib.suppress(ToolcribError):
            yield from _used_by(connector)
    for connector in launched:
        yield from local.settings_files(connector)


def program_files(connectors: Iterable[ConnectorConfig]) -> Iterator[Path]:
    """The servers' programs and our own, each with the packages that are installed beside it."""
    programs = {Path(sys.executable), *(path for connector in connectors for path in local.programs(connector))}
    yield Path(toolcrib.__file__).parent
    for program in programs:
        yield program
        if installed := _INSTALLED.match(os.path.realpath(program)):
            yield Path(installed[1])
        if os.path.exists(program.parent.parent / "pyvenv.cfg"):
            yield program.parent.parent


def _used_by(connector: ConnectorConfig) -> Iterator[Path]:
    directory, environment = connector.directory, connector.environment
    for text in filter(None, (connector.env_file, connector.openapi, *(each.file for each in connector.identities))):
        yield from _located(text, directory, environment)
    for reference in references_of(connector):
        if reference.kind == "file":
            yield environment.locate(reference.name, directory)
        elif reference.kind == "input":
            yield input_file(reference.name, directory)


def _located(text: str, directory: Path, environment: Environment) -> list[Path]:
    try:
        path = expand(text, directory, environment)
    except ToolcribError:
        return []
    return [] if "://" in path else [environment.locate(path, directory)]
