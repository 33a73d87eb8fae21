"""The syntax of references such as `${KEY}`. Before a brace, two dollar signs stand for one."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from toolcrib.config.model import ConnectorConfig
from toolcrib.errors import ConfigError

WORKSPACE = "${workspaceFolder}"
WORKSPACE_ONLY = "${workspaceFolder}/."
"""As a `cwd`, the plain reference falls back to where the client started us. This one does not."""
PLACES = ("workspaceFolder", "workspaceFolderBasename", "userHome")
VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*+(?:\(x86\))?"

_OPENING = re.compile(r"(?<!\$)\$++(?=\{)")
_BODY = re.compile(r"\{((?:[^{}]|\{[^{}]*+\})*+)\}")
_ENVIRONMENT = re.compile(rf"(?:env:)?({VARIABLE})(?::-(.*)|(\?))?", re.DOTALL)
_OTHER = re.compile(r"(file|keyring|identity|input):(.+)")


@dataclass(frozen=True, slots=True)
class Reference:
    kind: str
    """`env`, `file`, `keyring`, `identity`, `input` or `place`."""
    name: str
    default: str | None = None
    """Text that may itself hold a reference."""
    optional: bool = False

    def __str__(self) -> str:
        bare = self.kind == "place" or (self.kind == "env" and self.name not in PLACES)
        ending = "?" if self.optional else "" if self.default is None else f":-{self.default}"
        return f"${{{'' if bare else self.kind + ':'}{self.name}{ending}}}"


Part = str | Reference


def split(text: str) -> list[Part]:
    """The literal pieces and the references of a text."""
    parts: list[Part] = []
    position = 0
    while opening := _OPENING.search(text, position):
        pairs, odd = divmod(len(opening[0]), 2)
        parts.append(text[position : opening.start()] + "$" * pairs)
        position = opening.end()
        if odd:
            body = _BODY.match(text, position)
            parts.append(_reference(body[1] if body else ""))
            position = body.end() if body else position
    return [part for part in (*parts, text[position:]) if part]


def join(parts: Iterable[Part]) -> str:
    written, literal = [], ""
    for part in parts:
        if isinstance(part, str):
            literal += part
        else:
            written += [escape(literal + "{")[:-1], str(part)]
            literal = ""
    return "".join(written) + escape(literal)


def escape(literal: str) -> str:
    return _OPENING.sub(lambda dollars: dollars[0] * 2, literal)


def references_in(text: str) -> Iterator[Reference]:
    for part in split(text):
        if isinstance(part, Reference):
            yield part
            yield from references_in(part.default or "")


def references_of(connector: ConnectorConfig) -> list[Reference]:
    found: list[Reference] = []

    def collect(_: str, text: str) -> str:
        found.extend(references_in(text))
        return text

    map_texts(connector, collect)
    return found


def map_texts(connector: ConnectorConfig, change: Callable[[str, str], str]) -> ConnectorConfig:
    """Change every string that may hold a reference. `change` takes its place, such as `env.KEY`, and its text."""

    def changed(place: str, text: str | None) -> str | None:
        return None if text is None else change(place, text)

    oauth = connector.oauth and replace(
        connector.oauth,
        client_id=changed("oauth.client_id", connector.oauth.client_id),
        client_secret=changed("oauth.client_secret", connector.oauth.client_secret),
        client_metadata_url=changed("oauth.client_metadata_url", connector.oauth.client_metadata_url),
        token_url=changed("oauth.token_url", connector.oauth.token_url),
    )
    return replace(
        connector,
        command=changed("command", connector.command),
        args=tuple(change(f"args.{index}", text) for index, text in enumerate(connector.args)),
        env={key: change(f"env.{key}", text) for key, text in connector.env.items()},
        env_file=changed("env_file", connector.env_file),
        cwd=changed("cwd", connector.cwd),
        folders=connector.folders and tuple(change(f"folders.{n}", text) for n, text in enumerate(connector.folders)),
        url=changed("url", connector.url),
        headers={key: change(f"headers.{key}", text) for key, text in connector.headers.items()},
        openapi=changed("openapi", connector.openapi),
        base_url=changed("base_url", connector.base_url),
        oauth=oauth,
    )


def _reference(body: str) -> Reference:
    if body in PLACES:
        return Reference("place", body)
    if match := _ENVIRONMENT.fullmatch(body):
        return Reference("env", match[1], match[2], bool(match[3]))
    if match := _OTHER.fullmatch(body):
        return Reference(match[1], match[2])
    raise ConfigError(
        "has a ${ that starts no reference. Write ${NAME}, ${NAME:-default}, ${file:PATH}, "
        "${keyring:SERVICE/USER} or ${identity:NAME}, or $${ for a literal ${."
    )
