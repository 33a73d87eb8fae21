"""How a client logs in to a remote server, as our `oauth` table."""

from toolcrib.config.dialects import Dialect
from toolcrib.config.model import OAuthConfig
from toolcrib.config.native import is_loopback_redirect
from toolcrib.config.tables import LooseTable, folded

_OWN_ENDPOINTS = ("authorizationUrl", "tokenUrl", "authServerMetadataUrl")


def read_oauth(entry: LooseTable, top: LooseTable, dialect: Dialect) -> OAuthConfig | None:
    table = _oauth_table(entry)
    owner = entry if "scopes" in entry else table
    scope_key = owner.first("scopes", "scope")
    written = owner.get(scope_key)
    redirect = _redirect(table, top, dialect)
    oauth = OAuthConfig(
        client_id=table.text("client_id"),
        client_secret=table.text("client_secret"),
        scopes=tuple(written.split()) if isinstance(written, str) else owner.texts(scope_key) or (),
        redirect_uri=redirect if redirect and is_loopback_redirect(redirect) else None,
    )
    return None if oauth == OAuthConfig() else oauth


def foreign_login(entry: LooseTable) -> str | None:
    """Why only the client can log in to this server."""
    if folded(str(entry.get("authProviderType") or "")) not in ("", "dynamicdiscovery"):
        return "its authProviderType is a login that toolcrib cannot make"
    if key := next((key for key in _OWN_ENDPOINTS if key in _oauth_table(entry)), None):
        return f"its login needs {key}, and toolcrib asks the server for its endpoints"
    return None


def _oauth_table(entry: LooseTable) -> LooseTable:
    key = entry.first("oauth", "auth")
    return entry.table(key) if isinstance(entry.get(key), dict) else LooseTable(entry.document, entry.keys, {})


def _redirect(table: LooseTable, top: LooseTable, dialect: Dialect) -> str | None:
    """An OAuth client that was registered by hand works only with the redirect address that it was given then."""
    if written := table.text(table.first("redirect_uri", "callback_url")):
        return written
    port = table.number("callback_port")
    if not (port or "client_id" in table):
        return None
    if written := top.text("mcp_oauth_callback_url"):
        return written
    port = port or top.number("mcp_oauth_callback_port") or dialect.redirect_port
    return dialect.redirect and dialect.redirect.format(port=f":{port:.0f}" if port else "")
