"""Which of its client's environment variables a server inherits."""

from toolcrib.config.credentials import looks_secret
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
    variables = connector.environment.variables
    return {name: variables[name] for name in ACCOUNT if variables.get(name) and _inherits(connector, name)}


def _inherits(connector: ConnectorConfig, name: str) -> bool:
    name = name.upper()
    if name in _BASIC or (name.startswith(_BASIC_FAMILIES) and not any(word in name for word in _CREDENTIAL_WORDS)):
        return True
    if connector.inherit_env == "basic" or name.startswith("TOOLCRIB_"):  # Ours hold other connectors' secrets.
        return False
    return connector.inherit_env == "all" or name in ACCOUNT or not looks_secret(name)
