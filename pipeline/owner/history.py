"""Finds a change in memory's history, and takes it back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from pipeline.errors import NightcapError, UsageError
from pipeline.memory import markdown
from pipeline.memory.changes import Change
from pipeline.memory.entry import ScopeMemory
from pipeline.memory.undoing import Reversal, Scopes, reverse
from pipeline.owner.purge import PURGE
from pipeline.store import files
from pipeline.store.git import Commit
from pipeline.store.memory import REFRESH, RUN, Store, StoredMemory
from pipeline.store.repair import FRESH_START

UNDO = "undo"


@dataclass(frozen=True, slots=True)
class Undone:
    commit: Commit
    changes: list[Change]
    kept: list[Change]
    """What could not be taken back."""

    def json(self) -> dict[str, object]:
        return {"undone": self.commit.id, "changes": self.changes, "kept": self.kept}


def find_commit(store: Store, id_: str) -> Commit:
    wanted = id_.strip().lower()
    log = store.repository.log() if re.fullmatch(r"[0-9a-f]{4,}", wanted) else []
    found = [commit for commit in log if commit.id.startswith(wanted) or wanted.startswith(commit.id)]
    if len(found) != 1:
        raise UsageError(f"{'More than one' if found else 'No'} change has the id {id_}", "`nightcap log` lists them.")
    return found[0]


def around(store: Store, commit: Commit) -> tuple[Scopes, Scopes]:
    """The scopes that a commit changed, before it and after it."""
    parent, paths = store.repository.step(commit.id)
    scopes = set(map(files.scope_of, paths))

    def at(revision: str) -> dict[str, ScopeMemory]:
        found = {scope: store.committed(scope, revision) for scope in sorted(scopes)}
        return {scope: files.load(scope, content) for scope, content in found.items() if content}

    return at(parent) if parent else {}, at(commit.id)


def standing(log: list[Commit]) -> Iterator[Commit]:
    """The changes that have not been undone, newest first. A title is the command, and for an undo also its target."""
    undone: set[str] = set()
    for commit in log:
        command, _, target = commit.title.partition(" ")
        if commit.id[:7] in undone:
            continue
        if command == UNDO:
            undone.add(target[:7])
        elif commit.title == FRESH_START:
            return
        elif commit.lines or commit.title not in (RUN, REFRESH):
            yield commit


def _reversal(store: Store, stored: StoredMemory, commit: Commit, now: datetime) -> Reversal:
    if commit.title in (PURGE, FRESH_START):
        raise UsageError(f"A {commit.title} cannot be undone", "To undo another change, name it: `nightcap undo ID`.")
    return reverse(*around(store, commit), stored.scopes, now)


def _changes_anything(reversal: Reversal, present: Scopes) -> bool:
    def substance(memory: ScopeMemory) -> object:
        return memory.entries, memory.root, memory.identity, markdown.render(memory)

    return reversal.scopes.keys() != present.keys() or any(
        memory != present[scope] and substance(memory) != substance(present[scope])
        for scope, memory in reversal.scopes.items()
    )


def undo(store: Store, stored: StoredMemory, wanted: str | None, now: datetime) -> tuple[Commit, list[Change]]:
    """Take back one change, by default the latest that still stands. Gives it, and what could not be taken back."""
    for problem in stored.lost.values():
        raise problem
    for commit in [find_commit(store, wanted)] if wanted else standing(store.repository.log()):
        reversal = _reversal(store, stored, commit, now)
        if _changes_anything(reversal, stored.scopes):
            stored.scopes, stored.title = reversal.scopes, f"{UNDO} {commit.id} ({commit.title})"
            return commit, reversal.kept
        if reversal.kept:
            obstacles = "; ".join(f"{kept.id}: {kept.reason}" for kept in reversal.kept[:5])
            raise NightcapError(
                f"Nothing of {commit.id} ({commit.title}) can be taken back. {obstacles}",
                "Undo the later change first, or use `forget` and `restore`.",
            )
    cause = f"Nothing to undo: nothing of {wanted} still stands" if wanted else "Nothing to undo"
    raise UsageError(cause, "`nightcap log` lists the changes.")
