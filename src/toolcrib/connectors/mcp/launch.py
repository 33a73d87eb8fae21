"""What a server process is started with."""

import os
import shutil
import sys
from dataclasses import dataclass

from toolcrib.config.model import ConnectorConfig
from toolcrib.config.variables import inherited
from toolcrib.errors import ConnectorError

# cmd.exe reads the arguments of a batch file again, and no quoting is safe from all of these.
_ACTIVE_IN_BATCH_FILES = frozenset('&|<>^%"\r\n')


@dataclass(frozen=True, slots=True)
class Launch:
    command: tuple[str, ...]
    env: dict[str, str]
    cwd: str


def prepare(config: ConnectorConfig) -> Launch:
    env = inherited(config)
    env |= {name.upper() if sys.platform == "win32" else name: value for name, value in config.env.items()}
    env["TOOLCRIB_PARENT"] = str(os.getpid())
    cwd = str(config.environment.directory / (config.cwd or ""))
    if not os.path.isdir(cwd):
        raise ConnectorError(f"{config.name} cannot start: its cwd {cwd} is not a folder. Check the path.")
    program = _find_program(config, cwd, env.get("PATH", os.defpath))
    if program.lower().endswith((".cmd", ".bat")) and _ACTIVE_IN_BATCH_FILES.intersection("".join(config.args)):
        raise ConnectorError(
            f'{config.name} cannot start: {program} is a batch file, and cmd.exe would act on the & | < > ^ % or "'
            " in its arguments. Pass that value in env, or run the program itself."
        )
    return Launch((program, *config.args), env, cwd)


def missing_program(config: ConnectorConfig) -> str | None:
    """Why a server could not start now, as far as that shows without starting it."""
    if not config.command:
        return None
    try:
        prepare(config)
    except ConnectorError as error:
        return error.message
    script = next((word for word in config.args if not word.startswith("-")), "")
    if os.path.isabs(script) and script.endswith((".py", ".js", ".mjs", ".cjs")) and not os.path.exists(script):
        return f"{config.name} cannot start: {script} was not found. Install it again, or mend the path."
    return None


def _find_program(config: ConnectorConfig, cwd: str, search_path: str) -> str:
    """Looks along the child's PATH. On Windows this also turns `npx` into `npx.cmd`."""
    command = config.command or ""
    if os.path.dirname(command):
        path = os.path.abspath(os.path.join(cwd, command))
        found = shutil.which(path) or (path if os.path.exists(path) else None)
    else:
        folders = [str(config.environment.directory / folder) for folder in search_path.split(os.pathsep)]
        found = shutil.which(command, path=os.pathsep.join(folders))
    if found is None:
        advice = "Put its arguments in args." if " " in command else "Install it, or give its full path."
        raise ConnectorError(f"{config.name} cannot start: the command {command} was not found. {advice}")
    return os.path.abspath(found)
