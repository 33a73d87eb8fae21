"""A plan in one sentence, from the names of its tools."""

from collections.abc import Sequence

from toolcrib.gateway.payloads import PlanStep
from toolcrib.introspection import lexicon
from toolcrib.introspection.names import read_name
from toolcrib.introspection.words import is_identifier, singular, vocabulary, words_of
from toolcrib.text import counted, shorten

_MOST_CLAUSES = 4
_FILLERS = vocabulary("a an the api tool in from to of for by my id")
_VAGUE = vocabulary("call execute run post put patch request")
_ALSO_NOUNS = vocabulary("commit click push merge reset checkout drag upload transfer")
_STATEMENTS = vocabulary("sql query statement")
_PLACES = vocabulary("browser mouse page")


def summary(steps: Sequence[PlanStep], *, complete: bool) -> str:
    """Such as "Adds a label to 15 issues and creates 3 issues; all can be undone."."""
    if not steps:
        return "Writes nothing." if complete else "No write is foreseen, but some may follow."
    by_tool: dict[str, list[PlanStep]] = {}
    for step in steps:
        by_tool.setdefault(step.path, []).append(step)
    groups = list(by_tool.values())
    clauses = [_clause(group, by_name=len(groups) <= 2) for group in groups[:_MOST_CLAUSES]]
    if rest := sum(map(len, groups[_MOST_CLAUSES:])):
        clauses.append(f"makes {counted(rest, 'other call')}")
    does = " and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))
    return f"{does[0].upper()}{does[1:]}; {_undoing(steps)}.{'' if complete else ' More may follow.'}"


def _undoing(steps: Sequence[PlanStep]) -> str:
    final = sum(not step.can_be_undone for step in steps)
    if len(steps) == 1:
        return "it cannot be undone" if final else "it can be undone"
    if final == len(steps):
        return "none can be undone"
    return f"{final:,} of the {len(steps):,} steps cannot be undone" if final else "all can be undone"


def _clause(steps: Sequence[PlanStep], *, by_name: bool) -> str:
    namespace, _, method = steps[0].path.partition(".")
    name, count = read_name(method), len(steps)
    subjects = [step.shown.subject for step in steps if step.shown and step.shown.subject]
    times = "" if count == 1 else f" {count:,} times"
    if name.words and name.words[-1] in _STATEMENTS and name.verb not in lexicon.CREATES | lexicon.REMOVES:
        touched = " and ".join(shorten(each, 60) for each in subjects)
        is_known = len(subjects) == count <= 2 and not any(step.follows for step in steps)
        return f"changes {touched}" if is_known else f"runs {_some(count, 'database statement')}"
    if name.words == ("git", "add"):
        return f"stages changes{times}"
    if len(name.words) > 1 and name.words[0] == "new":
        return f"creates {_some(count, ' '.join(name.words[1:]))}"
    if name.verb not in name.words or name.verb in _VAGUE or not name.verb.isascii():
        return f"calls {steps[0].path}{times}"
    verb, at = _ending_in_s(name.verb), name.words.index(name.verb)
    before = [word for word in name.words[:at] if word not in _FILLERS and word not in words_of(namespace)]
    after = [word for word in name.words[at + 1 :] if word not in _FILLERS]
    if name.verb in _ALSO_NOUNS and (not after or _PLACES.intersection(before)):
        return f"makes {_some(count, name.verb)}"
    if not (noun := " ".join(after or before[-1:])) or (not after and noun == "browser"):
        return f"calls {steps[0].path}{times}"
    if (
        before
        and after
        and name.verb in ("add", "remove")
        and any(type(each) is int for each in steps[0].arguments.values())
    ):
        what, joint = noun if singular(noun) != noun else _one(noun), "to" if name.verb == "add" else "from"
        return f"{verb} {what} {joint} {_some(len({_thing(step) for step in steps}), singular(before[-1]))}"
    if singular(noun) != noun:
        lists = [[each for each in step.arguments.values() if isinstance(each, list)] for step in steps]
        if any(len(each) != 1 for each in lists):
            return f"{verb} {noun}{times}"
        count, noun = sum(len(each[0]) for each in lists), singular(noun)
    if by_name and count == 1 and subjects and name.verb not in ("move", "copy"):
        return f'{verb} the {noun} "{_ending(subjects[0])}"'
    return f"{verb} {_some(count, noun)}"


def _ending(subject: str) -> str:
    """A long path is known by its end, and a title by its beginning."""
    return f"…{subject[-59:]}" if len(subject) > 60 and " " not in subject else shorten(subject, 60)


def _thing(step: PlanStep) -> str:
    return repr([value for name, value in step.arguments.items() if is_identifier(name) or isinstance(value, int)])


def _some(count: int, noun: str) -> str:
    return _one(noun) if count == 1 else f"{count:,} {_ending_in_s(noun)}"


def _one(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeio' else 'a'} {noun}"


def _ending_in_s(word: str) -> str:
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "sh", "ch", "x", "z")) else f"{word}s"
