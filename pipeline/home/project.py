"""Finds the project that a working directory belongs to, from files alone.

The session-start hook imports this module, so it imports almost nothing.
"""

import errno
import os
import re
import sys
import zlib
from collections.abc import Iterable

from pipeline.errors import UsageError
from pipeline.home.checkout import Checkout, git_folder, names_in, remote_key, shared_folder, text_of, upward

NO_PROJECT = "no-project"


def slug(root: str | None) -> str:
    """A readable name that differs for two projects in folders of the same name."""
    if not root:
        return NO_PROJECT
    name = re.sub(r"[^a-z0-9]+", "-", re.split(r"[/\\]", root.rstrip("/\\"))[-1].lower()).strip("-")
    return f"{name[:40] or 'project'}-{zlib.crc32(root.encode('utf-8', 'surrogateescape')) >> 8:06x}"


def _repository(cwd: str) -> str | None:
    for folder in upward(cwd):
        # A home folder kept in git for its dotfiles does not make one project of everything below it.
        if folder != cwd and folder == os.path.realpath(os.path.expanduser("~")):
            return None
        if git := git_folder(folder):
            shared = shared_folder(git)
            return folder if shared == git else shared.removesuffix("/.git")
    return None


def project_root(cwd: str) -> str:
    """The git repository around `cwd` (the main one, for a worktree), else `cwd` itself."""
    if not os.path.isabs(cwd):
        return cwd
    cwd = cwd.replace("\0", "")
    outside = os.path.realpath(re.split(r"/\.(?:claude/)?worktrees/", cwd)[0])
    return _repository(os.path.realpath(cwd)) or _repository(outside) or outside


def enclosing(root: str) -> str | None:
    """The repository of which `root` is a submodule."""
    if "/.git/modules/" in root:
        return root.partition("/.git/modules/")[0]
    for folder in upward(os.path.dirname(root)):
        if modules := text_of(folder, ".gitmodules"):
            settings = (line.partition("=") for line in modules.splitlines())
            paths = {value.strip().strip('"') for name, _, value in settings if name.strip() == "path"}
            return _repository(folder) if os.path.relpath(root, folder) in paths else None
    return None


def branch_at(cwd: str) -> str | None:
    """The branch that is checked out at `cwd` now. None when the folder is gone, or is on no branch."""
    if not os.path.isabs(cwd) or not os.path.isdir(cwd):
        return None
    git = next(filter(None, map(git_folder, upward(os.path.realpath(cwd)))), None)
    branch = text_of(git, "HEAD").strip().partition("ref: refs/heads/")[2] if git else ""
    # A repository that keeps its refs in a reftable has this placeholder.
    return None if branch in ("", ".invalid") else branch


def refusal(folder: str) -> str | None:
    """What to tell the person when macOS keeps this program out of a folder, which it may do without asking."""
    try:
        os.scandir(folder).close()
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno == errno.EPERM:
            return (
                "The system does not let Nightcap look into some project folders, so a clone or worktree there may "
                "be taken for a project of its own. In System Settings, under Privacy & Security, give Full Disk "
                f"Access to {os.path.realpath(sys.executable)}."
            )
    return None


def _was_worktree(cwd: str, root: str, remote: str | None, branch: str | None) -> bool:
    admin = os.path.join(root, ".git", "worktrees")
    for name in names_in(admin):
        if os.path.dirname(text_of(admin, name, "gitdir").strip()) in upward(cwd):
            return True
    if remote and (key := remote_key(remote)) and key == Checkout(root).remote:
        return True
    # `git worktree remove` leaves only the branch, and the habit of naming the folder after it or the repository.
    folder = os.path.basename(cwd)
    suffix = re.fullmatch(rf"{re.escape(os.path.basename(root))}[-_.](.+)", folder)
    names = {folder, *([suffix[1], branch] if suffix else [])} - {None, "main", "master", "HEAD"}
    packed = text_of(root, ".git", "packed-refs")
    return any(os.path.isfile(f"{root}/.git/refs/heads/{name}") or f" refs/heads/{name}\n" in packed for name in names)


def former_root(cwd: str, known: Iterable[str], remote: str | None = None, branch: str | None = None) -> str:
    """As `project_root`, for a folder that may have been a worktree and may be gone."""
    root = project_root(cwd)
    if not os.path.isabs(root) or os.path.exists(root):
        return root
    parents = [folder for folder in upward(root) if os.access(folder, os.R_OK) and os.path.isdir(folder)][:2]
    neighbours = sorted(os.path.join(folder, name) for folder in parents for name in names_in(folder)[:500])
    candidates = (other for other in (*neighbours, *known) if os.path.isdir(os.path.join(other, ".git")))
    owners = {other for other in candidates if _was_worktree(root, other, remote, branch)}
    return owners.pop() if len(owners) == 1 else root


def root_of(cwd: str | os.PathLike[str]) -> str:
    """Of a folder that a person named."""
    folder = os.path.abspath(os.path.expanduser(cwd))
    if os.path.isfile(folder):
        raise UsageError(f"{folder} is a file", "Give the project's folder.")
    return project_root(folder)
