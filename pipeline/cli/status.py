"""`nightcap status`."""

from pipeline.api import clock, open_store
from pipeline.cli.options import Now
from pipeline.cli.output import Json, emit, say, warn
from pipeline.cli.report import spent
from pipeline.health import status as gathering
from pipeline.text.clean import plural


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def status(now: Now = None, json: Json = False) -> None:
    """Show the last run, what waits, what will expire and what was spent."""
    found = gathering.status(open_store(), clock(now))
    if json:
        return emit(found)
    last, budget = found.last_run, found.budget
    ended = "" if not last else "ok" if last["ok"] else f"failed: {last['error']}"
    sections = {
        "Home": [found.home],
        "Models": [f"{found.models['extract']}, then {found.models['consolidate']}"],
        "Last run": [f"{last['at'][:16].replace('T', ' ')} UTC, {ended}" if last else "never: try `nightcap run`"],
        "Sessions": [f"{count:,}  {reason}" for reason, count in found.sessions.items()],
        "Pending": [plural(found.pending, "raw memory")] * bool(found.pending),
        "Entries": [f"{scope}: {_counts(counts)}" for scope, counts in found.entries.items()] or ["none"],
        "To review": [f"{found.to_review}: see `nightcap review`"] * bool(found.to_review),
        "Flagged": [f"{found.flagged}: see `nightcap list`"] * bool(found.flagged),
        "Last cited": [f"{found.last_cited:%Y-%m-%d}" if found.last_cited else "never"],
        "Expiring": [f"{e.id}  in {plural(e.days_left, 'day')}  {e.text}" for e in found.expiring[:10]]
        + [f"…and {len(found.expiring) - 10} more"] * (len(found.expiring) > 10),
        "Today": [f"{spent(found.today)}, of ${budget['daily_usd']:.2f} and {budget['daily_tokens']:,} tokens"],
        "Spend": [
            f"{row.day}  {row.phase:<11}  {row.model}  {row.input_tokens + row.output_tokens:,} tokens  ${row.usd:.4f}"
            for row in found.spend
        ],
    }
    for label, lines in sections.items():
        for index, line in enumerate(lines):
            say(f"{'' if index else label:<12}{line}")
    for problem in found.problems:
        warn(problem)
    return None
