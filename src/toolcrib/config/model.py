"""A loaded configuration, whichever file it came from. Times are in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from toolcrib.environment import Environment
from toolcrib.listing import Language
from toolcrib.rules import Pack
from toolcrib.rules import Rule as Rule

DEFAULT_REVIEWER_ROLE = "approver"

Inheritance = Literal["basic", "no-secrets", "all"]
"""How much of its client's environment a server gets, from least to most."""


@dataclass(frozen=True, slots=True)
class IdentityConfig:
    """A credential of one connector, and where its secret comes from."""

    name: str
    env: str | None = None
    file: str | None = None
    keyring: str | None = None
    required: bool = True
    description: str = ""
    tools: tuple[str, ...] = ()
    """Globs over the names of the tools that need it. With none, every tool does, unless tools name it themselves."""


@dataclass(frozen=True, slots=True)
class OAuthConfig:
    client_id: str | None = None
    client_secret: str | None = field(default=None, repr=False)
    client_metadata_url: str | None = None
    scopes: tuple[str, ...] = ()
    redirect_uri: str | None = None
    """On loopback. Without a port, any free one is taken."""
    token_url: str | None = None
    """Confirms where an OpenAPI connector sends its client credentials, when that is not the origin of the API."""
    strict: bool = True
    """Whether a new login holds the issuer's metadata to the specification."""


@dataclass(frozen=True, slots=True)
class ConnectorConfig:
    """One connector. Its strings hold references such as `${KEY}` until `resolve` has expanded them."""

    name: str
    directory: Path = Path()
    """The folder of the file that declared it, which its own relative paths start from."""
    command: str | None = None
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    env_file: str | None = None
    inherit_env: Inheritance = "basic"
    cwd: str | None = None
    url: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    transport: Literal["http", "sse"] | None = None
    protocol: str | None = None
    """An MCP revision to use in place of negotiating one."""
    roots: bool = True
    """Whether an MCP server is told the client's roots."""
    oauth: OAuthConfig | None = None
    openapi: str | None = None
    base_url: str | None = None
    tags: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    python: str | None = None

    enabled: bool = True
    include_tools: tuple[str, ...] | None = None
    exclude_tools: tuple[str, ...] = ()
    trust_hints: bool = True
    timeout: float | None = None
    startup_timeout: float | None = None
    idle_timeout: float | None = None
    identities: tuple[IdentityConfig, ...] = ()
    description: str = ""
    display_name: str | None = None
    category: str | None = None
    plugin: str | None = None
    builtin: bool = False
    folders: tuple[str, ...] | None = None
    """Where its file writes may run unasked. None: the folders that it is launched with or in."""
    share: bool | None = None
    """Whether one process may serve every client. None leaves it to its pack."""

    environment: Environment = field(default_factory=Environment.current, repr=False, compare=False)
    """That of the client which it was loaded for. A connector made in code has this process's."""
    in_client_file: bool = False
    packs: tuple[Pack, ...] = field(default=(), repr=False)
    """The user's own."""
    error: str | None = None
    """Why this one entry cannot start, when the rest of its file is sound."""
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Set by `resolve`: each secret value that the connector was given, by a stable label."""
    identity_secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Set by `resolve`: the secret of each identity that is met."""


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    connectors: tuple[str, ...] | None = None
    """Globs over connector names. None takes them all."""
    rules: tuple[Rule, ...] = ()
    """Applied after the file's own rules."""


@dataclass(frozen=True, slots=True)
class Limits:
    call_seconds: float = 30
    """Silence from one tool call; progress starts it again."""
    run_seconds: float = 600
    script_seconds: float = 10
    """A script's own computing, not its waiting."""
    script_memory_mb: int = 256
    calls_per_run: int = 1_000
    output_chars: int = 24_000
    """Of a result, and again of printed text, as sent to the model."""
    approval_seconds: float = 86_400
    resume_wait_seconds: float = 20
    requests_per_minute: int = 6_000
    concurrent_runs: int = 32
    request_bytes: int = 4 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class JwtConfig:
    issuer: str
    audience: str
    jwks_url: str
    name_claim: str = "sub"
    roles_claim: str = "roles"
    profile_claim: str = "profile"


@dataclass(frozen=True, slots=True)
class TeamConfig:
    public_url: str | None = None
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    self_approval: bool = False
    webhook: str | None = field(default=None, repr=False)
    webhook_arguments: bool = False
    jwt: JwtConfig | None = None


@dataclass(frozen=True, slots=True)
class Config:
    path: Path | None = None
    """The file that was named, absolute. None when there is no file."""
    sources: tuple[Path, ...] = ()
    """Every file whose change should reload this."""
    connectors: tuple[ConnectorConfig, ...] = ()
    rules: tuple[Rule, ...] = ()
    protect: tuple[str, ...] = ()
    """Globs over more paths whose writes always ask. Each is absolute, or begins with `**`."""
    packs: tuple[Pack, ...] = ()
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    """What was skipped or could not be carried over, for the banner."""
    store: str | None = field(default=None, repr=False)
    language: Language = "python"
    elicitation: bool = True
    semantic: bool | str = True
    """Whether to use the `semantic` extra where it is installed, or the folder that holds its model."""
    learn: bool = True
    """Whether search favours the tools that were called after like requests."""
    limits: Limits = Limits()
    team: TeamConfig = TeamConfig()
    environment: Environment = field(default_factory=Environment.current, repr=False, compare=False)
    """That of the client which it was loaded for."""
