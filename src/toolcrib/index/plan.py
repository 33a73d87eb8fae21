"""What adding a package will do, worked out before anything is fetched."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from toolcrib.config import expand
from toolcrib.config.model import ConnectorConfig
from toolcrib.config.references import Reference
from toolcrib.environment import Environment
from toolcrib.errors import InputError
from toolcrib.home import Home, write_atomically
from toolcrib.index.entry import Entry
from toolcrib.index.installs import data_folder, packages_folder
from toolcrib.index.launch import (
    DATA_PLACEHOLDER,
    Setting,
    connector_table,
    is_reference,
    known_values,
    placeholders,
    settings_of,
)
from toolcrib.listing import Json


@dataclass(frozen=True, slots=True, repr=False)
class Plan:
    entry: Entry
    connector: str
    home: Home
    folder: Path
    values: Mapping[str, str]

    @classmethod
    def of(
        cls,
        entry: Entry,
        home: Home,
        given: Mapping[str, str],
        connector: str | None = None,
        environment: Environment | None = None,
    ) -> Self:
        variables = (environment or Environment.current()).variables
        # A new folder each time: a virtual environment cannot be moved into place, and a running server keeps its own.
        folder = packages_folder(home) / f"{entry.id}-{secrets.token_hex(4)}"
        return cls(entry, connector or entry.id, home, folder, known_values(entry, given, variables))

    @property
    def missing(self) -> list[Setting]:
        return [setting for setting in settings_of(self.entry) if setting.required and setting.name not in self.values]

    def check_complete(self) -> None:
        if names := [setting.name for setting in self.missing]:
            raise InputError(
                f"{self.entry.release} needs {', '.join(names)}."
                f" Give each as --set {names[0]}=VALUE or in the environment, or run this in a terminal to be asked.",
                code="missing_settings",
            )

    def preview(self) -> Json:
        """Everything that will be installed and run, with no secret in it."""
        hidden = {name: f"<{name}>" for name in [*self._secrets(), *(setting.name for setting in self.missing)]}
        shown = {**self.values, **hidden}
        program = self.entry.extra.get("program", "<the package's command>")
        settings = [
            {
                "name": setting.name,
                "description": setting.description,
                "required": setting.required,
                "secret": setting.secret,
                "value": shown[setting.name] if setting.name in self.values else None,
            }
            for setting in settings_of(self.entry)
        ]
        return {
            "connector": self.connector,
            "title": self.entry.title,
            "description": self.entry.description,
            "installSource": self.entry.install_source,
            "source": self.entry.source,
            "pins": self.entry.pins,
            "limitations": self.entry.limitations,
            "folder": str(self.folder),
            "starts": self._table([program], shown),
            "settings": settings,
        }

    def prepare(self, command: Sequence[str]) -> Json:
        """Store the secrets and make the data folder, and give the connector's table, which only refers to them."""
        values = dict(self.values)
        for number, name in enumerate(self._secrets(), 1):
            # Numbered, since two names may differ only in letter case.
            file = self.folder / "secrets" / f"{number}-{name}"
            write_atomically(file, expand(values[name], self.folder).encode(errors="surrogateescape"))
            values[name] = str(Reference("file", str(file)))
        if DATA_PLACEHOLDER in placeholders(self.entry):
            self.home.state(*data_folder(self.home, self.connector).relative_to(self.home.state_dir).parts)
        return self._table(command, values)

    def redact(self, text: str) -> str:
        """Take the secrets out of what a server said."""
        for setting in settings_of(self.entry):
            if setting.secret and setting.name in self.values:
                text = text.replace(expand(self.values[setting.name], self.folder) or setting.name, "<secret>")
        return text

    def config(self, table: Json, directory: Path) -> ConnectorConfig:
        return ConnectorConfig(self.connector, directory, **{**table, "args": tuple(table.get("args", ()))})

    def _table(self, command: Sequence[str], values: Mapping[str, str]) -> Json:
        return connector_table(self.entry, command, values, str(data_folder(self.home, self.connector)))

    def _secrets(self) -> list[str]:
        names = [setting.name for setting in settings_of(self.entry) if setting.secret]
        return [name for name in names if name in self.values and not is_reference(self.values[name])]
