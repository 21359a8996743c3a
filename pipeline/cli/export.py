"""`nightcap export`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pipeline.api import as_json, clock, open_store, root_of
from pipeline.cli.output import Json, emit, say, warn
from pipeline.errors import UsageError
from pipeline.home.checkout import git_folder, upward
from pipeline.memory import markdown
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.store.memory import StoredMemory
from pipeline.sync.export import is_for_a_team, prepare, write
from pipeline.text.clean import fold, plural


def export(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Only these entries.")] = None,
    topic: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this topic. May be repeated.")] = None,
    cwd: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder of the project. Default: this one.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write or update a marked block in this file.")
    ] = None,
    agents_md: Annotated[bool, typer.Option("--agents-md", help="The same, in the project's AGENTS.md.")] = False,
    json: Json = False,
) -> None:
    """Print a project's entries as Markdown for your team, without quotes, global entries or home paths."""
    if output and agents_md:
        raise UsageError("--output and --agents-md each name a file", "Give one, not both.")
    folder = os.path.realpath(os.path.expanduser(cwd or "."))
    stored, root = open_store().read(clock()), root_of(folder)
    scope = stored.projects.scope_of(root)
    memory = stored.scopes.get(scope, ScopeMemory(scope))
    top = next(filter(git_folder, upward(folder)), folder) if root != folder else folder
    file = Path(top, "AGENTS.md") if agents_md else output and output.expanduser()
    chosen = prepare(_chosen(stored, memory, ids or [], topic or []), [top, root, *stored.projects.folders_of(scope)])
    warnings = [f"{entry.id} was left out: {reason}." for entry, reason in chosen.left_out]
    # A project that has forgotten its last entry still gets its block emptied.
    if not chosen.entries and not (file and file.exists() and memory.entries):
        raise UsageError(" ".join([f"{root} has no entry to export.", *warnings]), "`nightcap list` shows the entries.")
    warnings += [f"No longer in {file.name}: {text}" for text in write(chosen, file)] if file else []
    for warning in warnings:
        warn(warning)
    if json:
        listed = [as_json(entry) for entry in chosen.entries]
        emit({"file": file, "markdown": "\n".join(chosen.block()) + "\n", "entries": listed, "warnings": warnings})
    elif file:
        say(f"{file} now holds {plural(len(chosen.entries), 'entry')}. Read it before you commit it.")
    else:
        say("\n".join(chosen.block()))


def _chosen(stored: StoredMemory, memory: ScopeMemory, ids: list[str], topics: list[str]) -> list[Entry]:
    named = [stored.find(id_) for id_ in ids]
    for entry in named:
        if entry.scope != memory.scope or entry.state != "active":
            raise UsageError(
                f"{entry.id} is {entry.state} in {entry.scope}", "Only this project's active entries are exported."
            )
    known = {fold(name): name for name in map(markdown.topic_of, memory.active())}
    if unknown := [name for name in topics if fold(name) not in known]:
        raise UsageError(f"This project has no topic {unknown[0]!r}", f"Its topics: {', '.join(known.values())}.")
    wanted = set(map(fold, topics)) if ids or topics else set(known)
    return [e for e in memory.active() if e in named or (is_for_a_team(e) and fold(markdown.topic_of(e)) in wanted)]
