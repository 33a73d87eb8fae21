"""Whether a tool reads or writes, from all the evidence. Any sign of a write outweighs every sign of a read."""

import re
from dataclasses import dataclass
from typing import Literal

from toolcrib.introspection import lexicon
from toolcrib.introspection.names import Name, name_of
from toolcrib.introspection.schemas import Shape
from toolcrib.introspection.words import singular, vocabulary
from toolcrib.listing import ToolSpec
from toolcrib.policy.arguments import NAMES_A_FILE, WRITABLE_LANGUAGE, only_read_actions, risks_in
from toolcrib.policy.prose import Prose, read_prose

_RUNS = vocabulary("run execute exec perform")
# Verifying one of these spends it, marks it as checked, or sends it a test.
_SPENT = vocabulary("""
    email phone otp code domain account user identity payment factor challenge mfa hook webhook connection stream
""")
# "Returns the user" is a read, but `return_order` is not.
_FIGURES_OF_SPEECH = vocabulary("return provide give tell obtain")
_READING_LANGUAGE = re.compile(r"\b(promql|logql|traceql|jql|soql|nrql|dax|jsonpath|logs insights)\b")
_ONLY_QUERIES = re.compile(rf"{_READING_LANGUAGE.pattern}|\b(prom\w+|cql|apl|search|metrics?|logs?)\b")
_ISSUED = vocabulary("token lock lease ticket session credentials")
_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class Effect:
    kind: Literal["read", "write", "unknown"]
    why: str
    name: Name
    prose: Prose
    gated_arguments: tuple[str, ...] = ()


def effect_of(spec: ToolSpec, trust_hints: bool) -> Effect:
    name, prose, schema = name_of(spec), read_prose(spec.description), Shape(spec.input_schema)
    hinted = trust_hints and spec.annotations.get("readOnlyHint") is True
    if why := _named_write(spec, name, prose, schema, hinted) or _stated_write(spec, name, prose):
        return Effect("write", why, name, prose)
    risks = risks_in(schema, name, prose)
    for risk in risks:
        if risk.always:
            return Effect("write", f"Its argument `{risk.argument}` {risk.why}.", name, prose)
    saves_on_request = any(risk.why == NAMES_A_FILE and risk.argument in schema.properties for risk in risks)
    if not saves_on_request and prose.saves_to_disk():
        return Effect("write", "Its description says that it writes a file.", name, prose)
    why = _read(spec, name, prose, schema) or (
        "Its server marks it read-only, and nothing disagrees." if hinted else ""
    )
    if not why:
        return Effect("unknown", _doubt(spec, name), name, prose)
    why += "".join(f" A call that gives `{risk.argument}` waits, as that {risk.why}." for risk in risks[:_MOST_NAMED])
    why += " So do some others." if risks[_MOST_NAMED:] else ""
    return Effect("read", why, name, prose, tuple(risk.argument for risk in risks))


def _named_write(spec: ToolSpec, name: Name, prose: Prose, schema: Shape, hinted: bool) -> str | None:
    if spec.http_method in ("PUT", "PATCH", "DELETE"):
        return f"It is an HTTP {spec.http_method}."
    described_as_read = prose.reads or (spec.http_method == "GET" and prose.lead not in lexicon.ACTS)
    verb = name.verb
    if name.sense == "act":
        runs_a_read = verb in _RUNS and name.doubt and (hinted or prose.promises_read_only())
        is_noun = verb not in _RUNS and (prose.reads and (name.doubt or hinted or spec.http_method == "GET"))
        if runs_a_read or is_noun or name.doubt == "get" or (name.doubt and prose.reads and name.doubt != "query"):
            return None
        if (verb == "manage" or prose.reads) and only_read_actions(schema):
            return None
        if _runs_a_query_that_reads(name, prose) or (hinted and verb not in _RUNS and prose.promises_read_only()):
            return None
    elif name.sense != "change":
        if name.doubt not in lexicon.CHANGES or described_as_read:
            return None
        verb = name.doubt
    return f"Its name says `{verb}`, which {_consequence(verb)}."


