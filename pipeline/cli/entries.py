"""`nightcap list` and `nightcap show`."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from pipeline.api import as_json, clock, matching, open_store
from pipeline.cli.options import Id, Now
from pipeline.cli.output import Json, emit, say, warn
from pipeline.memory.entry import Entry
from pipeline.store.ledger import open_ledger
from pipeline.text.clean import plural


def describe(entry: Entry) -> str:
    notes = [entry.state] * (entry.state != "active") + ["pinned"] * entry.pinned + [entry.flag] * bool(entry.flag)
    return f"{entry.id}  {entry.authority:<8}  {entry.text}" + (f"  ({', '.join(notes)})" if notes else "")


def evidence_lines(entry: Entry) -> Iterator[str]:
    for item in entry.evidence:
        yield f"{item.at:%Y-%m-%d}, {item.speaker}, {item.source}: “{item.quote}”"


def list_(
    words: Annotated[list[str] | None, typer.Argument(help="Only entries that hold all of these.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also archived, stale and unreviewed entries.")] = False,
    json: Json = False,
) -> None:
    """List entries."""
    stored = open_store().read(clock())
    entries = matching(stored, " ".join(words or ()), everything)
    for problem in stored.lost.values():
        warn(problem)
    if json:
        return emit([as_json(entry) for entry in entries])
    for scope in dict.fromkeys(entry.scope for entry in entries):
        say(f"{scope}  {stored.scopes[scope].root or ''}".rstrip(), bold=True)
        say("\n".join(f"  {describe(entry)}" for entry in entries if entry.scope == scope))
    if not entries:
        say(
            "No entry matches."
            if words
            else "No entries yet. `nightcap run` learns some, and `nightcap remember` adds one."
        )
    return None


def show(id_: Id, now: Now = None, json: Json = False) -> None:
    """Show an entry with its quotes, lineage and citations."""
    store, now = open_store(), clock(now)
    stored = store.read(now)
    entry = stored.find(id_)
    with open_ledger(store.home) as ledger:
        usage, citations = ledger.usage(now), ledger.citations([entry.id, *entry.aliases])
    left = usage.time_left(entry, now, store.config.decay) if entry.state == "active" else None
    replaced = [other for other in stored.entries() if other.replaced_by == entry.id]
    if json:
        extra = {
            "replaces": [other.id for other in replaced],
            "citations": [{"session": session, "at": at} for session, at in citations],
            "last_cited": usage.last_cited(entry),
            "days_left": None if left is None else max(0, left.days),
        }
        return emit(msgspec.to_builtins(entry) | as_json(entry) | extra)
    others = {other.id: f"{other.id}  {other.text}" for other in stored.entries()}
    cited = f"{plural(len(citations), 'time')}, last on {citations[-1][1]:%Y-%m-%d}" if citations else "never"
    rows = [
        ("Scope", f"{entry.scope}  {stored.scopes[entry.scope].root or ''}"),
        ("State", ", ".join(filter(None, [entry.state, "pinned" * entry.pinned, entry.reason]))),
        ("Authority", f"{entry.authority}{', protected' * entry.protected}"),
        *(("Said", line) for line in evidence_lines(entry)),
        *(("Replaces", others[other.id]) for other in replaced),
        ("Replaced by", others.get(entry.replaced_by, "")),
        *(("Overrides", others.get(other, other)) for other in entry.overrides),
        *(("Rival of", others.get(other, other)) for other in entry.rivals),
        ("Aliases", " ".join(entry.aliases) if entry.text else ""),
        *(
            ("Check", f"{c.kind}: {c.target} {c.expect}".strip() + " (not approved)" * (not c.approved))
            for c in entry.checks
        ),
        ("Flag", entry.flag),
        ("Cited", cited),
        ("Expires", "" if left is None else f"in {plural(max(0, left.days), 'day')}, unless cited or said again"),
    ]
    say(f"{entry.id}  {entry.text or '(purged)'}", bold=True)
    return say("\n".join(f"  {label:<12}{value}".rstrip() for label, value in rows if value))
