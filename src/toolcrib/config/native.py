"""Our own TOML. Every key is checked, since a misspelt rule that was ignored would loosen the gate."""

import re
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Literal

from toolcrib.config.documents import Document, Keys
from toolcrib.config.model import (
    Config,
    ConnectorConfig,
    IdentityConfig,
    Inheritance,
    JwtConfig,
    Limits,
    OAuthConfig,
    Profile,
    TeamConfig,
)
from toolcrib.config.references import map_texts, references_in
from toolcrib.config.rules import read_rules
from toolcrib.config.tables import Table
from toolcrib.environment import Environment
from toolcrib.errors import ConfigError
from toolcrib.listing import Language

VERSION = 1
MAX_CONNECTORS = 10_000
MAX_DEPTH = 32


def keys_of(model: type, *internal: str) -> list[str]:
    return [field.name for field in fields(model) if field.name not in internal]


CONNECTOR_KEYS = keys_of(
    ConnectorConfig,
    "name",
    "directory",
    "environment",
    "in_client_file",
    "packs",
    "error",
    "secrets",
    "identity_secrets",
)
TRANSPORTS: dict[str, Literal["http", "sse"]] = {"http": "http", "sse": "sse", "streamablehttp": "http"}

TOP_KEYS = (
    "version",
    "connectors",
    "tools",
    "protect",
    "profiles",
    "store",
    "language",
    "elicitation",
    "semantic",
    "learn",
    "limits",
    "team",
)
_KINDS = ("command", "url", "openapi", "python")
_ONLY_WITH = {
    "args": ("command",),
    "cwd": ("command",),
    "inherit_env": ("command",),
    "env": ("command", "python"),
    "folders": ("command", "python"),
    "headers": ("url", "openapi"),
    "oauth": ("url", "openapi"),
    "transport": ("url",),
    "protocol": ("command", "url"),
    "roots": ("command", "url"),
    "base_url": ("openapi",),
    "tags": ("openapi",),
    "paths": ("openapi",),
}
_INHERITANCES: dict[str, Inheritance] = {"basic": "basic", "no-secrets": "no-secrets", "all": "all"}
_LANGUAGES: dict[str, Language] = {"python": "python", "javascript": "javascript"}


def read_native(
    document: Document, environment: Environment, others: Sequence[ConnectorConfig] | None = None
) -> Config:
    """`others` are connectors to take in place of the file's own."""
    top = Table(document)
    _check_version(top)
    top.allow_only(TOP_KEYS)
    _refuse_todo(document, (), document.data)
    connectors, profiles = top.table("connectors"), top.table("profiles")
    if len(connectors.data) > MAX_CONNECTORS:
        raise top.error("connectors", f"has more than the limit of {MAX_CONNECTORS:,} entries. Split the file.")
    own = tuple(_connector(name, connectors.table(name), environment) for name in connectors)
    taken = own if others is None else tuple(others)
    semantic = top.get("semantic")
    return Config(
        path=document.path,
        sources=(document.path,),
        connectors=taken,
        rules=read_rules(top),
        protect=tuple(_protected(glob, top, environment) for glob in top.names("protect") or ()),
        profiles={name: _profile(name, profiles.table(name)) for name in profiles},
        store=_setting(top, "store"),
        language=top.choice("language", _LANGUAGES) or "python",
        elicitation=top.flag("elicitation") is not False,
        semantic=_model_folder(top, environment) if isinstance(semantic, str) else top.flag("semantic") is not False,
        learn=top.flag("learn") is not False,
        limits=_limits(top.table("limits"), taken),
        team=_team(top.table("team")),
        environment=environment,
    )


def _check_version(top: Table) -> None:
    version = top.get("version")
    if type(version) is int and version > VERSION:
        raise top.error("version", f"is {version}, and this toolcrib reads version {VERSION}. Upgrade toolcrib.")
    if version is not None and (type(version) is not int or version < 1):
        raise top.error("version", f"must be {VERSION}, without quotes.")