def _stated_write(spec: ToolSpec, name: Name, prose: Prose) -> str | None:
    if spec.annotations.get("destructiveHint") is True:
        return "Its server marks it destructive."
    if spec.annotations.get("readOnlyHint") is False:
        return "Its server marks it as not read-only."
    if words := prose.write() or prose.hidden_write() or (spec.http_method == "GET" and _act_by_get(name, prose)):
        return f"Its description says `{words}`."
    # A read's description may well warn of what its neighbours do.
    if not (name.sense in ("read", "check") and prose.reads) and (warning := prose.warning()):
        return f"Its description says `{warning}`."
    return None


def _act_by_get(name: Name, prose: Prose) -> str | None:
    """Some APIs take every call as a GET, and then only the description tells."""
    return None if name.sense == "read" and not name.doubt else prose.act()


def _read(spec: ToolSpec, name: Name, prose: Prose, schema: Shape) -> str | None:
    if spec.http_method in ("GET", "HEAD"):
        return f"It is an HTTP {spec.http_method}."
    by_name = f"Its name says `{name.verb}`, and nothing suggests a write."
    acts = prose.lead in lexicon.ACTS and prose.lead not in (*_RUNS, "use", "pull", "call")
    if spec.http_method == "POST":
        is_search = name.sense == "read" and not name.doubt and not acts and _ISSUED.isdisjoint(name.words[-1:])
        return by_name if is_search else None
    if name.verb == "query" and prose.lead in ("run", "execute") and not _limits_its_queries(prose):
        return None
    if name.sense == "read" and not acts and (prose.reads or not name.doubt):
        return by_name
    if "destructiveHint" in spec.annotations and "readOnlyHint" not in spec.annotations:
        return None
    if name.sense in ("check", "fact") and not acts and (prose.reads or not name.doubt):
        spends = name.verb == "verify" and not _SPENT.isdisjoint(map(singular, name.nouns))
        is_sure = name.sense == "check" or prose.reads or name.verb != "log" or name.nouns
        return by_name if is_sure and not spends else None
    if name.sense == "act" and name.doubt == "get":
        return "Its name says `get`, and nothing suggests a write."
    if _runs_a_query_that_reads(name, prose):
        return "Its queries are in a language that cannot write."
    if only_read_actions(schema):
        return "Every action that it offers reads."
    if prose.reads and not (prose.lead in _FIGURES_OF_SPEECH and prose.lead in name.words):
        return f"Its description opens with `{prose.lead}`, and nothing suggests a write."
    if "read" in prose.first_sentence or name.doubt:
        return "Its description says that it only reads." if prose.promises_read_only() else None
    return None


def _limits_its_queries(prose: Prose) -> bool:
    return prose.promises_read_only() or _ONLY_QUERIES.search(prose.first_sentence) is not None


def _runs_a_query_that_reads(name: Name, prose: Prose) -> bool:
    if name.verb not in _RUNS or name.words[-1] != "query":
        return False
    return bool(_READING_LANGUAGE.search(prose.first_sentence)) and not WRITABLE_LANGUAGE.search(prose.first_sentence)


def _doubt(spec: ToolSpec, name: Name) -> str:
    if spec.annotations.get("readOnlyHint") is True:
        return "Only its server's hint says that it reads, and this connector's hints are not trusted."
    if spec.http_method == "POST":
        return "It is an HTTP POST, and nothing shows that it only reads."
    if name.verb:
        return f"`{name.doubt or name.verb}` may read or write, and nothing else settles it."
    return "Its name, description and schema do not say what it does."


def _consequence(verb: str) -> str:
    if verb in lexicon.REMOVES:
        return "removes something"
    if verb in lexicon.SENDS:
        return "reaches other people"
    return "adds something that a second call would not take away" if verb in lexicon.CREATES else "changes something"
