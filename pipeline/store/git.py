"""The memory folder's git repository, driven so that none of the person's git settings apply."""

import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pipeline.errors import NightcapError

_OPTIONS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.fsync=committed", "core.logAllRefUpdates=false")


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    at: datetime
    title: str
    body: str


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _commit_command(
    ref: str, at: datetime, message: str, parent: str | None, files: Mapping[str, bytes | None]
) -> bytes:
    head = f"commit {ref}\ncommitter Nightcap <nightcap@localhost> {max(0, int(at.timestamp()))} +0000\n"
    contents = (
        f"D {path}\n".encode() if content is None else f"M 100644 inline {path}\n".encode() + _data(content)
        for path, content in files.items()
    )
    return b"".join([head.encode(), _data(message.encode()), f"from {parent}\n".encode() * bool(parent), *contents])


@dataclass(frozen=True, slots=True)
class Repository:
    folder: Path

    def _git(self, *arguments: str, stdin: bytes = b"", check: bool = True, at: str = ".git") -> bytes:
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": at,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        command = ["git", *(word for option in _OPTIONS for word in ("-c", option)), *arguments]
        try:
            done = subprocess.run(
                command, input=stdin, capture_output=True, cwd=self.folder, env=environment, umask=0o077
            )
        except FileNotFoundError:
            raise NightcapError("git was not found on PATH. Nightcap keeps its history in git: install it.") from None
        if done.returncode and check:
            cause = done.stderr.decode(errors="replace").strip().partition("\n")[0] or f"exit {done.returncode}"
            raise NightcapError(f"git {arguments[0]} failed in {self.folder}: {cause}. Is the disk full?")
        return done.stdout

    @property
    def exists(self) -> bool:
        return (self.folder / ".git" / "HEAD").exists()

    def create(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        draft = self.folder / ".git.draft"
        shutil.rmtree(draft, ignore_errors=True)
        self._git("init", "--quiet", "--template=", "--initial-branch=main", at=draft.name)
        self._git("config", "core.bare", "false", at=draft.name)
        draft.rename(self.folder / ".git")

    def head(self) -> str | None:
        if not self.exists:
            return None
        return self._git("rev-parse", "--quiet", "--verify", "HEAD", check=False).decode().strip() or None

    def _branch(self) -> str:
        return self._git("symbolic-ref", "HEAD").decode().strip()

    def commit(self, files: Mapping[str, bytes | None], message: str, at: datetime, parent: str | None) -> None:
        """Record these files. The work tree is not touched."""
        stream = _commit_command(self._branch(), at, message, parent, files)
        self._git("fast-import", "--quiet", "--done", stdin=stream + b"done\n")

    def refresh_index(self) -> None:
        self._git("read-tree", "HEAD")

    def clear_stale_locks(self) -> None:
        for lock in [*self.folder.glob(".git/*.lock"), *self.folder.glob(".git/refs/**/*.lock")]:
            lock.unlink()

    def read(self, commit: str, paths: list[str]) -> dict[str, bytes]:
        """Those of the files that exist in the commit."""
        output = self._git("cat-file", "--batch", stdin="".join(f"{commit}:{path}\n" for path in paths).encode())
        files, start = {}, 0
        for path in paths:
            end = output.index(b"\n", start)
            header, start = output[start:end].split(), end + 1
            if header[-1] != b"missing":
                files[path] = output[start : start + int(header[2])]
                start += int(header[2]) + 1
        return files

    def changed(self, commit: str) -> list[str]:
        listing = self._git("diff-tree", "-r", "-z", "--root", "--name-only", "--no-commit-id", commit)
        return [path for path in listing.decode().split("\0") if path]

    def tracked(self) -> list[str]:
        listing = self._git("ls-tree", "-r", "-z", "--name-only", "HEAD", check=False) if self.exists else b""
        return [path for path in listing.decode().split("\0") if path]

    def log(self) -> list[Commit]:
        """Newest first."""
        if not self.head():
            return []
        listing = self._git("log", "-z", "--no-show-signature", "--format=%h%n%ct%n%B").decode(errors="replace")
        fields = ((record + "\n").split("\n", 3) for record in listing.split("\0") if record)
        return [
            Commit(id_, datetime.fromtimestamp(int(at), UTC), title, body.strip()) for id_, at, title, body in fields
        ]

    def rewrite(self, clean: Callable[[bytes], bytes]) -> None:
        """Pass every file and message in history through `clean`, and destroy the old objects."""
        export, parts, start = self._git("fast-export", "--all", "--signed-tags=strip"), [], 0
        while (found := export.find(b"\ndata ", start)) >= 0:
            begin = export.index(b"\n", found + 1) + 1
            end = begin + int(export[found + 6 : begin])
            content = clean(export[begin:end])
            parts += [export[start:found], b"\ndata %d\n" % len(content), content]
            start = end
        self._git("fast-import", "--quiet", "--force", "--done", stdin=b"".join([*parts, export[start:], b"done\n"]))
        self.refresh_index()
        self._git("reflog", "expire", "--expire=now", "--all")
        self._git("gc", "--quiet", "--prune=now")
