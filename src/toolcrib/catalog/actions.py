"""What a tool does to its subject, what a request wants done, and how well the two agree."""

import re
from collections.abc import Iterable
from enum import StrEnum

from toolcrib.catalog.english import CHANGES_BY_FIELD, OPENERS, QUESTION_WORDS, VERBS
from toolcrib.catalog.model import Tool
from toolcrib.catalog.words import first_sentence, spelled, stem


class Action(StrEnum):
    """One letter each, so that a string holds a connector's."""

    READ = "r"
    CREATE = "c"
    EDIT = "e"
    SPECIAL_EDIT = "s"
    """One change, such as locking, where an `EDIT` sets whichever fields it is given."""
    DELETE = "d"
    OTHER = "-"


_BY_VERB = {verb: Action[kind.upper()] for kind, verbs in VERBS.items() for verb in verbs}
_BY_METHOD = {"PUT": Action.EDIT, "PATCH": Action.EDIT, "DELETE": Action.DELETE}
_PLAIN_EDITS = frozenset({"edit", "update", "modify", "patch", "set", "replace", "change", "upsert"})
_REMOVAL = re.compile(r"^take\b.{1,40}\b(?:off|out of)\b|^get rid of\b")
_OTHER_EDIT = re.compile(r"^(?:make|turn)\b(?! (?:an? )?new\b)(?:.{1,40}\b(?:an?|private|public|on|off)\b| on| off)")
_AGREEMENT = {
    Action.READ: {Action.CREATE: 0.85, Action.EDIT: 0.85, Action.SPECIAL_EDIT: 0.85, Action.DELETE: 0.7},
    Action.CREATE: {Action.READ: 0.8, Action.EDIT: 0.95, Action.DELETE: 0.7},
    Action.EDIT: {Action.READ: 0.6, Action.CREATE: 0.7, Action.DELETE: 0.6, Action.OTHER: 0.85},
    Action.DELETE: {Action.READ: 0.7, Action.CREATE: 0.7, Action.EDIT: 0.9},
    Action.OTHER: {Action.DELETE: 0.85},
}


def action_of(tool: Tool) -> Action:
    if tool.safety == "read":
        return Action.READ
    opening = spelled(first_sentence(tool.description)[:30]).partition(" ")[0]
    for word in (*spelled(tool.method).split(), opening, opening.removesuffix("s")):
        action = _BY_VERB.get(word)
        if action in (Action.CREATE, Action.DELETE) or word in _PLAIN_EDITS:
            return action or Action.EDIT
    if _BY_VERB.get(opening) == Action.EDIT:
        return Action.SPECIAL_EDIT
    return _BY_METHOD.get(tool.spec.http_method or "", Action.OTHER)


def wanted_action(request: str) -> tuple[Action, str]:
    """By the verb that a request opens with, and that verb's term."""
    words = spelled(request[:200]).split()
    words = words[next((place for place, word in enumerate(words) if word not in OPENERS), len(words)) :]
    if not words:
        return Action.OTHER, ""
    text, action = " ".join(words), _BY_VERB.get(words[0], Action.OTHER)
    if words[0] in QUESTION_WORDS and (words[0] != "how" or text.startswith(("how many", "how much"))):
        action = Action.READ
    elif _REMOVAL.match(text):
        action = Action.DELETE
    elif _OTHER_EDIT.match(text):
        action = Action.EDIT
    return action, stem(words[0])


def agreement(wanted: Action, action: str) -> float:
    """The share of its score that a tool keeps."""
    return _AGREEMENT[wanted].get(Action(action), 1)


def changes_by(fields: Iterable[str]) -> list[str]:
    """What people call it when they edit these fields: changing a `title` is renaming."""
    found: dict[str, None] = {}
    for field in fields:
        words = spelled(field).split()
        # A `user_name` is more often how the tool finds its subject than what it changes.
        keys = words if len(words) == 1 or words[:1] == ["new"] else [word for word in words if word != "name"]
        found.update((verb, None) for key in keys for verb in CHANGES_BY_FIELD.get(key, ()))
    return list(found)
