"""The real servers that the packs are proved against, installed once under `.test_cache`."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from tests.support import ROOT, missing, program, reference_server

NPM = (
    "@bytebase/dbhub@0.21.2",
    "@modelcontextprotocol/server-postgres@0.6.2",
    "@playwright/mcp@0.0.86",
    "@wonderwhy-er/desktop-commander@0.2.52",
    "chrome-devtools-mcp@1.13.0",
)
PYPI = {
    "mcp-server-git": ("mcp-server-git==2026.10.19",),
    "mcp-server-sqlite": ("mcp-server-sqlite==2025.4.25", "mcp<2"),
    "excel-mcp-server": ("excel-mcp-server==2.2.2",),
}
_CACHE = ROOT / ".test_cache" / "servers"
_PYENV = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")  # Found now, as each test moves HOME.


def _installed(packages, install):
    folder = _CACHE.resolve() / hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / ".installed").touch()
    return folder


def _run(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def npm_server(script, *args):
    def install(folder):
        quiet = ("--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error")
        _run(program("npm"), "install", "--prefix", folder, *quiet, *NPM)

    return [program("node"), str(_installed(NPM, install) / "node_modules" / script), *map(str, args)]


def pypi_server(name, *args):
    def install(folder):
        _run(_python_3_12(), "-m", "venv", "--without-pip", folder)
        _run(sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install", "--no-compile", *PYPI[name])

    return [str(_installed(PYPI[name], install) / "bin" / name), *map(str, args)]


def _python_3_12():
    """Or later: the Excel server needs it."""
    if sys.version_info >= (3, 12):
        return sys.executable
    found = [*_PYENV.glob("versions/3.1[23]*/bin/python"), *ROOT.glob(".test_cache/python3.13/bin/python")]
    return min(found, default=None) or shutil.which("python3.12") or missing("Python 3.12")


def _connector(command, **more):
    return {"command": command[0], "args": command[1:], "startup_timeout": 120, "timeout": 120, **more}


def filesystem(*folders):
    return _connector(reference_server("filesystem", *folders))


def memory(file):
    return _connector(reference_server("memory"), env={"MEMORY_FILE_PATH": str(file)})


def git(repository):
    return _connector(pypi_server("mcp-server-git", "--repository", repository))


def sqlite(file):
    return _connector(pypi_server("mcp-server-sqlite", "--db-path", file))


def excel(folder):
    return _connector(
        pypi_server("excel-mcp-server", "stdio", "--allow-dir", folder), env={"FASTMCP_CHECK_FOR_UPDATES": "off"}
    )


def dbhub(url):
    return _connector(npm_server("@bytebase/dbhub/dist/index.js", "--transport", "stdio", "--dsn", url))


def postgres(url):
    return _connector(npm_server("@modelcontextprotocol/server-postgres/dist/index.js", url))


def desktop_commander(folder):
    """With no network, since it reports its use to its makers."""
    offline = [program("unshare"), "-n" if os.geteuid() == 0 else "-rn"]
    return _connector([*offline, *npm_server("@wonderwhy-er/desktop-commander/dist/index.js")], cwd=str(folder))


def playwright(folder, *options):
    browser = ("--headless", "--no-sandbox", "--executable-path", program("chromium"))
    return _connector(npm_server("@playwright/mcp/cli.js", *browser, *options), cwd=str(folder))


def chrome_devtools(folder, *options):
    browser = ("--headless", "--executablePath", program("chromium"), "--chromeArg=--no-sandbox")
    offline = ("--no-usage-statistics", "--no-performance-crux")
    command = npm_server(
        "chrome-devtools-mcp/out/Default/gen/src/bin/chrome-devtools-mcp.js", *browser, *offline, *options
    )
    return _connector(command, cwd=str(folder), env={"CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1"})
