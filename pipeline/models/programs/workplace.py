"""Runs a program so that nothing it starts outlives the call, or this process."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.models.base import Fatal
from pipeline.models.failures import timed_out

# The group's leader waits on a pipe that only we hold, so it wakes up even if we die of SIGKILL.
_WATCH = 'read _; rm -rf -- "$0"; kill -KILL 0'
_MOST_OUTPUT = 20_000_000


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
