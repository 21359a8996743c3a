"""Spaces out the attempts of a Phase 2 that keeps failing, since each one costs money."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pipeline.consolidate.phase import Consolidation
from pipeline.run.state import Run
from pipeline.store.ledger import Ledger, open_ledger

FREE_TRIES = 3
_NOTE = "consolidate_failures"


def _failures(run: Run, ledger: Ledger) -> tuple[int, float]:
    """How many runs in a row have failed with the present settings, and when the last one did."""
    note = ledger.note(_NOTE)
    return (
        (note["count"], note["at"]) if note and note["config"] == run.config.consolidate.model_dump_json() else (0, 0)
    )


def must_wait(run: Run) -> bool:
    with open_ledger(run.home) as ledger:
        count, at = _failures(run, ledger)
    until = at + 3600 * min(2 ** min(count - FREE_TRIES + 1, 5), 24)
    if count < FREE_TRIES or run.now.timestamp() >= until:
        return False
    when = f"{datetime.fromtimestamp(until, UTC):%Y-%m-%d %H:%M} UTC"
    run.report.errors.append(f"Phase 2 has failed {count} times, and waits until {when} or a change to [consolidate].")
    return True


def record(run: Run, ledger: Ledger, consolidations: Sequence[Consolidation]) -> None:
    if consolidations:
        count = _failures(run, ledger)[0] + 1 if all(consolidation.failed for consolidation in consolidations) else 0
        ledger.set_note(
            _NOTE, {"count": count, "at": run.now.timestamp(), "config": run.config.consolidate.model_dump_json()}
        )
