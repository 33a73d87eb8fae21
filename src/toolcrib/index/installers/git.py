"""Installing one commit of a Node or Python project with the user's own git."""

from pathlib import Path
from tempfile import TemporaryDirectory

from toolcrib.index.entry import Entry
from toolcrib.index.errors import InstallError, MismatchError
from toolcrib.index.installers import npm, python
from toolcrib.index.installers.base import Program, run, top_file

_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
_SHA256_LENGTH = 64


async def install_release(entry: Entry, folder: Path) -> Program:
    archive = folder / "package.tgz"
    with TemporaryDirectory(dir=folder) as repository:
        await _export(entry, Path(repository), archive)
    node_manifest = top_file(archive, "package.json")
    # A Python project may keep a package.json for its linters.
    if top_file(archive, "pyproject.toml") is not None and b'"bin"' not in (node_manifest or b""):
        return await python.install_source(entry, archive, folder)
    if node_manifest is not None:
        return await npm.install_archive(entry, archive, folder)
    raise InstallError(f"{entry.install_source} has no package.json or pyproject.toml. Check its subdirectory.")


async def _export(entry: Entry, repository: Path, archive: Path) -> None:
    """Write the commit's files to an archive. With no checkout there are no hooks and no submodules."""
    url, commit = entry.source["url"], entry.source["commit"]

    async def git(*args: str | Path) -> str:
        doing = f"fetch {entry.install_source}"
        return await run("git", f"--git-dir={repository}", *args, cwd=repository, doing=doing, env=_UNATTENDED)

    object_format = "sha256" if len(commit) == _SHA256_LENGTH else "sha1"
    await git("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
    try:
        await git("fetch", "--quiet", "--depth=1", url, commit)
    except InstallError:
        # Not every server gives out a commit by its id.
        await git("fetch", "--quiet", "--tags", url, "+refs/heads/*:refs/heads/*")
    if await git("rev-list", "--ignore-missing", "--max-count=1", commit) != commit:
        raise MismatchError(f"{url} has no commit {commit}. Tell whoever keeps the entry.")
    tree = f"{commit}:{entry.source.get('subdirectory', '')}"
    await git("archive", "--format=tgz", "--prefix=package/", f"--output={archive}", tree)
