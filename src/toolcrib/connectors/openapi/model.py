"""What is kept of an operation in order to call it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from toolcrib.listing import ToolSpec

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
JSON_PATCH = "application/json-patch+json"
MERGE_PATCH = "application/merge-patch+json"


@dataclass(frozen=True, slots=True)
class Style:
    name: str = "form"
    explode: bool = True
    allow_reserved: bool = False
    as_json: bool = False


@dataclass(frozen=True, slots=True)
class Parameter:
    argument: str
    """Its name among the tool's arguments, which differs from `name` where two would clash."""
    name: str
    location: str
    style: Style


@dataclass(frozen=True, slots=True)
class FileField:
    """A field of a multipart body that takes files."""

    media_type: str = ""
    text_is_file: bool = True
    """Whether a bare string is a file's text. Otherwise it is sent as an ordinary field."""


@dataclass(frozen=True, slots=True)
class Body:
    media_type: str
    files: Mapping[str, FileField] = field(default_factory=dict)
    styles: Mapping[str, Style] = field(default_factory=dict)
    content_types: Mapping[str, str] = field(default_factory=dict)
    list_type: str | None = None
    """The media type for an array, where a patch may be a list of steps or an object to merge."""


@dataclass(frozen=True, slots=True)
class Operation:
    spec: ToolSpec
    method: str
    path: str
    parameters: tuple[Parameter, ...]
    body: Body | None
    accept: str
    security: tuple[Mapping[str, tuple[str, ...]], ...]
    """Alternatives, each the scopes that it needs of each scheme."""
    server: str
    """Its own server's URL, where that is not the document's."""


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return essence(media_type).endswith(("/json", "+json"))


def is_text(media_type: str) -> bool:
    kind = essence(media_type)
    return kind.startswith("text/") or kind.endswith(
        ("xml", "yaml", "json", "jsonl", "javascript", "jwt", "urlencoded")
    )
