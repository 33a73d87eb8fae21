"""Telling credentials from other settings, by their key, their position or their look."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from toolcrib.config.model import ConnectorConfig
from toolcrib.config.references import Reference, join, map_texts, split

Span = tuple[int, int]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r".*(token|secrets?|password|passwd|passphrase|(api|access|private|secret|license)keys?)"
    r"|pass|pwd|pw|pat|auth|authorization|bearer|cookies?|credentials?|creds|jwt|dsn|signature"
)
# A last word that makes the key a fact about a credential, as in TOKEN_URL.
_ABOUT = re.compile(
    r"file|path|dir|directory|folder|url|uri|endpoint|host|port|domain|id|name|user|username|email|type|mode|method"
    r"|scheme|provider|scopes?|header|prefix|env|var|sock|store|limit|count|length|size|budget|ttl|timeout|expiry"
    r"|enabled|disabled|required|region|server|issuer|audience|version|stdin"
)
# A word before "key" or "token" that makes it something else, as in sort_key and page_token.
_QUALIFIER = re.compile(
    r"no|use|skip|enable|disable|max|public|publishable|primary|foreign|sort|partition|cache|idempotency|object|row"
    r"|project|issue|space|page|next|continuation|pagination|sync|progress|hot"
)
_PREFIXED = re.compile(
    r"(?<![\w-])(?:(?:sk|pk|rk)[-_](?=[\w-]{0,200}\d)|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|ntn_|hf_|AKIA|AIza"
    r"|tvly-|lin_api_|sbp_|figd_|eyJ(?=[\w-]{8,2000}\.))[\w.-]{12,}+"
)
_RANDOM = re.compile(r"(?=[^\d]*\d)(?=[^a-zA-Z]*[a-zA-Z])[\w+=-]*?([a-zA-Z\d]{20}|[\da-f]{8}-[\da-f-]{27})[\w+=.-]*")
_URL = re.compile(r"://(?:([^/\s]*)@)?[^/\s?#]*+([^\s\"']*+)")
_PAIR = re.compile(r"(?<![\w-])([\w-]++)(?:\\?[\"'])?(?:[ \t]*+[:=](?!//)[ \t]*+|(?P<spaced>[ \t]++))")
_VALUE = re.compile(r"\"((?:[^\"\\]|\\.)*+)\"|'([^']*+)'|((?i:bearer |basic |token )?[^\s&;\"']++)")
_SCHEME = re.compile(r"\s*+(?:(?i:bearer|basic|token|apikey|bot) ++)?")
_BEARER = re.compile(r"\bBearer ++([\w.~+/=-]{8,}+)")
_PATH = re.compile(r"(~|\.{0,2}|[A-Za-z]:)[/\\]")


def looks_secret(key: str) -> bool:
    """Whether a variable, header, field or flag of this name holds a credential."""
    words = [word.lower() for word in _WORD.findall(key)]
    if not words or key in ("PWD", "OLDPWD") or _ABOUT.fullmatch(words[-1]):
        return False
    for before, word in zip(["", *words], words, strict=False):
        is_key = word in ("key", "keys") and (bool(before) or key.isupper() or key.startswith("-"))
        if (is_key or _SECRET_WORD.fullmatch(word)) and not _QUALIFIER.fullmatch(before):
            return True
    return False


def map_credentials(connector: ConnectorConfig, change: Callable[[str, str], str]) -> ConnectorConfig:
    """Change each credential in a connector's strings. `change` takes a stable label and the credential."""

    def visit(place: str, text: str) -> str:
        field, _, key = place.partition(".")
        if field == "args":
            flag = connector.args[int(key) - 1] if key != "0" else ""
            key = flag if re.fullmatch(r"--?[\w-]+", flag) and not text.startswith("--") else ""
        pieces, position, count = [], 0, 0
        for start, end in sorted(credential_spans(key, text), key=lambda span: (span[0], -span[1])):
            if position <= start < end:
                count += 1
                pieces += [text[position:start], change(place if count == 1 else f"{place}.{count}", text[start:end])]
                position = end
        return "".join(pieces) + text[position:]

    return map_texts(connector, visit)


