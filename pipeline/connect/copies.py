"""Offers entries to the agents that have memory files of their own."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from pipeline.agents import copier_of
from pipeline.agents.copies import Copy, Edit, ScopeCopies
from pipeline.connect.state import Connection, locked
from pipeline.connect.writing import apply, make
from pipeline.errors import NightcapError
from pipeline.home.paths import GLOBAL, Home
from pipeline.memory.entry import ScopeMemory
from pipeline.memory.summary_cap import Line, choose
from pipeline.recall.context import bare, read_lines
from pipeline.store import files

_LOCK_SECONDS = 3


def _memory_of(home: Home, scope: str) -> ScopeMemory:
    paths = (home.folder(scope) / name for name in (files.ENTRIES, files.PROJECT))
    try:
        return files.load(scope, {path.name: path.read_bytes() for path in paths if path.exists()})
    except ValueError as error:
        raise NightcapError(
            f"{home.folder(scope) / files.ENTRIES} is damaged: {error}", "Run `nightcap run`."
        ) from error


def _copies(memory: ScopeMemory, lines: Iterable[Line]) -> list[Copy]:
    best = sorted((line for line in lines if line.id in memory.entries), key=lambda line: (line.tier, -line.used))
    return [Copy(memory.entries[line.id], line.topic, bare(line)) for line in best]


def _projects(home: Home) -> list[str]:
    return sorted(path.parent.name for path in home.memory.glob(f"projects/*/{files.LINES}"))


def _of_projects(home: Home) -> Iterator[ScopeCopies]:
    for scope in _projects(home):
        memory = _memory_of(home, scope)
        if memory.root and Path(memory.root).is_absolute():
            cap, lines = read_lines(home, scope)
            # The other half of the cap is kept for the hook.
            yield ScopeCopies(memory.root, _copies(memory, choose(lines, (cap or 0) / 2)))


def _of_global(home: Home) -> Iterator[ScopeCopies]:
    """An entry that a project overrides is left to the hook, which knows the project."""
    hidden = {id_ for scope in _projects(home) for line in read_lines(home, scope)[1] for id_ in line.hides}
    if lines := [line for line in read_lines(home, GLOBAL)[1] if line.id not in hidden]:
        yield ScopeCopies("", _copies(_memory_of(home, GLOBAL), lines))


def keeps_copies(connection: Connection) -> bool:
    copier = copier_of(connection.agent)
    return copier is not None and (connection.native or not copier.OPTIONAL)


def copy_edits(home: Home, connection: Connection, wanted: bool) -> list[Edit]:
    if not (copier := copier_of(connection.agent)):
        return []
    offer = _of_projects if copier.PER_PROJECT else _of_global
    scopes = list(offer(home)) if wanted and keeps_copies(connection) else []
    return [edit for edit in copier.edits(Path(connection.folder), scopes) if edit.changes]


def update_copies(home: Home, connection: Connection, wanted: bool = True) -> None:
    copier, edits = copier_of(connection.agent), copy_edits(home, connection, wanted)
    with ExitStack() as locks:
        if edits and copier and copier.LOCKS:
            for name in copier.LOCKS:
                make(connection, lock := Path(connection.folder, name))
                locks.enter_context(locked(lock, _LOCK_SECONDS))
            edits = copy_edits(home, connection, wanted)
        for edit in edits:
            apply(connection, edit)
    connection.made = [path for path in connection.made if Path(path).exists()]
