"""`nightcap log` and `nightcap undo`."""

from typing import Annotated

import typer

from pipeline.api import clock, open_store
from pipeline.cli.output import Json, emit, say
from pipeline.cli.report import change_lines
from pipeline.owner.changes import require_owner
from pipeline.store import history


def log(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to show.")] = 20, json: Json = False
) -> None:
    """Show what each run and command changed, newest first."""
    commits = open_store().repository.log()[:limit]
    changes = {c.id: [line for line in c.body.split("\n") if line and not line.startswith("Used: ")] for c in commits}
    if json:
        return emit([{"id": c.id, "at": c.at, "title": c.title, "lines": changes[c.id]} for c in commits])
    for commit in commits:
        say(f"{commit.id}  {commit.at:%Y-%m-%d %H:%M} UTC  {commit.title}", bold=True)
        say("".join(f"  {line}\n" for line in changes[commit.id] or ["No entry changed."]))
    return None if commits else say("Memory has no history yet.")


def undo(
    change: Annotated[str | None, typer.Argument(help="An id from `nightcap log`. Default: the latest change.")] = None,
    json: Json = False,
) -> None:
    """Take back a run or a command. Repeat it to go further back."""
    require_owner("undo a change")
    commit, changes = history.undo(open_store(), change, clock())
    if json:
        return emit({"undone": commit.id, "changes": changes})
    return say(
        "\n".join([f"Undid {commit.id} ({commit.title}, {commit.at:%Y-%m-%d %H:%M} UTC).", *change_lines(changes)])
    )
