"""Reads and writes the remote with the person's own git and credentials, through a clone that lasts for one sync."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import NightcapError, UsageError
from pipeline.text.clean import one_line

_LARGEST_FILE = 200_000_000
_SECONDS = 120
# What a git hook that runs Nightcap would hand down, and would point git at that repository.
_INHERITED = re.compile(r"GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|\w*OBJECT_DIRECTOR\w+|QUARANTINE_PATH)")
# Git relays ssh's and the server's lines before its own, with their warnings, blank lines and rules.
_SAYS_NOTHING = re.compile(r"To |(?i:(?:remote: *)?(?:warning:|hint:|\*\* |\W*$))")
_NEVER_ASK = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}


def address(given: str) -> str:
    """A remote as it is remembered."""
    if re.match(r"(?i)(?:https?://[^/@]*|[a-z+]+://[^/@:]*:[^@]*)@|https?://[^?]*\?", given := given.strip()):
        raise UsageError(
            "That address holds a user name, password or token, which Nightcap would have to store",
            "Give it without them. Git takes them from its credential helper, or use an SSH address.",
        )
    if not given or given.startswith("-") or not given.isprintable() or re.match(r"\w+::", given):
        raise UsageError(
            f"{given!r} is not a git remote", "Give a URL such as git@example.com:me/memory.git, or a path."
        )
    return given if ":" in given.partition("/")[0] else os.path.abspath(os.path.expanduser(given))


@dataclass
class Clone:
    remote: str
    folder: Path
    may_ask: bool
    """Whether a person is there to give a password."""
    branch: str = ""
    head: str = ""
    hash: str = "sha1"
    """For a remote that is empty. Any other tells its own."""

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        environment = {name: value for name, value in os.environ.items() if not _INHERITED.fullmatch(name)}
        environment |= {"LC_ALL": "C", "GIT_DEFAULT_HASH": self.hash} | ({} if self.may_ask else _NEVER_ASK)
        where = () if arguments[0] == "clone" else ("--git-dir=.",)
        command = ["git", *where, "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0", *arguments]
        pipe = subprocess.PIPE
        try:
            # In a session of its own, ssh has no terminal on which to ask.
            process = subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=self.folder,
                env=environment,
                start_new_session=not self.may_ask,
            )
        except FileNotFoundError:
            raise NightcapError("git was not found on PATH", "Install it.") from None
        with process:
            try:
                output, errors = process.communicate(stdin, None if self.may_ask else _SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                errors = f"no answer in {_SECONDS} seconds".encode()
        if process.returncode:
            lines = map(one_line, errors.decode(errors="replace").splitlines())
            told = [line.removeprefix("fatal: ").rstrip(".")[:200] for line in lines if not _SAYS_NOTHING.match(line)]
            raise NightcapError(
                f"Could not {'push to' if arguments[0] == 'push' else 'read'} {self.remote}: "
                + ("; ".join(told[:3]) or "git failed"),
                "Nothing is lost. Check that the repository exists and that git can reach it, and sync again.",
            )
        return output

    def fetch(self, names: tuple[str, ...]) -> dict[str, bytes] | None:
        """Those of the files that the remote has, or None when it is empty."""
        options = ("--quiet", "--bare", "--no-local", "--depth=1", "--no-single-branch", "--template=")
        self._git("clone", *options, "--", self.remote, ".")
        heads = dict(line.split()[::-1] for line in self._text("for-each-ref", "--format=%(objectname) %(refname)"))
        self.branch = self._text("symbolic-ref", "HEAD")[0]
        if not heads:
            return None
        self.branch = self.branch if self.branch in heads else min(heads)
        self.head = heads[self.branch]
        files = {}
        for line in self._text("ls-tree", "--long", self.head, "--", *names):
            _, kind, id_, size, name = line.split()
            if kind == "blob" and int(size) > _LARGEST_FILE:
                raise NightcapError(f"{name} in {self.remote} is over 200 MB", "Sync to a new, empty repository.")
            if kind == "blob":
                files[name] = self._git("cat-file", "blob", id_)
        return files

    def other_refs(self) -> list[str]:
        """All that leads to another commit than the branch's latest. A clone would leave out a host's own refs."""
        listed = (line.split()[::-1] for line in self._text("ls-remote", "--", self.remote))
        # An annotated tag is listed twice, the second time with its commit.
        refs = {name.removesuffix("^{}"): id_ for name, id_ in listed}
        return sorted(name for name, id_ in refs.items() if id_ != refs.get(self.branch) and name != "HEAD")

    def _text(self, *arguments: str) -> list[str]:
        return self._git(*arguments).decode(errors="surrogateescape").splitlines()

    def push(self, files: Mapping[str, bytes], *, without_history: bool = False) -> None:
        """Fails, and changes nothing, if another machine has pushed since the fetch."""
        commit = b"commit refs/outgoing\ncommitter Nightcap <nightcap@localhost> now\ndata 5\nsync\n"
        if self.head and not without_history:
            commit += f"from {self.head}\n".encode()
        for name, content in files.items():
            commit += b"M 100644 inline %s\ndata %d\n%s\n" % (name.encode(), len(content), content)
        self._git("fast-import", "--quiet", "--force", "--date-format=now", stdin=commit)
        lease = f"--force-with-lease={self.branch}:{self.head}"
        try:
            self._git("push", "--quiet", "--no-signed", lease, "--", self.remote, f"refs/outgoing:{self.branch}")
        except NightcapError as error:
            # Git 2.39 does not learn the hash of an empty remote when it clones.
            if self.head or self.hash != "sha1" or "hash algorithm" not in error.cause:
                raise
            shutil.rmtree(self.folder)
            self.folder.mkdir(mode=0o700)
            self.hash = "sha256"
            self._git("init", "--quiet", "--bare", "--template=")
            self.push(files)
