"""Recipes, saved states and previews as stored JSON: a dataclass is an object of its fields, less the defaults."""

import base64
import dataclasses
from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from toolcrib.listing import Json
from toolcrib.undo.kinds.create import Create
from toolcrib.undo.kinds.files import Files
from toolcrib.undo.kinds.git import Git
from toolcrib.undo.kinds.inverse import Inverse
from toolcrib.undo.kinds.items import Items
from toolcrib.undo.kinds.members import Members
from toolcrib.undo.kinds.recreate import Recreate
from toolcrib.undo.kinds.removal import Removal
from toolcrib.undo.kinds.restore import Restore
from toolcrib.undo.kinds.toggle import Toggle
from toolcrib.undo.kinds.upsert import Upsert
from toolcrib.undo.recipe import Change, NotUndoable, Recipe
from toolcrib.undo.snapshots import Preview, Saved

VERSION = 2
"""Version 1 has the same keys and fewer of them, and is stored under `plan`, not `recipe`."""

KINDS: tuple[type[Recipe[Any]], ...] = (
    Restore,
    Inverse,
    Items,
    Files,
    Git,
    Create,
    Upsert,
    Recreate,
    Members,
    Toggle,
    Removal,
)


def saved_to_json(saved: Saved) -> Json:
    """The keys to add to a call's payload."""
    recipe = {"version": VERSION, "kind": saved.recipe.kind, **_encoded(saved.recipe)}
    return {"recipe": recipe, "saved": _encoded(saved.state)}


def saved_from_json(payload: Json) -> Saved | None:
    """What a call's payload holds for its undo, if anything."""
    recipe = payload.get("recipe") or payload.get("plan")
    if recipe is None or "saved" not in payload:
        return None
    kind = next((kind for kind in KINDS if kind.kind == recipe["kind"]), None)
    if kind is None or recipe["version"] > VERSION:
        raise NotUndoable("its undo recipe was written by a later version of toolcrib; upgrade to undo it")
    return Saved(_decoded(kind, recipe), _decoded(kind.state_type, payload["saved"]))


def preview_to_json(preview: Preview) -> Json:
    named = {} if preview.subject is None else {"subject": preview.subject}
    return named | {"changes": [change_to_json(change) for change in preview.changes]}


def preview_from_json(stored: Json) -> Preview:
    return Preview(stored.get("subject"), tuple(Change(**change) for change in stored.get("changes", ())))


def change_to_json(change: Change) -> Json:
    return {"field": change.field, "before": change.before, "after": change.after}


def _encoded(value: Any, hint: Any = None) -> Any:
    if dataclasses.is_dataclass(value):
        cls: type = type(value)
        hints = _hints(cls)
        return {
            field.name: _encoded(own, hints[field.name])
            for field in dataclasses.fields(value)
            if (own := getattr(value, field.name)) is not field.default
            and (field.default_factory is dataclasses.MISSING or own)
        }
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, tuple):
        return [_encoded(item) for item in value]
    if isinstance(value, Mapping) and get_origin(_required(hint)) is Mapping:
        return {key: _encoded(child) for key, child in value.items()}
    return value


def _decoded(hint: Any, value: Any) -> Any:
    hint = _required(hint)
    if value is None:
        return None
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return hint(**{name: _decoded(own, value[name]) for name, own in _hints(hint).items() if name in value})
    if hint is bytes:
        return base64.b64decode(value)
    if get_origin(hint) is tuple:
        return tuple(_decoded(get_args(hint)[0], item) for item in value)
    if get_origin(hint) is Mapping:
        return {key: _decoded(get_args(hint)[1], child) for key, child in value.items()}
    return value


def _required(hint: Any) -> Any:
    """`X` for `X | None`."""
    options = [option for option in get_args(hint) if option is not NoneType]
    return options[0] if get_origin(hint) in (Union, UnionType) and len(options) == 1 else hint


@cache
def _hints(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}
