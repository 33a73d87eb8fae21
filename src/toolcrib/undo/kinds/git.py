"""Recipes for a local git repository. A server has no tool that deletes a branch or a commit, so these run `git`."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from toolcrib.listing import Json
from toolcrib.text import counted, shorten
from toolcrib.undo.disk import Disk
from toolcrib.undo.recipe import Call, Change, Conflict, NotUndoable, Recipe, Reversal, State

Act = Literal["branch", "switch", "stage", "commit"]

HOOKS: Mapping[Act, tuple[str, ...]] = {
    "branch": ("reference-transaction",),
    "switch": ("post-checkout", "post-index-change", "reference-transaction"),
    "stage": ("post-index-change",),
    "commit": (),
}
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")
_DIFF_CHARACTERS = 200_000


@dataclass(frozen=True, slots=True)
class SavedRepository(State):
    root: str = ""
    ref: str = ""
    """The branch that is made or committed to."""
    before: dict[str, str] = field(default_factory=dict)
    """Where a ref points, or each staged file's mode and blob. What is missing is left out."""
    after: dict[str, str] | None = None
    tip: str = ""
    diff: tuple[Change, ...] | None = None
    """What a commit records."""
    rewrites: tuple[str, ...] = ()
    """The working files that a switch changes."""
    objection: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Git(Recipe[SavedRepository]):
    kind, state_type, needs_disk = "git", SavedRepository, True

    git: Act
    repository: str
    branch: str | None = None

    async def glance(self, call: Call) -> SavedRepository:
        disk = call.local_disk
        places = disk.places(str(call.arguments.get(self.repository) or "."))
        if len(places) != 1:
            raise NotUndoable("its repository's path may mean more than one folder")
        root = (await disk.git(places[0], "rev-parse", "--show-toplevel")).rstrip("\n")
        name, head = str(call.arguments.get(self.branch or "", "")), await _head(disk, root)
        ref = f"refs/heads/{name}" if self.git == "branch" else head if head.startswith("refs/") else "HEAD"
        state = SavedRepository(root, ref, tip=await _commit(disk, root, "HEAD"), subject=root)
        state = replace(state, before=await self._values(disk, state))
        if self.git == "commit":
            patch = await disk.git(root, "-c", "core.quotePath=false", "diff", "--cached", "--no-prefix", *_PLAIN_DIFF)
            return replace(state, diff=_staged_changes(patch))
        return state

    async def capture(self, call: Call) -> SavedRepository:
        disk, state = call.local_disk, await self.glance(call)
        root, looked_for = state.root, [*_UNFINISHED, *(f"hooks/{hook}" for hook in HOOKS[self.git])]
        options = [word for name in looked_for for word in ("--git-path", name)]
        paths = (await disk.git(root, "rev-parse", "--path-format=absolute", *options)).splitlines()
        found = [name for name, path in zip(looked_for, paths, strict=False) if disk.kind_of(path) != "absent"]
        if self.git != "branch" and set(found) & set(_UNFINISHED):
            raise NotUndoable("a merge, rebase or the like is under way in the repository")
        if self.git == "stage" and await disk.git(root, "diff-files", "--name-only", "--diff-filter=AU"):
            raise NotUndoable("the index holds a conflict, or a file that is only marked to be added")
        if self.git == "switch":
            state = replace(state, rewrites=await _rewritten(disk, root, str(call.arguments.get(self.branch or ""))))
        if not disk.within_folders(root):
            return replace(state, objection=f"{root} is outside the folders that this connector may write to unasked.")
        program = next((name for name in found if name.startswith("hooks/")), None) or await self._program(disk, root)
        return replace(state, objection=program and f"git would run the repository's {program}.")

    async def _program(self, disk: Disk, root: str) -> str | None:
        if self.git in ("branch", "commit"):
            return None
        pattern = r"^(filter\..*\.(clean|smudge|process)|core\.fsmonitor)$"
        settings = (await disk.git(root, "config", "--get-regexp", pattern, may_fail=True)).splitlines()
        own = (line for line in settings if not re.fullmatch(r"filter\.lfs\.\w+ git-lfs .*|\S+ (true|false)", line))
        return next((line.split()[0] for line in own), None)

    def harm(self, arguments: Json, state: SavedRepository) -> str | None:
        return state.objection

    async def confirm(self, call: Call, state: SavedRepository, result: Json) -> SavedRepository:
        return replace(state, after=await self._values(call.local_disk, state))

    def changes(self, arguments: Json, state: SavedRepository) -> list[Change]:
        if state.diff is not None:
            return list(state.diff)
        if state.after is not None:
            return _changes(state.before, state.after, _differing(state.before, state.after))
        name = arguments.get(self.branch or "")
        return [Change("branch", state.before.get("HEAD", "").removeprefix("refs/heads/") or None, name)] * bool(name)

    async def reversal(self, call: Call, state: SavedRepository) -> Reversal:
        disk = call.local_disk
        now = await self._values(disk, state)
        if not (keys := _to_put_back(state, now)):
            return Reversal()
        left = state.before if state.after is None else state.after
        moved = [key for key in keys if now.get(key) != left.get(key)]
        if self.git == "commit" and moved and state.after is not None:
            raise NotUndoable(f"the commit is no longer the tip of {state.ref}; take it back with `git revert`")
        head, tip = await _head(disk, state.root), await _commit(disk, state.root, "HEAD")
        if self.git == "branch" and state.ref not in state.before and await _is_checked_out(disk, state):
            raise NotUndoable(f"{state.ref} is checked out; switch to another branch first")
        conflicts = [Conflict(f"{key} has changed since the call", tuple(_changes(left, now, [key]))) for key in moved]
        if self.git == "stage" and tip != state.tip:
            conflicts.append(Conflict("HEAD has moved since the files were staged"))
        if self.git == "commit":
            conflicts += await _commit_conflicts(disk, state, head, now.get(state.ref, ""))
        restored = {key: value for key in {*now, *keys} if (value := (state.before if key in keys else now).get(key))}
        overwrites = SavedRepository(
            state.root, state.ref, now, restored, tip, None, state.rewrites, subject=state.subject
        )
        return Reversal((), tuple(conflicts), tuple(_changes(now, state.before, keys)), overwrites)

    async def put_back(self, call: Call, state: SavedRepository) -> None:
        disk, root = call.local_disk, state.root
        now = await self._values(disk, state)
        if self.git == "stage":
            keys = _to_put_back(state, now)
            if unstaged := "".join(f"{path}\0" for path in keys if path not in state.before):
                reset = ("--literal-pathspecs", "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul")
                await disk.git(root, *_NO_HOOKS, *reset, given=unstaged)
            entries = "".join(f"{state.before[path]}\t{path}\0" for path in keys if path in state.before)
            await disk.git(root, *_NO_HOOKS, "update-index", "-z", "--index-info", given=entries)
        elif self.git == "switch":
            target = state.before["HEAD"]
            where = [target.removeprefix("refs/heads/")] if target.startswith("refs/") else ["--detach", target]
            await disk.git(root, *_NO_HOOKS, "checkout", "-q", "--no-overwrite-ignore", *where, "--")
        else:
            target = state.before.get(state.ref, "")
            how = (state.ref, target) if target else ("-d", state.ref)
            await disk.git(root, *_NO_HOOKS, "update-ref", "-m", "toolcrib undo", *how, now.get(state.ref, ""))

    async def verify(self, call: Call, state: SavedRepository, results: Sequence[Json]) -> list[str]:
        return [f"{key} is not as it was" for key in _to_put_back(state, await self._values(call.local_disk, state))]

    async def _values(self, disk: Disk, state: SavedRepository) -> dict[str, str]:
        if self.git == "switch":
            return {"HEAD": await _head(disk, state.root)}
        if self.git != "stage":
            return {state.ref: commit} if (commit := await _commit(disk, state.root, state.ref)) else {}
        raw = ("diff", "--cached", "--raw", "--no-abbrev", "-z", "--ignore-submodules=none", *_PLAIN_DIFF)
        parts = (await disk.git(state.root, *raw)).split("\0")
        return {path: " ".join(line.split()[1:4:2]) for line, path in zip(parts[::2], parts[1::2], strict=False)}


