"""A parsed document, and references within it."""

from typing import Any
from urllib.parse import unquote

from toolcrib.connectors.openapi.parsing import ParseError
from toolcrib.listing import Json
from toolcrib.text import shorten

_MAX_HOPS = 64


class Unusable(Exception):
    """Why one part of a document cannot be converted. The rest still can."""


class Document:
    def __init__(self, root: Any) -> None:
        if not isinstance(root, dict) or not root.keys() & {"openapi", "swagger"}:
            raise ParseError('it is not an OpenAPI document: it has no "openapi" or "swagger" version')
        self.root: Json = root
        self.version = str(root.get("openapi") or root.get("swagger"))
        if not self.version.startswith(("2", "3")):
            raise ParseError(f"its version is {shorten(self.version, 20)}; convert it to OpenAPI 3 or Swagger 2.0")

    @property
    def is_swagger(self) -> bool:
        return self.version.startswith("2")

    def at(self, reference: Any) -> Any:
        """What a `$ref` points to. Nothing is ever fetched or read to find out."""
        shown = shorten(str(reference), 200)
        if not isinstance(reference, str) or not reference.startswith("#"):
            raise Unusable(f"$ref {shown} leaves the document; bundle the document into one file")
        if not reference.startswith("#/"):
            raise Unusable(f"$ref {shown} is not a pointer to a part of the document")
        node: Any = self.root
        for step in steps(reference):
            try:
                node = node[int(step) if isinstance(node, list) else step]
            except (LookupError, TypeError, ValueError):
                raise Unusable(f"$ref {shown} points to nothing") from None
        return node

    def follow(self, node: Any, what: str) -> Json:
        """The object that `node` is or refers to."""
        for _ in range(_MAX_HOPS):
            if not isinstance(node, dict):
                raise Unusable(f"{what} is not an object")
            if "$ref" not in node:
                return node
            target = self.at(node["$ref"])
            beside = {key: value for key, value in node.items() if key != "$ref"}
            node = target | beside if beside and isinstance(target, dict) else target
        raise Unusable(f"the $ref of {what} goes round in a circle")

    def server(self, *owners: Json) -> str:
        """The first server's URL, perhaps relative, of the first of `owners` that has one."""
        if self.is_swagger:
            host, schemes = text_of(self.root, "host"), list_of(self.root, "schemes")
            scheme = "" if not schemes else "https:" if "https" in schemes else "http:"
            return (f"{scheme}//{host}" if host else "") + text_of(self.root, "basePath")
        server = next((each for owner in owners for each in list_of(owner, "servers") if isinstance(each, dict)), {})
        url = text_of(server, "url")
        for name, variable in object_of(server, "variables").items():
            if isinstance(variable, dict) and len(url) < 2048:
                url = url.replace(f"{{{name}}}", str(variable.get("default", ""))[:2048])
        return url


def steps(reference: str) -> list[str]:
    return [unquote(step).replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:]]


def text_of(owner: Json, key: str) -> str:
    value = owner.get(key)
    return value.strip() if isinstance(value, str) else ""


def list_of(owner: Json, key: str) -> list[Any]:
    value = owner.get(key)
    return value if isinstance(value, list) else []


def object_of(owner: Json, key: str) -> Json:
    value = owner.get(key)
    return value if isinstance(value, dict) else {}
