"""Reading a request: its words and how much each counts, its steps, and the identifiers that it quotes."""

import math
import re
from collections import defaultdict
from itertools import islice

from toolcrib.catalog.english import CHATTER
from toolcrib.catalog.words import runs, words_of
from toolcrib.errors import EmptyQueryError, InputError

MAX_QUERY = 10_000
MAX_WORDS = 150
MAX_STEPS = 8
CHATTER_WEIGHT = 0.3
NUMBER_WEIGHT = 0.5
QUOTED_WEIGHT = 0.6
SENTENCE_SHARE = 0.5

_QUOTED = re.compile(r"""((?<!\w)'[^'\n]{1,200}'(?!\w)|"[^"\n]{1,200}"|“[^”\n]{1,200}”|<[^<>\n]{1,200}>)""")
_NEXT_STEP = re.compile(
    r"[;；]|\b(?:then|after that|afterwards|and also|additionally|as well as|finally)\b", re.IGNORECASE
)
_STEP_END = re.compile(rf"[.?!]\s+|[\n。]|{_NEXT_STEP.pattern}", re.IGNORECASE)
_TOKEN = re.compile(r"[\w$]+(?:[-./:][\w$]+)*")
_IDENTIFIER = re.compile(r"[^\W_][-_./:]+[^\W_]|[a-z][A-Z]")


def checked(text: object, what: str, *, strip: bool = True) -> str:
    if not isinstance(text, str):
        raise InputError(f"The {what} must be a string, not {type(text).__name__}.")
    if not text.strip():
        raise EmptyQueryError(f"The {what} is empty. Give a tool's name, or search for what you want to do.")
    if len(text) > MAX_QUERY:
        raise InputError(f"The {what} is longer than the limit of {MAX_QUERY:,} characters. Give a few words.")
    return text.strip() if strip else text


def weighted_words(text: str) -> dict[str, float]:
    """The words in order. Values and chatter count less, and repeats by their square root."""
    weights: defaultdict[str, list[float]] = defaultdict(list)
    for position, piece in enumerate(_QUOTED.split(text)):
        for run in runs(piece):
            words = words_of(run)
            if len(words) > 1 and run.isascii():
                words.append(run.lower())
            for word in words:
                weight = CHATTER_WEIGHT if word in CHATTER else NUMBER_WEIGHT if word[0].isdigit() else 1
                weights[word].append(weight * (QUOTED_WEIGHT if position % 2 else 1))
    return {word: max(each) * math.sqrt(len(each)) for word, each in islice(weights.items(), MAX_WORDS)}


def steps(text: str) -> list[str]:
    """The parts of a request that asks for several things, or nothing if it asks for one."""
    parts = [part for part in _STEP_END.split(text) if sum(weight >= 1 for weight in weighted_words(part).values()) > 1]
    return parts[:MAX_STEPS] if len(parts) > 1 else []


def step_share(text: str) -> float:
    """How much each step counts beside the whole. A second sentence is often only the background of the first."""
    return 1 if _NEXT_STEP.search(text) else SENTENCE_SHARE


def identifiers(text: str) -> list[str]:
    """What is written like code: `find_user`, `findUser`, `files.read`."""
    return [token for token in _TOKEN.findall(text) if _IDENTIFIER.search(token)][:MAX_WORDS]