def _staged_changes(patch: str) -> tuple[Change, ...]:
    """Each file's hunks as they were and are. Its name carries a digest, so a change to what is staged asks again."""
    changes, files, room = list[Change](), re.split(r"(?m)^diff --git ", patch)[1:], _DIFF_CHARACTERS
    for position, part in enumerate(files):
        if room < 0:
            rest = files[position:]
            return (*changes, Change(f"{counted(len(rest), 'more file')} [{_short_digest(''.join(rest))}]", "", ""))
        header, *hunks = re.split(r"(?m)^@@.*\n", part)
        names, _, facts = header.partition("\n")
        lines = "\n …\n".join(hunk.removesuffix("\n") for hunk in hunks).split("\n")
        old, new = ("\n".join(line[1:] for line in lines if line[:1] in (" ", sign)) for sign in "-+")
        about = "" if hunks and "old mode" not in facts else facts.partition("index ")[0].strip() or "binary"
        name = f"{names[: len(names) // 2]} [{_short_digest(part)}] {' '.join(about.split())}".rstrip()
        changes.append(Change(name, shorten(old, _DIFF_CHARACTERS), shorten(new, _DIFF_CHARACTERS)))
        room -= len(part)
    return tuple(changes)


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


async def _head(disk: Disk, root: str) -> str:
    branch = await disk.git(root, "symbolic-ref", "-q", "HEAD", may_fail=True)
    return branch.strip() or await _commit(disk, root, "HEAD")


