"""Logging in: the authorization code flow with PKCE, or client credentials where the issuer takes nothing else."""

import asyncio
import base64
import hashlib
import secrets
from collections.abc import Callable

from toolcrib.config.model import ConnectorConfig, OAuthConfig
from toolcrib.connectors import issuer, web
from toolcrib.connectors.issuer import Client, Login
from toolcrib.connectors.mcp.oauth.callback import Callback, listening
from toolcrib.connectors.mcp.oauth.discovery import LENIENCY, Authority, discover
from toolcrib.connectors.mcp.oauth.vault import LoginNeededError, Vault
from toolcrib.errors import ConnectorError
from toolcrib.listing import Json
from toolcrib.text import printable, shorten

Present = Callable[[str, Callback], None]
"""Gets the address to the person."""

_AUTH_METHODS = ("none", "client_secret_basic", "client_secret_post")


def log_in(config: ConnectorConfig, vault: Vault, present: Present, port: int | None = None) -> Login:
    """Get a new login, which the caller saves. The earlier one adds only its scopes."""
    settings = config.oauth or OAuthConfig()
    authority = asyncio.run(discover(config))
    scopes = list(dict.fromkeys([*(settings.scopes or authority.scopes), *_earlier_scopes(config, vault, authority)]))
    grants = authority.supported("grant_types")
    if settings.client_secret and "client_credentials" in grants and "authorization_code" not in grants:
        return asyncio.run(issuer.grant_unattended(config.environment, _client(authority, settings, ""), scopes))
    methods = authority.supported("code_challenge_methods")
    if settings.strict and not methods:
        raise ConnectorError(
            f"The issuer of {config.name} lists no code_challenge_methods_supported, so it may ignore PKCE,"
            f" which MCP requires. {LENIENCY}"
        )
    if methods and "S256" not in methods:
        raise ConnectorError(f"The issuer of {config.name} does not support PKCE with S256, which MCP requires.")
    if scopes and "offline_access" in authority.supported("scopes") and "offline_access" not in scopes:
        scopes.append("offline_access")
    with listening(port, settings.redirect_uri) as callback:
        return _authorize(authority, _client(authority, settings, callback.address), scopes, callback, present)


def _earlier_scopes(config: ConnectorConfig, vault: Vault, authority: Authority) -> list[str]:
    try:
        earlier = vault.load()
    except LoginNeededError:
        return []
    if earlier is None or earlier.client.issuer == authority.issuer:
        return earlier.scopes if earlier else []
    if config.oauth and config.oauth.client_secret:
        raise ConnectorError(
            f"{config.name} now names the issuer {authority.issuer}, and its client_secret was used with"
            f" {earlier.client.issuer}. If that change is expected, log out with --logout first."
        )
    return []


def _client(authority: Authority, settings: OAuthConfig, redirect: str) -> Client:
    methods = authority.supported("token_endpoint_auth_methods") or ["client_secret_basic"]
    known: Json
    if settings.client_id:
        known = {"client_id": settings.client_id, "client_secret": settings.client_secret}
    elif settings.client_metadata_url and authority.metadata.get("client_id_metadata_document_supported"):
        known = {"client_id": settings.client_metadata_url}
    else:
        known = _register(authority, redirect)
    with_secret = "client_secret_basic" if "client_secret_basic" in methods else "client_secret_post"
    return Client(
        issuer=authority.issuer,
        resource=authority.resource,
        token_endpoint=str(authority.endpoint("token")),
        id=str(known["client_id"]),
        secret=str(known.get("client_secret") or "") or None,
        auth_method=str(known.get("token_endpoint_auth_method") or with_secret),
    )


def _register(authority: Authority, redirect: str) -> Json:
    advice = f"Register a client there with the redirect address {redirect}, and set the connector's oauth.client_id."
    if "registration_endpoint" not in authority.metadata:
        raise ConnectorError(f"{authority.issuer} does not let clients register themselves. {advice}")
    methods = authority.supported("token_endpoint_auth_methods")
    description = {
        "client_name": "toolcrib",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": next((method for method in _AUTH_METHODS if method in methods), "none"),
    }
    response, reply = asyncio.run(
        issuer.fetch(authority.environment, authority.endpoint("registration"), body=description)
    )
    if not response.is_success or not reply.get("client_id"):
        reason = issuer.complaint(response, reply)
        raise ConnectorError(f"{web.origin(response.request.url)} did not register toolcrib ({reason}). {advice}")
    return reply


def _authorize(authority: Authority, client: Client, scopes: list[str], callback: Callback, present: Present) -> Login:
    verifier = secrets.token_urlsafe(48)
    question = {
        "response_type": "code",
        "client_id": client.id,
        "redirect_uri": callback.address,
        "state": callback.state,
        "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("="),
        "code_challenge_method": "S256",
        "resource": client.resource,
        **({"scope": " ".join(scopes)} if scopes else {}),
    }
    present(str(authority.endpoint("authorization").copy_merge_params(question)), callback)
    code = _code(callback.wait(), authority)
    form = {"grant_type": "authorization_code", "code": code, "redirect_uri": callback.address}
    return asyncio.run(issuer.grant(authority.environment, client, {**form, "code_verifier": verifier}, scopes))


def _code(answer: dict[str, str], authority: Authority) -> str:
    promised = authority.metadata.get("authorization_response_iss_parameter_supported")
    if answer.get("iss", None if promised else authority.issuer) != authority.issuer:
        raise ConnectorError(f"The answer to the login did not come from {authority.issuer}, so it was not used.")
    if "code" not in answer:
        reason = answer.get("error_description") or answer.get("error") or "no reason was given"
        raise ConnectorError(f"The login was refused: {shorten(printable(reason), 300).rstrip('.')}.")
    return answer["code"]
