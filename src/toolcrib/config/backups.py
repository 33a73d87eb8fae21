"""The record of each edit of a client's file, and the way back."""

import hashlib
import json
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from toolcrib.config import jsonc
from toolcrib.config.connecting import Connection
from toolcrib.config.dialects import Dialect
from toolcrib.config.documents import Document, parse_document, read_document
from toolcrib.config.editing import locked, put_member, remove_member, save_text
from toolcrib.errors import ConfigError, ConflictError, NotFoundError
from toolcrib.home import Home, write_atomically
from toolcrib.listing import Json

VERSION = 1


@dataclass(frozen=True, slots=True)
class Edit:
    client: str
    path: str
    backup: str | None
    """The name of the copy. None when the edit created the file."""
    digest: str
    """Of the text that the edit left."""
    gateway: list[str]
    removed: list[list[str]]


@dataclass(slots=True)
class Reversal:
    """A planned undoing of every edit of one file."""

    path: Path
    current: str
    text: str | None
    """None when the file goes, as it holds only what toolcrib put there."""
    restored: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def apply_connection(plan: Connection, home: Home) -> Path | None:
    """Back up, record and then edit, so that a crash at any point leaves a way back. Gives the backup."""
    path = plan.file.document.path
    with locked(_record(home)):
        _check_unchanged(path, plan.file.document.text)
        edits, backup = _edits(home), None
        if path.exists():
            backup = _record(home).with_name(f"{plan.file.dialect.name}-{time.time_ns()}-{path.name.lstrip('.')}")
            write_atomically(backup, path.read_bytes())
        removed = [list(keys) for keys in plan.removed]
        name = backup.name if backup else None
        _save(
            home, [*edits, Edit(plan.file.dialect.name, str(path), name, _digest(plan.text), [*plan.gateway], removed)]
        )
        save_text(path, plan.text)
    return backup


def plan_reversals(client: Dialect, path: Path | None, home: Home) -> list[Reversal]:
    edits = [edit for edit in _edits(home) if edit.client == client.name and path in (None, Path(edit.path))]
    if not edits:
        raise NotFoundError(f"There is nothing to revert: `toolcrib connect {client.name}` has not changed its files.")
    plans: dict[str, Reversal] = {}
    for edit in reversed(edits):
        if edit.path not in plans:
            current = _text(Path(edit.path))
            plans[edit.path] = Reversal(Path(edit.path), current, current)
        _undo(plans[edit.path], edit, read_document(_record(home).with_name(edit.backup)) if edit.backup else None)
    return list(plans.values())


def apply_reversal(plan: Reversal, home: Home) -> None:
    """The backups stay."""
    with locked(_record(home)):
        _check_unchanged(plan.path, plan.current)
        if plan.text is None:
            plan.path.unlink(missing_ok=True)
        else:
            save_text(plan.path, plan.text)
        _save(home, [edit for edit in _edits(home) if Path(edit.path) != plan.path])


def _undo(plan: Reversal, edit: Edit, before: Document | None) -> None:
    if not plan.text or _digest(plan.text) == edit.digest:
        plan.text = before.text if before else None
        plan.restored += [keys[-1] for keys in edit.removed]
        return
    now = parse_document(plan.path, plan.text)
    text, gateway = now.text, tuple(edit.gateway)
    if now.member(gateway) is not None:
        text = remove_member(text, gateway, is_json=now.is_json)
    for keys in [*(tuple(keys) for keys in edit.removed), gateway]:
        if before is None or (value := before.member(keys)) is None:
            continue
        if keys != gateway and now.member(keys) is not None:
            plan.notices.append(f"Kept the {keys[-1]} that is there now. The earlier one is in {before.path}.")
            continue
        source = jsonc.source_of(before.text, keys) if now.is_json else None
        text = put_member(text, keys, value, is_json=now.is_json, source=source)
        plan.restored.append(keys[-1])
    plan.text = text


def _check_unchanged(path: Path, previewed: str) -> None:
    if _text(path) != previewed:
        raise ConflictError(f"{path} changed after the preview. Close the client and run the command again.")


def _text(path: Path) -> str:
    return read_document(path).text if os.path.exists(path) else ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _record(home: Home) -> Path:
    return home.state("backups") / "edits.json"


def _edits(home: Home) -> list[Edit]:
    path = _record(home)
    data: Json = read_document(path).data if path.exists() else {"version": VERSION, "edits": []}
    try:
        if data["version"] == VERSION:
            return [Edit(**edit) for edit in data["edits"]]
    except (KeyError, TypeError):
        pass
    raise ConfigError(
        f"{path} is damaged or from a newer toolcrib. Upgrade, or restore a backup from beside it by hand."
    )


def _save(home: Home, edits: list[Edit]) -> None:
    record = {"version": VERSION, "edits": [asdict(edit) for edit in edits]}
    write_atomically(_record(home), json.dumps(record, indent=2).encode())
