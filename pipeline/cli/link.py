"""`nightcap link`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.api import clock, open_store, root_of
from pipeline.cli.output import Json, emit, say
from pipeline.errors import UsageError
from pipeline.home.checkout import REMOTE, of_kind
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import ScopeMemory
from pipeline.owner.changes import require_owner
from pipeline.store.ledger import open_ledger
from pipeline.store.memory import Store, StoredMemory
from pipeline.sync import link as linking
from pipeline.text.clean import plural


def link(
    project: Annotated[
        str | None, typer.Argument(metavar="[PROJECT]", help="The folder or scope whose memory is to be shared.")
    ] = None,
    other: Annotated[
        str | None, typer.Argument(metavar="[OTHER]", help="The folder or scope that joins it. Default: this folder.")
    ] = None,
    cwd: Annotated[Path | None, typer.Option(metavar="DIR", help="Act as if run in this folder.")] = None,
    apart: Annotated[bool, typer.Option("--apart", help="Give this folder, or PROJECT, a memory of its own.")] = False,
    json: Json = False,
) -> None:
    """Give two projects one memory, or set one apart. With no argument, list the projects and their folders."""
    store, now = open_store(), clock()
    if other and (cwd or apart):
        raise UsageError(
            "OTHER goes with neither --cwd nor --apart",
            "Run `nightcap link PROJECT OTHER`, or `nightcap link --apart`.",
        )
    if not project and not apart:
        return _list(store.read(now), json)
    require_owner("link projects")
    if not project or apart:
        return _set_apart(store, Path(project or cwd or ".").expanduser(), json)
    with store.edit("link", now) as stored:
        kept, gone = (linking.project_named(stored, name) for name in (project, other or str(cwd or ".")))
        memory = kept if kept.scope == gone.scope else linking.link(stored, gone, kept, now)
    if json:
        return emit(_as_json(store.read(now), memory))
    if kept.scope == gone.scope:
        return say(f"They are one project already: {kept.scope}.")
    return say(
        f"Both now use the memory of {memory.scope}, which has {plural(len(memory.active()), 'entry')}. "
        "`nightcap undo` takes this back."
    )


def _set_apart(store: Store, folder: Path, json: bool) -> None:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder", "Give the folder that should have a memory of its own.")
    root, now = root_of(folder), clock()
    with open_ledger(store.home) as ledger:
        sessions = {row.id for row in ledger.sessions().values() if row.root == root}
    with store.edit("link --apart", now) as stored:
        new, old = linking.set_apart(stored, root, sessions)
    if json:
        return emit(_as_json(store.read(now), new))
    return say(
        f"{root} is now the project {new.scope}, with {plural(len(new.active()), 'entry')} learned there. "
        f"{old.scope} keeps {plural(len(old.active()), 'entry')}. `nightcap move` moves one."
    )


def _as_json(stored: StoredMemory, memory: ScopeMemory) -> dict[str, Any]:
    remotes = sorted(key.removeprefix(REMOTE) for key in of_kind(REMOTE, memory.identity.keys))
    folders = stored.projects.folders_of(memory.scope)
    return {"scope": memory.scope, "entries": len(memory.active()), "remotes": remotes, "folders": folders}


def _list(stored: StoredMemory, json: bool) -> None:
    memories = [memory for scope, memory in stored.scopes.items() if scope != GLOBAL]
    if json:
        return emit([_as_json(stored, memory) for memory in memories])
    for number, memory in enumerate(memories):
        row = _as_json(stored, memory)
        say(f"{memory.scope}  {plural(row['entries'], 'entry')}", bold=True)
        for place in (*row["remotes"], *(f + "  (gone)" * (not Path(f).is_dir()) for f in row["folders"])):
            say(f"  {place}")
        for twin in (earlier for earlier in memories[:number] if earlier.identity.matches(memory.identity)):
            say(f"  It is the same repository as {twin.scope}: `nightcap link {twin.scope} {memory.scope}` joins them.")
    return None if memories else say("No project has any memory yet.")
