"""The record that `add` leaves in each package's folder."""

import json
from dataclasses import dataclass
from pathlib import Path

from toolcrib.errors import InputError
from toolcrib.home import Home, write_atomically
from toolcrib.index.entry import Entry
from toolcrib.index.format import parse_json, validate_entry
from toolcrib.index.reader import read_file

RECORD = "toolcrib-install.json"
_FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Install:
    connector: str
    config_file: Path
    folder: Path
    entry: Entry
    """With the operations that the scan showed, and the integrity of what was fetched."""

    def save(self) -> None:
        record = {
            "formatVersion": _FORMAT_VERSION,
            "connector": self.connector,
            "config": str(self.config_file),
            "entry": self.entry.data,
        }
        write_atomically(self.folder / RECORD, json.dumps(record, indent=2).encode())


def packages_folder(home: Home) -> Path:
    return home.state_dir / "packages"


def list_installs(home: Home) -> list[Install]:
    """Every finished install whose record this version can read."""
    return [install for file in sorted(packages_folder(home).glob(f"*/{RECORD}")) if (install := _read(file))]


def _read(file: Path) -> Install | None:
    try:
        record = parse_json(read_file(file), str(file))
        if record["formatVersion"] != _FORMAT_VERSION:
            return None
        install = Install(str(record["connector"]), Path(record["config"]), file.parent, Entry(record["entry"]))
        validate_entry(install.entry, str(file))
    except (InputError, KeyError, TypeError):
        return None
    return install


def data_folder(home: Home, connector: str) -> Path:
    return home.state_dir / "package-data" / connector
