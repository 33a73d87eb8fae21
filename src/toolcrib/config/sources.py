"""Where the values of references are kept: files, env files and the keyring."""

import re
from pathlib import Path

from toolcrib.errors import ConfigError
from toolcrib.home import read_text

MAX_BYTES = 1024 * 1024
SECRETS_FOLDER = "secrets"

_ENV_LINE = re.compile(
    r"""[ \t]*+(?:(?:export[ \t]++)?(?P<name>[A-Za-z_][\w.-]*+)[ \t]*+=
    (?:[ \t]*+"(?P<double>(?:[^"\\]|\\.)*+)"|[ \t]*+'(?P<single>[^']*+)'|(?![ \t]*+["'])(?P<bare>[^\n]*+)))?
    [ \t]*+(?:\#[^\n]*+)?(?:\n|\Z)""",
    re.VERBOSE | re.DOTALL,
)


def variable_for(kind: str, name: str) -> str:
    return re.sub(r"[^A-Z0-9]", "_", f"toolcrib_{kind}_{name}".upper())


def input_file(name: str, directory: Path) -> Path:
    """Where `init` keeps the answer to a VS Code input."""
    return directory / SECRETS_FOLDER / variable_for("input", name).removeprefix("TOOLCRIB_").lower()


def read_secret(path: Path) -> str:
    return _read(path).strip()


def read_keyring(entry: str) -> str:
    service, _, user = entry.rpartition("/")
    if not service or not user:
        raise ConfigError(f"the keyring entry {entry} must be written SERVICE/USER.")
    try:
        import keyring
    except ImportError:
        raise ConfigError(f"the keyring entry {entry} needs toolcrib's `keyring` extra. Install it.") from None
    try:
        secret = keyring.get_password(service, user)
    except Exception as error:  # Each backend has errors of its own.
        raise ConfigError(
            f"the keyring gave {type(error).__name__} for {entry}. Unlock it, or use a variable or a file."
        ) from None
    if secret is None:
        raise ConfigError(f"the keyring has no entry {entry}. Run `keyring set {service} {user}`.")
    return secret


def read_env_file(path: Path) -> dict[str, str]:
    """`NAME=value` lines, with comments, `export` and quotes. Values are literal.

    python-dotenv will not do: it unescapes quoted Windows paths, so that "C:\\temp" gains a tab.
    """
    text = re.sub(r"\r\n?", "\n", _read(path))
    variables, position = {}, 0
    while position < len(text):
        if not (line := _ENV_LINE.match(text, position)):
            number = text.count("\n", 0, position) + 1
            raise ConfigError(f"{path}, line {number}: expected NAME=value, with any quotes closed. Correct the line.")
        if line["double"] is not None:
            variables[line["name"]] = _unescaped(line["double"])
        elif line["name"]:
            variables[line["name"]] = line["single"] or re.split(r"[ \t]#", line["bare"] or "")[0].strip()
        position = line.end()
    return variables


def _unescaped(value: str) -> str:
    if re.match(r"[A-Za-z]:\\[^\\]", value):  # A Windows path: its \n is no newline.
        return value
    return re.sub(r'\\([n"\\])', lambda escape: "\n" if escape[1] == "n" else escape[1], value)


def _read(path: Path) -> str:
    text = read_text(path, limit=MAX_BYTES).lstrip("\ufeff").rstrip("\x1a")
    if "\0" in text:
        raise ConfigError(f"{path} holds a NUL, so it is not text. Check that it is the right file.")
    return text
