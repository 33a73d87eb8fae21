"""What the HTTP transports and OAuth share: client settings, and words for failures that give no secret away."""

import ssl
from functools import cache
from typing import Any

import httpx2

from toolcrib import __version__
from toolcrib.errors import ConnectorError

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
CONNECT_SECONDS = 15


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def client_options() -> dict[str, Any]:
    return {
        "verify": _tls(),
        "headers": {"User-Agent": f"toolcrib/{__version__}"},
        "mounts": {"all://localhost": None, "all://127.0.0.1": None, "all://[::1]": None},  # Never through a proxy.
    }


def parse_url(text: object, what: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text if isinstance(text, str) else "")
    except (httpx2.InvalidURL, ValueError):
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65_535:
        raise ConnectorError(f"{what} is not an http:// or https:// address.")
    return url


def origin(url: httpx2.URL) -> str:
    """The only part of an address that is shown: keys are put in queries, and in paths too."""
    return f"{url.scheme}://{url.netloc.decode('ascii')}"


def redirect_target(response: httpx2.Response) -> httpx2.URL | None:
    try:
        return response.request.url.join(response.headers["location"]) if response.has_redirect_location else None
    except httpx2.InvalidURL:
        return None


def is_same_server(url: httpx2.URL, target: httpx2.URL) -> bool:
    upgrade = (url.scheme, target.scheme) == ("http", "https") and url.port is None and target.port is None
    return origin(url) == origin(target) or (upgrade and url.host == target.host)


def status_line(response: httpx2.Response) -> str:
    return f"HTTP {response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}".strip()


def explain(error: BaseException) -> str:
    """The system's own reason. The HTTP library's messages can quote headers."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({cause.verify_message}); SSL_CERT_FILE can name another authority"
        if isinstance(cause, ConnectionRefusedError):
            return "the connection was refused"
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror
        cause = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause.__cause__ or cause.__context__
    if isinstance(error, httpx2.TimeoutException):
        return "it timed out"
    return "the connection broke" if isinstance(error, httpx2.RemoteProtocolError) else type(error).__name__
