"""Finding who issues a server's tokens: RFC 9728, then RFC 8414 or OpenID Connect discovery."""

import re
from dataclasses import dataclass

import httpx2

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors import web
from toolcrib.connectors.issuer import fetch
from toolcrib.connectors.mcp.wire import as_list
from toolcrib.connectors.network import is_loopback
from toolcrib.environment import Environment
from toolcrib.errors import ConnectorError
from toolcrib.listing import Json
from toolcrib.text import printable, shorten

LENIENCY = "If you trust this issuer, set strict = false in the connector's oauth table."
_PARAMETER = re.compile(r'(?<![\w-])([\w-]+)\s*=\s*(?:"([^"]*)"|([^\s,"]+))')


@dataclass(frozen=True, slots=True)
class Authority:
    issuer: str
    resource: str
    scopes: list[str]
    """What the server asks for."""
    metadata: Json
    server: httpx2.URL
    environment: Environment

    def endpoint(self, kind: str) -> httpx2.URL:
        return _trusted(self.metadata.get(f"{kind}_endpoint"), self.server, f"The issuer's {kind} endpoint")

    def supported(self, what: str) -> list[str]:
        return _words(self.metadata.get(f"{what}_supported"))


def challenge_of(response: httpx2.Response) -> dict[str, str]:
    found = _PARAMETER.findall(response.headers.get("www-authenticate", ""))
    return {name.lower(): quoted or bare for name, quoted, bare in found}


async def discover(config: ConnectorConfig) -> Authority:
    server = web.parse_url(config.url, f"The url of {config.name}")
    challenge = await _provoke(config, server)
    protection = await _protection(config.environment, server, challenge or {})
    resource = str(protection.get("resource") or _without_query(server))
    if not _covers(web.parse_url(resource, "The resource in the server's metadata"), server):
        raise ConnectorError(f"{config.name} asks for a token meant for another resource, {resource}. Check its url.")
    named = _words(protection.get("authorization_servers"))
    issuer = _trusted(named[0] if named else web.origin(server), server, "The server's issuer")
    metadata = await _metadata(config.environment, issuer)
    # A server of 2025-03-26 names no issuer, so there is no name to hold its metadata to.
    if metadata and named and (config.oauth is None or config.oauth.strict):
        _check_issuer(config.name, issuer, metadata)
    if not metadata:
        if named:
            raise ConnectorError(f"{web.origin(issuer)} publishes no OAuth metadata, so {config.name} has no login.")
        if challenge is None:
            raise ConnectorError(f"{config.name} does not ask for a login. Use it as it is.", code="no_login")
        paths = {"authorization": "authorize", "token": "token", "registration": "register"}  # Fixed in 2025-03-26.
        metadata = {f"{kind}_endpoint": f"{web.origin(server)}/{path}" for kind, path in paths.items()}
        metadata["code_challenge_methods_supported"] = ["S256"]  # That revision demands PKCE, but no metadata.
    scopes = (challenge or {}).get("scope", "").split() or _words(protection.get("scopes_supported"))
    return Authority(str(metadata.get("issuer") or issuer), resource, scopes, metadata, server, config.environment)


async def _provoke(config: ConnectorConfig, server: httpx2.URL) -> dict[str, str] | None:
    """The server's challenge to a request without a token. None if it makes none."""
    headers = {**config.headers, "Accept": "application/json, text/event-stream"}
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {}}
    response, _ = await fetch(config.environment, server, headers, listing)
    if response.status_code in (404, 405):
        response, _ = await fetch(config.environment, server, headers)
    return challenge_of(response) if response.status_code == 401 else None


async def _protection(environment: Environment, server: httpx2.URL, challenge: dict[str, str]) -> Json:
    root = f"{web.origin(server)}/.well-known/oauth-protected-resource"
    places = [root + _path(server), root]
    if "resource_metadata" in challenge:
        places.insert(0, str(_trusted(challenge["resource_metadata"], server, "The server's metadata")))
    return await _first(environment, places, "resource")


async def _metadata(environment: Environment, issuer: httpx2.URL) -> Json:
    root, path = web.origin(issuer), _path(issuer)
    places = [
        f"{root}/.well-known/oauth-authorization-server{path}",
        f"{root}/.well-known/openid-configuration{path}",
        f"{root}{path}/.well-known/openid-configuration",
    ]
    metadata = await _first(environment, places, "token_endpoint")
    # Whatever `strict` says, one that claims another origin is speaking for somebody else.
    if "issuer" in metadata and web.origin(web.parse_url(metadata["issuer"], "The issuer's name")) != root:
        raise ConnectorError(f"The OAuth metadata at {root} claims to be another issuer's, so it is not used.")
    return metadata


def _check_issuer(name: str, issuer: httpx2.URL, metadata: Json) -> None:
    """RFC 8414, 3.3. Tenants share an origin, and differ in the path. Libraries add a final slash to a bare host."""
    claimed = web.web_url(str(metadata.get("issuer")))
    if claimed is None or (_without_query(claimed), claimed.query) != (_without_query(issuer), issuer.query):
        found = f"that of {shorten(printable(str(metadata['issuer'])), 200)}" if claimed else "that of no issuer"
        raise ConnectorError(f"The issuer of {name} is {issuer}, but the OAuth metadata there is {found}. {LENIENCY}")


async def _first(environment: Environment, places: list[str], key: str) -> Json:
    for place in dict.fromkeys(places):
        response, document = await fetch(environment, place)
        if response.is_success and key in document:
            return document
    return {}


def _trusted(text: object, server: httpx2.URL, what: str) -> httpx2.URL:
    """Only a local server may send us to a local address, and plain HTTP goes no further than the server's host."""
    url = web.parse_url(text, what)
    if is_loopback(url.host):
        allowed = is_loopback(server.host)
    else:
        allowed = url.scheme == "https" or (server.scheme == "http" and url.host == server.host)
    if not allowed:
        raise ConnectorError(f"{what} is at {web.origin(url)}, and a login needs a remote https:// address.")
    return url


def _covers(resource: httpx2.URL, server: httpx2.URL) -> bool:
    return web.origin(resource) == web.origin(server) and f"{_path(server)}/".startswith(f"{_path(resource)}/")


def _path(url: httpx2.URL) -> str:
    return url.raw_path.decode("ascii").partition("?")[0].rstrip("/")


def _without_query(url: httpx2.URL) -> str:
    return web.origin(url) + _path(url)


def _words(value: object) -> list[str]:
    return [word for word in as_list(value) if isinstance(word, str)]
