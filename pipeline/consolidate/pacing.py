"""Spaces out the attempts of a Phase 2 that keeps failing, since each one costs money."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pipeline.consolidate.phase import Filing
from pipeline.job import Job
from pipeline.store.ledger import Ledger, open_ledger

FREE_TRIES = 3
_NOTE = "consolidate_failures"


def _failures(job: Job, ledger: Ledger) -> tuple[int, float]:
    """How many runs in a row have failed with the present settings, and when the last one did."""
    note = ledger.note(_NOTE)
    return (
        (note["count"], note["at"]) if note and note["config"] == job.config.consolidate.model_dump_json() else (0, 0)
    )


def must_wait(job: Job) -> bool:
    with open_ledger(job.home) as ledger:
        count, at = _failures(job, ledger)
    until = at + 3600 * min(2 ** min(count - FREE_TRIES + 1, 5), 24)
    if count < FREE_TRIES or job.now.timestamp() >= until:
        return False
    when = f"{datetime.fromtimestamp(until, UTC):%Y-%m-%d %H:%M} UTC"
    job.report.errors.append(f"Phase 2 has failed {count} times, and waits until {when} or a change to [consolidate].")
    return True


def record(job: Job, ledger: Ledger, filings: Sequence[Filing]) -> None:
    if filings:
        count = _failures(job, ledger)[0] + 1 if all(filing.failed for filing in filings) else 0
        ledger.set_note(
            _NOTE, {"count": count, "at": job.now.timestamp(), "config": job.config.consolidate.model_dump_json()}
        )
