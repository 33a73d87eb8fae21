"""What a resolved connector's command line says about where its server runs, and on which files."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from toolcrib.config.launchers import program_of
from toolcrib.config.model import ConnectorConfig

_ELSEWHERE = re.compile(
    r"(?:^|[\s/\\;&|(\"'])(?:docker(?:-compose)?|podman(?:-\w+)?|nerdctl|finch|container|kubectl|oc|lxc|incus|limactl"
    r"|lima|multipass|vagrant|orb|devcontainer|distrobox(?:-enter)?|toolbox|flatpak|apptainer|singularity|bwrap|firejail"
    r"|chroot|proot|nsenter|systemd-nspawn|wsl|ssh|plink|mosh|tsh|socat|nc|thv|mcp-remote|mcp-proxy|supergateway)"
    r"(?:\.exe|\.cmd|@\S*)?(?=$|[\s\"';])",
    re.IGNORECASE,
)
_OWN_MOUNTS = re.compile(r"\bunshare( -\S+)* (-[a-zA-Z]*[mR]|--mount|--root)")
_LOOPBACK = re.compile(r"https?://([^/@]*@)?(localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0)([:/?]|$)", re.IGNORECASE)
_CODE = re.compile(r"\.(pyw?|pyz|[cm]?[jt]s|sh|bash|zsh|rb|php|pl|jar|dll|exe|bat|cmd|ps1)$", re.IGNORECASE)
_SETTINGS = re.compile(r"conf|env|secret|cred|token|key|setting|requirements", re.IGNORECASE)
_FOLDER_VARIABLE = re.compile(r"(^|_)(FILES?|ALLOWED|WORKSPACE|ROOT|BASE|VAULT)_(PATHS?|DIRS?|DIRECTOR\w+|FOLDERS?)$")
_PROJECTS = ("--directory", "--project", "--prefix")
_WRAPPER_BYTES = 16_384


def is_started(config: ConnectorConfig) -> bool:
    """False for a recorded catalog's connector, and for functions that a program passed in."""
    return bool(config.command or config.url or config.openapi or config.python)


def may_be_local(config: ConnectorConfig) -> bool:
    """Whether its calls might reach our files at all. A container can have them mounted."""
    address = config.url or config.base_url or config.openapi
    return address is None or _LOOPBACK.match(address) is not None


def shares_our_disk(config: ConnectorConfig) -> bool:
    """Whether a path means to its server what it means to us."""
    if not config.command:
        return not (config.url or config.openapi)
    folder = working_folder(config)
    words = [config.command, *(word for word in config.args if not os.path.isdir(folder / word))]
    scripts = (_shell_script(path) for path in programs(config))
    return not any(map(_ELSEWHERE.search, (*words, *scripts))) and not _OWN_MOUNTS.search(" ".join(words))


def working_folder(config: ConnectorConfig) -> Path:
    folder = config.environment.locate(config.cwd, config.directory) if config.cwd else config.environment.directory
    own = _own_words(config)
    moved = next((value for option, value in _values(own) if option == "--directory"), None)  # That of `uv`.
    return config.environment.locate(moved, folder) if moved else folder


def launch_folders(config: ConnectorConfig) -> list[Path]:
    """The folders that its arguments or variables name, in order."""
    words = _words(config)[len(_own_words(config)) :]
    named = [value for _, value in _values(words)]
    named += [
        each for key, text in config.env.items() if _FOLDER_VARIABLE.search(key) for each in text.split(os.pathsep)
    ]
    paths = (config.environment.locate(each, working_folder(config)) for each in named if each and "\0" not in each)
    return [path for path in paths if os.path.isdir(path)]


def programs(config: ConnectorConfig) -> list[Path]:
    """The files whose code it runs, as far as its command line names them."""
    environment, folder = config.environment, working_folder(config)
    if config.python:
        name = re.sub(r":\w+$", "", config.python)
        return [environment.locate(name, config.directory)] if _CODE.search(name) else _module(name, config.directory)
    if not config.command:
        return []
    search, found = config.env.get("PATH") or environment.variables.get("PATH"), []
    for word in _own_words(config):
        command = None if os.path.dirname(word) else shutil.which(word, path=search)
        found += [Path(command) if command else environment.locate(word, folder)]
    words = _words(config)
    found += [environment.locate(value, folder) for _, value in _values(words) if _CODE.search(value)]
    roots = [environment.locate(each, folder) for each in config.env.get("PYTHONPATH", "").split(os.pathsep)]
    names = [value for option, value in _values(words) if option == "-m"]
    modules = [path for name in names for root in {folder, *roots} for path in _module(name, root)]
    files = [path for path in found if os.path.isfile(path)]
    packages = [path.parent for path in files if _CODE.search(path.name) and _is_package(path.parent)]
    return [*files, *modules, *packages, *_project(config)]


def _is_package(folder: Path) -> bool:
    return folder.name in ("dist", "build", "out") or os.path.exists(folder / "__init__.py")


def _project(config: ConnectorConfig) -> list[Path]:
    """For a launcher that builds or runs a project, such as `uv run` or `npm start`."""
    own, folder = _own_words(config), working_folder(config)
    named = [
        folder if option == "--directory" else folder / value for option, value in _values(own) if option in _PROJECTS
    ]
    if named or not {"run", "start"}.intersection(own):
        return [config.environment.locate(path) for path in named]
    return [folder / name for name in ("pyproject.toml", "uv.toml", "uv.lock", ".venv", "package.json")]


def settings_files(config: ConnectorConfig) -> list[Path]:
    """The files that its options and variables name as its settings or its credentials."""
    named = [value for option, value in (*_values(_words(config)), *config.env.items()) if _SETTINGS.search(option)]
    paths = (config.environment.locate(each, working_folder(config)) for each in named if "\0" not in each)
    return [path for path in paths if os.path.isfile(path)]


def _module(name: str, folder: Path) -> list[Path]:
    """Whether they exist or not, as a new one there would be imported in place of the installed one."""
    first = name.partition(".")[0]
    return [folder / f"{first}.py", folder / first]


def _words(config: ConnectorConfig) -> list[str]:
    """The command line, with that of a shell's `-c` taken apart."""
    words = [config.command or ""]
    for previous, word in zip(("", *config.args), config.args, strict=False):
        pieces = re.findall(r"\"[^\"]*\"|'[^']*'|\S+", word) if re.fullmatch(r"-l?c|/c", previous) else None
        words += [piece.strip("\"'") for piece in pieces] if pieces else [word]
    return words


def _own_words(config: ConnectorConfig) -> list[str]:
    """Up to the server's program: its launchers and their options."""
    words, program = _words(config), program_of([config.command or "", *config.args])
    return words[: words.index(program) + 1 if program in words else 1]


def _values(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each value, with the option that it follows, if any."""
    for previous, word in zip(("", *words), words, strict=False):
        if not word.startswith("-"):
            yield previous if previous.startswith("-") else "", word
        elif "=" in word:
            option, _, value = word.partition("=")
            yield option, value


def _shell_script(path: Path) -> str:
    """The commands of a small wrapper script, which may hide a container."""
    try:
        with path.open("rb") as file:
            text = file.read(_WRAPPER_BYTES).decode(errors="replace")
    except OSError:
        return ""
    is_script = re.match(r"#!.*\b(ba|z|da|k)?sh\b", text) or path.suffix.lower() in (".sh", ".bat", ".cmd", ".ps1")
    return re.sub(r"(?m)^\s*#.*", "", text) if is_script else ""
