"""The way to a host: directly or through a proxy, and which certificates are trusted. All from a client's variables."""

import asyncio
import ipaddress
import ssl
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

import httpx2

_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class RouteError(httpx2.ConnectError):
    """A proxy or certificate setting is at fault. The message names the setting, and is safe to show."""


class Router(httpx2.AsyncBaseTransport):
    """Opens a route when a request first needs it, so that a bad setting fails only the requests that it governs."""

    def __init__(self, variables: Mapping[str, str], limits: httpx2.Limits) -> None:
        self._variables = variables
        self._limits = limits
        self._routes: dict[tuple[str, bytes], tuple[str | None, httpx2.AsyncHTTPTransport]] = {}
        self._opening = asyncio.Lock()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        key = request.url.scheme, request.url.netloc
        if key not in self._routes:
            async with self._opening:  # Certificates take a while to load.
                self._routes[key] = self._routes.get(key) or await asyncio.to_thread(self._open, request.url)
        setting, transport = self._routes[key]
        try:
            return await transport.handle_async_request(request)
        except Exception as error:
            unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
            if setting and (unsent or type(error).__module__.startswith("socksio")):
                raise RouteError(f"through the proxy of {setting}, {explain(error)}") from None
            raise

    async def aclose(self) -> None:
        for _, transport in self._routes.values():
            await transport.aclose()

    def _open(self, url: httpx2.URL) -> tuple[str | None, httpx2.AsyncHTTPTransport]:
        setting, address = proxy_for(url, self._variables) or (None, None)
        proxy = _proxy_url(setting, address) if setting and address else None
        secure_proxy = proxy is not None and proxy.scheme == "https"
        if url.scheme == "https" or secure_proxy:
            tls = _tls(self._variables.get("SSL_CERT_FILE"), self._variables.get("SSL_CERT_DIR"))
        else:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Trusts nobody, and costs nothing to make.
        through = httpx2.Proxy(proxy, ssl_context=tls if secure_proxy else None) if proxy else None
        return setting, httpx2.AsyncHTTPTransport(verify=tls, limits=self._limits, proxy=through, trust_env=False)


def proxy_for(url: httpx2.URL, variables: Mapping[str, str]) -> tuple[str, str] | None:
    """The name and value of the setting that sends `url` through a proxy, if one does."""
    exempt = (variables.get("no_proxy") or variables.get("NO_PROXY") or "").replace(",", " ").split()
    if is_loopback(url.host) or any(_exempts(entry, url) for entry in exempt):
        return None
    for name in (f"{url.scheme}_proxy", f"{url.scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY"):
        if address := variables.get(name, "").strip():
            return name, address
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in variables):
        return None
    for reader in ("getproxies_macosx_sysconf", "getproxies_registry"):
        system: dict[str, str] = getattr(urllib.request, reader, dict)()
        if address := system.get(url.scheme, ""):
            return "the system's settings", address
    return None


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def explain(error: BaseException) -> str:
    """The system's own reason. The HTTP library's messages can quote headers."""
    if isinstance(error, RouteError):
        return str(error)
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({cause.verify_message}); SSL_CERT_FILE can name another authority"
        if isinstance(cause, ConnectionRefusedError):
            return "the connection was refused"
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror
        cause = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause.__cause__ or cause.__context__
    if isinstance(error, httpx2.TimeoutException | TimeoutError):
        return "it timed out"
    if isinstance(error, httpx2.ProxyError):
        return "the proxy refused the request"
    return "the connection broke" if isinstance(error, httpx2.RemoteProtocolError) else type(error).__name__


def _exempts(entry: str, url: httpx2.URL) -> bool:
    """An entry of NO_PROXY is `*`, a network, or a host and all below it, perhaps with a scheme or port."""
    with suppress(ValueError):
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(entry, strict=False)
    scheme, _, place = entry.lower().rstrip("/").rpartition("://")
    host = f"[{url.host}]" if ":" in url.host else url.host
    names = (host, f"{host}:{url.port or _DEFAULT_PORTS.get(url.scheme)}")
    fits = entry == "*" or any(f".{name}".endswith(f".{place.lstrip('*.')}") for name in names)
    return fits and scheme in ("", "all", url.scheme)


def _proxy_url(setting: str, address: str) -> httpx2.URL:
    # GNOME writes a SOCKS 5 proxy as `socks://`.
    text = address.replace("socks://", "socks5://", 1) if "://" in address else f"http://{address}"
    with suppress(httpx2.InvalidURL, ValueError):
        if (url := httpx2.URL(text)).scheme in _PROXY_SCHEMES and url.host and (url.port or 0) < 65_536:
            return url
    raise RouteError(f"{setting} is not the address of an HTTP or SOCKS 5 proxy")


@lru_cache(8)
def _tls(file: str | None, folder: str | None) -> ssl.SSLContext:
    if not (file or folder):
        return httpx2.create_ssl_context(trust_env=False)
    try:
        return ssl.create_default_context(cafile=file or None, capath=folder or None)
    except OSError as error:
        raise RouteError(f"the certificates in SSL_CERT_FILE cannot be loaded ({error.strerror})") from None
