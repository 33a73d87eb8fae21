"""Adding a package to a config, and removing it. Writing the config is the last step, and the only one that counts."""

import contextlib
import re
import shutil
import time
from pathlib import Path

from toolcrib.config import add_connector, load_config, remove_connector
from toolcrib.config.editing import own_document
from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.mcp.oauth.vault import LoginNeededError
from toolcrib.errors import ConnectorError, InputError, NotFoundError
from toolcrib.home import Home
from toolcrib.index.entry import Entry
from toolcrib.index.errors import InstallError, PackageIndexError
from toolcrib.index.installers import install
from toolcrib.index.installs import RECORD, Install, data_folder, list_installs, packages_folder
from toolcrib.index.plan import Plan
from toolcrib.index.reader import check_name, is_url, read_index, read_json
from toolcrib.index.scanning import Scan, scan, with_operations, with_program
from toolcrib.index.selection import select, unavailable
from toolcrib.index.server_json import entry_from_server_json
from toolcrib.index.spelling import one_line

_CONNECTOR_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,95}")
_ABANDONED_SECONDS = 86_400


async def find_entry(selector: str, location: str | None, root: Path | None) -> Entry:
    """The index's entry, or the one that a `server.json` describes. npm and PyPI are never asked in their place."""
    check_name(selector, "The selector")
    index = await read_index(location, root)
    if not _is_server_json(selector, root) and (entry := select(index, selector)):
        warning = index.source.get("warning")
        return entry.with_limitation(one_line(warning, 2048)) if warning else entry
    if not (is_url(selector) or selector.lower().endswith(".json")):
        raise PackageIndexError(
            f"{selector} is not in {index.name}. Look for it with `toolcrib index search`, or give its server.json.",
            code="TOOL_INDEX_ENTRY_NOT_FOUND",
        )
    document, _ = await read_json(selector, root)
    entry = entry_from_server_json(document, selector)
    for listed in (entry, *index.entries):
        if not listed.active and listed.is_release_of(entry):
            raise unavailable(listed)
    return entry


def _is_server_json(selector: str, root: Path | None) -> bool:
    return selector.lower().endswith(".json") and Path(root or "", selector).is_file()


def check_room(name: str, config_file: Path, home: Home) -> None:
    """Refuse now what would otherwise fail after a long install."""
    if not _CONNECTOR_NAME.fullmatch(name) or name == "codemode":
        raise InputError(f"{name!r} cannot name a connector. Give --name a letter, then letters, digits, - or _.")
    if name in own_document(config_file).data.get("connectors", {}):
        added = any((each.connector, each.config_file) == (name, config_file.resolve()) for each in list_installs(home))
        way = f"run `toolcrib remove {name}`" if added else "delete it from that file"
        raise InputError(
            f"{config_file} already has a connector {name}. Choose another name with --name, or first {way}.",
            code="TOOL_SETUP_CONFLICT",
        )


async def add(plan: Plan, config_file: Path) -> Scan | None:
    """Install, check, scan and configure. After a failure or a cancellation, nothing of it is left.

    Gives None for a remote server that wants a login first: it is added unscanned, since `login` needs its connector.
    """
    plan.check_complete()
    _sweep(plan.home)
    try:
        folder = plan.home.state(*plan.folder.relative_to(plan.home.state_dir).parts)
        program = await install(plan.entry, folder)
        table = plan.prepare(program.command if program else ())
        directory = config_file.parent if config_file.parent.is_dir() else folder
        found = await _scan(plan, plan.config(table, directory))
        entry = with_operations(with_program(plan.entry, program), found) if found else plan.entry
        Install(plan.connector, config_file.resolve(), folder, entry).save()
        add_connector(config_file, plan.connector, table)
    except BaseException:
        shutil.rmtree(plan.folder, ignore_errors=True)
        _tidy(plan.home, plan.connector)
        raise
    return found


async def _scan(plan: Plan, config: ConnectorConfig) -> Scan | None:
    try:
        return await scan(config, plan.home)
    except LoginNeededError:
        return None
    except ConnectorError as error:
        raise ConnectorError(f"{plan.redact(error.message)} Nothing was added.", code=error.code) from None


def find_installs(name: str, config_file: Path, home: Home) -> list[Install]:
    """What `add` installed for one connector of this config, by the connector's name or else its package's."""
    everywhere = list_installs(home)
    here = [install for install in everywhere if install.config_file == config_file.resolve()]
    found = [install for install in here if install.connector == name] or [
        install for install in here if name in install.entry.selectors
    ]
    if len(names := sorted({install.connector for install in found})) > 1:
        raise InputError(f"{name} is installed as {', '.join(names)}. Name one of them.", code="TOOL_INDEX_AMBIGUOUS")
    if found:
        return found
    if other := next((install for install in everywhere if install.connector == name), None):
        raise NotFoundError(f"{name} was added to {other.config_file}. Give that file as --config.")
    installed = ", ".join(install.connector for install in here) or "nothing"
    raise NotFoundError(
        f"`add` did not install {name} in {config_file} (it installed {installed})."
        " To drop a connector that you wrote yourself, edit that file."
    )


def remove(installed: Install, home: Home) -> None:
    """Drop the connector, unless it has since been pointed at something else, and then the package's folder."""
    connector = _configured(installed.connector, installed.config_file, home)
    if connector and _runs(connector, installed):
        remove_connector(installed.config_file, installed.connector)
    try:
        # The record goes last, so that a removal that fails midway can be run again.
        for folder in installed.folder.iterdir():
            if folder.is_dir() and not folder.is_symlink():
                shutil.rmtree(folder)
        shutil.rmtree(installed.folder)
    except OSError as error:
        raise InstallError(
            f"Cannot delete {error.filename}: {error.strerror}. Stop the server and try again."
        ) from None
    _tidy(home, installed.connector)


def _runs(connector: ConnectorConfig, installed: Install) -> bool:
    if installed.entry.kind == "remote":
        return connector.command is None
    return any(installed.folder.name in word for word in (connector.command or "", *connector.args))


def _configured(name: str, config_file: Path, home: Home) -> ConnectorConfig | None:
    connectors = load_config(config_file, home).connectors if config_file.exists() else ()
    return next((connector for connector in connectors if connector.name == name), None)


def _tidy(home: Home, connector: str) -> None:
    """Drop our folders if they are empty. What a server has stored is the person's, and stays."""
    data = data_folder(home, connector)
    for folder in (data, data.parent, packages_folder(home)):
        with contextlib.suppress(OSError):
            folder.rmdir()


def _sweep(home: Home) -> None:
    """Clear away the folders of installs that were killed, and so have no record."""
    for folder in packages_folder(home).glob("*-" + "[0-9a-f]" * 8):
        with contextlib.suppress(OSError):
            if not (folder / RECORD).exists() and time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
