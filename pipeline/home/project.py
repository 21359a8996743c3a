"""Finds the project that a working directory belongs to, from files alone.

The session-start hook imports this module, so it imports almost nothing.
"""

import os
import re
import zlib
from collections.abc import Iterable, Iterator

NO_PROJECT = "no-project"


def slug(root: str | None) -> str:
    """A readable name that differs for two projects in folders of the same name."""
    if not root:
        return NO_PROJECT
    name = re.sub(r"[^a-z0-9]+", "-", re.split(r"[/\\]", root.rstrip("/\\"))[-1].lower()).strip("-")
    return f"{name[:40] or 'project'}-{zlib.crc32(root.encode('utf-8', 'surrogateescape')) >> 8:06x}"


def _text(*parts: str) -> str:
    try:
        with open(os.path.join(*parts), encoding="utf-8", errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""


def _upward(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def _repository(cwd: str) -> str | None:
    for folder in _upward(cwd):
        # A home folder kept in git for its dotfiles does not make one project of everything below it.
        if folder != cwd and folder == os.path.realpath(os.path.expanduser("~")):
            return None
        if os.path.isdir(os.path.join(folder, ".git")):
            return folder
        if link := _text(folder, ".git").removeprefix("gitdir:").strip():
            main, worktree, _ = os.path.realpath(os.path.join(folder, link)).rpartition("/worktrees/")
            return main.removesuffix("/.git") if worktree else folder
    return None


def project_root(cwd: str) -> str:
    """The git repository around `cwd` (the main one, for a worktree), else `cwd` itself."""
    if not os.path.isabs(cwd):
        return cwd
    cwd = os.path.realpath(re.split(r"/\.(?:claude/)?worktrees/", cwd.replace("\0", ""))[0])
    return _repository(cwd) or cwd


def _was_worktree(cwd: str, root: str, remote: str | None, branch: str | None) -> bool:
    admin = os.path.join(root, ".git", "worktrees")
    for name in os.listdir(admin) if os.path.isdir(admin) else ():
        if os.path.dirname(_text(admin, name, "gitdir").strip()) in _upward(cwd):
            return True
    if remote and f"url = {remote}\n" in _text(root, ".git", "config"):
        return True
    # `git worktree remove` leaves only the branch, and the habit of naming the folder after it or the repository.
    folder = os.path.basename(cwd)
    suffix = re.fullmatch(rf"{re.escape(os.path.basename(root))}[-_.](.+)", folder)
    names = {folder, *([suffix[1], branch] if suffix else [])} - {None, "main", "master", "HEAD"}
    packed = _text(root, ".git", "packed-refs")
    return any(os.path.isfile(f"{root}/.git/refs/heads/{name}") or f" refs/heads/{name}\n" in packed for name in names)


def former_root(cwd: str, known: Iterable[str], remote: str | None = None, branch: str | None = None) -> str:
    """As `project_root`, for a folder that may have been a worktree and may be gone."""
    root = project_root(cwd)
    if not os.path.isabs(root) or os.path.exists(root):
        return root
    parents = [folder for folder in _upward(root) if os.access(folder, os.R_OK) and os.path.isdir(folder)][:2]
    neighbours = sorted(os.path.join(folder, name) for folder in parents for name in os.listdir(folder)[:500])
    candidates = (other for other in (*neighbours, *known) if os.path.isdir(os.path.join(other, ".git")))
    owners = {other for other in candidates if _was_worktree(root, other, remote, branch)}
    return owners.pop() if len(owners) == 1 else root
