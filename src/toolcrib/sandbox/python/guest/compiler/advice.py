"""What to write in place of something that the sandbox lacks."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from . import modules

USE_TOOLS = "A script reaches files, the network and the environment only through tools: use `codemode.search`."
_INSTEAD = {
    **dict.fromkeys(("open", "requests", "httpx", "aiohttp"), USE_TOOLS),
    **dict.fromkeys(("numpy", "pandas"), "Use lists and dicts, with `statistics`, `csv` and `sqlite3`."),
    **dict.fromkeys(("pytz", "dateutil"), "Use `datetime.fromisoformat`, `strptime` and `zoneinfo.ZoneInfo`."),
    **dict.fromkeys(("bs4", "lxml"), "Use `html.parser` or `xml.etree.ElementTree`."),
    **dict.fromkeys(modules.THREADS, "Use `asyncio.gather` for parallel calls."),
    **dict.fromkeys(("help", "breakpoint"), "Use `codemode.search`, `codemode.describe` and `print`."),
}
_METHODS = {"json": "A tool's result is parsed already: use it as it is.", "push": "Use `append`."}


def near(name: str, available: Iterable[str]) -> str:
    matches = get_close_matches(name[:100], sorted(available), n=3, cutoff=0.7)
    return f"Did you mean {' or '.join(f'`{match}`' for match in matches)}?" if matches else ""


def for_path(path: str) -> str:
    if modules.reaches_outside(path):
        return USE_TOOLS
    parent, _, name = path.rpartition(".")
    return (
        _INSTEAD.get(path.partition(".")[0])
        or (parent and near(name, modules.exported(parent)))
        or ("Write it another way." if parent else "It has most of the standard library, and no other package.")
    )


def for_method(name: str, available: Iterable[str]) -> str:
    return _METHODS.get(name) or near(name, available)


def for_error(error: BaseException) -> str:
    match error:
        case AttributeError(name=str(name), obj=owner):
            return for_method(name, [*dir(owner), *map(str, owner)] if isinstance(owner, dict) else dir(owner))
        case TypeError() if str(error).endswith("object can't be awaited"):
            return "Remove this `await`."
        case FileNotFoundError(filename=str()):
            return USE_TOOLS
    return ""


def is_missing_await(message: str) -> bool:
    return bool(re.search(r"'(coroutine|_GatheringFuture)'|(type|not|to) (coroutine|_GatheringFuture)\b", message))
