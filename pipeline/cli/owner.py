"""`nightcap remember`, `forget`, `pin` and `restore`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from pipeline.agents import calling_agent
from pipeline.api import as_json, clock, editing, open_store, root_of
from pipeline.cli.options import Id, Now
from pipeline.cli.output import Json, emit, say
from pipeline.cli.report import change_lines
from pipeline.errors import UsageError
from pipeline.memory.changes import Change
from pipeline.memory.entry import Entry
from pipeline.memory.triage import rivals_of
from pipeline.owner import changes as owner
from pipeline.store import history
from pipeline.verify.checks import attach, command_check


def print_result(entry: Entry, changes: Sequence[Change], json: bool, *hints: str) -> None:
    if json:
        emit(as_json(entry) | {"changes": changes})
    else:
        say("\n".join([*(change_lines(changes) if changes else [f"{entry.id} is unchanged."]), *filter(None, hints)]))


def remember(
    text: Annotated[str, typer.Argument(help="One rule or fact.")],
    cwd: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder of the project. Default: this one.")] = None,
    everywhere: Annotated[bool, typer.Option("--global", help="For all projects.")] = False,
    pin: Annotated[bool, typer.Option("--pin", help="Keep it until you change it yourself.")] = False,
    replaces: Annotated[str | None, typer.Option(metavar="ID", help="The entry that this one corrects.")] = None,
    check: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="A command that exits 0 while it is true.")
    ] = None,
    now: Now = None,
    json: Json = False,
) -> None:
    """Add an entry yourself. From an agent's shell, it is only a proposal."""
    if cwd and everywhere:
        raise UsageError("Give --cwd or --global, not both.")
    checks = () if check is None else (command_check(check),)
    with editing("remember", now := clock(now)) as stored:
        root = None if everywhere else root_of(cwd or ".")
        entry = owner.remember(stored, text, root, now, pin=pin, replaces=replaces, checks=checks)
        if checks and calling_agent():
            # An agent that repeats a known entry still proposes its check.
            stored.put(entry := attach(entry, checks[0]))
    near = rivals_of(entry, (other for other in stored.scopes[entry.scope].active() if other.id != entry.id))
    if entry.state != "active":
        hints = ["This is an agent's shell, so it waits for its owner in `nightcap review`."]
    else:
        hints = [
            f"{id_} is on the same point: {stored.find(id_).text}  If it is outdated, forget it." for id_ in near[:3]
        ]
        hints.append("" if entry.pinned else f"It expires if no agent cites it. `nightcap pin {entry.id}` keeps it.")
    if checks:
        waits = "Its check runs only after its owner's `nightcap check approve`."
        hints.append(waits if calling_agent() else "`nightcap verify` and every run evaluate its check.")
    print_result(entry, stored.changes, json, *hints)


def forget(
    id_: Id,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also erase it from the ledger and history, for good.")
    ] = False,
    json: Json = False,
) -> None:
    """Remove an entry. Reading its transcript again does not bring it back."""
    owner.require_owner("forget an entry")
    if purge:
        entry = history.purge(open_store(), id_, clock())
        return (
            emit({"id": entry.id, "state": "purged"})
            if json
            else say(f"Purged {entry.id}. Its transcript is not touched.")
        )
    with editing("forget", now := clock()) as stored:
        entry = owner.forget(stored, id_, now)
    return print_result(entry, stored.changes, json)


def pin(
    id_: Id, remove: Annotated[bool, typer.Option("--remove", help="Unpin it.")] = False, json: Json = False
) -> None:
    """Keep an entry: it never expires, and only you can replace it."""
    with editing("unpin" if remove else "pin", clock()) as stored:
        entry = owner.pin(stored, id_, not remove)
    print_result(entry, stored.changes, json)


def restore(
    id_: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Without one, restore lost MEMORY.md files.")
    ] = None,
    now: Now = None,
    json: Json = False,
) -> None:
    """Bring back an archived, superseded or forgotten entry, or a MEMORY.md that is missing or emptied."""
    paths = history.restore_files(open_store(), now := clock(now))
    if id_ is None:
        return (
            emit({"restored": paths})
            if json
            else say("\n".join(f"Restored {p}" for p in paths) or "No file is missing.")
        )
    with editing("restore", now) as stored:
        entry = owner.restore(stored, id_, now)
    return print_result(entry, stored.changes, json)
