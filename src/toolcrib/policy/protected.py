"""Which arguments may name a file, and which files make code run or give access. Judged by spelling alone."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from toolcrib.introspection.harm import CI_DEFINITIONS
from toolcrib.introspection.words import singular, vocabulary, words_of

LONGEST_PATH = 4_096

_KINDS = {
    "a shell's start-up file": r"""
        \.(bash(rc|_profile|_login|_logout|_aliases|_completion)|z(shrc|shenv|profile|login|logout)|t?cshrc|m?kshrc)
        |\.(profile|login|logout|envrc|inputrc|xinitrc|xprofile|xsession(rc)?|pam_environment|bashrc\.d|oh-my-zsh)
        |\.config/(fish|nushell|zsh|powershell|environment\.d|direnv)|(\w+\.\w+_)?profile\.ps1|\.tmux\.conf""",
    "part of git's own files or hooks": r"""
        \.git|\.gitconfig|\.config/git|\.husky|\.githooks|\.pre-commit-config\.ya?ml|\.?lefthook\.ya?ml|\.hg""",
    "a CI definition": CI_DEFINITIONS,
    "a store of keys or credentials": r"""
        \.(ssh|gnupg|aws|azure|kube|docker|netrc|npmrc|yarnrc(\.yml)?|pypirc|pgpass|git-credentials|[rs]hosts|forward)
        |\.config/(gcloud|gh|pip|uv)|pip\.(conf|ini)|authorized_keys2?|\.cargo/(config|credentials)(\.toml)?""",
    "the config of an MCP client or an editor": r"""
        \.(vscode(-server|-insiders)?|idea|cursor|zed|claude|codex|gemini|codeium|windsurf|devin|opencode|continue)
        |\.devcontainer(\.json)?|\.(roo|kiro|amazonq|copilot)
        |\.(claude\.json|g?vimrc|vim|exrc|nvim\.lua|emacs(\.d)?|dir-locals\.el)
        |\.?mcp(_config|_settings|-config)?\.json|cline_mcp_settings\.json|claude_desktop_config\.json|opencode\.jsonc?
        |toolcrib\.toml|[^/]+\.code-workspace|\.config/(nvim|emacs|goose|opencode|zed|devin)
        |(\.config|application\ support|roaming)/(code(\ -\ insiders)?|vscodium|cursor|claude|windsurf|jetbrains)""",
    "in a start-up folder": r"""
        \.config/(autostart|systemd)|\.local/share/(systemd|applications)|library/launch(agents|daemons)
        |start\ menu/programs/startup|xlstart|(site|user)customize\.py|\.ipython|\.pythonrc(\.py)?""",
    "an installed program": r"""
        site-packages|dist-packages|node_modules|\.local/bin
        |[^/]+\.(exe|dll|bat|cmd|ps1|vbs|scr|msi|lnk|desktop|command|appimage)$""",
}
_SYSTEM = re.compile(
    r"(/private)?/(etc|s?bin|lib(64)?|boot|proc|sys|var/spool|usr/(local/)?(s?bin|lib))(/|$)|\w:/windows/"
)
_ANY = re.compile(rf"(?:^|/)(?:{'|'.join(_KINDS.values())})(?:/|$)", re.VERBOSE)
_INVISIBLE = re.compile("[\u200c-\u200f\ufeff]")
_IGNORED_BY_WINDOWS = re.compile(r"[. ](/|$)|:")
_ADDRESS = re.compile(r"(?!file:)[a-z][a-z+]+://(?!.*\.\.)", re.IGNORECASE)
_WORKTREE = re.compile(r".*/\.claude/worktrees/[^/]+(?=/)")

_PATHS = vocabulary("""
    path file filename filepath pathname dir directory dirname folder source src destination dest dst target output
    out location uri url
""")
_BASES = vocabulary("cwd workdir repo repository project workspace root base working")
_PROGRAMS = vocabulary("command cmd shell program executable interpreter")
_CODE = _PROGRAMS | vocabulary("script code sql arg argv argument input")
_REDIRECT = re.compile(r"(?:>|\btee(?: -a)? ) {0,9}([^\s<>|;&]+)")
_WORD = re.compile(r"\"([^\"\n]+)\"|'([^'\n]+)'|([^\s\"'`=<>|;&(),]+)")

Role = Literal["path", "base", "code", "other"]


@dataclass(frozen=True, slots=True)
class Mention:
    """A text in a call's arguments that may be a path."""

    text: str
    role: Role
    """By its argument's name. A `base` is a folder that the call works in, and `code` is one word of a command."""


def mentions(value: Any, key: str = "") -> Iterator[Mention]:
    if isinstance(value, dict):
        for name, child in value.items():
            yield from mentions(name, key if _role(key) == "path" else "") if key else ()
            yield from mentions(child, name)
    elif isinstance(value, list):
        for child in value:
            yield from mentions(child, key)
    elif isinstance(value, str) and _role(key) == "code":
        words = {word for match in _WORD.finditer(value) for word in match.groups() if word}
        inner = {each[3] for word in words for each in _WORD.finditer(word) if each[3]}
        yield from (Mention(word, "code") for word in {value, *words, *inner} if _could_be_path(word))
        written = {target.strip("\"'") for target in _REDIRECT.findall(value)}
        whole = {value} if singular(words_of(key)[-1]) not in _PROGRAMS else set()
        yield from (Mention(text, "other") for text in written | whole if _could_be_path(text))
    elif isinstance(value, str) and _could_be_path(value.strip()):
        yield from (Mention(text, _role(key)) for text in {value, value.strip()} if _could_be_path(text))


def comparable(path: str) -> str:
    """One spelling for all that some file system takes for the same path."""
    if not path.isascii():
        path = _INVISIBLE.sub("", unicodedata.normalize("NFKC", path))
    path = path.casefold().replace("\\", "/").rstrip("/")
    if _IGNORED_BY_WINDOWS.search(path):
        names = (name if len(name) < 3 else name.partition(":")[0] for name in path.split("/"))
        return "/".join(name.rstrip(". ") or name for name in names)
    return path


def kind_of(path: str) -> str | None:
    """What a `comparable` path is, if writing there makes code run or gives access."""
    if _SYSTEM.match(path):
        return "one of the system's files"
    if "/worktrees/" in path:
        path = _WORKTREE.sub("", path)
    if not _ANY.search(path):
        return None
    return next(kind for kind, names in _KINDS.items() if re.search(rf"(?:^|/)(?:{names})(?:/|$)", path, re.VERBOSE))


def _could_be_path(text: str) -> bool:
    return 0 < len(text) <= LONGEST_PATH and "\0" not in text and "\n" not in text and not _ADDRESS.match(text)


@lru_cache(maxsize=4096)
def _role(key: str) -> Role:
    words = [singular(word) for word in words_of(key)]
    if not _BASES.isdisjoint(words[:1]) and (len(words) == 1 or words[-1] in _PATHS | _BASES) and "file" not in words:
        return "base"
    if not _PATHS.isdisjoint(words[-1:]):
        return "path"
    return "code" if not _CODE.isdisjoint(words[-1:]) else "other"
