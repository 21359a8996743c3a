"""Reads a repository's commit messages, and pull requests from a `gh` export."""

import os
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from pipeline.errors import NightcapError, UsageError
from pipeline.text.clean import decode

EXPORT = "gh pr list --state merged --limit 1000 --json number,title,body,url,mergedAt,mergeCommit,author"


@dataclass(frozen=True, slots=True)
class CommitMessage:
    commit: str
    source: str
    at: datetime
    author: str
    subject: str
    body: str


def commits(folder: Path) -> list[CommitMessage]:
    """The current branch, oldest first."""
    # Plumbing runs no hook, pager or signature check, and reads none of the `log.*` settings.
    shape = "--format=%x00%H%x00%at%x00%an%x00%B"
    options = ("--reverse", "--date-order", "--encoding=UTF-8", "--no-commit-header", "--ignore-missing")
    listing = _git(folder, "rev-list", *options, shape, "HEAD", "--")
    fields = listing.decode("utf-8", "replace").split("\0")[1:]
    found = []
    for id_, seconds, author, text in zip(*(fields[start::4] for start in range(4)), strict=True):
        subject, _, body = text.replace("\r\n", "\n").strip().partition("\n")
        at = datetime.fromtimestamp(int(seconds) if seconds.isdecimal() and len(seconds) < 12 else 0, UTC)
        found.append(CommitMessage(id_, f"commit {id_[:12]}", at, author, subject.strip(), body))
    return found


def _git(folder: Path, *arguments: str) -> bytes:
    # The person's own config says which repositories are safe. A hook's GIT_DIR must not come along.
    environment = {name: os.environ[name] for name in ("PATH", "HOME", "XDG_CONFIG_HOME") if name in os.environ}
    environment |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}
    try:
        command = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise NightcapError("git was not found on PATH", "Install it.") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise UsageError(f"git cannot read the history of {folder}: {cause}", "Give a repository's folder.")
    return done.stdout


class _PullRequest(msgspec.Struct, rename="camel"):
    title: str
    body: str | None = None
    number: int | None = None
    url: str = ""
    state: str = ""
    merged_at: datetime | msgspec.UnsetType | None = msgspec.UNSET
    merge_commit: dict[str, str] | None = None
    author: dict[str, object] | None = None


def pull_requests(file: Path, now: datetime) -> list[CommitMessage]:
    """Without those that the export shows were not merged."""
    try:
        requests = msgspec.json.decode(decode(file.read_bytes()), type=list[_PullRequest])
    except (OSError, msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not an export of pull requests: {error}", f"Make one with `{EXPORT}`.") from error
    found = []
    for request in requests:
        if request.merged_at is None or request.state.upper() in ("OPEN", "CLOSED"):
            continue
        commit, author = (request.merge_commit or {}).get("oid", ""), request.author or {}
        source = f"pull request {request.url or request.number or file}" + f", commit {commit[:12]}" * bool(commit)
        at = request.merged_at.astimezone(UTC) if isinstance(request.merged_at, datetime) else now
        name = "[bot]" if author.get("is_bot") else str(author.get("login", ""))
        found.append(CommitMessage(commit, source, at, name, request.title, (request.body or "").replace("\r\n", "\n")))
    return found
