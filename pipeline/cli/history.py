"""`nightcap log` and `nightcap undo`."""

from typing import Annotated

import typer

from pipeline.api import clock, open_store
from pipeline.cli.output import Json, emit, say
from pipeline.cli.report import change_lines
from pipeline.owner import history
from pipeline.owner.changes import require_owner


def log(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to show.")] = 20, json: Json = False
) -> None:
    """Show what each run and command changed, newest first."""
    commits = open_store().repository.log(limit)
    if json:
        return emit([{"id": c.id, "at": c.at, "title": c.title, "lines": c.lines} for c in commits])
    for commit in commits:
        say(f"{commit.id}  {commit.at:%Y-%m-%d %H:%M} UTC  {commit.title}", bold=True)
        say("".join(f"  {line}\n" for line in commit.lines or ["No entry changed."]))
    return None if commits else say("Memory has no history yet.")


def undo(
    change: Annotated[str | None, typer.Argument(help="An id from `nightcap log`. Default: the latest change.")] = None,
    json: Json = False,
) -> None:
    """Take back a run, a command or a hand edit. Repeat it to go further back."""
    require_owner("undo a change")
    undone = history.undo(open_store(), change, clock())
    commit = undone.commit
    if json:
        return emit({"undone": commit.id, "changes": undone.changes, "kept": undone.kept})
    say(f"Undid {'part of ' if undone.kept else ''}{commit.id} ({commit.title}, {commit.at:%Y-%m-%d %H:%M} UTC).")
    for line in change_lines(undone.changes):
        say(line)
    if undone.kept:
        say("\n".join(["This could not be taken back:", *change_lines(undone.kept)]), color="yellow")
    return None