def map_literal_credentials(
    connector: ConnectorConfig, change: Callable[[str, str], Reference | str]
) -> ConnectorConfig:
    """The same for a connector that is not resolved: its references stay, and only what is spelt out changes."""
    hidden: list[Reference] = []

    # Each reference stands aside as its number between two lone surrogates, which no loaded text holds.
    def hide(_: str, text: str) -> str:
        pieces = []
        for part in split(text):
            if isinstance(part, Reference):
                hidden.append(part)
            pieces.append(part if isinstance(part, str) else f"\ud800{len(hidden) - 1}\ud800")
        return "".join(pieces)

    def change_default(label: str, reference: Reference, is_credential: bool) -> Reference:
        default = reference.default
        if default and "${" not in default and (is_credential or any(credential_spans(reference.name, default))):
            return replace(reference, default=join([change(f"{label}.default", default)]))
        return reference

    def visit(label: str, credential: str) -> str:
        pieces = credential.split("\ud800")
        for index, piece in enumerate(pieces):
            if index % 2:
                hidden[int(piece)] = change_default(label, hidden[int(piece)], True)
                pieces[index] = f"\ud800{piece}\ud800"
            elif re.search(r"\w{4}", piece) or len(pieces) == 1:
                changed = change(f"{label}.{index}" if index else label, piece)
                pieces[index] = changed if isinstance(changed, str) else hide("", str(changed))
        return "".join(pieces)

    def show(place: str, text: str) -> str:
        pieces = enumerate(text.split("\ud800"))
        return join(change_default(place, hidden[int(piece)], False) if index % 2 else piece for index, piece in pieces)

    return map_texts(map_credentials(map_texts(connector, hide), visit), show)


def credential_spans(key: str, text: str) -> Iterator[Span]:
    """Where the credentials are in a value. The spans may overlap."""
    if looks_secret(key):
        yield from _whole(text, 0, len(text))
    elif _is_random(text):
        yield 0, len(text)
    yield from (match.span() for match in _PREFIXED.finditer(text))
    yield from (match.span(1) for match in _BEARER.finditer(text))
    yield from _in_pairs(text)
    for url in _URL.finditer(text):
        if url[1]:
            user, colon, _ = url[1].partition(":")
            if colon or len(user) >= 16:
                yield url.start(1) + (len(user) + 1 if colon else 0), url.end(1)
        for piece in re.finditer(r"(?<=[/=])[^/?&=#]++=*+(?![^/?&#])", url[2]):
            if _is_random(piece[0]):
                yield url.start(2) + piece.start(), url.start(2) + piece.end()


def _in_pairs(text: str) -> Iterator[Span]:
    """Values in `--token=x`, `KEY=x`, `Name: x`, queries, connection strings, JSON and shell lines."""
    taken = 0
    for pair in _PAIR.finditer(text):
        key = pair[1]
        if pair.start() < taken or (pair["spaced"] and not key.startswith("-")):
            continue
        is_whole_argument = (
            pair.start() == 0 and not pair["spaced"] and (key[0] == "-" or key.isupper() or ":" in pair[0])
        )
        if looks_secret(key) or key.lower() in ("key", "sig"):
            if is_whole_argument:
                yield from _whole(text, pair.end(), len(text))
            elif value := _VALUE.match(text, pair.end()):
                taken = value.end()
                yield from _whole(text, *value.span(value.lastindex or 0))
        elif is_whole_argument and _is_random(text[pair.end() :]):
            yield pair.end(), len(text)


def _whole(text: str, start: int, end: int) -> Iterator[Span]:
    """A value under a credential's key, less its scheme, unless it is a switch or names a file."""
    value = text[start:end]
    is_file = _PATH.match(value) and (value.endswith((".json", ".pem", ".key")) or os.path.exists(value))
    if not is_file and value.strip().lower() not in ("", "true", "false", "0", "1", "none", "oauth", "bearer"):
        lead = _SCHEME.match(value)
        yield start + (lead.end() if lead else 0), start + len(value.rstrip())


def _is_random(text: str) -> bool:
    return 20 <= len(text) <= 512 and not text.startswith("-") and bool(_RANDOM.fullmatch(text))
