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
    if any(file.content is None for file in files):
        return outcome
    for file in files or [each for each in without_files(blocks)[1] if each.content is not None]:
        path = folder / f"{outcome['runId']}-{file.number}{file.suffix}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as saved:
                saved.write(file.content or b"")
        except OSError as error:
            raise ToolcribError(
                f"The call was made, but its file cannot be saved as {path}: {error.strerror}. "
                "Name another folder with --save-to, or use --json."
            ) from None
        tell(printable(f"Saved file {file.number} ({file.media_type}) as {path}"), dim=True)
    return {**outcome, "result": result} if files else outcome
