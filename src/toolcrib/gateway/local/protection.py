"""The paths that no call writes unasked, however it spells them, and the state that none reads unasked."""

import fnmatch
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from toolcrib.config import local
from toolcrib.config.dialects import CLIENTS
from toolcrib.config.model import Config, ConnectorConfig
from toolcrib.config.places import user_files
from toolcrib.gateway.local import own_files
from toolcrib.gateway.local.disk import MAX_ENTRIES
from toolcrib.gateway.local.folders import Folders
from toolcrib.home import Home
from toolcrib.policy.protected import comparable, kind_of

_OURS = "toolcrib's own, or is used by its config"
_IN_A_HOME = re.compile(r"toolcrib.*|packs|packages|secrets|logins|backups|cache|consoles")
_OFTEN_LINKED = (
    *(".bashrc", ".bash_profile", ".bash_aliases", ".profile", ".zshrc", ".zshenv", ".zprofile", ".gitconfig"),
    *(".vimrc", ".ssh", ".ssh/config", ".ssh/authorized_keys", ".config/fish", ".config/fish/config.fish"),
    *(".config/git", ".config/nvim", ".config/autostart", ".config/systemd", ".local/bin", "Library/LaunchAgents"),
)


@dataclass(frozen=True, slots=True)
class Reach:
    """How far a call may act on a path that it names."""

    own_beneath: bool = False
    """It may move or remove a folder, with toolcrib's files in it."""
    all_beneath: bool = False
    """The same for the other protected files, which takes a walk of the folder."""
    runs: bool = False
    """The path is a word of a command, which may well be a program to run."""
    from_home: bool = False
    """It is relative, and the server was started in one of toolcrib's folders, as it is by default."""


