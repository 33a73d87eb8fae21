"""Sending one request, and what a failure says about whether it ran."""

from dataclasses import dataclass

import httpx2

from toolcrib.connectors import web
from toolcrib.connectors.network import explain
from toolcrib.environment import Environment
from toolcrib.errors import ConnectorError, OutcomeUnknownError


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    reason: str
    headers: httpx2.Headers
    content: bytes | None
    """None when it was larger than the limit."""
    charset: str | None


class Transport:
    """Timeouts belong to the gateway, which cancels the call."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._client: httpx2.AsyncClient | None = None

    async def send(
        self, method: str, url: httpx2.URL, headers: dict[str, str], content: bytes | None, *, limit: int
    ) -> Reply:
        client = self._client = self._client or web.new_client(self._environment)
        try:
            # An API may answer a write that worked with 301 or 302.
            response = await web.send(client, method, url, headers, content, resend_on=(307, 308))
            body = await web.read(response, limit)
        except httpx2.LocalProtocolError:
            raise ConnectorError(
                "A header's name or value is not allowed in HTTP. Check `headers` and the identities."
            ) from None
        except web.NEVER_SENT as error:
            raise ConnectorError(f"Could not connect to {web.origin(url)}: {explain(error)}.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise OutcomeUnknownError(f"The reply from {web.origin(url)} was lost: {explain(error)}.") from None
        return Reply(response.status_code, response.reason_phrase, response.headers, body, response.charset_encoding)

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.aclose()
