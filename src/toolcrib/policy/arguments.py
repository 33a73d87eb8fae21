"""What a tool's arguments give away: a choice of actions, free code, or a place to write to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from toolcrib.introspection import lexicon
from toolcrib.introspection.names import Name, read_name
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import folded, vocabulary, words_of
from toolcrib.policy.prose import Prose

Role = Literal["action", "code", "language", "output", "path", "flag"]

NAMES_A_FILE = "names a file to write"

_ACTIONS = vocabulary("action actions method httpmethod operation op command subcommand verb mode")
_CODE = vocabulary("sql sqlquery rawsql script javascript js cmd shell shellcommand cypher mutation ddl statements")
_MAYBE_CODE = vocabulary("query queries statement code expression function source pipeline")
_OUTPUT = re.compile(
    r"(out|output|save|dest|destination|download|export)(to)?(file|path|dir|directory|folder)(name|path)?"
    r"|(save|write|export)(to|as)(file|disk|path)?"
)
_PATHS = vocabulary("filename filepath path file directory dir output destination dest targetpath localpath")
_FLAGS = lexicon.REMOVES | vocabulary(
    "mark create save write overwrite fix autofix apply ack consume reset persist send"
)
WRITABLE_LANGUAGE = re.compile(
    r"\b(t?sql|aql|n1ql|partiql|surrealql|cypher|graphql|sparql|gremlin|cql statement|javascript|python|shell|bash)\b"
)
_RUNS = re.compile(r"\b(execut|run|evaluat)")
_SAVES = re.compile(
    r"\b(save[ds]?|saving|writ(e|ten|ing)|stored?|download(ed)?)\b[^.]{0,60}\b(to|as|in|into)\b|where to (save|write)"
)
_MAKES_FILES = vocabulary("screenshot snapshot pdf capture dump")
_DATABASES = vocabulary("database db mysql postgres postgresql sqlite mssql oracle duckdb snowflake clickhouse")
_ADDRESSES = vocabulary("url uri endpoint path")
_FILE = re.compile(r"(paths?|files?|filenames?|folder)$|^(source|src|dst)$")
_NOT_ON_DISK = re.compile(
    r"url|\b(json ?path|cookie|browser|collection|workspace id|iam|bucket|api|spec|server-side)\b"
)
_MORE_THAN_FILES = vocabulary("run execute exec start launch upload deploy install commit push share")
_REMOTE = vocabulary("owner repo bucket host channel")
_INERT = vocabulary("validate lint parse format search estimate")


@dataclass(frozen=True, slots=True)
class Risk:
    argument: str
    """Dotted, for a field inside an argument."""
    why: str
    always: bool
    """False where a call can leave the argument out and only read."""


def risks_in(schema: Shape, name: Name, prose: Prose) -> list[Risk]:
    """Also those inside objects and lists, since many servers take all that they are told in one `params`."""
    risks = list(_own_risks(schema, name, prose))
    for path, holder in schema.nested_objects():
        for risk in _own_risks(holder, name, prose):
            if risk.always and risk.argument not in holder.required:  # It acts even when it is left out.
                why = f"holds `{risk.argument}`, which {risk.why}"
                risks.append(Risk(path[0], why, path[0] in schema.required))
            else:
                risks.append(Risk(".".join((*path, risk.argument)), risk.why, False))
    return list(dict.fromkeys(risks))


def is_given(argument: str, within: object) -> bool:
    """Whether a call gives the argument of a risk."""
    if isinstance(within, list):
        return any(is_given(argument, item) for item in within)
    if not isinstance(within, dict):  # Some servers take JSON text in place of an object.
        return isinstance(within, str) and within.lstrip().startswith(("{", "["))
    return within.get(argument) not in (None, False, "") or any(
        is_given(argument.removeprefix(f"{key}."), inner)
        for key, inner in within.items()
        if argument.startswith(f"{key}.")
    )


def _own_risks(schema: Shape, name: Name, prose: Prose) -> Iterator[Risk]:
    for argument in schema.properties:
        if (role := _role(argument)) is None:
            continue
        shape = schema.child(argument)
        if why := _risk(role, argument, shape, name, prose) or _any_request(argument, schema):
            default = shape.get("default")
            by_default = default not in (None, False, "") and (role != "action" or _writes(default))
            # A bare `compute` or `search` that takes a command is the name of a product.
            says_little = name.sense not in ("read", "check") or (argument == "command" and not name.nouns)
            is_purpose = role in ("code", "language", "action") and says_little
            yield Risk(argument, why, argument in schema.required or by_default or is_purpose)


def action_argument(schema: Shape) -> str | None:
    """An argument that chooses among several writes."""
    actions = (argument for argument in schema.properties if _role(argument) == "action")
    return next((argument for argument in actions if any(map(_writes, schema.child(argument).choices))), None)


def file_arguments(schema: Shape, name: Name, prose: Prose) -> list[str]:
    """Those that probably name the files which a write changes. None for a tool that may do more than that."""
    risks = [risk for risk in _own_risks(schema, name, prose) if _role(risk.argument) in ("code", "language")]
    if risks or name.verb in lexicon.SENDS | _MORE_THAN_FILES or not _REMOTE.isdisjoint(map(folded, schema.properties)):
        return []
    named = [each for each in schema.properties if _role(each) in ("path", "output") or _FILE.search(folded(each))]
    texts = [
        each for each in named if schema.child(each).types & {"string", "array"} and not schema.child(each).choices
    ]
    about = {
        each: f"{' '.join(name.words)} {each} {schema.child(each).description} {prose.text[:200]}" for each in texts
    }
    texts = [each for each in texts if not _NOT_ON_DISK.search(about[each].lower())]
    outputs = [each for each in texts if _role(each) == "output"]
    return outputs if outputs and name.verb not in ("move", "rename", "mv") else texts


def only_read_actions(schema: Shape) -> bool:
    """Whether the tool must be given an action, and every one on offer reads."""
    for argument in schema.required:
        if _role(argument) == "action" and (choices := schema.child(argument).choices):
            return all(isinstance(choice, str) and read_name(choice).sense == "read" for choice in choices)
    return False


@lru_cache(maxsize=8192)
def _role(argument: str) -> Role | None:
    spelling = folded(argument)
    if spelling in _ACTIONS:
        return "action"
    if spelling in _CODE:
        return "code"
    if spelling in _MAYBE_CODE:
        return "language"
    if _OUTPUT.fullmatch(spelling):
        return "output"
    if spelling in _PATHS or spelling.endswith(("filepath", "filename", "dirpath")):
        return "path"
    return None if _FLAGS.isdisjoint(words_of(argument)[:1]) else "flag"


def _risk(role: Role, argument: str, shape: Shape, name: Name, prose: Prose) -> str | None:
    if role == "action":
        return _action_risk(argument, shape, name)
    if role == "flag":
        harmless = "boolean" not in shape.types or words_of(argument)[0] in ("truncate", "remove", "drop", "prune")
        return None if harmless and len(words_of(argument)) > 1 else "asks for a change"
    if role == "output":
        return NAMES_A_FILE
    if role == "path":
        saves = _SAVES.search(shape.description) or prose.saves_to_disk() or _MAKES_FILES.intersection(name.words[-1:])
        return NAMES_A_FILE if saves and not shape.choices and name.verb not in ("read", "parse") else None
    if shape.choices or name.verb in _INERT or "boolean" in shape.types:
        return None
    if role == "language":
        about = f"{' '.join(name.words)} {shape.description[:200]} {prose.first_sentence}"
        is_query = argument.lower().startswith(("quer", "statement"))
        on_database = name.verb == "query" and "string" in shape.types and not _DATABASES.isdisjoint(name.words)
        if not (
            (on_database or WRITABLE_LANGUAGE.search(about)) if is_query else _RUNS.search(shape.description[:200])
        ):
            return None
    return None if prose.promises_read_only() else "takes free SQL or code"


def _any_request(argument: str, schema: Shape) -> str | None:
    """An open `method` beside an address makes an HTTP client, whatever the tool is called."""
    if folded(argument) not in ("method", "httpmethod") or schema.child(argument).choices:
        return None
    return None if _ADDRESSES.isdisjoint(map(folded, schema.properties)) else "can be any HTTP method"


def _action_risk(argument: str, shape: Shape, name: Name) -> str | None:
    choices = shape.choices or Shape(shape.get("items")).choices
    filters = name.verb in ("list", "search", "find", "count") and name.nouns and "filter" in shape.description
    if filters:
        return None
    if write := next((choice for choice in choices if _writes(choice)), None):
        return f"can be `{write}`"
    if choices or argument == "mode":
        return None
    is_open = name.sense not in ("read", "check") or folded(argument) in ("command", "actions")
    return "can ask for any action" if is_open else None


def _writes(choice: object) -> bool:
    if not isinstance(choice, str):
        return False
    name = read_name(choice)
    return name.sense == "change" or (name.sense == "act" and not name.doubt) or name.words in (("post",), ("new",))