def _refuse_todo(document: Document, keys: Keys, value: Any, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise document.error(keys, f"is nested deeper than the limit of {MAX_DEPTH}. Flatten it.")
    if isinstance(value, dict):
        for key, item in value.items():
            _refuse_todo(document, (*keys, key), item, depth + 1)
    elif isinstance(value, list):
        for item in value:
            _refuse_todo(document, keys, item, depth + 1)
    elif isinstance(value, str) and re.match(r"\s*TODO\s*(:|$)", value):
        raise document.error(keys, "is still TODO. Decide it, or delete the line.")


def _connector(name: str, table: Table, environment: Environment) -> ConnectorConfig:
    _check_kind(name, table)
    command = table.text("command")
    connector = ConnectorConfig(
        name=name,
        directory=table.document.path.parent,
        command=command,
        args=table.texts("args") or (),
        env=table.mapping("env"),
        env_file=table.text("env_file"),
        inherit_env=table.choice("inherit_env", _INHERITANCES) or "basic",
        cwd=table.text("cwd") or ("." if command else None),
        url=address(table, "url"),
        headers=table.mapping("headers"),
        transport=table.choice("transport", TRANSPORTS),
        protocol=table.text("protocol"),
        roots=table.flag("roots") is not False,
        oauth=_oauth(table.table("oauth")) if "oauth" in table else None,
        openapi=table.text("openapi"),
        base_url=address(table, "base_url"),
        tags=table.texts("tags") or (),
        paths=table.texts("paths") or (),
        python=table.text("python"),
        enabled=table.flag("enabled") is not False,
        include_tools=table.names("include_tools"),
        exclude_tools=table.names("exclude_tools") or (),
        trust_hints=table.flag("trust_hints") is not False,
        timeout=table.number("timeout"),
        startup_timeout=table.number("startup_timeout"),
        idle_timeout=table.number("idle_timeout"),
        identities=_identities(table),
        description=table.text("description") or "",
        display_name=table.text("display_name"),
        category=table.text("category"),
        plugin=table.text("plugin"),
        builtin=bool(table.flag("builtin")),
        folders=table.names("folders"),
        share=table.flag("share"),
        environment=environment,
    )
    return map_texts(connector, lambda place, text: _checked(table, tuple(place.split(".", 1)), text))


def _check_kind(name: str, table: Table) -> None:
    table.allow_only(CONNECTOR_KEYS)
    if not name.strip():
        raise table.error(None, "needs a name.")
    kinds = [kind for kind in _KINDS if table.text(kind)]
    if not kinds:
        raise table.error(None, "needs one of command, url, openapi or python. Add the one that reaches it.")
    if len(kinds) > 1:
        raise table.error(kinds[1], f"cannot stand beside {kinds[0]}. Keep one of them.")
    for key, owners in _ONLY_WITH.items():
        if table.get(key) and kinds[0] not in owners:
            raise table.error(key, f"goes with {' or '.join(owners)}, not with {kinds[0]}. Remove it.")


def address(table: Table, key: str) -> str | None:
    url = (table.text(key) or "").strip()
    if url and not re.match(r"https?://|\$|\{(env|file):", url, re.IGNORECASE):
        raise table.error(key, "must begin with http:// or https://.")
    return url or None


def _checked(table: Table, keys: Keys, text: str) -> str:
    try:
        list(references_in(text))
    except ConfigError as error:
        raise table.document.error(
            table.keys + (keys[:1] if keys[0] in ("args", "folders") else keys), error.message
        ) from None
    return text


def _setting(table: Table, key: str) -> str | None:
    text = table.text(key)
    return text and _checked(table, (key,), text)


def _model_folder(top: Table, environment: Environment) -> str:
    folder = top.text("semantic") or ""
    if folder.lower() in ("", "true", "false", "on", "off"):
        raise top.error("semantic", "must be true or false, without quotes, or the folder of a model.")
    return str(environment.locate(folder, top.document.path.parent))


def is_loopback_redirect(address: str) -> bool:
    match = re.fullmatch(r"http://(?:localhost|127\.0\.0\.1)(?::([0-9]{1,5}))?(?:/[^\s?#]*)?", address)
    return match is not None and int(match[1] or 0) <= 65_535


def _protected(glob: str, top: Table, environment: Environment) -> str:
    """As in `.gitignore`, a bare name matches in any folder."""
    if not glob or "${" in glob:
        raise top.error("protect", "takes paths and globs, such as ~/sites/**, and no ${...}. Spell each out.")
    if glob.startswith("**") or not re.search(r"^~|[/\\].", glob):
        return glob.rstrip("/") if glob.startswith("**") else f"**/{glob.rstrip('/')}"
    return str(environment.locate(glob, top.document.path.parent))


def _oauth(table: Table) -> OAuthConfig:
    table.allow_only(keys_of(OAuthConfig))
    redirect = table.text("redirect_uri")
    if redirect and not is_loopback_redirect(redirect):
        raise table.error("redirect_uri", "must be on localhost or 127.0.0.1, as in http://localhost:3118/callback.")
    return OAuthConfig(
        redirect_uri=redirect,
        client_id=table.text("client_id"),
        client_secret=table.text("client_secret"),
        client_metadata_url=table.text("client_metadata_url"),
        scopes=table.texts("scopes") or (),
        token_url=address(table, "token_url"),
        strict=table.flag("strict") is not False,
    )


def _identities(connector: Table) -> tuple[IdentityConfig, ...]:
    if isinstance(connector.get("identities"), list):
        return tuple(IdentityConfig(name) for name in dict.fromkeys(connector.texts("identities") or ()))
    identities = connector.table("identities")
    return tuple(_identity(name, identities.table(name)) for name in identities)


def _identity(name: str, table: Table) -> IdentityConfig:
    table.allow_only(keys_of(IdentityConfig, "name"))
    variable, keyring = table.text("env"), table.text("keyring")
    if variable and not re.fullmatch(r"[A-Za-z_]\w*", variable):
        raise table.error("env", "must be the bare name of a variable, such as GITHUB_TOKEN.")
    if keyring and not re.fullmatch(r".+/[^/]+", keyring):
        raise table.error("keyring", "must be written SERVICE/USER.")
    return IdentityConfig(
        name=name,
        env=variable,
        file=table.text("file"),
        keyring=keyring,
        required=table.flag("required") is not False,
        description=table.text("description") or "",
        tools=table.names("tools") or (),
    )


def _profile(name: str, table: Table) -> Profile:
    table.allow_only(("connectors", "tools"))
    return Profile(name, table.names("connectors"), read_rules(table))


def _limits(table: Table, connectors: Sequence[ConnectorConfig]) -> Limits:
    table.allow_only(keys_of(Limits))
    values: dict[str, Any] = {key: table.number(key, zero=key == "resume_wait_seconds") for key in table}
    for key, value in values.items():
        if not key.endswith("_seconds"):
            if value != int(value):
                raise table.error(key, "must be a whole number.")
            values[key] = int(value)
    longest_call = max((connector.timeout or 0 for connector in connectors if connector.enabled), default=0)
    values.setdefault("run_seconds", max(Limits().run_seconds, longest_call))
    return Limits(**values)


def _team(table: Table) -> TeamConfig:
    table.allow_only(keys_of(TeamConfig))
    return TeamConfig(
        public_url=address(table, "public_url"),
        allowed_hosts=table.names("allowed_hosts") or (),
        allowed_origins=table.names("allowed_origins") or (),
        self_approval=bool(table.flag("self_approval")),
        webhook=address(table, "webhook") and _setting(table, "webhook"),
        webhook_arguments=bool(table.flag("webhook_arguments")),
        jwt=_jwt(table.table("jwt")) if "jwt" in table else None,
    )


def _jwt(table: Table) -> JwtConfig:
    table.allow_only(keys_of(JwtConfig))
    return JwtConfig(**{key: table.required(key) for key in ("issuer", "audience", "jwks_url", *table)})
