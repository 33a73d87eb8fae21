"""Installing a Python package into a virtual environment with pip, from wheels only. Nothing is ever built."""

import importlib.util
import re
import shutil
import sys
import sysconfig
import tarfile
import tomllib
import zipfile
from collections.abc import Iterable, Mapping
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, canonicalize_version

from toolcrib.index.entry import Entry
from toolcrib.index.errors import InstallError
from toolcrib.index.installers.base import Program, check_integrity, choose_program, integrity_of, mismatch, run

_ENTRY_POINT = re.compile(r"\s*([\w.]+)\s*:\s*([\w.]+)\s*(\[.*\])?\s*")
_PIP_OPTIONS = ("--only-binary=:all:", "--no-input", "--disable-pip-version-check", "--quiet")


class _Environment:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._root = folder / "venv"
        paths = sysconfig.get_paths("venv", vars={"base": str(self._root), "platbase": str(self._root)})
        self.site_packages = Path(paths["purelib"])
        self.scripts = Path(paths["scripts"])
        self.python = self.scripts / ("python.exe" if sys.platform == "win32" else "python")
        self._own_pip = importlib.util.find_spec("pip") is not None

    async def create(self) -> None:
        options = ["--without-pip"] if self._own_pip else []
        await run(sys.executable, "-m", "venv", *options, self._root, cwd=self._folder, doing="make an environment")

    async def pip(self, *args: str | Path, doing: str) -> None:
        python = sys.executable if self._own_pip else str(self.python)
        pip = ("-m", "pip", "--python", self.python)
        await run(python, *pip, *args, *_PIP_OPTIONS, cwd=self._folder, doing=doing, env={"PIP_USER": "false"})


async def install_release(entry: Entry, folder: Path) -> Program:
    environment = _Environment(folder)
    await environment.create()
    doing = f"download a wheel of {entry.release} (a source archive is never built)"
    await environment.pip("download", "--no-deps", "--dest", folder, f"{entry.name}=={entry.version}", doing=doing)
    wheel = next(folder.glob("*.whl"), None)
    if wheel is None:
        raise InstallError(f"Could not {doing}.")
    check_integrity(entry, wheel)
    name = _inspect_wheel(entry, wheel)
    await environment.pip("install", "--no-compile", wheel, doing=f"install {entry.release} from wheels alone")
    integrity = integrity_of(wheel, "sha256") if wheel.name.endswith("-none-any.whl") else None
    wheel.unlink()
    return Program(name, (str(environment.scripts / name),), integrity)


def _inspect_wheel(entry: Entry, wheel: Path) -> str:
    """Check a wheel against its entry, and choose its command."""
    with zipfile.ZipFile(wheel) as archive:
        folder = next(path for path in zipfile.Path(archive).iterdir() if path.name.endswith(".dist-info"))
        package = PathDistribution(folder)
        _check(entry, package.name, package.version, package.requires or ())
        scripts = {Path(name).name for name in archive.namelist() if re.fullmatch(r"[^/]+\.data/scripts/[^/]+", name)}
        return choose_program(entry, package.entry_points.select(group="console_scripts").names | scripts)


async def install_source(entry: Entry, archive: Path, folder: Path) -> Program:
    """Run a pure Python project where it lies. Its build backend is an install script, so it is not called."""
    _extract(archive, folder)
    archive.unlink()
    source = folder / "package"
    project = tomllib.loads((source / "pyproject.toml").read_text(encoding="utf-8-sig")).get("project", {})
    if not {"name", "version"} <= project.keys() or "dependencies" in project.get("dynamic", ()):
        raise InstallError(
            f"The pyproject.toml of {entry.release} must state its name, version and dependencies under [project],"
            " because its build backend is never run. Ask its makers for a wheel."
        )
    requirements = project.get("dependencies", [])
    _check(entry, str(project["name"]), str(project["version"]), requirements)
    scripts = project.get("scripts", {})
    name = choose_program(entry, scripts)
    launcher = _launcher(entry, scripts[name])
    environment = _Environment(folder)
    await environment.create()
    if requirements:
        await environment.pip("install", "--no-compile", *requirements, doing=f"install what {entry.release} needs")
    _register(project, source, environment.site_packages)
    (folder / "start.py").write_text(launcher, encoding="utf-8")
    return Program(name, (str(environment.python), "-P", str(folder / "start.py")))


def _extract(archive: Path, folder: Path) -> None:
    """Write out the regular files. A link could lead outside the folder."""
    with tarfile.open(archive) as members:
        for member in members:
            path = (folder / member.name).resolve()
            inside = path.is_relative_to((folder / "package").resolve())
            if inside and member.isfile() and (content := members.extractfile(member)):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)


def _check(entry: Entry, name: str, version: str, requirements: Iterable[str]) -> None:
    same_name = canonicalize_name(name) == canonicalize_name(entry.name)
    if not same_name or canonicalize_version(version) != canonicalize_version(entry.version):
        raise mismatch(entry, name, version)
    for requirement in map(Requirement, requirements):
        # pip builds a requirement given by URL, or named like an archive, in spite of --only-binary.
        needed = requirement.marker is None or requirement.marker.evaluate({"extra": ""})
        if needed and (requirement.url or requirement.name.endswith((".zip", ".tar", ".gz", ".tgz"))):
            raise InstallError(
                f"{entry.release} needs {requirement.name} from outside the registry, which could run a build script."
                " Ask its makers to depend on a released wheel."
            )


def _launcher(entry: Entry, entry_point: str) -> str:
    if (match := _ENTRY_POINT.fullmatch(entry_point)) is None:
        raise InstallError(f"The script {entry_point!r} of {entry.release} is not of the form module:function.")
    target = f"{match[1]}:{match[2]}"
    return f"import pkgutil\n\nif __name__ == '__main__':\n    raise SystemExit(pkgutil.resolve_name({target!r})())\n"


def _register(project: Mapping[str, object], source: Path, site_packages: Path) -> None:
    """Make the project importable, and known to `importlib.metadata`, which servers ask for their own version."""
    roots = [path for path in (source / "src", source) if path.is_dir()]
    (site_packages / "project.pth").write_text("".join(f"{root}\n" for root in roots), encoding="utf-8")
    name, version = canonicalize_name(str(project["name"])), project["version"]
    record = site_packages / f"{name.replace('-', '_')}-{version}.dist-info"
    record.mkdir(exist_ok=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n", encoding="utf-8")
