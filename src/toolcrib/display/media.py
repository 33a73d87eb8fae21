"""The images and files in a result, taken out of its JSON."""

import base64
import binascii
import mimetypes
from dataclasses import dataclass
from typing import Any

_DEEPEST = 12
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif")


@dataclass(frozen=True, slots=True)
class File:
    number: int
    media_type: str
    """As its server says."""
    content: bytes | None
    """None where its Base64 was cut short, or is broken."""

    @property
    def is_picture(self) -> bool:
        """Not SVG, which can hold code."""
        return self.media_type in _PICTURES

    @property
    def suffix(self) -> str:
        return mimetypes.guess_extension(self.media_type) or ".bin"


def without_files(value: Any) -> tuple[Any, list[File]]:
    """The value with `(file N)` in place of each block's Base64, and those files."""
    files: list[File] = []

    def taken(holder: dict[str, Any], key: str) -> dict[str, Any]:
        try:
            content = base64.b64decode("".join(holder[key].split()), validate=True)
        except (binascii.Error, ValueError):
            content = None
        media_type = str(holder.get("mimeType") or "application/octet-stream").partition(";")[0].strip().lower()
        files.append(File(len(files) + 1, media_type, content))
        return {**holder, key: f"(file {len(files)})"}

    def walk(each: Any, depth: int) -> Any:
        match each:
            case {"type": "image" | "audio" | "blob", "data": str(), "mimeType": str()}:
                return taken(each, "data")
            case {"uri": str(), "blob": str()}:
                return taken(each, "blob")
            case dict() if depth < _DEEPEST:
                return {key: walk(inner, depth + 1) for key, inner in each.items()}
            case list() if depth < _DEEPEST:
                return [walk(inner, depth + 1) for inner in each]
        return each

    return walk(value, 0), files
