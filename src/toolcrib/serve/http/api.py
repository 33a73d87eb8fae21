"""The JSON API as an ASGI app: reading each operation's input, and writing its errors."""

import logging
import re
from typing import Any

import jsonschema_rs
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, compile_path
from starlette.types import ASGIApp, Scope

from toolcrib import strict_json
from toolcrib.catalog import discovery
from toolcrib.errors import InputError, InvalidArgumentsError, NotFoundError, ToolcribError
from toolcrib.gateway import Channel, Front
from toolcrib.listing import Json
from toolcrib.serve.http.admission import base_url
from toolcrib.serve.http.openapi import document
from toolcrib.serve.http.operations import OPERATIONS, Asked, Operation
from toolcrib.serve.http.replies import error_reply, json_reply
from toolcrib.text import shorten

log = logging.getLogger(__name__)

DOCUMENT_PATHS = ("/openapi.json", "/api/openapi.json")

_RUN_PATHS = [compile_path(operation.path)[0] for operation in OPERATIONS if operation.starts_run]
_TRACEPARENT = re.compile(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")


def api_app(front: Front) -> ASGIApp:
    async def describe_api(request: Request) -> Response:
        return json_reply(document(base_url(front, request)))

    routes = [Route(each.path, _Endpoint(front, each).answer, methods=[each.method]) for each in OPERATIONS]
    routes += [Route(path, describe_api) for path in DOCUMENT_PATHS]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _no_such_route})
    app.router.redirect_slashes = False
    return app


def starts_run(scope: Scope, _body: bytes) -> bool:
    return any(path.match(scope["path"]) for path in _RUN_PATHS)


class _Endpoint:
    def __init__(self, front: Front, operation: Operation) -> None:
        self._front = front
        self._operation = operation
        self._validator = jsonschema_rs.validator_for(operation.input_schema)

    async def answer(self, request: Request) -> Response:
        traceparent = request.headers.get("traceparent", "")
        channel = Channel(traceparent=traceparent if _TRACEPARENT.fullmatch(traceparent) else None)
        try:
            given = self._checked(_parse(await request.body()) if request.method == "POST" else self._query(request))
            asked = Asked(
                self._front.acting_as(request.state.caller), channel, request.path_params.get("id", ""), given
            )
            answer = await self._operation.answer(asked)
            return answer if isinstance(answer, Response) else json_reply(answer)
        except ToolcribError as error:
            return error_reply(error)
        except Exception as error:
            log.exception("%s failed unexpectedly", self._operation.name)
            message = f"The gateway failed unexpectedly ({type(error).__name__}). Its log has more."
            return error_reply(ToolcribError(message, code="internal"))

    def _query(self, request: Request) -> Json:
        given: Json = {name: value for name, value in request.query_params.items() if value}
        for name, value in given.items():
            if self._operation.takes.get(name, {}).get("type") == "integer" and re.fullmatch("-?[0-9]{1,9}", value):
                given[name] = int(value)
        return given

    def _checked(self, given: Any) -> Json:
        operation = self._operation
        if operation.name in discovery.INPUT_SCHEMAS:
            return discovery.check_input(operation.name, given)
        if not isinstance(given, dict | None):
            raise InvalidArgumentsError(f"{operation.name} takes one JSON object.")
        present = {name: value for name, value in (given or {}).items() if value is not None}
        try:
            self._validator.validate(present)
        except jsonschema_rs.ValidationError as error:
            fault = ": ".join([*map(str, error.instance_path), shorten(error.message, 300)])
        except ValueError:
            fault = "its input is nested too deeply, or holds half of a surrogate pair"
        else:
            return present
        raise InvalidArgumentsError(f"{operation.name}: {fault}. It takes {', '.join(operation.takes) or 'nothing'}.")


def _parse(body: bytes) -> Any:
    try:
        return strict_json.loads(body) if body.strip() else None
    except ValueError as error:
        raise InputError(f"The body is not valid JSON: {error}.", code="invalid_json") from None


def _no_such_route(request: Request, error: Exception) -> Response:
    path = shorten(request.scope["path"], 100)
    if isinstance(error, HTTPException) and error.status_code == 405:
        wrong = InputError(f"{path} does not take {request.method}. See /openapi.json.", code="method_not_allowed")
        return error_reply(wrong, error.headers)
    return error_reply(NotFoundError(f"There is no route {path}. /openapi.json lists them."))
