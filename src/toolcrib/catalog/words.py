"""Text to words, and words to the terms that the index holds."""

import re
import unicodedata
from functools import lru_cache

from toolcrib.catalog.english import STOP_WORDS

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark the words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
# These two are slow to compile, and most catalogs never need them, so `re` does it at first use.
_UNSPACED_START = f"[{_UNSPACED}]"
# `\w` leaves out the vowel signs of Indic scripts.
_RUN = f"[{_UNSPACED}]+|(?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_ASCII_RUN = re.compile(r"[A-Za-z0-9]+")
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s\b|s[A-Z])[a-z])")
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?](?=\s|$)|[。！？]|(?=\n\s*(?:\n|[-*#]))")
_VOWEL = re.compile("[aeiouy]")
_ENDINGS = (("ization", "iz"), ("ication", "y"), ("ation", "at"), ("ction", "ct"), ("etion", "et"), ("ment", ""))


def runs(text: str) -> list[str]:
    """The runs of letters and digits, without accents, in their own case."""
    if text.isascii():
        return _ASCII_RUN.findall(text)
    return re.findall(_RUN, unicodedata.normalize("NFC", _MARKS.sub("", unicodedata.normalize("NFKD", text))))


def humps(run: str) -> list[str]:
    """`getHTTPStatus` gives get, http, status."""
    return [run.casefold()] if run.islower() else [part.casefold() for part in _HUMP.split(run)]


def spelled(text: str) -> str:
    """The same for every spelling of a name: `findUser`, `find-user` and `Find user` all give `find user`."""
    return " ".join([word for run in runs(text) for word in humps(run)])


def is_unspaced(word: str) -> bool:
    return not word.isascii() and re.match(_UNSPACED_START, word) is not None


def words_of(run: str) -> list[str]:
    """The words that carry meaning in one run. Scripts without spaces give pairs of characters."""
    if is_unspaced(run):
        return [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
    return [word for word in humps(run) if word not in STOP_WORDS]


@lru_cache(maxsize=2048)
def stem(word: str) -> str:
    """Strip English endings, so that `create`, `creates`, `created` and `creation` meet."""
    if len(word) < 3 or not (word.isascii() and word.isalpha()):
        return word
    word = _singular(word)
    if word.endswith("ied") and len(word) > 4:
        word = word[:-3] + "y"
    for ending in ("ing", "ed"):
        base = word.removesuffix(ending)
        if base != word and len(base) > 2 and _VOWEL.search(base) and not word.endswith("eed"):
            word = base[:-1] if len(base) > 3 and base[-1] == base[-2] and base[-1] not in "lsfz" else base
            break
    for ending, replacement in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) + len(replacement) > 4:
            word = word.removesuffix(ending) + replacement
            break
    return word[:-1] if len(word) > 4 and word.endswith("e") else word


def first_sentence(text: str) -> str:
    opening = text[:600].strip()
    end = _SENTENCE_END.search(opening, 8)
    return " ".join(opening[: end.end() if end else None].split())


def _singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("xes", "sses", "shes", "ches")):
        return word[:-2]
    if len(word) == 3:
        return word[:-1] if word in ("ids", "prs", "vms", "dbs", "ips") else word
    return word[:-1] if word.endswith("s") and not word.endswith(("ss", "us", "is", "news")) else word
