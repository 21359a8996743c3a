"""Decides which entries speak at a tool call, or at the end of a turn. The hooks import this module."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from pipeline.home.checkout import git_folder, upward
from pipeline.home.project import project_root
from pipeline.text.shell import is_run_of, runs


class Call:
    """A shell command, or an edit of files, whose paths are from the project's root."""

    def __init__(self, command: str = "", paths: Sequence[str] = ()) -> None:
        self.command, self.paths = command, paths

    def __str__(self) -> str:
        return self.command or f"editing {' '.join(self.paths)}"

    def matches(self, target: Sequence[str]) -> bool:
        """`target` is a command's words, or `editing` and a pattern."""
        if target[0] == "editing":
            # Brackets may be part of a name, and a folder stands for all that is in it.
            globs = {target[1], target[1].replace("**/", ""), target[1].replace("[", "[[]")}
            globs |= {f"{glob.rstrip('/')}/*" for glob in globs}
            return any(fnmatchcase(path, glob) for path in self.paths for glob in globs)
        # Loading the parser would take longer than all the rest of the hook.
        if not all(word in self.command for word in cue_of(target)):
            return False
        return any(is_run_of(run, tuple(target)) for run in runs(self.command))


def cue_of(command: Sequence[str]) -> list[str]:
    """Words that every line holds which runs the command."""
    words = (command[0].rpartition("/")[2], *(word for word in command[1:] if not word.startswith("-")))
    return re.findall(r"\w+", " ".join(words), re.A)


def in_project(paths: Iterable[str], cwd: str) -> list[str]:
    """Those that lie in the project at `cwd`, from its root or their worktree's. A link counts by both its names."""
    root, found = project_root(cwd), []
    for given in paths:
        folder, name = os.path.split(os.path.join(cwd, os.path.expanduser(given.replace("\0", ""))))
        for path in {os.path.join(os.path.realpath(folder), name), os.path.realpath(os.path.join(folder, name))}:
            top = next((top for top in upward(path) if git_folder(top) and project_root(top) == root), root)
            if path.startswith(os.path.join(top, "")):
                # A transcript may name a worktree that is gone.
                found.append(re.sub(r"^\.(?:claude/)?worktrees/[^/]+/", "", os.path.relpath(path, top)))
    return found
