"""Says how a run went: the wording of its report, `run.log`, and a note of a run that never reached its end."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pipeline.errors import NewerFormat, NightcapError
from pipeline.home.paths import Home, write_file
from pipeline.memory.changes import Change, by_scope
from pipeline.report import Report, Run, Spend
from pipeline.store import locks
from pipeline.text.clean import plural, visible
from pipeline.text.redact import redact


def _marker(home: Home) -> Path:
    """A file of its own, since the ledger may be what failed."""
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


MOST_LINES, LOG_BYTES = 40, 256_000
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


def _expired(report: Report) -> list[Change]:
    return [change for change in report.changes if change.change == "archived"]


def loss_lines(report: Report) -> Iterator[str]:
    """What even a quiet run must tell."""
    yield from map(str, report.replaced)
    if _expired(report):
        yield from (*change_lines(_expired(report)), HOW_TO_RESTORE)


def problem_lines(report: Report) -> list[str]:
    return [*(f"warning: {text}" for text in report.warnings[:MOST_LINES]), *(f"error: {e}" for e in report.errors)]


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
    if _expired(report):
        yield HOW_TO_RESTORE
    if report.pending:
        yield f"Found, and left for a later run to file: {plural(report.pending, 'raw memory')}."
    if not overview and any(change.change in ("proposed", "competing", "questioned") for change in report.changes):
        yield "`nightcap review` shows what was held back or questioned."


def _log(home: Home, lines: Sequence[str]) -> None:
    """An entry that says the same as the last takes its place. The oldest lines go when the log is full."""
    with suppress(OSError, NightcapError):
        home.prepare()
        said = redact(visible("\n".join(lines) or "Nothing was due.")).encode() + b"\n"
        text = home.log.read_bytes() if home.log.exists() else b""
        if text.endswith(b" UTC\n" + said):
            text = text[: -len(said)].rpartition(b"== ")[0]
        text += f"== {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC\n".encode() + said
        write_file(home.log, text if len(text) <= LOG_BYTES else text[-LOG_BYTES:].partition(b"\n")[2])


def log_run(home: Home, report: Report, is_tick: bool) -> None:
    """Most ticks only see a session grow."""
    did_something = report.changes or not report.ok or any(session.due for session in report.sessions)
    worth_telling = did_something if is_tick else report.eventful
    _log(home, [*(report_lines(report) if worth_telling else ()), *problem_lines(report)])


def log_failure(home: Home, error: NightcapError) -> None:
    _log(home, [f"error: {error}"])
