"""The commands that show entries and their history: `view`, `list`, `show` and `log`."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from pipeline.app import App
from pipeline.app.looking import Shown
from pipeline.cli.output import Id, Json, Now, chosen_folder, emit, hanging, say, warn
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import REPEAT, Entry
from pipeline.memory.markdown import topic_of
from pipeline.memory.review import awaits_review, plainly
from pipeline.memory.sightings import sessions_of
from pipeline.text.clean import one_line, plural


def describe(entry: Entry) -> str:
    """Most entries are active and stated, so only the others say what they are."""
    notes: list[str] = [note for note in (entry.state, entry.authority) if note not in ("active", "stated")]
    notes += filter(None, ["pinned" * entry.pinned, entry.flag])
    title, newline, steps = entry.text.partition("\n")
    return f"{entry.id}  {title}" + (f"  ({', '.join(notes)})" if notes else "") + newline + steps


def place(scope: str, root: str | None) -> str:
    return f"{scope}  {'(all projects)' if scope == GLOBAL else root or ''}".rstrip()


def evidence_lines(entry: Entry) -> Iterator[str]:
    for item in entry.evidence:
        origin = ", ".join(filter(None, [f"{item.at:%Y-%m-%d}", item.speaker, item.source * (item.speaker != "model")]))
        lacking = "the same words" if item.speaker == REPEAT else "purged"
        yield f"{origin}: “{one_line(item.quote)}”" if item.quote else f"{origin}: ({lacking})"
        if item.asked:
            yield f"  in answer to “{item.asked}”"


def view(
    demo: Annotated[bool, typer.Option("--demo", help="Show the memory of `replay`'s samples, not yours.")] = False,
    open_: Annotated[bool, typer.Option("--open/--no-open", help="Open the browser.")] = True,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="On 127.0.0.1. 0 takes a free one.")] = 0,
) -> None:
    """See what your agents know, and change it, in the browser. From an agent's shell, it is read-only."""
    from pipeline.page.server import serve

    serve(port, demo=demo, browser=open_)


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
    found = App().entries(" ".join(words or ()), everything=everything, cwd=cwd and chosen_folder(cwd))
    warn(*map(str, found.stored.problems()))
    if json:
        return emit(found)
    for scope, topics in found.topics.items():
        say(place(scope, found.stored.scopes[scope].root), bold=True)
        for topic, listed in topics.items():
            say(f"  {topic}", color="cyan")
            say(*(hanging(f"    {describe(entry)}", 14) for entry in listed))
        say()
    if found.entries:
        total = f"{plural(len(found.entries), 'entry')}."
    elif words or cwd:
        total = "No entry matches." if words else "No entry applies there."
    else:
        total = "No active entries. `nightcap run` learns some, and `nightcap remember` adds one."
    waiting = sum(map(awaits_review, found.stored.entries()))
    return say(total + (f" Waiting for `nightcap review`: {waiting:,}." if waiting else ""))


def _how_often(times: Sequence[datetime]) -> str:
    return f"{plural(len(times), 'time')}, last on {max(times):%Y-%m-%d}" if times else ""


def _rows(shown: Shown) -> Iterator[tuple[str, str]]:
    entry, lineage = shown.entry, shown.lineage
    yield "Scope", place(entry.scope, shown.root)
    yield "Topic", f"{topic_of(entry)} ({entry.kind})" if entry.text else ""
    yield "State", ", ".join(filter(None, [entry.state, "pinned" * entry.pinned, plainly(entry.reason)]))
    yield "Authority", f"{entry.authority}{', protected' * entry.protected}"
    yield "Error", entry.trigger
    if entry.evidence and (entry.trigger or entry.kind == "habit"):
        times = [item.at for item in entry.evidence if item.turn or item.speaker == REPEAT]
        days = sorted({f"{at:%Y-%m-%d}" for at in times or [entry.said]})
        when = f"on {days[0]}" if len(days) == 1 else f"from {days[0]} to {days[-1]}"
        yield "Met" if entry.trigger else "Asked for", f"in {plural(sessions_of(entry), 'session')}, {when}"
    yield from (("" if index else "Said", line) for index, line in enumerate(evidence_lines(entry)))
    groups = {
        "Made from": lineage.made_from,
        "Replaces": lineage.replaces,
        "Before that": lineage.earlier,
        "Replaced by": lineage.became,
        "Overrides": lineage.overrides,
        "Rival of": lineage.rivals,
    }
    yield from ((label, f"{e.id}  {e.text or '(purged)'}") for label, others in groups.items() for e in others)
    yield "Aliases", " ".join(entry.aliases) if entry.text else ""
    for check in entry.checks:
        yield "Check", f"{check.kind}: {check.target} {check.expect}".strip() + " (not approved)" * (not check.approved)
    yield from (("When", str(moment)) for moment in entry.moments)
    yield "Flag", entry.flag
    yield "Delivered", f"{_how_often(shown.deliveries)} (in the last 30 days)" if shown.deliveries else ""
    yield from (("Moments", str(each)) for each in shown.benefit.moments)
    yield from (("Repeated", f"by you in {plural(e.sessions, 'session')} that had it") for e in shown.benefit.repeated)
    yield "Cited", _how_often([at for _, at in shown.citations]) or "never"
    yield "Command run", _how_often([at for _, at in shown.uses])
    if shown.days_left is not None:
        yield "Expires", f"in {plural(shown.days_left, 'day')}, unless used or said again"


def show(id_: Id, now: Now = None, json: Json = False) -> None:
    """Show an entry with its quotes, lineage and use."""
    shown = App(clock=now).show(id_)
    if json:
        return emit(shown)
    say(hanging(f"{shown.entry.id}  {shown.entry.text or '(purged)'}", 10), bold=True)
    return say(*(hanging(f"  {label:<12}{value}".rstrip(), 14) for label, value in _rows(shown) if value))


def log(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to show.")] = 20, json: Json = False
) -> None:
    """Show what each run and command changed, newest first."""
    commits = App().log(limit)
    if json:
        return emit(commits)
    for commit in commits:
        say(f"{commit.id}  {commit.at:%Y-%m-%d %H:%M} UTC  {commit.title}", bold=True)
        say(*(f"  {line}" for line in commit.lines or ["No entry changed."]), "")
    return None if commits else say("Memory has no history yet.")
