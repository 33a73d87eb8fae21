"""A document's security schemes, as identities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.openapi.document import Document, Unusable, list_of, object_of, text_of
from toolcrib.errors import IdentityRequiredError
from toolcrib.listing import Identity, Json, Problem

Alternative = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class Scheme:
    kind: Literal["key", "basic", "token"]
    description: str
    location: str = "header"
    field: str = "Authorization"
    prefix: str = "Bearer"
    token_url: str = ""
    """Where client credentials are exchanged for a token."""


class Security:
    def __init__(self, document: Document, config: ConnectorConfig) -> None:
        self._document = document
        self._config = config
        self._headers = {name.lower() for name in config.headers}
        root = document.root
        nodes = object_of(root, "securityDefinitions") or object_of(object_of(root, "components"), "securitySchemes")
        self.schemes: dict[str, Scheme] = {}
        for name, node in nodes.items():
            try:
                self.schemes[name] = _scheme(document.follow(node, "a security scheme"))
            except Unusable:
                continue  # Its operations are sent as they are; `headers` can still authenticate them.

    def supplies(self, location: str, name: str) -> bool:
        """Whether a parameter is filled in from the config, and so is not for a caller to give."""
        if location == "header" and name.lower() in self._headers:
            return True
        configured = (self.schemes.get(identity.name) for identity in self._config.identities)
        return any(each and (each.location, each.field.lower()) == (location, name.lower()) for each in configured)

    def alternatives(self, operation: Json) -> tuple[Alternative, ...]:
        """The ways to authenticate an operation, without the schemes that the config's `headers` already satisfy."""
        listed = list_of(operation if "security" in operation else self._document.root, "security")
        return tuple(
            {name: tuple(map(str, list_of(each, name))) for name in each if self._needs_secret(name)}
            for each in listed
            if isinstance(each, dict)
        )

    def identities(self, alternatives: Sequence[Alternative]) -> tuple[Identity, ...]:
        """An identity is required only if no alternative does without it."""
        return tuple(
            Identity(
                name,
                all(name in each for each in alternatives) and not self.client(name),
                self.schemes[name].description,
            )
            for name in dict.fromkeys(name for each in alternatives for name in each)
        )

    def choose(self, alternatives: Sequence[Alternative]) -> Alternative:
        """The first alternative whose secrets are all there. Going without comes last."""
        met = [each for each in alternatives if all(self.secret(name) or self.client(name) for name in each)]
        if met or not alternatives:
            return next((each for each in met if each), {})
        ways = " or ".join(" with ".join(each) for each in alternatives)
        first = next(name for name in alternatives[0] if not self.secret(name))
        raise IdentityRequiredError(
            f"This call needs the identity {ways}. Supply one in the config, for example"
            f' [connectors.{self._config.name}.identities.{first}] with env = "NAME_OF_A_VARIABLE".',
            identities=list(dict.fromkeys(name for each in alternatives for name in each)),
        )

    def secret(self, name: str) -> str:
        return self._config.identity_secrets.get(name, "").strip()

    def client(self, name: str) -> tuple[str, str] | None:
        """The id and secret to exchange for a token, from the identity as `id:secret` or from the `oauth` table."""
        if not self.schemes[name].token_url:
            return None
        client_id, colon, client_secret = self.secret(name).partition(":")
        if colon:
            return client_id, client_secret
        oauth = self._config.oauth
        if oauth and oauth.client_id and (secret := oauth.client_secret or client_id):
            return oauth.client_id, secret
        return None

    def problems(self) -> Iterator[Problem]:
        for identity in self._config.identities:
            if identity.name not in self.schemes:
                known = f"use one of {', '.join(self.schemes)}" if self.schemes else "it has none, so use `headers`"
                yield Problem(identity.name, f"this identity is no security scheme of the document: {known}")

    def _needs_secret(self, name: str) -> bool:
        scheme = self.schemes.get(name)
        if scheme is None:
            return False
        header = {"header": scheme.field.lower(), "cookie": "cookie"}.get(scheme.location)
        return header not in self._headers or any(identity.name == name for identity in self._config.identities)


def _scheme(node: Json) -> Scheme:
    kind, word = text_of(node, "type").lower(), text_of(node, "scheme")
    location, field = text_of(node, "in"), text_of(node, "name")
    if kind == "apikey" and field and location in ("header", "query", "cookie"):
        return Scheme("key", f"An API key, sent as the {location} value {field}.", location, field)
    if kind == "basic" or (kind == "http" and word.lower() == "basic"):
        return Scheme("basic", "A user and password, as user:password.")
    if kind == "http" and word:
        return Scheme("token", f"A {word} token.", prefix="Bearer" if word.lower() == "bearer" else word)
    if kind in ("oauth2", "openidconnect"):
        flow = node if node.get("flow") == "application" else object_of(object_of(node, "flows"), "clientCredentials")
        if token_url := text_of(flow, "tokenUrl"):
            return Scheme("token", "OAuth client credentials as id:secret, or an access token.", token_url=token_url)
        return Scheme("token", "An OAuth access token.")
    raise Unusable(f"a security scheme of type {kind!r} is not supported")
