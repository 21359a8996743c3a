"""Runs and times programs in a scratch HOME with a cleared environment."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from benchmarks.figure import Invalid, require
from benchmarks.synthetic import NOW

OURS = Path(sys.executable).with_name("nightcap")


@dataclass(frozen=True, slots=True)
class Timed:
    seconds: float
    processor_seconds: float
    peak_bytes: int
    stdout: bytes
    stderr: bytes

    def json(self) -> Any:
        return json.loads(self.stdout)


def fastest(repeats: int, *works: Callable[[], Timed]) -> list[Timed]:
    """Each work's best time. They take turns, so that a busy moment slows them alike."""
    rounds = [[work() for work in works] for _ in range(repeats)]
    return [min(tries, key=lambda timed: timed.seconds) for tries in zip(*rounds, strict=True)]


class Machine:
    def __init__(self, folder: Path, program: Path = OURS) -> None:
        self.folder, self.program = folder, program
        self.home, self.transcripts, self.project = folder / ".nightcap", folder / "transcripts", folder / "shop"
        for path in (self.home, self.transcripts, self.project / ".git"):
            path.mkdir(parents=True)
        self.env = {"HOME": str(folder), "PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8"}
        self.configure()

    def configure(self, **settings: object) -> None:
        settings.setdefault("sources", [{"type": "messages", "path": str(self.transcripts)}])
        (self.home / "config.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")

    def _timed(self, *command: str | Path, stdin: bytes = b"", env: Mapping[str, str] = {}) -> Timed:
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            given.write(stdin)
            given.seek(0)
            start = time.perf_counter()
            try:
                process = subprocess.Popen(
                    command, stdin=given, stdout=out, stderr=err, cwd=self.project, env={**self.env, **env}
                )
            except OSError as error:
                raise Invalid(f"{command[0]} cannot be run: {error.strerror}") from error
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            timed = Timed(seconds, usage.ru_utime + usage.ru_stime, peak, out.read(), err.read())
        said = (timed.stderr or timed.stdout)[-600:].decode(errors="replace")
        require(process.returncode == 0, f"{' '.join(map(str, command[:2]))} gave exit {process.returncode}: {said}")
        return timed

    def python(self, program: str, *arguments: str | Path) -> Timed:
        return self._timed(sys.executable, "-c", program, *arguments)

    def nightcap(self, *arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] = {}) -> Timed:
        return self._timed(self.program, *arguments, stdin=stdin, env=env)

    def run(self, **env: str) -> Timed:
        return self.nightcap("run", "--json", "--now", NOW.isoformat(), env=env)

    def first_run(self) -> Timed:
        config = (self.home / "config.toml").read_bytes()
        shutil.rmtree(self.home)
        self.home.mkdir()
        (self.home / "config.toml").write_bytes(config)
        return self.run()

    def entries(self) -> int:
        return len(self.nightcap("list", "--json").json())
