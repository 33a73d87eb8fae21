"""Version 1 of the index format. The published schema is the validator, so the two cannot disagree."""

import json
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from toolcrib.errors import InputError
from toolcrib.index.entry import Entry
from toolcrib.index.errors import PackageIndexError
from toolcrib.listing import Json
from toolcrib.text import decode, shorten

if TYPE_CHECKING:
    from jsonschema_rs import Draft202012Validator, ValidationError

DATA = Path(__file__).parent / "data"
MAX_BYTES = 2 * 1024 * 1024
MAX_OPERATIONS = 256
_PORTABLE_KINDS = ["npm", "git"]
_FAULTS_NAMED = 5
_FAULTS_KEPT = 100


def index_schema(*, portable: bool = False) -> Json:
    """The Draft 2020-12 schema of an index. A `portable` one has only the sources of plain version 1."""
    schema: Json = json.loads((DATA / "schema.json").read_bytes())
    if portable:
        entry, source = schema["$defs"]["entry"], schema["$defs"]["source"]
        entry["then"] = entry["else"]
        source["properties"]["kind"]["enum"] = _PORTABLE_KINDS
        source["allOf"] = [c for c in source["allOf"] if c["if"]["properties"]["kind"]["const"] in _PORTABLE_KINDS]
    return schema


def validate_index(document: object, *, portable: bool = False, name: str = "The index") -> None:
    """Raise `PackageIndexError` unless `document` is a sound index. Its `errorPaths` detail says where it is not."""
    try:
        errors = islice(_validator(portable).iter_errors(document), _FAULTS_KEPT)
        faults = dict(map(_explain, errors)) or dict(islice(_repeats(document), _FAULTS_KEPT))
    except ValueError as error:
        faults = {"root": f"holds a value that cannot be checked ({error})"}
    if faults:
        named = "; ".join(f"{path} {why}" for path, why in islice(faults.items(), _FAULTS_NAMED))
        more = "; and more" if len(faults) > _FAULTS_NAMED else ""
        raise PackageIndexError(
            f"{name} is not valid: {named}{more}. `toolcrib index schema` prints the format.", errorPaths=list(faults)
        )


def validate_entry(entry: Entry, name: str) -> None:
    """Check an entry that may not have been scanned yet, and so may have no operations."""
    tool = {**entry.data["tool"], "operations": entry.operations or [{"id": "unscanned", "fidelity": "contract"}]}
    validate_index({"schemaVersion": 1, "packages": [{**entry.data, "tool": tool}]}, name=name)


def check_size(size: int, place: object, limit: int = MAX_BYTES) -> None:
    if size > limit:
        message = f"{place} is over the limit of {limit >> 20} MiB. Split the index."
        raise PackageIndexError(message, code="TOOL_INDEX_TOO_LARGE")


def parse_json(data: bytes, name: str) -> Any:
    try:
        return json.loads(decode(data, name), parse_constant=_refuse_constant)
    except InputError as error:
        raise PackageIndexError(error.message) from None
    except RecursionError:
        raise PackageIndexError(f"{name} is nested too deeply. Check that it is the right file.") from None
    except ValueError as error:
        raise PackageIndexError(f"{name} is not JSON: {error}. It may have no comment or trailing comma.") from None


def _refuse_constant(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


@cache
def _validator(portable: bool) -> "Draft202012Validator":
    from jsonschema_rs import Draft202012Validator

    return Draft202012Validator(index_schema(portable=portable), mask="it")


def _explain(error: "ValidationError") -> tuple[str, str]:
    """The dotted path of a fault, and what is wrong there."""
    path = [shorten(str(part), 60) for part in error.instance_path]
    keyword = error.kind.name
    if keyword == "required":
        path.append(str(error.kind.as_dict()["property"]))
        why = "is missing"
    elif keyword == "pattern":
        why = f"must be {_descriptions()[str(error.kind.as_dict()['pattern'])]}"
    elif keyword == "not":
        why = "must be one line with no control character"
    else:
        why = f"is wrong: {shorten(error.message, 160)}"
    return ".".join(path) or "root", why


@cache
def _descriptions() -> dict[str, str]:
    """Each pattern of the schema, in the schema's own words."""
    found = {}

    def note(node: Json) -> Json:
        if "pattern" in node:
            found[node["pattern"]] = node.get("description", "")
        return node

    json.loads((DATA / "schema.json").read_bytes(), object_hook=note)
    return found


def _repeats(document: Any) -> Iterator[tuple[str, str]]:
    entries = [Entry(data) for data in document["packages"]]
    for position, release in _repeated(entry.release for entry in entries):
        yield f"packages.{position}.packageName", f"is a duplicate of {release}"
    for number, entry in enumerate(entries):
        for position, operation in _repeated(operation["id"] for operation in entry.operations):
            yield f"packages.{number}.tool.operations.{position}.id", f"is a duplicate of {operation}"


def _repeated(keys: Iterable[Hashable]) -> Iterator[tuple[int, Hashable]]:
    seen = set()
    for position, key in enumerate(keys):
        if key in seen:
            yield position, key
        seen.add(key)
