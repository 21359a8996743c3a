"""Joins the meter to the ledger: what was spent earlier today goes in, and each call comes out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import cast

from pipeline.home.paths import Home
from pipeline.models.base import Phase
from pipeline.models.call import Call
from pipeline.models.meter import Meter, read_journal
from pipeline.report import Run, Spend
from pipeline.store.ledger import CallRow, open_ledger


def _journal(home: Home) -> Path:
    return home.root / "spend.journal"


def calls_of(home: Home, now: datetime, days: int = 1) -> list[Call]:
    """The calls of the last UTC days, those of a run in progress or a killed one included."""
    until = datetime.combine(now.date(), time(), UTC) + timedelta(days=1)
    since = until - timedelta(days=days)
    unfolded = read_journal(_journal(home))
    with open_ledger(home) as ledger:
        rows = ledger.calls(since, until)
    calls = [Call(r.id, datetime.fromtimestamp(r.called_at, UTC), cast(Phase, r.phase), *r[3:]) for r in rows]
    return list({call.id: call for call in (*calls, *unfolded) if since <= call.at < until}.values())


def total(calls: Sequence[Call]) -> Spend:
    tokens = sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)
    return Spend(len(calls), *tokens, round(sum(call.usd for call in calls), 6))


def _fold_journal(home: Home) -> None:
    if calls := read_journal(_journal(home)):
        rows = [
            CallRow(c.id, c.at.timestamp(), c.phase, c.model, c.input_tokens, c.output_tokens, c.usd, c.ok)
            for c in calls
        ]
        with open_ledger(home, write=True) as ledger:
            ledger.save_calls(rows)
        _journal(home).unlink()


@contextmanager
def metering(run: Run, meter: Meter | None = None) -> Iterator[Meter]:
    """The run's meter. One that is passed in spans several runs, and keeps its own record."""
    meter = meter or Meter(run.config.budget, calls_of(run.home, run.now), _journal(run.home), run.now)
    earlier = {call.id for call in meter.calls}
    try:
        yield meter
    finally:
        run.report.spend = total([call for call in meter.calls if call.id not in earlier])
        _fold_journal(run.home)
