"""Runs the command in a scratch HOME with a cleared environment."""

import gc
import json
import os
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import tomlkit
from hypothesis import HealthCheck, settings

from tests.in_process import in_process
from tests.scratch import prefer_memory
from tests.scripted import Models
from tests.server import ScriptedServer

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
PROGRAM = str(Path(sys.executable).with_name("nightcap"))
START = datetime(2026, 3, 2, 9, tzinfo=UTC)

# Property tests are seeded, and never depend on the machine's speed.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

needs_shared = pytest.mark.skipif(not (SHARED / "corpora").is_dir(), reason="the outside corpora are not present")


def pytest_configure():
    prefer_memory()
    os.environ["TZ"] = "UTC"
    time.tzset()
    # As in the command itself: the libraries leave a million objects that the collector would search again and again.
    gc.set_threshold(200_000)


def pytest_sessionfinish():
    # pytest ends with several full collections, which take seconds.
    gc.freeze()


def day(number, hours=0):
    return START + timedelta(days=number, hours=hours)


class Nightcap:
    """One person's machine: a HOME, a folder of transcripts and a project."""

    def __init__(self, folder):
        self.user = folder / "user"
        self.home = self.user / ".nightcap"
        self.transcripts = folder / "transcripts"
        self.project = folder / "shop"
        for path in (self.user, self.transcripts, self.project / ".git"):
            path.mkdir(parents=True)
        self.env = {"HOME": str(self.user), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC"}
        self.command = [PROGRAM]
        self.real_process = False
        """Set it where the process is the point: its start, locale or streams, or a command run from a thread."""

    def __call__(self, *arguments, code=0, stdin="", env=None, cwd=None):
        command, env, cwd = [*self.command, *map(str, arguments)], self.env | (env or {}), cwd or self.project
        if self.real_process or self.command != [PROGRAM] or threading.current_thread() != threading.main_thread():
            done = subprocess.run(
                command, input=stdin, env=env, cwd=cwd, capture_output=True, encoding="utf-8", timeout=100
            )
        else:
            done = in_process(command, stdin, env, cwd)
        assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def configure(self, **settings):
        self.home.mkdir(exist_ok=True)
        settings.setdefault("sources", [{"type": "messages", "path": str(self.transcripts)}])
        (self.home / "config.toml").write_text(tomlkit.dumps(settings))

    def session(self, name, *turns, at=START, cwd=None):
        """Write, or add to, a transcript. A turn is the person's text, or a dict in the `messages` format."""
        with (self.transcripts / f"{name}.jsonl").open("a", encoding="utf-8") as file:
            for index, turn in enumerate(turns):
                line = {"role": "user", "content": turn} if isinstance(turn, str) else turn
                when = (at + timedelta(seconds=index)).isoformat()
                print(json.dumps({"timestamp": when, "cwd": str(cwd or self.project)} | line), file=file)

    def run(self, now, *arguments, **options):
        return self.json("run", "--now", now.isoformat(), *arguments, **options)

    def texts(self, state="active"):
        return sorted(entry["text"] for entry in self.json("list", "--all") if entry["state"] == state)

    def context(self, cwd=None):
        return self("context", "--cwd", cwd or self.project).stdout

    def memory_file(self):
        (path,) = self.home.glob("memory/projects/shop-*/MEMORY.md")
        return path


@pytest.fixture
def nightcap(tmp_path):
    return Nightcap(tmp_path)


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path_factory, monkeypatch):
    """No test can reach the real agent homes or keys, even when it calls the package directly."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_TOKEN")) or name.startswith(
            (
                "CODEX",
                "CLAUDE",
                "HERMES",
                "NIGHTCAP",
                "OPENAI",
                "ANTHROPIC",
                "XDG_",
                "OPENCODE",
                "PI_",
                "COPILOT",
                "GEMINI",
            )
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture
def models(nightcap):
    """Scripted models for both phases, already in the config. `models.use(...)` changes other settings."""
    script = Models()
    with ScriptedServer(script) as server:

        def use(extract=None, consolidate=None, **settings):
            shared = {"api_base": server.url, "attempts": 1}
            nightcap.configure(
                extract={"model": "openai/small"} | shared | (extract or {}),
                consolidate={"model": "openai/large"} | shared | (consolidate or {}),
                **settings,
            )

        script.server, script.requests, script.use = server, server.requests, use
        use()
        yield script


def outcomes(report):
    return {session["id"]: session["outcome"] for session in report["sessions"]}


def changes(report):
    return sorted(change["change"] for change in report["changes"])


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
