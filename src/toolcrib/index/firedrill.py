"""The declaration of an installed Firedrill package, read as data. Its module is never loaded."""

from pathlib import Path

from toolcrib.errors import InputError
from toolcrib.index.entry import Entry
from toolcrib.index.format import parse_json, validate_index
from toolcrib.index.reader import read_file
from toolcrib.listing import Json

_ENGINE = "0.1.0"
_MAX_RANGE = 1_000
"""In characters. The library's time grows with the square of a range's length."""
_IDEMPOTENCY = ("none", "optional", "required")


def declared_entry(entry: Entry, root: Path) -> Entry | None:
    """The entry as the package that Node would find from `root` declares it.

    None if there is no such package. Raises `InputError`, with the reason, if there is one and it does not fit.
    """
    for folder in (root, *root.parents):
        package = folder / "node_modules" / entry.name
        try:
            if (package / "package.json").is_file():
                return _read(entry, package.resolve())
        except (KeyError, TypeError, AttributeError, ValueError, OSError) as error:
            raise InputError(f"its declaration is incomplete or malformed ({error})") from None
    return None


def _read(entry: Entry, package: Path) -> Entry | None:
    about = _json(package / "package.json")
    if "firedrill" not in about or (about["name"], about["version"]) != (entry.name, entry.version):
        return None
    pack = about["firedrill"]
    _require(pack["layer"] == "tool-pack", "it is not a tool pack")
    _require(pack["lifecycle"] in ("active", "deprecated"), f"it calls itself {pack['lifecycle']}")
    file = _inside(package, package / pack["tool"], "declaration")
    declaration = _json(file)
    _inside(package, file.parent / declaration["module"], "module")
    manifest = declaration["manifest"]
    _require(declaration["schemaVersion"] == manifest["schemaVersion"] == 1, "its declaration is not of version 1")
    _require((manifest["id"], manifest["version"]) == (entry.id, entry.version), "it declares another id or version")
    _require(admits_engine(manifest["engine"]), "it needs another engine")
    _require(isinstance(manifest["capabilities"], list), "its capabilities are not a list")
    operations = [_operation(operation) for operation in manifest["operations"]]
    tool = {"id": entry.id, "operations": operations, "compatibility": manifest.get("compatibility", [])}
    declared = {**entry.data, "tool": tool}
    validate_index({"schemaVersion": 1, "packages": [declared]}, name="its declaration")
    return Entry(declared)


def admits_engine(versions: str) -> bool:
    """Whether an npm version range admits the engine that we read declarations of."""
    from nodesemver import satisfies  # type: ignore[import-untyped]

    return len(versions) <= _MAX_RANGE and bool(satisfies(_ENGINE, versions, loose=False))


def _operation(operation: Json) -> Json:
    has_schemas = all(isinstance(operation[key], dict) for key in ("inputSchema", "outputSchema"))
    _require(has_schemas and operation["idempotency"] in _IDEMPOTENCY, "one of its operations is malformed")
    return {"id": operation["id"], "fidelity": operation["fidelity"]}


def _inside(package: Path, path: Path, what: str) -> Path:
    file = path.resolve()
    _require(file.is_relative_to(package) and file.is_file(), f"its {what} is not a file inside the package")
    return file


def _json(path: Path) -> Json:
    return dict(parse_json(read_file(path), path.name))


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise InputError(otherwise)
