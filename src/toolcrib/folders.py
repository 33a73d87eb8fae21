"""Where config and state live. The daemon's front starts from this, so it imports next to nothing."""

import os
import sys


def home_folders() -> tuple[str, str]:
    """The config folder and the state folder."""
    if folder := os.environ.get("TOOLCRIB_HOME"):
        folder = os.path.expanduser(folder)
        return (folder if os.path.isabs(folder) else os.path.join(os.getcwd(), folder),) * 2
    if sys.platform in ("linux", "darwin") and os.path.isabs(os.environ.get("HOME", "")):
        return _standard("XDG_CONFIG_HOME", ".config"), _standard("XDG_STATE_HOME", ".local/state")
    import platformdirs

    return (
        platformdirs.user_config_dir("toolcrib", appauthor=False, roaming=True),
        platformdirs.user_state_dir("toolcrib", appauthor=False),
    )


def _standard(variable: str, on_linux: str) -> str:
    if not os.path.isabs(folder := os.environ.get(variable, "")):
        usual = "Library/Application Support" if sys.platform == "darwin" else on_linux
        folder = os.path.join(os.environ["HOME"], usual)
    return os.path.join(folder, "toolcrib")
