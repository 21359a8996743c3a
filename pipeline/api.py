"""The operations that the Python API offers and the commands share."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import msgspec

from pipeline.config import load_config, load_keys
from pipeline.connect.refresh import refresh
from pipeline.errors import UsageError
from pipeline.flow.options import Options
from pipeline.flow.steps import run_once
from pipeline.home.paths import Home
from pipeline.home.project import project_root
from pipeline.memory.entry import TOMBSTONES, Entry
from pipeline.owner import changes as owner
from pipeline.recall import index
from pipeline.recall.choice import recall
from pipeline.recall.context import context
from pipeline.run.state import Progress, Report, Run
from pipeline.store.memory import Store, StoredMemory
from pipeline.text.clean import fold

Folder = str | os.PathLike[str]


def clock(now: datetime | None = None) -> datetime:
    """In UTC. A time without a zone is taken to be in UTC already."""
    now = now or datetime.now(UTC)
    return now.astimezone(UTC) if now.tzinfo else now.replace(tzinfo=UTC)


def _deliver(home: Home) -> None:
    index.refresh(home)
    for warning in refresh(home):
        logging.getLogger("nightcap").warning("warning: %s", warning)


def open_store(home: Home | None = None) -> Store:
    home = home or Home()
    return Store(home, load_config(home), after_edit=_deliver)


@contextmanager
def editing(title: str, now: datetime, home: Home | None = None) -> Iterator[StoredMemory]:
    """Change memory as one commit."""
    with open_store(home).edit(title, now) as stored:
        yield stored


def _run_in_sync(run: Run, options: Options) -> Report:
    """Take in the other machines' entries first, so that none is learned twice, and send ours afterwards."""
    from pipeline.sync.session import sync_in_run

    reached = sync_in_run(run)
    report = run_once(run, options)
    if reached:
        sync_in_run(run)
    return report


def start_run(
    home: Home, now: datetime | None, options: Options, dry: bool = False, progress: Progress | None = None
) -> Report:
    config, now = load_config(home), clock(now)
    run = Run(home, config, now, Report(now), progress or (lambda step, done, total: None))
    if dry:
        from pipeline.flow.dry_run import dry_run

        return dry_run(run, options)
    load_keys(home)
    report = _run_in_sync(run, options) if (home.root / "sync.json").exists() else run_once(run, options)
    index.refresh(home)
    report.warnings += refresh(home)
    return report


def root_of(cwd: Folder) -> str:
    folder = os.path.abspath(os.path.expanduser(cwd))
    if os.path.isfile(folder):
        raise UsageError(f"{folder} is a file", "Give the project's folder.")
    return project_root(folder)


def matching(stored: StoredMemory, words: str, everything: bool) -> list[Entry]:
    shown = (e for e in stored.entries() if e.state == "active" or (everything and e.state not in TOMBSTONES))
    wanted = fold(words).split()
    return [e for e in shown if all(word in fold(f"{e.id} {e.text}") for word in wanted)]


def as_json(entry: Entry) -> dict[str, Any]:
    fields = ("id", "text", "scope", "authority", "state", "kind", "topic", "pinned", "reason", "flag")
    return {name: getattr(entry, name) for name in fields} | {"said": entry.said.isoformat()}


class Memory:
    """One Nightcap home. Results are plain data, in the same shapes as the commands' `--json` output."""

    def __init__(self, home: Folder | None = None) -> None:
        self._home = Home(home)

    def run(self, *, now: datetime | None = None, dry_run: bool = False) -> dict[str, Any]:
        """Do the main job once. Work that failed is in the result, whose `ok` is then false."""
        report = start_run(self._home, now, Options(), dry_run)
        return {"ok": report.ok, **msgspec.to_builtins(report)}

    def entries(self, words: str = "", *, everything: bool = False) -> list[dict[str, Any]]:
        """The active entries that hold all the words; with `everything`, those in other states too."""
        return [as_json(entry) for entry in matching(open_store(self._home).read(clock()), words, everything)]

    def context(self, cwd: Folder = ".", *, agent: str | None = None) -> str:
        """What an agent that starts in `cwd` is given."""
        return context(self._home, os.fspath(cwd), agent)

    def recall(self, text: str, cwd: Folder = ".") -> str:
        """The entries that bear on a question, a task or an error, as an agent in `cwd` is given them; or ""."""
        return recall(self._home, os.fspath(cwd), text)

    def remember(self, text: str, *, cwd: Folder | None = None, pin: bool = False) -> dict[str, Any]:
        """Add an entry to the project at `cwd`, or without one to all projects."""
        with editing("remember", now := clock(), self._home) as stored:
            return as_json(owner.remember(stored, text, None if cwd is None else root_of(cwd), now, pin=pin))

    def forget(self, id: str) -> dict[str, Any]:
        with editing("forget", now := clock(), self._home) as stored:
            return as_json(owner.forget(stored, id, now))
