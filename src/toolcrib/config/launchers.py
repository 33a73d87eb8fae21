"""What a command line or URL really starts, behind `npx`, `uvx`, `python -m` and the like."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

_SHELL = re.compile(r"cmd|(ba|z|da|fi)?sh|powershell|pwsh")
_LAUNCHER = re.compile(
    rf"{_SHELL.pattern}|env|exec|wsl|nohup|uvx?|pipx|poetry|pdm|hatch|pipenv|pixi|conda|mamba|micromamba|mise"
    r"|pyw?|pythonw?[\d.]*t?|npx|npm|pnpm|pnpx|yarn|bunx?|node|deno|tsx|docker|podman"
)
_SUBCOMMANDS = frozenset({"run", "tool", "dlx", "x", "/c", "/d", "/s", "/k", "&"})
_TAKES_VALUE = re.compile(
    r"--(from|with(-editable|-requirements)?|spec|python|directory|project|package|extra|group|env(-file)?|name"
    r"|(default-|extra-)?index(-url)?|cache-dir|registry|prefix|volume|mount|network|user|workdir|distribution|cd)"
    r"|-[pewvndXWC]|-ExecutionPolicy"
)
_GENERIC = frozenset(
    {"mcp", "server", "servers", "index", "main", "cli", "dist", "build", "src", "bin", "lib", "www", "api", "latest"}
)


def launches_toolcrib(words: Sequence[str]) -> bool:
    program = program_of(words)
    return _stem(program) in ("toolcrib", "toolcrib.__main__", "toolcrib.cli") or bool(
        re.search(r"(^|[/\\])toolcrib[/\\]__main__\.py$", program)
    )


def name_for_command(words: Sequence[str]) -> str:
    """`npx -y @modelcontextprotocol/server-filesystem@1 .` is `filesystem`."""
    program = re.sub(r"(?<=[^/\\])(@[^/\\]*|==.*|:[\w.-]+)$|\.(py|[cm]?js|ts|exe|cmd|bat|sh)$", "", program_of(words))
    pieces = re.split(r"[/\\]", program) if re.search(r"[/\\]", program) else program.split(".")
    return next(filter(None, map(_telling, reversed(pieces))), "server")


def name_for_url(url: str) -> str:
    """`https://mcp.linear.app/sse` is `linear`."""
    host = urlsplit(url).hostname or ""
    if host == "localhost" or re.fullmatch(r"[\d.]+|.*:.*", host):
        return "server"
    return next(filter(None, map(_telling, host.split(".")[:-1] or [host])), "server")


def _telling(name: str) -> str:
    return "_".join(word for word in re.findall(r"[a-z0-9]+", name.lower()) if word not in _GENERIC)


def program_of(words: Sequence[str]) -> str:
    """The first word that is neither a launcher nor one of its options."""
    waiting = list(reversed(words))
    launcher = ""
    while waiting:
        word = waiting.pop()
        if _LAUNCHER.fullmatch(_stem(word)):
            launcher = _stem(word)
        elif not launcher:
            return word
        elif _SHELL.fullmatch(launcher) and " " in word and not re.match(r"[A-Za-z]:\\.*\.exe$", word):
            last_command = re.split(r"&&|;", word)[-1]
            inner = [piece.strip("\"'") for piece in re.findall(r"\"[^\"]*\"|'[^']*'|\S+", last_command)]
            waiting.extend(reversed(inner))
            launcher = "exec"
        elif word.startswith("-m") and len(word) > 2 and launcher.startswith("py"):
            return word[2:]
        elif _TAKES_VALUE.fullmatch(word) and not (_SHELL.fullmatch(launcher) or (launcher, word) == ("wsl", "-e")):
            del waiting[-1:]
        elif not (word.startswith("-") or word.lower() in _SUBCOMMANDS or re.match(r"\w+=(?!=)", word)):
            return word
    return launcher


def _stem(word: str) -> str:
    """A program's name without its folder, extension, extras or version."""
    name = re.split(r"[/\\]", re.sub(r"\s*@\s*\w[\w+]*://.*", "", word))[-1].lower()
    return re.sub(r"(\.exe|\.cmd|\.bat|\.git|-\d.*\.whl)?([\[@=<>~].*)?$", "", name, count=1)
