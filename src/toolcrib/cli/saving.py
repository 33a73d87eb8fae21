"""Saving the images and files of a result, which a terminal cannot show."""

from pathlib import Path
from typing import Any

from toolcrib.cli.output import tell
from toolcrib.display.media import without_files
from toolcrib.errors import ToolcribError
from toolcrib.listing import Json
from toolcrib.text import printable


def save_files(outcome: Json, blocks: list[Any], folder: Path) -> Json:
    """The outcome without their Base64. `blocks` are those of the reply, which a structured result leaves out.

    The names are ours, so a server cannot put a file where a program would pick it up.
    """
    result, files = without_files(outcome.get("result"))
    for file in files or without_files(blocks)[1]:
        named = printable(f"{file.number} ({file.media_type})")
        if file.content is None:
            tell(f"File {named} is not saved: its Base64 is broken, or was cut. --json shows it.", fg="yellow")
            continue
        path = folder / f"{outcome['runId']}-{file.number}{file.suffix}"
        try:
            _save(path, file.content)
        except OSError as error:
            raise ToolcribError(
                f"The run is done, but its file cannot be saved as {path}: {error.strerror}. "
                "Name another folder with --save-to, or use --json."
            ) from None
        tell(f"Saved file {named} as {printable(str(path))}", dim=True)
    return {**outcome, "result": result} if files else outcome


def _save(path: Path, content: bytes) -> None:
    """Nothing is overwritten. `resume` may print an outcome again, and then finds its own file there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not (path.is_file() and path.read_bytes() == content):
        with path.open("xb") as saved:
            saved.write(content)
