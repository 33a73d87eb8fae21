"""HTTP requests to one server: kept connections, credentials, and redirects that stay at its origin."""

import asyncio
import base64
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress

import httpx2

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors import web
from toolcrib.connectors.mcp.framing import Events
from toolcrib.connectors.mcp.oauth.bearer import Bearer
from toolcrib.connectors.mcp.request_headers import TOKEN
from toolcrib.connectors.mcp.wire import LostReplyError, RefusedError, as_object
from toolcrib.connectors.network import explain
from toolcrib.errors import ConnectorError, ToolcribError
from toolcrib.home import Home
from toolcrib.redaction import Secrets
from toolcrib.results import parse_container
from toolcrib.text import printable, shorten

_MAX_ERROR_BYTES = 64 * 1024
_ERROR_SECONDS = 5
_IDLE_SECONDS = 50  # Under the 60 s at which common load balancers hang up.
_ADVICE = {
    403: " Check that its credentials allow this.",
    404: " Check its url.",
    405: " Check its url.",
    429: " Wait, then try again.",
}


class Remote:
    def __init__(self, config: ConnectorConfig, home: Home) -> None:
        self.name = config.name
        url = web.parse_url(config.url, f"The url of {config.name}")
        self.url = url.copy_with(username=None, password=None)
        self._headers = {name.lower(): _header_value(config, name) for name in config.headers}
        if url.userinfo:
            pair = f"{url.username}:{url.password}".encode()
            self._headers.setdefault("authorization", f"Basic {base64.b64encode(pair).decode()}")
        self._bearer = None if "authorization" in self._headers else Bearer(config, home)
        self._moved: dict[httpx2.URL, httpx2.URL] = {}
        self._client = web.new_client(config.environment, idle_seconds=_IDLE_SECONDS, connections=None, cookies=True)

    @asynccontextmanager
    async def exchange(
        self, method: str, headers: Mapping[str, str], body: bytes | None = None, url: httpx2.URL | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """A streamed response. Raises `ConnectorError` if nothing ran, and `LostReplyError` if something may have."""
        try:
            response = await self._authorized(method, url or self.url, headers, body)
            try:
                yield response
            finally:
                await response.aclose()
        except web.NEVER_SENT as error:
            raise ConnectorError(
                f"{self.name} cannot be reached at {web.origin(self.url)}: {explain(error)}."
                " Check its url, and that the server is running."
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            raise LostReplyError(f"{self.name} stopped answering: {explain(error)}") from None

    def refusal(self, response: httpx2.Response, body: str = "") -> ToolcribError:
        """The error for a status that is no success. A 5xx can come from a proxy after the server has acted."""
        cause = f"{self.name} answered {web.status_line(response)} at {web.origin(self.url)}{_quoted(body)}"
        if response.status_code >= 500:
            return LostReplyError(cause)
        return RefusedError(f"{cause}.{_ADVICE.get(response.status_code, '')}", response.status_code)

    async def error_body(self, response: httpx2.Response) -> str:
        """The start of an error's body, less whatever it repeats of the credentials that were sent."""
        if response.is_success or "text/event-stream" not in response.headers.get("content-type", ""):
            body = await _start_of(response)
        else:
            events = Events().feed(await _start_of(response) + b"\n\n")
            body = b"\n".join(data for _, data in events if isinstance(data, bytes))
        sent = [response.request.headers.get(name, "") for name in (*self._headers, "authorization")]
        words = {*" ".join(sent).split(), self.url.query.decode("ascii"), *self.url.params.values()}
        words |= {part for part in self.url.path.split("/") if len(part) >= 16}
        return Secrets(word for word in words if len(word) >= 8).scrub(body.decode("utf-8", "replace"))

    async def close(self) -> None:
        await self._client.aclose()

    async def _authorized(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], body: bytes | None
    ) -> httpx2.Response:
        token = await self._bearer.token() if self._bearer else None
        response = await self._follow(method, url, headers, body, token)
        if response.status_code == 401 and self._bearer and token:
            await response.aclose()
            response = await self._follow(method, url, headers, body, await self._bearer.replace(token))
        if response.status_code == 401:
            async with aclosing(response):
                raise self._unauthorized(response, _quoted(await self.error_body(response)))
        if response.status_code == 403 and self._bearer and (lack := await self._bearer.lacking_scope(response)):
            await response.aclose()
            raise lack
        return response

    def _unauthorized(self, response: httpx2.Response, said: str) -> ConnectorError:
        if self._bearer and (not self._headers or "www-authenticate" in response.headers):
            return self._bearer.login_needed(f"needs a login{said}")
        return ConnectorError(f"{self.name} answered {web.status_line(response)}{said}. Check the key in its headers.")

    async def _follow(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], body: bytes | None, token: str | None
    ) -> httpx2.Response:
        ours = {**headers, "authorization": f"Bearer {token}"} if token else headers
        fields = self._headers | {name.lower(): value for name, value in ours.items()}
        at = self._moved.get(url, url)
        response = await web.send(self._client, method, at, fields, body)
        if (target := web.redirect_target(response)) is None:
            if url == self.url and body and response.request.url is not at:
                self._moved[url] = response.request.url  # `/mcp` to `/mcp/` would double every call's round trips.
            return response
        await response.aclose()
        if response.status_code == 303 and body:
            raise LostReplyError(f"{self.name} answered {web.status_line(response)}")
        if web.is_same_server(response.request.url, target):
            raise ConnectorError(f"{self.name} redirects more than {web.MAX_REDIRECTS} times. Check its url.")
        raise ConnectorError(
            f"{self.name} redirects to {web.origin(target)}, and requests do not follow to another origin."
            " If you trust that one, change the url."
        )


async def _start_of(response: httpx2.Response) -> bytes:
    """The status has said what happened, so a body that breaks off or never ends changes nothing."""
    body = b""
    with suppress(TimeoutError, httpx2.HTTPError):
        async with asyncio.timeout(_ERROR_SECONDS):
            async for chunk in response.aiter_bytes():
                if len(body := body + chunk) > _MAX_ERROR_BYTES:
                    break
    return body


def _quoted(body: str) -> str:
    """The server's own words in an error's body, to follow ours. A page of HTML is a proxy's or a framework's."""
    fields = as_object(parse_container(body))
    words = as_object(fields.get("error")).get("message") or fields.get("error_description") or body
    words = " ".join(str(words).split()).rstrip(".")
    return f' ("{shorten(printable(words), 1000)}")' if words and not words.startswith("<") else ""


def _header_value(config: ConnectorConfig, name: str) -> str:
    value = config.headers[name].strip()
    if not TOKEN.fullmatch(name):
        raise ConnectorError(f"{config.name} has a header whose name is not legal in HTTP. Check its headers.")
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
        raise ConnectorError(f"The header {name} of {config.name} holds a line break or control character. Remove it.")
    return value


def is_event_stream(response: httpx2.Response) -> bool:
    return response.is_success and response.headers.get("content-type", "").lower().startswith("text/event-stream")
