"""Which of its client's environment variables a server inherits."""

import re

from toolcrib.config.credentials import looks_secret
from toolcrib.config.launchers import name_for_command
from toolcrib.config.model import ConnectorConfig

NETWORK = (
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "NODE_USE_ENV_PROXY"),
)
KEYRING = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "PYTHON_KEYRING_BACKEND")
# These choose the account or cluster that a server acts on. Without them it quietly takes the default one.
ACCOUNT = (
    *("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_CONFIG_FILE"),
    *("AWS_SHARED_CREDENTIALS_FILE", "AZURE_CONFIG_DIR", "AZURE_SUBSCRIPTION_ID", "AZURE_TENANT_ID"),
    *("CLOUDSDK_CONFIG", "CLOUDSDK_ACTIVE_CONFIG_NAME", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT"),
    *("GH_HOST", "GH_CONFIG_DIR", "KUBECONFIG"),
)
# A variable that starts with a server's own name and ends like this says where its data is, as in `REDIS_URL`.
_ADDRESS = re.compile(
    r"(?:MCP_)?([A-Z0-9]+)_(?:\w+_)?"
    r"(?:UR[LI]|DSN|HOST|PORT|ENDPOINT|CONNECTION_STRING|PATH|FILE|DIR|DB|DATABASE|DB_NAME|PROJECT(?:_ID)?|ORG|USER(?:NAME)?)"
    r"|(PG)(?:HOST|HOSTADDR|PORT|DATABASE|USER|SERVICE)"
)
_DATABASES = frozenset(
    "DB DATABASE SQL POSTGRES POSTGRESQL PG MYSQL MARIADB MSSQL SQLITE MONGO MONGODB MDB DBHUB".split()  # noqa: SIM905
)

_BASIC = frozenset(NETWORK) | frozenset(
    """
    HOME LOGNAME PATH SHELL TERM USER TMPDIR TZ LANG LANGUAGE DISPLAY WAYLAND_DISPLAY XAUTHORITY
    APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES
    PROGRAMFILES(X86) SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR
    NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL PYENV_ROOT PYENV_VERSION ASDF_DIR ASDF_DATA_DIR JAVA_HOME DOTNET_ROOT
    DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG TOOLCRIB_SERVING
    """.split()  # noqa: SIM905
)
_BASIC_FAMILIES = ("LC_", "XDG_", "NPM_CONFIG_", "UV_", "PIP_", "PIPX_")
_CREDENTIAL_WORDS = ("TOKEN", "PASSWORD", "SECRET", "AUTH", "KEY", "OTP")


def inherited(connector: ConnectorConfig) -> dict[str, str]:
    return {name: value for name, value in connector.environment.variables.items() if _inherits(connector, name)}


def account_of(connector: ConnectorConfig) -> dict[str, str]:
    """The inherited variables that make it a different server when they differ."""
    if connector.in_client_file:  # Runs that were stored for such a server knew it without them.
        return {}
    if connector.inherit_env == "basic":
        return {}
    words = _words_for(connector)
    return {
        name: value
        for name, value in inherited(connector).items()
        if value and (name in ACCOUNT or _is_address(name, words))
    }


def _words_for(connector: ConnectorConfig) -> set[str]:
    """What the names of a server's own variables may start with."""
    if not connector.command:
        return set()
    program = name_for_command([connector.command, *connector.args])
    words = set(re.findall(r"[A-Z0-9]+", f"{connector.name} {program}".upper())) - {"MCP", "SERVER"}
    return words | _DATABASES if words & _DATABASES else words


def _is_address(name: str, words: set[str]) -> bool:
    match = _ADDRESS.fullmatch(name.upper())
    return match is not None and (match[1] or match[2]) in words


def _inherits(connector: ConnectorConfig, name: str) -> bool:
    name = name.upper()
    if name in _BASIC or (name.startswith(_BASIC_FAMILIES) and not any(word in name for word in _CREDENTIAL_WORDS)):
        return True
    if connector.inherit_env == "basic" or name.startswith("TOOLCRIB_"):  # Ours hold other connectors' secrets.
        return False
    return connector.inherit_env == "all" or name in ACCOUNT or not looks_secret(name)
