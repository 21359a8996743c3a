"""`nightcap list` and `nightcap show`."""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from pipeline.api import as_json, clock, matching, open_store
from pipeline.cli.options import Id, Now
from pipeline.cli.output import Json, emit, say, warn
from pipeline.cli.scope import chosen_root
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry
from pipeline.memory.markdown import topic_of
from pipeline.memory.review import awaits_review
from pipeline.memory.sightings import sessions_of
from pipeline.owner.lineage import Lineage, lineage
from pipeline.owner.listing import by_topic, for_project
from pipeline.recall.conversations import times_delivered
from pipeline.store.ledger import open_ledger
from pipeline.store.memory import StoredMemory
from pipeline.text.clean import plural

Row = tuple[str, str]


def describe(entry: Entry) -> str:
    """Most entries are active and stated, so only the others say what they are."""
    notes: list[str] = [note for note in (entry.state, entry.authority) if note not in ("active", "stated")]
    notes += filter(None, ["pinned" * entry.pinned, entry.flag])
    return f"{entry.id}  {entry.text}" + (f"  ({', '.join(notes)})" if notes else "")


def place(stored: StoredMemory, scope: str) -> str:
    return f"{scope}  {'(all projects)' if scope == GLOBAL else stored.scopes[scope].root or ''}".rstrip()


def evidence_lines(entry: Entry) -> Iterator[str]:
    for item in entry.evidence:
        origin = ", ".join(filter(None, [f"{item.at:%Y-%m-%d}", item.speaker, item.source]))
        yield f"{origin}: “{item.quote}”" if item.quote else f"{origin}: (purged)"
        if item.asked:
            yield f"  in answer to “{item.asked}”"


def hanging(line: str, indent: int) -> str:
    """Wrapped for a terminal. For a pipe it stays one line, so that it can be searched."""
    if not sys.stdout.isatty():
        return line
    width = max(shutil.get_terminal_size().columns, 2 * indent)
    return textwrap.fill(line, width, subsequent_indent=" " * indent, break_on_hyphens=False, break_long_words=False)


def list_(
    words: Annotated[list[str] | None, typer.Argument(help="Only entries that hold all of these.")] = None,
    cwd: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Only what applies in this folder: its project's and global.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also archived, stale, superseded, unreviewed and sighted entries.")
    ] = False,
    json: Json = False,
) -> None:
    """List entries by project and topic."""
    stored = open_store().read(clock())
    entries, waiting = (
        matching(stored, " ".join(words or ()), everything),
        list(filter(awaits_review, stored.entries())),
    )
    if cwd and (root := chosen_root(cwd)):
        entries = for_project(stored, entries, root)
    for problem in stored.problems():
        warn(str(problem))
    if json:
        return emit([as_json(entry) for entry in entries])
    for scope, topics in by_topic(stored, entries).items():
        say(place(stored, scope), bold=True)
        for topic, listed in topics.items():
            say(f"  {topic}", color="cyan")
            say("\n".join(hanging(f"    {describe(entry)}", 14) for entry in listed))
        say()
    if entries:
        total = f"{plural(len(entries), 'entry')}."
    elif words or cwd:
        total = "No entry matches." if words else "No entry applies there."
    else:
        total = "No active entries. `nightcap run` learns some, and `nightcap remember` adds one."
    return say(total + (f" Waiting for `nightcap review`: {len(waiting):,}." if waiting else ""))


def _recurrence_rows(entry: Entry) -> Iterator[Row]:
    yield "Error", entry.trigger
    if entry.evidence and (entry.trigger or entry.kind == "habit"):
        days = sorted({f"{item.at:%Y-%m-%d}" for item in entry.evidence if item.turn} or {f"{entry.said:%Y-%m-%d}"})
        when = f"on {days[0]}" if len(days) == 1 else f"from {days[0]} to {days[-1]}"
        yield "Met" if entry.trigger else "Asked for", f"in {plural(sessions_of(entry), 'session')}, {when}"


def _lineage_rows(entry: Entry, found: Lineage) -> Iterator[Row]:
    groups = {
        "Made from": found.made_from,
        "Replaces": found.replaces,
        "Before that": found.earlier,
        "Replaced by": found.became,
        "Overrides": found.overrides,
        "Rival of": found.rivals,
    }
    yield from ((label, f"{e.id}  {e.text or '(purged)'}") for label, others in groups.items() for e in others)
    yield "Aliases", " ".join(entry.aliases) if entry.text else ""


def _how_often(times: list[datetime]) -> str:
    return f"{plural(len(times), 'time')}, last on {max(times):%Y-%m-%d}" if times else ""


def show(id_: Id, now: Now = None, json: Json = False) -> None:
    """Show an entry with its quotes, lineage and use."""
    store, now = open_store(), clock(now)
    stored = store.read(now)
    entry = stored.find_exact(id_)
    found, ids = lineage(stored, entry), [entry.id, *entry.aliases]
    with open_ledger(store.home) as ledger:
        usage, citations, uses = ledger.usage(now), ledger.citations(ids), ledger.uses(ids)
    deliveries = [datetime.fromtimestamp(at, UTC) for at in times_delivered(store.home, ids)]
    left = usage.time_left(entry, now, store.config.decay) if entry.state == "active" else None
    if json:
        extra = {
            "replaces": [other.id for other in (*found.made_from, *found.replaces)],
            "sessions": sessions_of(entry),
            "citations": [{"session": session, "at": at} for session, at in citations],
            "uses": [{"session": session, "at": at} for session, at in uses],
            "deliveries": deliveries,
            "last_cited": usage.last_cited(entry),
            "days_left": None if left is None else max(0, left.days),
        }
        return emit(msgspec.to_builtins(entry) | as_json(entry) | extra)
    checks = (f"{c.kind}: {c.target} {c.expect}".strip() + " (not approved)" * (not c.approved) for c in entry.checks)
    rows = [
        ("Scope", place(stored, entry.scope)),
        ("Topic", f"{topic_of(entry)} ({entry.kind})" if entry.text else ""),
        ("State", ", ".join(filter(None, [entry.state, "pinned" * entry.pinned, entry.reason]))),
        ("Authority", f"{entry.authority}{', protected' * entry.protected}"),
        *_recurrence_rows(entry),
        *(("" if index else "Said", line) for index, line in enumerate(evidence_lines(entry))),
        *_lineage_rows(entry, found),
        *(("Check", check) for check in checks),
        ("Flag", entry.flag),
        ("Delivered", f"{_how_often(deliveries)} (in the last 30 days)" if deliveries else ""),
        ("Cited", _how_often([at for _, at in citations]) or "never"),
        ("Command run", _how_often([at for _, at in uses])),
        ("Expires", "" if left is None else f"in {plural(max(0, left.days), 'day')}, unless used or said again"),
    ]
    say(hanging(f"{entry.id}  {entry.text or '(purged)'}", 10), bold=True)
    return say("\n".join(hanging(f"  {label:<12}{value}".rstrip(), 14) for label, value in rows if value))
