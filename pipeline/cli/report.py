"""Words a run's report."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pipeline.memory.changes import Change, by_scope
from pipeline.run.state import Report, Spend
from pipeline.text.clean import plural

MOST_LINES = 40
HOW_TO_RESTORE = "Archived entries can still be recalled. `nightcap restore --dropped` brings these back."
# What leaves memory, or is kept out of it, is always named.
_ALWAYS_SHOWN = ("superseded", "overridden", "forgotten", "archived", "declined")


def spent(spend: Spend) -> str:
    return (
        f"{plural(spend.calls, 'call')}, {plural(spend.input_tokens + spend.output_tokens, 'token')}, ${spend.usd:.4f}"
    )


def change_lines(changes: Sequence[Change], everything: bool = True) -> Iterator[str]:
    sightings = [change for change in changes if change.change == "sighted" and not everything]
    changes = [change for change in changes if change.change != "sighted" or everything]
    shown = [c for i, c in enumerate(changes) if everything or i < MOST_LINES or c.change in _ALWAYS_SHOWN]
    yield from by_scope(shown)
    if len(shown) < len(changes):
        yield f"…and {len(changes) - len(shown):,} more: see `nightcap log`."
    if sightings:
        yield f"Possible lessons or habits, kept if they recur: {len(sightings):,}."


def expired(report: Report) -> list[Change]:
    return [change for change in report.changes if change.change == "archived"]


def _session_lines(report: Report, verbose: bool) -> Iterator[str]:
    counts = Counter("due" if report.dry_run and s.due else s.outcome for s in report.sessions)
    parts = [f"{counts[name]:,} {name}" for name in ("due", "extracted", "empty", "failed", "skipped") if counts[name]]
    yield f"Sessions: {', '.join(parts) or 'none found'}."
    dropped = report.not_kept if verbose else report.not_kept[:MOST_LINES]
    yield from (f"  not kept from {item.session}: {item.text}  ({item.reason})" for item in dropped)
    if len(dropped) < len(report.not_kept):
        yield f"  …and {len(report.not_kept) - len(dropped):,} more not kept: use --json."
    listed = [s for s in report.sessions if verbose or s.outcome == "failed" or (report.dry_run and s.due)]
    yield from (f"  {s.id}  {s.reason}" for s in (listed if verbose else listed[:MOST_LINES]))
    if not verbose:
        if len(listed) > MOST_LINES:
            yield f"  …and {len(listed) - MOST_LINES:,} more: use --verbose."
        skipped = (s for s in report.sessions if s.outcome == "skipped" and not (report.dry_run and s.due))
        reasons = Counter(session.cause for session in skipped)
        yield from (f"  {count:,} skipped: {reason}" for reason, count in reasons.most_common())


def report_lines(report: Report, verbose: bool = False, overview: Sequence[str] = ()) -> Iterator[str]:
    """An `overview` of memory takes the place of the list of additions."""
    yield from _session_lines(report, verbose)
    if report.dry_run:
        estimate = f"Reading the sessions would take about {spent(report.spend)}. Filing what is found costs more."
        yield estimate if report.spend.calls else "Reading the sessions would take no model call."
    else:
        changes = [c for c in report.changes if verbose or not overview or c.change in _ALWAYS_SHOWN]
        yield from change_lines(changes, verbose) if report.changes or overview else ["Memory is unchanged."]
        yield from overview
        yield f"Spent: {spent(report.spend)}."
    yield from map(str, report.replaced)
    if expired(report):
        yield HOW_TO_RESTORE
    if report.pending:
        yield f"Found, and left for a later run to file: {plural(report.pending, 'raw memory')}."
    if not overview and any(change.change in ("proposed", "competing", "questioned") for change in report.changes):
        yield "`nightcap review` shows what was held back or questioned."
