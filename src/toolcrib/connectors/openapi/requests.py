"""From a tool's arguments to the parts of an HTTP request."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from toolcrib.connectors.openapi import bodies, routes, styles
from toolcrib.connectors.openapi.model import Operation
from toolcrib.errors import InvalidArgumentsError
from toolcrib.listing import Json

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(slots=True)
class Draft:
    """A request before its address and credentials are added. Every part is already escaped."""

    path: str = ""
    query: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    cookies: list[str] = field(default_factory=list)
    content: bytes | None = None

    def put(self, location: str, name: str, secret: str) -> None:
        """Set a credential, in place of whatever an argument put under its name."""
        if location == "header":
            self.headers[name.lower()] = secret
            return
        listed = self.query if location == "query" else self.cookies
        listed[:] = [pair for pair in listed if unquote(pair.partition("=")[0]) != name]
        listed.append(f"{styles.escape(name)}={styles.escape(secret)}" if location == "query" else f"{name}={secret}")


def draft(operation: Operation, arguments: Json, known: routes.Routes) -> Draft:
    try:
        return _draft(operation, arguments, known)
    except (ValueError, TypeError) as error:  # A lone surrogate, NaN, or a value that is not JSON.
        raise InvalidArgumentsError(f"The arguments cannot be sent over HTTP: {error}.") from None


def _draft(operation: Operation, arguments: Json, known: routes.Routes) -> Draft:
    known_names = operation.spec.input_schema["properties"]
    if strays := [name for name in arguments if name not in known_names]:  # With the check off, they would vanish.
        raise InvalidArgumentsError(f"The document does not say where to put {', '.join(strays)}.", paths=strays)
    template, fixed = routes.split(operation.path)
    request = Draft(headers={"accept": operation.accept})
    request.query += [quote(pair, safe="=%,/:") for pair in fixed.split("&") if pair and "{" not in pair]
    in_path = {}
    for parameter in operation.parameters:
        name, value, style = parameter.name, arguments.get(parameter.argument), parameter.style
        if parameter.location == "path":
            in_path[name] = "" if value is None else styles.in_path(name, value, style)
        elif value is None:
            continue
        elif parameter.location == "query":
            request.query += styles.in_query(name, value, style)
        elif parameter.location == "cookie":
            request.cookies += [f"{key}={text}" for key, text in styles.pairs(name, value, style)]
        else:
            request.headers[name.lower()] = _header(parameter.argument, styles.in_header(value, style))
    request.path = known.fill(operation.method, template, in_path)
    if operation.body is not None and arguments.get("body") is not None:
        request.headers["content-type"], request.content = bodies.encode(operation.body, arguments["body"])
    return request


def _header(argument: str, text: str) -> str:
    text.encode()
    if _CONTROL.search(text):
        raise InvalidArgumentsError(f"{argument} goes in a header, so it must be one line of text.", paths=[argument])
    return text.strip()
