"""One request to the console: who makes it, what they sent, and the ways to answer."""

import contextlib
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from toolcrib.errors import ForbiddenError, InputError, LimitError, ToolcribError
from toolcrib.gateway import Caller, Front, View
from toolcrib.serve.console import sessions
from toolcrib.serve.console.rendering import html
from toolcrib.serve.console.resuming import Resumer
from toolcrib.serve.console.sessions import Cookie, Session
from toolcrib.serve.http.auth import Authenticator
from toolcrib.serve.http.quotas import Quotas
from toolcrib.serve.http.replies import status_of

Form = ImmutableMultiDict[str, str]

MAX_FIELDS = 2_000


@dataclass(frozen=True, slots=True)
class Console:
    front: Front
    local: bool
    authenticator: Authenticator
    quotas: Quotas = field(default_factory=Quotas)
    resumer: Resumer = field(default_factory=Resumer)

    @property
    def cookie(self) -> str:
        """Its name. Browsers share cookies between ports, where the consoles of other stores may be."""
        return f"toolcrib-{self.front.store_mark()}"

    def cookie_of(self, request: Request) -> Cookie:
        return Cookie.parse(request.cookies.get(self.cookie, ""))

    async def session_of(self, request: Request) -> Session | None:
        return await sessions.find(self.front, self.cookie_of(request))


@dataclass(frozen=True, slots=True)
class Visit:
    console: Console
    request: Request
    session: Session
    form: Form

    @property
    def front(self) -> Front:
        return self.console.front.acting_as(self.caller)

    def origin_of(self, record_id: str) -> contextlib.AbstractAsyncContextManager[Front]:
        """On one machine a run may be another gateway's, whereas replicas all have the same connectors."""
        return self.front.origin_of(record_id) if self.console.local else contextlib.nullcontext(self.front)

    @property
    def caller(self) -> Caller:
        return self.session.caller

    def asked(self, name: str) -> str:
        """A parameter of the address, from its path or its query."""
        return str(self.request.path_params.get(name) or self.request.query_params.get(name, ""))

    @property
    def offset(self) -> int:
        text = self.asked("offset")
        return int(text) if re.fullmatch("[0-9]{1,9}", text) else 0

    def link(self, **changes: object) -> str:
        """This page with some of its query changed, and from its first row unless told otherwise."""
        query = {**self.request.query_params, "offset": None, **changes}
        return "?" + urlencode({name: value for name, value in query.items() if value}, errors="replace")

    def sent(self, name: str) -> str:
        return self.form.get(name, "")

    def is_alone_on(self, front: Front) -> bool:
        """Whether no agent uses those connections."""
        return self.console.local and not front.guest

    async def current_view(self) -> View:
        return await self.front.current_view(restart=self.is_alone_on(self.front))

    def require_operator(self, to: str) -> None:
        if not self.caller.operator:
            raise ForbiddenError(f"Only the operator can {to}.")

    def command(self, words: str) -> str:
        return self.with_options(f"`toolcrib {words}`")[1:-1]

    def with_options(self, message: str) -> str:
        """So that its commands act on this console's config. Where that is, is the operator's to know."""
        return self.front.with_options(message) if self.caller.operator else message

    @property
    def config_trouble(self) -> str:
        if not (error := self.front.config_error):
            return ""
        cause = error if self.caller.operator else "The operator can see why."
        return f"The config no longer loads, so the last good one stays in use. {cause}"

    async def page(self, template: str, *, problem: ToolcribError | None = None, **values: Any) -> Response:
        """`problem` is why the form that leads back to this page was refused."""
        return await html(template, status_of(problem) if problem else 200, visit=self, problem=problem, **values)


def redirect(path: str, **query: str) -> Response:
    return RedirectResponse(f"{path}?{urlencode(query)}" if query else path, 303)


async def read_form(request: Request, limit: int) -> Form:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise LimitError(
                f"The form is larger than the limit of {limit:,} bytes. Use the command line for it.",
                code="request_too_large",
            )
    try:
        fields = parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS)
    except ValueError:
        raise InputError(f"The form is not UTF-8, or has over {MAX_FIELDS:,} fields. Reload the page.") from None
    # Browsers send every line break as CRLF, whatever was typed.
    return ImmutableMultiDict([(name, value.replace("\r\n", "\n")) for name, value in fields])
