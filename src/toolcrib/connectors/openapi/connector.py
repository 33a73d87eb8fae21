"""The connector for an OpenAPI document."""

import asyncio
import base64
from functools import lru_cache

import httpx2

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.base import CallContext, Connector
from toolcrib.connectors.openapi import replies
from toolcrib.connectors.openapi.api import Api
from toolcrib.connectors.openapi.model import Operation
from toolcrib.connectors.openapi.parsing import ParseError
from toolcrib.connectors.openapi.requests import Draft, draft
from toolcrib.connectors.openapi.tokens import Tokens
from toolcrib.connectors.openapi.transport import Reply, Transport
from toolcrib.connectors.web import origin, web_url
from toolcrib.errors import ConnectorError, InputError, InvalidArgumentsError, OutcomeUnknownError
from toolcrib.listing import Json, Listing
from toolcrib.redaction import Secrets
from toolcrib.text import decode, shorten

MAX_DOCUMENT_BYTES = 64 * 1024 * 1024
MAX_RETRIES = 3
MAX_WAIT_SECONDS = 20
"""For all of one call's retries, so that the server's own answer comes before the gateway's timeout."""


class OpenApiConnector(Connector):
    def __init__(self, config: ConnectorConfig) -> None:
        self._config = config
        self._source = web_url(config.openapi or "")
        self._base = web_url(config.base_url or "")
        self._headers = {name.lower(): value.strip() for name, value in config.headers.items()}
        self._transport = Transport(config.environment)
        self._tokens = Tokens(config.environment)
        self._api: Api | None = None
        self._known = lru_cache(8)(Secrets)

    @property
    def connected(self) -> bool:
        return self._api is not None

    async def list_tools(self) -> Listing:
        return (await self._load()).listing

    async def call(self, method: str, arguments: Json, context: CallContext) -> Json:
        api = self._api or await self._load()
        operation = api.operations.get(method)
        if operation is None:
            raise ConnectorError(f"The document of {self._config.name} no longer has an operation {method!r}.")
        base = self._base_for(api, operation)
        request = draft(operation, arguments, api.routes)
        request.headers |= self._headers
        if context.traceparent:
            request.headers["traceparent"] = context.traceparent
        secrets = [*self._config.secrets.values(), *self._config.identity_secrets.values()]
        waited, renewed = 0.0, False
        for attempt in range(MAX_RETRIES + 1):
            secrets += await self._authenticate(request, api, operation, base)
            try:
                reply = await self._send(operation.method, base, request)
            except OutcomeUnknownError:
                if attempt or not context.is_read:
                    raise
                continue
            if reply.status == 401 and not renewed and self._tokens.forget(secrets):
                renewed = True  # A request that was refused did not run, so even a write may be sent again.
                continue
            wait = replies.retry_after(reply) if context.is_read and attempt < MAX_RETRIES else None
            if wait is None or (waited := waited + wait) > MAX_WAIT_SECONDS:
                break
            await asyncio.sleep(wait)
        return replies.result(operation.method, reply, is_read=context.is_read, secrets=self._known(frozenset(secrets)))

    async def close(self) -> None:
        self._api = None
        await self._transport.close()

    async def _load(self) -> Api:
        if self._config.base_url and self._base is None:
            raise ConnectorError("base_url must be a full address, such as https://api.example.com/v1.")
        name = origin(self._source) + self._source.path if self._source else str(self._config.openapi)
        try:
            data = await (self._fetch(self._source) if self._source else asyncio.to_thread(self._read))
            if data is None:
                raise ParseError(f"it is larger than {MAX_DOCUMENT_BYTES >> 20} MB")
            self._api = await asyncio.to_thread(lambda: Api(decode(data, name), self._config))
        except ParseError as error:
            raise ConnectorError(f"Could not use {name}: {error}.") from None
        except RecursionError:
            raise ConnectorError(f"Could not use {name}: it is nested too deeply.") from None
        except OSError as error:
            raise ConnectorError(f"Could not read {error.filename or name}: {error.strerror}.") from None
        except (InputError, OutcomeUnknownError) as error:
            raise ConnectorError(error.message) from None
        return self._api

    def _read(self) -> bytes | None:
        with self._config.environment.locate(self._config.openapi or "", self._config.directory).open("rb") as file:
            data = file.read(MAX_DOCUMENT_BYTES + 1)
        return data if len(data) <= MAX_DOCUMENT_BYTES else None

    async def _fetch(self, url: httpx2.URL) -> bytes | None:
        # The headers are for the API, and whoever else hosts its document must not see them.
        headers = self._headers if self._base is None or origin(self._base) == origin(url) else {}
        reply = await self._transport.send("GET", url, headers, None, limit=MAX_DOCUMENT_BYTES)
        if target := web_url(reply.headers.get("location", ""), url) if 300 <= reply.status < 400 else None:
            raise ParseError(f"it redirects to {origin(target)}{target.path}; if you trust that, put it in `openapi`")
        if reply.status != 200:
            raise ParseError(f"the server answered HTTP {reply.status} {reply.reason}".strip())
        return reply.content

    def _base_for(self, api: Api, operation: Operation) -> httpx2.URL:
        """A document may choose a path, but only the operator chooses an origin."""
        confirmed = self._base or self._source
        server = operation.server or ("" if self._base else api.server or "/")
        named = web_url(server, confirmed) if server else None
        if confirmed and named and origin(named) == origin(confirmed):
            return named
        if self._base:
            return self._base
        suggestion = shorten(str(named), 200) if named else "https://HOST" + shorten(server.rstrip("/"), 200)
        raise ConnectorError(
            f"{self._config.name} does not say where to send calls, and a document cannot choose that."
            f' If it is right, add base_url = "{suggestion}" to the connector in the config.'
        )

    async def _authenticate(self, request: Draft, api: Api, operation: Operation, base: httpx2.URL) -> list[str]:
        """Add the credentials, and give the secrets in the form that they are sent."""
        sent = []
        for name, scopes in api.security.choose(operation.security).items():
            scheme, secret = api.security.schemes[name], api.security.secret(name)
            if client := api.security.client(name):
                wanted = (self._config.oauth and self._config.oauth.scopes) or scopes
                secret = await self._tokens.get(name, self._token_url(scheme.token_url, base), client, wanted)
            if scheme.kind == "basic":
                secret = base64.b64encode((secret if ":" in secret else f"{secret}:").encode()).decode()
            prefix = {"key": "", "basic": "Basic ", "token": f"{scheme.prefix} "}[scheme.kind]
            request.put(scheme.location, scheme.field, prefix + secret.removeprefix(prefix))
            sent.append(secret)
        return sent

    def _token_url(self, listed: str, base: httpx2.URL) -> httpx2.URL:
        if self._config.oauth and (confirmed := web_url(self._config.oauth.token_url or "")):
            return confirmed
        url = web_url(listed, base)
        if url is None or origin(url) != origin(base):
            raise ConnectorError(
                f"The document would send the client secret of {self._config.name} to another origin. If it is right,"
                f' add oauth = {{ token_url = "{shorten(listed, 200)}" }} to the connector in the config.'
            )
        return url

    async def _send(self, method: str, base: httpx2.URL, request: Draft) -> Reply:
        prefix, _, own_query = base.raw_path.decode().partition("?")
        query = "&".join(filter(None, [own_query, *request.query]))
        try:
            url = base.copy_with(raw_path=(prefix.rstrip("/") + request.path + (query and f"?{query}")).encode())
        except httpx2.InvalidURL as error:
            raise InvalidArgumentsError(f"The arguments do not fit in a URL: {error}.") from None
        cookies = "; ".join(filter(None, [request.headers.get("cookie"), *request.cookies]))
        headers = request.headers | ({"cookie": cookies} if cookies else {})
        return await self._transport.send(method, url, headers, request.content, limit=replies.MAX_REPLY_BYTES)
