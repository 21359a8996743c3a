"""Runs a program so that nothing it starts outlives the call or this process, and reads what it printed."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.models.base import Fatal, ModelError, Transient
from pipeline.models.failures import excerpt, is_out_of_quota, refusal, timed_out
from pipeline.models.programs import back_end

# The group's leader waits on a pipe that only we hold, so it wakes up even if we die of SIGKILL.
_WATCH = 'read _; rm -rf -- "$0"; kill -KILL 0'
_MOST_OUTPUT = 20_000_000
_LOGGED_OUT = re.compile(r"(?i)not logged in|/login|codex login|(?:sign|log) in again|unauthorized|to authenticate")
_TOO_OLD = re.compile(r"(?i)unknown option|unexpected argument|unrecognized subcommand")
_BUSY = re.compile(
    r"(?i)high demand|overloaded|at capacity|disconnected|connect|timed out|rate limit|limiting requests"
)


@dataclass(frozen=True, slots=True)
class Finished:
    code: int
    out: str
    err: str


@dataclass(frozen=True, slots=True)
class Workplace:
    """A private folder and a process group, both gone after the `with` block."""

    folder: Path
    group: int
    seconds: float
    started: float

    def run(self, command: Sequence[str], env: Mapping[str, str], stdin: str = "") -> Finished:
        # Files, not pipes: a child that keeps a pipe open would hold us up after the program has ended.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            given.write(stdin.encode("utf-8", "replace"))
            given.seek(0)
            try:
                code = subprocess.call(
                    command,
                    stdin=given,
                    stdout=out,
                    stderr=err,
                    cwd=self.folder / "empty",
                    env=env,
                    process_group=self.group,
                    timeout=self.started + self.seconds - time.monotonic(),
                )
            except subprocess.TimeoutExpired:
                raise timed_out(self.seconds) from None
            except OSError as error:
                raise Fatal(f"{command[0]} cannot be run: {error.strerror}", "Install it again.") from None
            out.seek(0)
            err.seek(0)
            return Finished(code, *(file.read(_MOST_OUTPUT).decode("utf-8", "replace") for file in (out, err)))


@contextmanager
def workplace(seconds: float) -> Iterator[Workplace]:
    with (
        tempfile.TemporaryDirectory(prefix="nightcap-", ignore_cleanup_errors=True) as folder,
        subprocess.Popen(["/bin/sh", "-c", _WATCH, folder], stdin=subprocess.PIPE, process_group=0) as leader,
    ):
        try:
            Path(folder, "empty").mkdir()
            yield Workplace(Path(folder), leader.pid, seconds, time.monotonic())
        finally:
            with suppress(ProcessLookupError):
                os.killpg(leader.pid, signal.SIGKILL)


def json_lines(text: str) -> list[dict[str, Any]]:
    found = []
    for line in text.split("\n"):
        with suppress(ValueError):
            value = json.loads(line)
            found += [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]
    return found


def last_words(done: Finished) -> str:
    lines = [line for line in f"{done.out}\n{done.err}".splitlines() if line and not line.startswith(("{", "WARNING"))]
    return " ".join(lines[-8:]) or f"exit status {done.code} and no answer"


def complaint(name: str, said: str, status: int | None = None) -> ModelError:
    """The error for what the program said when it failed."""
    if not status and (found := re.search(r"(?:status:?|API Error:) ([45]\d\d)\b", said)):
        status = int(found[1])
    # First, because a message about a limit often suggests logging in to another account.
    if is_out_of_quota(said):
        return refusal(status, said)
    if status == 401 or _LOGGED_OUT.search(said):
        return Fatal(f"{name} is not logged in ({excerpt(said)})", back_end(name).LOGIN)
    if _TOO_OLD.search(said):
        return Fatal(f"this {name} is too old to run with its tools off ({excerpt(said)})", "Upgrade it.")
    error = refusal(status, said)
    if type(error) is ModelError and not status:
        return (Transient if _BUSY.search(said) else ModelError)(f"{name} failed: {excerpt(said)}")
    return error
