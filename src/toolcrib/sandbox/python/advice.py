"""What to write in place of something that the sandbox lacks."""

from collections.abc import Iterable

from toolcrib.suggest import did_you_mean

_USE_TOOLS = "A script reaches files, the network and the environment only through tools: use `codemode.search`."
_INSTEAD = {
    **dict.fromkeys(("open", "os", "os.path", "pathlib", "shutil", "glob", "tempfile", "subprocess"), _USE_TOOLS),
    **dict.fromkeys(("requests", "httpx", "aiohttp", "http", "socket", "urllib", "sqlite3"), _USE_TOOLS),
    **dict.fromkeys(("read_text", "write_text", "read_bytes", "write_bytes", "exists", "iterdir"), _USE_TOOLS),
    **dict.fromkeys(("numpy", "pandas"), "Use lists and dicts, with `statistics`, `collections` and `csv`."),
    **dict.fromkeys(("pytz", "dateutil"), "Use `datetime.fromisoformat`, `strptime` and `zoneinfo.ZoneInfo`."),
    **dict.fromkeys(("is_file", "is_dir", "mkdir", "rglob", "stat", "unlink"), _USE_TOOLS),
    **dict.fromkeys(("resolve", "absolute", "expanduser"), "Use `os.path.normpath`."),
    **dict.fromkeys(("timetuple", "utctimetuple"), "Use `strftime`, `timestamp` or the date's attributes."),
    **dict.fromkeys(("lastgroup", "lastindex", "groupindex"), "Use `groupdict()` or `groups()`."),
    **dict.fromkeys(("exit", "quit", "sys.exit"), "Use `return`, or raise an exception."),
    **dict.fromkeys(("xml", "bs4", "yaml"), "Use `re` and string methods."),
    "ast": "Use `json.loads` for data.",
    "posixpath": "Use `os.path`.",
    "collections.abc": "Test for `dict`, `list` or `str`.",
    "collections.ChainMap": "Merge the dicts with `|`.",
    "functools.cmp_to_key": "Use a `key=` that gives a tuple.",
    "string.Template": "Use `str.format`.",
    "difflib.ndiff": "Use `difflib.unified_diff`.",
    **dict.fromkeys(("threading", "multiprocessing", "concurrent"), "Use `asyncio.gather` for parallel calls."),
    **dict.fromkeys(("eval", "exec", "compile", "__import__"), "Write the code out, or use `json.loads` for data."),
    **dict.fromkeys(("dir", "globals", "locals", "help"), "Use `codemode.search` and `codemode.describe`."),
    **dict.fromkeys(("logging", "warnings"), "Use `print`."),
    "enum": "Use plain strings.",
    "json": "A tool's result is parsed already: use it as it is.",
    "push": "Use `append`.",
    "bytearray": "Use `bytes` or a list of numbers.",
}


def instead(name: str, available: Iterable[str], otherwise: str) -> str:
    return _INSTEAD.get(name) or near(name, available) or otherwise


def near(name: str, available: Iterable[str]) -> str:
    return did_you_mean(name, sorted(available), "`{}`", 3, likeness=0.7)


def for_member(path: str) -> str:
    owner = path.rpartition(".")[0]
    says_it_all = owner.startswith(("os", "urllib", "collections.abc"))
    return _INSTEAD.get(path) or (_INSTEAD.get(owner, "") if says_it_all else "")


def for_module(name: str, available: Iterable[str]) -> str:
    return _INSTEAD.get(name.partition(".")[0]) or f"It has {', '.join(sorted(available))}."
