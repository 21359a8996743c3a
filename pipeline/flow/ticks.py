"""Keeps a timer's frequent ticks cheap: says until when they can be skipped, and when one has cause to sync."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any

from pipeline.errors import NightcapError
from pipeline.home import tick
from pipeline.home.paths import Home, write_file
from pipeline.report import Run
from pipeline.store.git import Repository

# Even when no file changed, a whole run comes this often. It finds sessions in new places, and runs the checks.
LONGEST_IDLE = timedelta(minutes=30)
# The wait between two syncs that have no cause, and after work that failed. An hourly timer passes it each time.
REST = timedelta(minutes=45)
_OWN_FILES = ("config.toml", "env", "format", "ledger.duckdb", "connections.json", "projects.json", "purging")


def _last_note(home: Home) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((home.root / tick.NOTE).read_bytes()))
    return {}


def _note(home: Home, now: datetime, until: datetime, code: int, watched: Iterable[str] = (), **more: object) -> None:
    places = dict.fromkeys(map(str, [*(home.root / name for name in _OWN_FILES), *watched]))
    memory = [home.memory, home.memory / "projects", *home.memory.glob("projects/*")]
    folders = [*map(str, memory), *filter(os.path.isdir, places)]
    note = {"at": now.timestamp(), "until": until.timestamp(), "exit": code, "files": [*places], "folders": folders}
    with suppress(OSError):
        note = _last_note(home) | note | more | {"mark": tick.fingerprint(places, folders)}
        write_file(home.root / tick.NOTE, json.dumps(note).encode())


def note_failure(home: Home, now: datetime, error: NightcapError) -> None:
    """Until the owner changes something, the same failure is not repeated at every tick."""
    if home.root.is_dir():
        _note(home, now, now + REST, error.exit_code)


def note_run(run: Run) -> None:
    report, due = run.report, [session for session in run.report.sessions if session.due]
    stuck = any(s.outcome == "failed" or s.waits for s in due) and all(s.outcome in ("failed", "skipped") for s in due)
    prompts = [str(phase.prompt) for phase in (run.config.extract, run.config.consolidate) if phase.prompt]
    if report.errors or report.pending or stuck:
        # New sessions are not watched meanwhile, since each would try the failing provider again.
        return _note(run.home, run.now, run.now + REST, int(not report.ok), prompts)
    until = min([run.now + LONGEST_IDLE, *run.outlook.times])
    return _note(run.home, run.now, until, 0, [*prompts, *run.outlook.places])


@contextmanager
def syncing(run: Run, is_tick: bool) -> Iterator[None]:
    """Takes in the other machines' entries first, so that none is learned twice, and sends ours afterwards."""
    if not (run.home.root / "sync.json").exists():
        yield
        return
    from pipeline.sync.session import sync_in_run

    def head() -> str | None:
        with suppress(NightcapError):
            return Repository(run.home.memory).head()
        return None

    at, reached, sent = _last_note(run.home).get("synced") or (0, False, None)
    if not is_tick or not 0 <= run.now.timestamp() - at < REST.total_seconds():
        at, reached = run.now.timestamp(), sync_in_run(run)
        sent = head()
    yield
    if reached and (not is_tick or head() != sent):
        at, reached = run.now.timestamp(), sync_in_run(run)
    run.outlook.times.append(datetime.fromtimestamp(at, run.now.tzinfo) + REST)
    _note(run.home, run.now, run.now, 0, synced=(at, reached, head() if reached else sent))
