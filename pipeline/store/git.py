"""The memory folder's git repository, driven so that none of the person's git settings apply."""

import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from pipeline.errors import NightcapError

_OPTIONS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.fsync=committed",
    "core.logAllRefUpdates=false",
    # A commit stays one small pack, which costs a process and a dozen disk blocks less than loose objects.
    "fastimport.unpackLimit=0",
)
MOST_PACKS = 24
LEAST_FREE_BYTES = 4_000_000

Files = Mapping[str, bytes | None]
"""Contents by path. None removes the file."""


class GitError(NightcapError):
    """Git failed although the disk has room, so the repository may be damaged."""


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    at: datetime
    title: str
    body: str

    @property
    def lines(self) -> list[str]:
        """What it changed, without the trailer that lists the raw memories used."""
        return [line for line in self.body.split("\n") if line and not line.startswith("Used: ")]

    def json(self) -> dict[str, object]:
        return {"id": self.id, "at": self.at, "title": self.title, "lines": self.lines}


@dataclass(frozen=True, slots=True)
class Tip:
    """The latest commit, and the paths in it."""

    id: str | None = None
    paths: tuple[str, ...] = ()


def data(content: bytes) -> bytes:
    """The content as `git fast-import` takes it."""
    return b"data %d\n%s\n" % (len(content), content)


@dataclass(slots=True)
class Repository:
    folder: Path
    name: str = ".git"
    _tip: Tip = field(default_factory=Tip)

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def exists(self) -> bool:
        return self.path.exists()

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": self.name,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_DEFAULT_REF_FORMAT": "files",
        }
        command = ["git", *(word for option in _OPTIONS for word in ("-c", option)), *arguments]
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=self.folder, env=environment, umask=0o077
            )
        except FileNotFoundError:
            raise NightcapError("git was not found on PATH", "Nightcap keeps its history in git: install it.") from None

    def failure(self, command: str, complaint: bytes) -> NightcapError:
        full = any(words in complaint for words in (b"No space left", b"quota exceeded"))
        if full or shutil.disk_usage(self.folder).free < LEAST_FREE_BYTES:
            return NightcapError(f"The disk that holds {self.folder} is full", "Make room, and try again.")
        cause = complaint.decode(errors="replace").strip().partition("\n")[0] or "it gave no reason"
        return GitError(
            f"git {command} failed in {self.folder}: {cause}", "If the history is damaged, `nightcap restore` mends it."
        )

    def git(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> bytes:
        with self.start(*arguments) as process:
            output, complaint = process.communicate(stdin)
        if process.returncode and check:
            raise self.failure(arguments[0], complaint)
        return output

    def draft(self) -> "Repository":
        """An empty repository beside this one, to be renamed once it is whole."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        draft = Repository(self.folder, ".git.draft")
        shutil.rmtree(draft.path, ignore_errors=True)
        draft.git("init", "--quiet", "--template=", "--initial-branch=main")
        draft.git("config", "core.bare", "false")
        return draft

    def create(self) -> None:
        self.draft().path.rename(self.path)

    def tip(self) -> Tip:
        """Raises GitError unless the latest commit and all its files can be read."""
        if not self.exists:
            return Tip()
        branch = self.path / "refs" / "heads" / "main"
        if not (self._tip.id and branch.is_file() and branch.read_bytes().strip() == self._tip.id.encode()):
            if not any(path.is_file() for path in self.path.glob("objects/*/*")):
                return Tip()
            listing = self.git("rev-list", "--no-walk", "--verify-objects", "HEAD", "--").decode(errors="replace")
            head, *objects = listing.splitlines()
            self._tip = Tip(head, tuple(line.partition(" ")[2] for line in objects))
        return self._tip

    def head(self) -> str | None:
        return self.tip().id

    def commit(self, files: Files, message: str, at: datetime, parent: str | None) -> None:
        """Record these files. The work tree is not touched."""
        stream = [
            f"commit HEAD\ncommitter Nightcap <nightcap@localhost> {max(0, int(at.timestamp()))} +0000\n".encode(),
            data(message.encode()),
            f"from {parent}\n".encode() if parent else b"",
        ]
        for path, content in files.items():
            stream += (
                [f"D {path}\n".encode()] if content is None else [f"M 644 inline {path}\n".encode(), data(content)]
            )
        self.git("fast-import", "--quiet", "--done", stdin=b"".join([*stream, b"done\n"]))

    def refresh_index(self) -> None:
        """Nightcap never reads the index. This is for the owner's own `git status`."""
        self.git("read-tree", "HEAD", check=False)

    def clear_stale_locks(self) -> None:
        for lock in [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")]:
            lock.unlink()

    def pack_if_grown(self) -> None:
        # Format 1 left loose objects, which fill up to 256 folders.
        if len([*self.path.glob("objects/pack/*.pack"), *self.path.glob("objects/??")]) > MOST_PACKS:
            self.git("repack", "-a", "-d", "-n", "--quiet")

    def read(self, commit: str, wanted: Callable[[str], bool]) -> dict[str, bytes]:
        """The wanted files of a commit, by path."""
        listing = self.git("ls-tree", "-r", "-z", commit).decode(errors="replace").split("\0")[:-1]
        rows = (row.split("\t", 1) for row in listing)
        blobs = {path: about.split()[2] for about, path in rows if wanted(path)}
        output = self.git("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in blobs.values()).encode())
        files, start = {}, 0
        for path in blobs:
            end = output.index(b"\n", start)
            size = output[start:end].split()[-1]
            if not size.isdigit():
                raise self.failure("cat-file", f"{path} is missing from {commit}".encode())
            files[path], start = output[end + 1 : end + 1 + int(size)], end + int(size) + 2
        return files

    def step(self, commit: str) -> tuple[str | None, list[str]]:
        """A commit's first parent, and the paths that differ from it."""
        listing = self.git("show", "-m", "--first-parent", "--no-renames", "--name-only", "--format=%P", commit, "--")
        parents, *paths = listing.decode(errors="replace").split("\n")
        return parents.partition(" ")[0] or None, [path for path in paths if path]

    def log(self, limit: int = -1) -> list[Commit]:
        """Newest first."""
        if not self.head():
            return []
        options = ("-z", "--first-parent", "--no-show-signature", f"--max-count={limit}", "--format=%h%n%ct%n%B")
        listing = self.git("log", *options).decode(errors="replace")
        fields = ((record + "\n").split("\n", 3) for record in listing.split("\0") if record)
        return [
            Commit(id_, datetime.fromtimestamp(int(at), UTC), title, body.strip()) for id_, at, title, body in fields
        ]

    def added_lines(self, name: str) -> set[bytes]:
        """Every line that a file of this name has ever had, in any folder and under any ref."""
        if not self.head():
            return set()
        options = ("--all", "--full-history", "-m", "--text", "--no-renames", "--unified=0", "--format=")
        patches = self.git("log", *options, "--", f"*{name}")
        return {line[1:] for line in patches.split(b"\n") if line.startswith(b"+") and not line.startswith(b"+++ ")}