async def _commit(disk: Disk, root: str, name: str) -> str:
    found = await disk.git(root, "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}", may_fail=True)
    return found.strip()


async def _rewritten(disk: Disk, root: str, name: str) -> tuple[str, ...]:
    # Given a name that is both a branch and a tag, `checkout` takes the branch and `rev-parse` the tag.
    target = await _commit(disk, root, f"refs/heads/{name}") or await _commit(disk, root, name)
    if not target:
        raise NotUndoable(f"the repository has no branch {name}")
    parts = (await disk.git(root, "diff-tree", "-r", "-z", "--name-status", "HEAD", target)).split("\0")
    changed = {f"{root}/{path}": status for status, path in zip(parts[::2], parts[1::2], strict=False)}
    for path, status in changed.items():
        if status == "A" and disk.kind_of(path) != "absent":
            raise NotUndoable(f"it would overwrite {path}, which git does not track here")
    return tuple(changed)


async def _is_checked_out(disk: Disk, state: SavedRepository) -> bool:
    return f"branch {state.ref}" in (await disk.git(state.root, "worktree", "list", "--porcelain")).splitlines()


async def _commit_conflicts(disk: Disk, state: SavedRepository, head: str, commit: str) -> list[Conflict]:
    conflicts = []
    if state.ref not in (head, "HEAD"):
        conflicts.append(Conflict(f"{state.ref} is no longer checked out, so the commit's changes would leave it"))
    holders = ("for-each-ref", "--count=1", "--format=%(refname:short)", "--contains", commit, "refs/remotes")
    if state.diff is not None and (remote := (await disk.git(state.root, *holders)).strip()):
        conflicts.append(Conflict(f"the commit has been pushed to {remote}", remedy="Take it back with `git revert`."))
    return conflicts


def _to_put_back(state: SavedRepository, now: Mapping[str, str]) -> list[str]:
    changed = _differing(state.before, now if state.after is None else state.after)
    return [key for key in changed if now.get(key) != state.before.get(key)]


def _differing(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    return sorted(key for key in {*one, *other} if one.get(key) != other.get(key))


def _changes(before: Mapping[str, str], after: Mapping[str, str], keys: Sequence[str]) -> list[Change]:
    return [Change(key, before.get(key), after.get(key)) for key in keys]