class _Paths:
    """Files and folders, each known by how it was written and by where that really leads."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._all = {comparable(form) for path in set(paths) for form in (str(path), os.path.realpath(path))}
        self._above = {folder for path in self._all for folder in _folders_above(path)}

    def covers(self, path: str) -> bool:
        return path in self._all or not self._all.isdisjoint(_folders_above(path))

    def lies_beneath(self, folder: str) -> bool:
        return folder in self._above

    def holding(self, path: str) -> Iterator[str]:
        return (folder for folder in (*_folders_above(path), path) if folder in self._all)


class Protection:
    """For one loaded config. Links are followed once, when it is first needed."""

    def __init__(self, config: Config, home: Home, launched: Sequence[ConnectorConfig]) -> None:
        self.config, self._home, self._launched = config, home, launched
        self._compiled: dict[tuple[str, ...], _Globs] = {}

    def of_write(self, path: str, folders: Folders, reach: Reach, globs: Sequence[str] = ()) -> str | None:
        """Why a write to this absolute path must ask, as a sentence. `globs` are those of the server's pack."""
        plain = comparable(path)
        owned = (self._data,) if reach.runs else (self._data, self._programs)
        if any(each.covers(plain) for each in owned) or self._is_in(self._homes, path, folders, reach):
            return f"{path} is {_OURS}."
        if reach.own_beneath and any(each.lies_beneath(plain) for each in (*owned, self._homes)):
            return f"{path} holds a file that is {_OURS}."
        if reach.runs:
            return None
        patterns = self._globs(tuple(globs))
        if what := self._protected(path, patterns):
            return f"{path} is {what}."
        if not reach.all_beneath:
            return None
        if self._elsewhere.lies_beneath(plain) or patterns.fixed.lies_beneath(plain):
            return f"{path} holds protected files."
        for count, inner in enumerate(islice(_walk(path), MAX_ENTRIES + 1)):
            if count == MAX_ENTRIES:
                return f"{path} holds more than the {MAX_ENTRIES:,} files that are checked."
            if what := self._protected(inner, patterns):
                return f"{path} holds {inner}, which is {what}."
        return None

    def of_new_name(self, path: str) -> str | None:
        """For a word that names nothing yet, and is probably no path at all."""
        plain = comparable(path)
        if self._data.covers(plain) or self._programs.covers(plain):
            return f"{path} is {_OURS}."
        what = kind_of(plain.rpartition("/")[2]) or (self._globs(()).match(plain) and "protected by the config")
        return f"{path} is {what}." if what else None

    def of_read(self, path: str, folders: Folders, reach: Reach) -> str | None:
        if reach.own_beneath and self._state.lies_beneath(comparable(path)):
            return f"{path} holds toolcrib's state, with the journal and the keys."
        if self._is_in(self._state, path, folders, reach):
            return f"{path} is in toolcrib's state folder, with the journal and the keys."
        return None

    def is_home(self, folder: str) -> bool:
        return comparable(folder) in self._homes.holding(comparable(folder))

    def _is_in(self, homes: _Paths, path: str, folders: Folders, reach: Reach) -> bool:
        """A config's relative paths start in its own folder, so people keep other things there too."""
        plain = comparable(path)
        for home in homes.holding(plain):
            first = plain[len(home) + 1 :].partition("/")[0]
            given = [comparable(each) for each in (*folders.allowed, *folders.launched_with)]
            if _IN_A_HOME.fullmatch(first):
                return True
            if any(each.startswith(f"{home}/") and f"{plain}/".startswith(f"{each}/") for each in given):
                continue
            top = os.sep.join(path.split(os.sep)[: home.count("/") + 2])
            if not reach.from_home or (_is_private(top) if first else reach.own_beneath):
                return True
        return False

    def _protected(self, path: str, patterns: "_Globs") -> str | None:
        plain = comparable(path)
        if patterns.match(plain):
            return "protected by the config or by a pack"
        if what := kind_of(plain):
            return what
        if self._elsewhere.covers(plain):
            return "a start-up file, or a client's config"
        if plain.rpartition("/")[0] in self._search_path:
            return "in a folder of PATH"
        try:
            status = os.lstat(path)
        except (OSError, ValueError):
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_mode & 0o111 and os.name != "nt":
            return "an executable"
        return "a file that has other names, by hard links" if status.st_nlink > 1 else None

    @cached_property
    def _state(self) -> _Paths:
        return _Paths([self._home.state_dir])

    @cached_property
    def _homes(self) -> _Paths:
        return _Paths(own_files.home_folders(self._home, self.config.environment))

    @cached_property
    def _data(self) -> _Paths:
        return _Paths([self._home.config_file, *own_files.data_files(self.config, self._launched)])

    @cached_property
    def _programs(self) -> _Paths:
        return _Paths(own_files.program_files([*self.config.connectors, *self._launched]))

    @cached_property
    def _elsewhere(self) -> _Paths:
        """Where well-known files really are, as a link or a variable can give them other names."""
        environment = self.config.environment
        clients = (file for client in CLIENTS.values() for file in user_files(client, environment))
        return _Paths([*clients, *(environment.user_home / name for name in _OFTEN_LINKED)])

    @cached_property
    def _search_path(self) -> set[str]:
        folders = self.config.environment.variables.get("PATH", "").split(os.pathsep)
        return {comparable(os.path.realpath(folder)) for folder in folders if os.path.isabs(folder)}

    def _globs(self, more: tuple[str, ...]) -> "_Globs":
        if more not in self._compiled:
            beside = [
                f"{program.parent}/*{program.suffix}"  # What a script imports lies beside it.
                for connector in self._launched
                for program in local.programs(connector)
                if program.suffix in (".py", ".js", ".mjs", ".cjs", ".ts") and program.is_file()
            ]
            self._compiled[more] = _Globs([*self.config.protect, *more], beside)
        return self._compiled[more]


class _Globs:
    """`*` crosses folders, and a folder that matches protects all that is in it."""

    def __init__(self, globs: Sequence[str], flat: Sequence[str]) -> None:
        fixed, patterns = [], set()
        for glob in globs:
            start = re.split(r"[^/\\]*[*?\[]", glob)[0]
            real = os.path.join(os.path.realpath(start), glob[len(start) :]) if os.path.isabs(start) else glob
            fixed += [Path(start) / "*"] if os.path.isabs(start) else []
            plain = {comparable(form).removesuffix("/**") for form in (glob, real)}
            patterns |= {form for each in plain for form in (each, each.replace("/**/", "/"))}
        self.fixed = _Paths(fixed)
        self._regex = re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")
        self._flat = {comparable(os.path.realpath(each)) for each in flat}

    def match(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        if f"{folder}/*{os.path.splitext(name)[1]}" in self._flat:
            return True
        return any(map(self._regex.match, (path, *_folders_above(path))))


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


def _walk(folder: str) -> Iterator[str]:
    if not os.path.islink(folder):
        for parent, folders, files in os.walk(folder):
            yield from (os.path.join(parent, name) for name in (*folders, *files))


def _is_private(path: str) -> bool:
    """All that toolcrib makes in its folders is."""
    try:
        return not os.lstat(path).st_mode & 0o077
    except (OSError, ValueError):
        return False
