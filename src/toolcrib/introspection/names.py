"""What a tool's name says: its verb, wherever that stands, and the entity that it acts on."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from toolcrib.introspection import lexicon
from toolcrib.introspection.words import vocabulary, words_of
from toolcrib.listing import ToolSpec

Sense = Literal["read", "check", "fact", "either", "act", "change", "none"]

_VERBS = lexicon.READS | lexicon.CHECKS | lexicon.CHANGES | lexicon.ACTS
_WRITES = lexicon.CHANGES | lexicon.ACTS
_JOINS = vocabulary("and or then n")
_FILLERS = vocabulary("a an the api tool in from to of for my single existing")
# A list, a view or a saved search can itself be created or deleted.
_ALSO_NOUNS = lexicon.CHECKS | vocabulary("list view search find query count estimate lookup")
_ALSO_OBJECTS = vocabulary(
    "update change set edit patch upload install invite login archive reply stop reset duplicate broadcast"
)
_NEVER_OBJECTS = lexicon.REMOVES | lexicon.SETS | lexicon.CREATES | vocabulary("pop consume dequeue flush send")
_COMPOUNDS = (("pull", "request"), ("pull", "requests"), ("merge", "request"), ("merge", "requests"))
_PHRASAL = {"check": ("in", "out", "off"), "log": ("in", "out", "on", "off"), "sign": ("in", "out", "up")}
_FUSED = re.compile(r"([a-z])(get|set|del|add|rem|pop|push)(all|nx|ex)?|(get)(set|del)")
_RUN_TOGETHER = re.compile(r"(get|list|create|update|delete|remove)(?!s$|d$|e[dnr]|ing|ty)([a-z]{3,})")
_MAX_LENGTH = 512


@dataclass(frozen=True, slots=True)
class Name:
    words: tuple[str, ...]
    sense: Sense
    verb: str = ""
    nouns: tuple[str, ...] = ()
    doubt: str = ""
    """A word that might be a second verb, of the opposite sense."""

    @property
    def restores(self) -> bool:
        """Whether it sets fields and does nothing else."""
        return self.verb in lexicon.SETS and not self.doubt

    @property
    def removes(self) -> bool:
        return self.verb in lexicon.REMOVES


def name_of(spec: ToolSpec) -> Name:
    name = spec.name
    if spec.http_method and spec.http_path:
        # FastAPI appends the path and the method to the function's name.
        route = re.sub(r"\W", "_", spec.http_path) + "_" + spec.http_method.lower()
        name = name.removesuffix(route) or name
    return read_name(name)


@lru_cache(maxsize=1024)
def read_name(name: str) -> Name:
    words = tuple(part for word in words_of(name[:_MAX_LENGTH]) for part in _unfused(word))
    sense, position, doubt = _verb_in(words)
    rest = words if position is None else words[:position] + words[position + 1 :]
    if "by" in rest:
        rest = rest[: rest.index("by")]
    nouns = tuple(word for word in rest if word not in _FILLERS)
    return Name(words, sense, "" if position is None else words[position], nouns, doubt)


@lru_cache(maxsize=8192)
def _unfused(word: str) -> tuple[str, ...]:
    match = _FUSED.fullmatch(word) or _RUN_TOGETHER.fullmatch(word)
    if match is None:
        return (word,)
    return ("get", "and", match[5]) if word in ("getset", "getdel") else tuple(filter(None, match.groups()))


def _verb_in(words: tuple[str, ...]) -> tuple[Sense, int | None, str]:
    verbs = [position for position, word in enumerate(words) if word in _VERBS]
    if len(verbs) > 1 and (words[verbs[0] : verbs[0] + 2] in _COMPOUNDS or words[verbs[0]] == "compute"):
        del verbs[0]
    for position in range(1, len(words)):
        word, previous = words[position], words[position - 1]
        if word in _PHRASAL.get(previous, ()) and not (verbs and verbs[0] < position - 1):
            return "change", position - 1, word
        if previous in _JOINS and (word in _WRITES or word in lexicon.THINGS):
            return "change", position, previous
    if not verbs:
        return _without_verb(words)
    first, later = verbs[0], verbs[1:]
    if words[first] in lexicon.CHANGES:
        return "change", first, next((word for word in words if word in _JOINS), "")
    if words[first] in lexicon.ACTS:
        return _after_act(words, first, later)
    return _after_read(words, first, later)


def _after_act(words: tuple[str, ...], first: int, later: list[int]) -> tuple[Sense, int, str]:
    for position in later:
        if words[position] in lexicon.CHANGES:
            return "change", position, ""
        if words[position] in lexicon.READS:
            return "act", first, words[position]
    return "act", first, words[-1] if words[-1] in lexicon.FACTS or words[-1] == "report" else ""


def _after_read(words: tuple[str, ...], first: int, later: list[int]) -> tuple[Sense, int, str]:
    verb, last = words[first], len(words) - 1
    doubt = ""
    for position in later:
        word = words[position]
        if position == last and word in lexicon.CHANGES and word not in _ALSO_OBJECTS:
            # `get_guild_ban` may name what it gets, which its description can settle.
            if first > 0 or position == 1 or verb not in ("get", "list") or word in _NEVER_OBJECTS:
                return "change", position, ""
            doubt = word
        if verb in _ALSO_NOUNS and (word in lexicon.CHANGES or (position == last and word in lexicon.ACTS)):
            doubt = word
    if verb in _ALSO_NOUNS and first > 0:
        # In `export_list` or `record_view`, the earlier word may be the real verb.
        earlier = words[first - 1]
        if words[0] in lexicon.TWO_SIDED:
            doubt = doubt or words[0]
        elif earlier in lexicon.TWO_SIDED or (earlier in lexicon.THINGS and verb not in ("list", "search", "find")):
            doubt = doubt or earlier
    return "read" if verb in lexicon.READS else "check", first, doubt


def _without_verb(words: tuple[str, ...]) -> tuple[Sense, int | None, str]:
    for position, word in enumerate(words):
        if word in lexicon.TWO_SIDED or (word in lexicon.THINGS and not (word == "log" and position == len(words) - 1)):
            return "either", position, ""
    return ("fact", len(words) - 1, "") if words and words[-1] in lexicon.FACTS else ("none", None, "")
