"""`nightcap remember`, `forget`, `pin` and `restore`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from pipeline.agents import calling_agent
from pipeline.api import as_json, clock, editing, open_store
from pipeline.cli.options import Id, Now
from pipeline.cli.output import Json, emit, say
from pipeline.cli.report import change_lines
from pipeline.cli.scope import Cwd, Everywhere, chosen_root
from pipeline.errors import UsageError
from pipeline.home.paths import Home
from pipeline.memory.changes import Change
from pipeline.memory.entry import Entry
from pipeline.memory.triage import rivals_of
from pipeline.owner import changes as owner
from pipeline.owner import purge as purging
from pipeline.owner.restore import RESTORE, dropped_by, dropped_last, restore_files
from pipeline.verify.checks import attach, command_check


def print_result(entry: Entry, changes: Sequence[Change], json: bool, *hints: str) -> None:
    if json:
        emit(as_json(entry) | {"changes": changes})
    else:
        say("\n".join([*(change_lines(changes) if changes else [f"{entry.id} is unchanged."]), *filter(None, hints)]))


def remember(
    text: Annotated[str, typer.Argument(help="One rule or fact.")],
    cwd: Cwd = None,
    everywhere: Everywhere = False,
    pin: Annotated[bool, typer.Option("--pin", help="Keep it until you change it yourself.")] = False,
    replaces: Annotated[str | None, typer.Option(metavar="ID", help="The entry that this one corrects.")] = None,
    check: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="A command that exits 0 while it is true.")
    ] = None,
    now: Now = None,
    json: Json = False,
) -> None:
    """Add an entry yourself, by default to this folder's project. From an agent's shell, it is only a proposal."""
    root = chosen_root(cwd, everywhere)
    checks = () if check is None else (command_check(check),)
    with editing("remember", now := clock(now)) as stored:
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
        hints.append("" if entry.pinned else f"It expires if no agent uses it. `nightcap pin {entry.id}` keeps it.")
    if checks:
        waits = "Its check runs only after its owner's `nightcap check approve`."
        hints.append(waits if calling_agent() else "`nightcap verify` and every run evaluate its check.")
    print_result(entry, stored.changes, json, *hints)


def _print_purge(purged: purging.Purged, json: bool) -> None:
    first, *others = purged.ids
    if json:
        return emit({"id": first, "state": "purged", "also": others, "similar": list(map(as_json, purged.similar))})
    also = f", and its other wordings {', '.join(others)}" if others else ""
    say(f"Purged {first}{also}. Its transcript is not touched.")
    if (Home().root / "sync.json").exists():
        say("Run `nightcap sync` to erase it from the remote. Your other machines erase it when they next sync.")
    if purged.removed_damaged:
        say("The damaged files that had been set aside were deleted, since they cannot be cleaned.")
    for entry in purged.similar:
        say(f"{entry.id} stays, and says much the same ({entry.state}, {entry.scope}): {entry.text}")
    return None


def forget(
    id_: Id,
    purge: Annotated[
        bool,
        typer.Option("--purge", help="Also erase it and its earlier wordings from the ledger and history, for good."),
    ] = False,
    json: Json = False,
) -> None:
    """Remove an entry. Reading its transcript again does not bring it back."""
    owner.require_owner("forget an entry")
    if purge:
        return _print_purge(purging.purge(open_store(), id_, clock()), json)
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
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Archived, superseded or forgotten entries.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(metavar="ID", help="All that this run dropped. `nightcap log` shows the ids.")
    ] = None,
    dropped: Annotated[bool, typer.Option("--dropped", help="All that was dropped most recently.")] = False,
    now: Now = None,
    json: Json = False,
) -> None:
    """Bring entries back. With no argument, mend a missing or damaged MEMORY.md or history."""
    if sum([bool(ids), run is not None, dropped]) > 1:
        raise UsageError("Ids, --run and --dropped do not go together", "Give only one of them.")
    store, now, only_files = open_store(), clock(now), not (ids or dropped or run is not None)
    paths = restore_files(store, now, check_history=only_files)
    if only_files:
        return (
            emit({"restored": paths})
            if json
            else say("\n".join(f"Restored {p}" for p in paths) or "No file is missing.")
        )
    with store.edit(RESTORE, now) as stored:
        chosen = ids or (dropped_last(stored) if run is None else dropped_by(store, stored, run))
        entries = [owner.restore(stored, id_, now) for id_ in chosen]
    if ids and len(ids) == 1:
        return print_result(entries[0], stored.changes, json)
    if json:
        return emit({"entries": list(map(as_json, entries)), "changes": stored.changes})
    nothing = "They are all active already." if ids else "No entry that was dropped is left to restore."
    return say("\n".join(change_lines(stored.changes)) or nothing)
