"""Checking an `undo` rule that works on the disk: one with `files` or `git`."""

from collections.abc import Iterator, Mapping

from toolcrib.errors import ConfigError
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import quoted
from toolcrib.listing import Json, ToolSpec
from toolcrib.undo.kinds.files import Files
from toolcrib.undo.kinds.git import HOOKS, Git

_FILES = {"files": list, "shallow": bool, "content": str, "appends": bool, "edits": dict}
_SHOWING = {"reader": str, "read": dict, "shows": dict}
_GIT = {"git": str, "repository": str, "branch": str}
_FORMS = {list: "a list of argument names", bool: "true or false", str: "a string", dict: "a table"}


def declare_local_undo(spec: ToolSpec, rule: Json, siblings: Mapping[str, ToolSpec]) -> Files | Git:
    if fault := next(_faults(spec, rule, siblings), None):
        raise ConfigError(f"The undo rule of {spec.name} {fault}.")
    if "git" in rule:
        return Git(tool=spec.name, **rule)
    return Files(tool=spec.name, **{**rule, "files": tuple(rule["files"])})


def _faults(spec: ToolSpec, rule: Json, siblings: Mapping[str, ToolSpec]) -> Iterator[str]:
    forms = _GIT if "git" in rule else _FILES | _SHOWING
    for key, value in rule.items():
        if key not in forms:
            yield f"has `{key}`, which is not one of {quoted(forms)}"
        elif not isinstance(value, forms[key]) or value == []:
            yield f"needs {_FORMS[forms[key]]} for `{key}`"
    if "git" in rule and rule["git"] not in HOOKS:
        yield f"needs one of {quoted(HOOKS)} for `git`"
    if "git" in rule and "repository" not in rule:
        yield "also needs `repository`"
    if rule.get("git") in ("branch", "switch") and "branch" not in rule:
        yield "also needs `branch`"
    if "edits" in rule and rule["edits"].keys() != {"old", "new"}:
        yield "needs `old` and `new` in `edits`"
    if "reader" in rule and rule["reader"] not in siblings:
        yield f"names the reader `{rule['reader']}`, which this connector does not have"
    if not all(isinstance(path, str) for path in rule.get("shows", {}).values()):
        yield "needs a table of strings for `shows`"
    own = Shape(spec.input_schema).properties
    named = [rule[key] for key in ("content", "repository", "branch") if key in rule]
    for name in (*rule.get("files", ()), *rule.get("edits", {}).values(), *named):
        if not isinstance(name, str) or (own and name not in own and name.replace("[]", "").split(".")[0] not in own):
            yield f"names the argument `{name}`, but the tool takes {quoted(own)}"
