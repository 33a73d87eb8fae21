"""Installing a Node package with the user's own npm, running none of its scripts."""

import json
from pathlib import Path

from toolcrib.index.entry import Entry
from toolcrib.index.errors import InstallError
from toolcrib.index.installers.base import Program, check_integrity, choose_program, integrity_of, mismatch, run
from toolcrib.listing import Json

# Some versions of npm run `prepare` for git and folder dependencies in spite of --ignore-scripts,
# so npm also gets no git to fetch them and no shell to run them.
_NO_SCRIPTS = ("--ignore-scripts", "--git=git-dependencies-are-refused", "--script-shell=scripts-are-refused")
_QUIET = ("--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
_NODE_SUFFIXES = (".js", ".mjs", ".cjs")


async def install_release(entry: Entry, folder: Path) -> Program:
    await _npm(folder, "pack", entry.release, f"--pack-destination={folder}", doing=f"download {entry.release}")
    archive = next(folder.glob("*.tgz"))
    check_integrity(entry, archive)
    program = await install_archive(entry, archive, folder)
    return Program(program.name, program.command, integrity_of(archive, "sha512"))


async def install_archive(entry: Entry, archive: Path, folder: Path) -> Program:
    project = {"private": True, "dependencies": {entry.name: f"file:{archive.name}"}}
    (folder / "package.json").write_text(json.dumps(project), encoding="utf-8")
    await _npm(folder, "install", "--omit=dev", doing=f"install {entry.release}")
    package = folder / "node_modules" / entry.name
    manifest = json.loads((package / "package.json").read_bytes())
    if (manifest.get("name"), manifest.get("version")) != (entry.name, entry.version):
        raise mismatch(entry, manifest.get("name"), manifest.get("version"))
    programs = _programs(entry, manifest)
    name = choose_program(entry, programs)
    file = package / programs[name]
    if not file.is_file() or not file.resolve().is_relative_to(package.resolve()):
        raise InstallError(
            f"{entry.release} starts with {programs[name]}, which it does not hold."
            " Build scripts are never run, so ask its makers for a release with the built files."
        )
    return Program(name, ("node", str(file)) if _is_node_script(file) else (str(file),))


def _programs(entry: Entry, manifest: Json) -> dict[str, str]:
    declared = manifest.get("bin") or (None if "firedrill" in manifest else manifest.get("main"))
    if isinstance(declared, str):
        return {entry.name.rpartition("/")[2]: declared}
    return {name: str(file) for name, file in declared.items()} if isinstance(declared, dict) else {}


def _is_node_script(file: Path) -> bool:
    with file.open("rb") as opened:
        first = opened.readline(200)
    return b"node" in first if first.startswith(b"#!") else file.suffix in _NODE_SUFFIXES


async def _npm(folder: Path, *args: str, doing: str) -> None:
    await run("npm", *args, *_NO_SCRIPTS, *_QUIET, "--global=false", f"--prefix={folder}", cwd=folder, doing=doing)
