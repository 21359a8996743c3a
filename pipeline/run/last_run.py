"""Keeps word of a run that never reached its end. It is a file of its own, since the ledger may be what failed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pipeline.errors import NewerFormat
from pipeline.home.paths import Home
from pipeline.run.state import Run
from pipeline.store import locks
from pipeline.text.redact import redact


def _marker(home: Home) -> Path:
    return home.root / "run.unfinished"


def _note(run: Run, error: str | None) -> None:
    with suppress(OSError):
        _marker(run.home).touch(0o600)
        _marker(run.home).write_text(json.dumps({"at": run.now.isoformat(), "ok": False, "error": error}))


@contextmanager
def recording(run: Run) -> Iterator[None]:
    """The note is made before the work, so that a run that is killed leaves one too."""
    _note(run, None)
    try:
        yield
    except NewerFormat:
        _marker(run.home).unlink(missing_ok=True)
        raise
    except Exception as error:
        _note(run, redact(str(error)) or type(error).__name__)
        raise
    _marker(run.home).unlink(missing_ok=True)


def aborted(home: Home) -> dict[str, Any] | None:
    """The latest run, in the ledger's shape, if it stopped early. One that is still at work has not."""
    try:
        note: dict[str, Any] = json.loads(_marker(home).read_bytes())
        if note["error"] is None:
            with locks.running(home):
                note["error"] = "it was killed or interrupted before it finished"
    except (OSError, ValueError, locks.Busy):
        return None
    return note
