"""The user's own packs: each `.toml` file in the `packs` folder of their config folder."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from toolcrib.config.documents import read_document
from toolcrib.config.model import Config
from toolcrib.config.rules import read_rules
from toolcrib.config.tables import Table
from toolcrib.home import Home
from toolcrib.rules import PACK_VERSION, Definition, LaunchOptions, Pack

_KEYS = ("version", "name", "proved", "share", "writes", "relative_to", "protect", "launch", "tools", "definitions")
_WRITES: dict[str, Literal["ask"]] = {"ask": "ask"}
_STARTS: dict[str, Literal["cwd", "folders"]] = {"cwd": "cwd", "folders": "folders"}


def with_packs(config: Config, home: Home) -> Config:
    folder = home.config_dir / "packs"
    if not folder.is_dir():
        return config
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() == ".toml" and file.name[0] != ".")
    packs = tuple(map(read_pack, files))
    connectors = tuple(replace(connector, packs=packs) for connector in config.connectors)
    return replace(config, packs=packs, connectors=connectors, sources=(folder, *files, *config.sources))


def read_pack(path: Path) -> Pack:
    top = Table(read_document(path))
    version = top.get("version")
    if type(version) is int and version > PACK_VERSION:
        raise top.error("version", f"is {version}, and this toolcrib reads version {PACK_VERSION}. Upgrade toolcrib.")
    if type(version) is not int or version < 1:
        raise top.error("version", f"must be {PACK_VERSION}, without quotes.")
    top.allow_only(_KEYS)
    definitions, launch, rules = top.table("definitions"), top.table("launch"), read_rules(top)
    if not definitions.data:
        raise top.error(None, "needs [definitions], to say what tools it is for. `toolcrib scan --pack` writes them.")
    for rule in rules:
        if "*" not in rule.pattern and rule.pattern not in definitions:
            raise top.table("tools").error(rule.pattern, "is not in [definitions]. Name it without its connector.")
    launch.allow_only(("needs", "forbids", "note"))
    return Pack(
        name=top.text("name") or path.stem,
        definitions={name: _definition(definitions, name) for name in definitions},
        rules=rules,
        proved=top.text("proved"),
        share=bool(top.flag("share")),
        writes=top.choice("writes", _WRITES),
        relative_to=top.choice("relative_to", _STARTS),
        protect=top.names("protect") or (),
        launch=LaunchOptions(launch.names("needs") or (), launch.names("forbids") or (), launch.text("note") or ""),
    )


def _definition(definitions: Table, name: str) -> Definition:
    if isinstance(definitions.get(name), str):
        return Definition((definitions.required(name),))
    if isinstance(definitions.get(name), list):
        return Definition(definitions.names(name) or ())
    table = definitions.table(name)
    table.allow_only(("arguments", "description", "route"))
    if (arguments := table.names("arguments")) is None:
        raise table.error(None, "needs arguments: a list of every argument that the tool takes.")
    return Definition((), arguments, table.text("description"), table.text("route"))
