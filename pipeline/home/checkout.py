"""Reads what tells one git repository from another: its remote, its first commit, and a mark of this very copy.

The hooks import this module, so it imports almost nothing, and only `first_commit` and `expand_alias` start git.
"""

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property

REMOTE, COMMIT = "remote:", "commit:"
_GIT_SETTINGS = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")
_PACK_INDEX = b"\xfftOc\0\0\0\2"


def text_of(*parts: str) -> str:
    """A small file's text, or "" when it cannot be read."""
    try:
        with open(os.path.join(*parts), "rb") as file:
            return file.read().decode("utf-8", "surrogateescape")
    except (OSError, ValueError):
        return ""


def names_in(*parts: str) -> list[str]:
    try:
        return sorted(os.listdir(os.path.join(*parts)))
    except (OSError, ValueError):
        return []


def modified(path: str, unknown: float) -> float:
    try:
        return os.path.getmtime(path)
    except (OSError, ValueError):
        return unknown


def upward(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def git_folder(folder: str) -> str | None:
    """Where the working tree at `folder` keeps its HEAD."""
    if os.path.isdir(path := os.path.join(folder, ".git")):
        return path
    link = text_of(path).partition("gitdir:")[2].strip().replace("\0", "")
    return os.path.realpath(os.path.join(folder, link)) if link else None


def shared_folder(git: str) -> str:
    """The git folder that all worktrees share. The path alone tells, so the main one may have moved."""
    parent = os.path.dirname(git)
    linked = os.path.basename(parent) == "worktrees" and not os.path.isdir(os.path.join(git, "objects"))
    return os.path.dirname(parent) if linked else git


def _local_path(url: str) -> str | None:
    return url.removeprefix("file://") if url.startswith("file://") or ":" not in url.partition("/")[0] else None


def remote_key(url: str) -> str:
    """The same for every way to write one remote, and free of credentials."""
    if path := _local_path(url := url.strip().encode(errors="replace").decode()):
        return REMOTE + os.path.normpath(path).removesuffix(".git")
    _, scheme, address = url.rpartition("://")
    address = re.split("[?#]", address.rpartition("@")[2])[0].lower()
    host, _, path = address.partition("/" if scheme else ":")
    host = re.sub(r"^(?:ssh|altssh|www)\.|:\d*$", "", host)
    # Azure DevOps and Bitbucket Server spell one repository differently for SSH and HTTPS.
    path = re.sub(r"^(?:v3|scm)/(?=.+/)|(?<=/)_git/", "", path.strip("/")).removesuffix(".git")
    return f"{REMOTE}{host}/{path}" if path else ""


def of_kind(kind: str, keys: Iterable[str]) -> set[str]:
    return {key for key in keys if key.startswith(kind)}


class Checkout:
    """The repository at `root`, which may be bare. Where there is none, everything is empty."""

    def __init__(self, root: str) -> None:
        self.root = root
        git = shared_folder(git_folder(root) or root)
        self.git = git if os.path.isabs(git) and os.path.isdir(os.path.join(git, "objects")) else ""
        self.expanded = ""
        """The key of the remote with git's aliases expanded, once `expand_alias` has been called."""

    @cached_property
    def _origin(self) -> tuple[str, str]:
        """The name and address of `origin`, else of the first remote."""
        urls: dict[str, str] = {}
        section = ""
        for line in text_of(self.git, "config").splitlines() if self.git else ():
            name, _, value = line.strip().partition("=")
            if name.startswith("["):
                section = name
            elif section.startswith("[remote ") and name.strip().lower() == "url":
                urls.setdefault(
                    section.partition('"')[2].rpartition('"')[0], value.strip().strip('"').replace("\0", "")
                )
        return ("origin", urls["origin"]) if urls.get("origin") else next(iter(urls.items()), ("", ""))

    def _resolved(self, url: str) -> str:
        path = _local_path(url)
        return os.path.realpath(os.path.join(self.root, os.path.expanduser(path))) if path else url

    @cached_property
    def source(self) -> str | None:
        """The working folder that it was cloned from, which says no more than where the project has been."""
        folder = self._resolved(self._origin[1]).removesuffix("/.git")
        hub = folder.endswith(".git") or os.path.isdir(os.path.join(folder, "objects"))
        return folder if folder.startswith("/") and not hub else None

    @cached_property
    def remote(self) -> str:
        return "" if self.source else remote_key(self._resolved(self._origin[1]))

    @cached_property
    def mark(self) -> str:
        """Stays through a rename or a change of remote, and differs for a clone or a copy."""
        try:
            with open(os.path.join(self.git or os.devnull, "logs", "HEAD"), "rb") as log:
                # None is enough alone: inodes are used again, a copy keeps the rest, and `description` may be missing.
                born = modified(os.path.join(self.git, "description"), 0)
                return f"{os.stat(self.git).st_ino}-{born}-{zlib.crc32(log.readline(1000)):08x}"
        except OSError:
            return ""

    def workplace(self) -> str | None:
        """A folder that holds its files: for a bare repository, a worktree."""
        if self.git and (self.git == self.root or "bare = true" in text_of(self.git, "config")):
            links = (os.path.join(self.git, "worktrees", name) for name in names_in(self.git, "worktrees"))
            trees = (os.path.realpath(os.path.join(link, text_of(link, "gitdir").strip(), "..")) for link in links)
            return next(filter(git_folder, trees), None)
        return self.root if os.path.isdir(self.root) else None

    def holds(self, keys: Iterable[str]) -> bool:
        """Whether it has one of these first commits. To look one up costs far less than to walk back to it."""
        commits = [key.removeprefix(COMMIT) for key in keys if re.fullmatch(COMMIT + "(?:[0-9a-f]{2}){20,32}", key)]
        if not commits or not self.git:
            return False
        own = os.path.join(self.git, "objects")
        for objects in (own, *(os.path.join(own, line) for line in text_of(own, "info", "alternates").splitlines())):
            if any(os.path.exists(os.path.join(objects, commit[:2], commit[2:])) for commit in commits):
                return True
            indexes = (name for name in names_in(objects, "pack") if name.endswith(".idx"))
            if any(_is_packed(os.path.join(objects, "pack", name), commits) for name in indexes):
                return True
        return False

    def first_commit(self) -> str:
        """As a key, or "" when the repository is empty or shallow, or git cannot tell."""
        if not self.git or os.path.exists(os.path.join(self.git, "shallow")):
            return ""
        commit = self._ask_git("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
        return commit and COMMIT + commit

    def expand_alias(self) -> None:
        """With `url.<base>.insteadOf`, which any of git's files may set, a remote can be written in short."""
        name, written = self._origin
        if written and (url := self._ask_git("remote", "get-url", "--", name)) and url != written:
            self.expanded = remote_key(self._resolved(url))

    def _ask_git(self, *arguments: str) -> str:
        import subprocess

        environment = {name: os.environ[name] for name in _GIT_SETTINGS if name in os.environ}
        environment |= {"PATH": os.environ.get("PATH", os.defpath), "GIT_ALLOW_PROTOCOL": ""}
        command = ["git", "--git-dir", self.git, *arguments]
        try:
            done = subprocess.run(command, env=environment, capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
        except (OSError, ValueError, subprocess.TimeoutExpired):
            return ""
        return "" if done.returncode else done.stdout.decode("utf-8", "surrogateescape").strip()


def _is_packed(index: str, commits: list[str]) -> bool:
    """A pack's index has 256 running counts, one for each first byte, and then its sorted ids: gitformat-pack(5)."""
    try:
        with open(index, "rb") as file:
            if file.read(8) != _PACK_INDEX:
                return False
            counts = bytes(4) + file.read(1024)
            for id_ in map(bytes.fromhex, commits):
                start, end = (int.from_bytes(counts[4 * at : 4 * at + 4]) for at in (id_[0], id_[0] + 1))
                file.seek(1032 + start * len(id_))
                if id_ in file.read(min(max(end - start, 0), 1_000_000) * len(id_)):
                    return True
    except OSError:
        pass
    return False
