"""Takes back a change in memory's history, and brings back from it a damaged `MEMORY.md` or what a run dropped."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from pipeline.errors import NightcapError, UsageError
from pipeline.home.paths import write_file
from pipeline.memory import markdown
from pipeline.memory.changes import Change
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.memory.undoing import Reversal, Scopes, reverse
from pipeline.owner.purge import PURGE
from pipeline.store import files, repair
from pipeline.store.git import Commit
from pipeline.store.memory import REFRESH, RUN, Store, StoredMemory
from pipeline.store.repair import FRESH_START
from pipeline.text.clean import decode

UNDO = "undo"

RESTORE = "restore"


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


def restore_files(store: Store, now: datetime, *, check_history: bool) -> list[str]:
    """Put back each `MEMORY.md` that is missing or damaged, and give their paths."""
    with store.edit(RESTORE, now) as stored:
        if check_history or stored.lost:
            store.mend(now)
        for scope in stored.lost:
            path, memory = store.home.folder(scope) / files.MEMORY, stored.scopes[scope]
            if path.exists() and path.read_bytes().strip(b"\0 \r\n"):
                store.warn(f"What was left of {path} is in {repair.set_aside(store.home, path, files.MEMORY)}.")
            published = decode(store.committed(scope).get(files.MEMORY, b""))
            # A history that began after the accident holds only the damaged file.
            whole = published.endswith("\n") and not files.is_junk(published)
            write_file(path, (published if whole else markdown.render(memory)).encode())
    if check_history and (note := repair.deletion_note(store.home)).exists():
        note.unlink()
        store.warn("Nothing on this machine can bring the deleted entries back. You will not be warned again.")
    if stored.lost:
        # This brings the generated files back too.
        with store.edit(RESTORE, now):
            pass
    return [str(store.home.folder(scope) / files.MEMORY) for scope in stored.lost]


def _dropped(stored: StoredMemory) -> list[Entry]:
    return [entry for entry in stored.entries() if entry.state == "archived" and entry.cause != "audit"]


def dropped_by(store: Store, stored: StoredMemory, run: str) -> list[str]:
    """The entries that this run archived, and that are archived still."""
    before, after = around(store, find_commit(store, run))
    was = {id_: entry.state for memory in before.values() for id_, entry in memory.entries.items()}
    archived = {e.id for memory in after.values() for e in memory.entries.values() if e.state == "archived"}
    return [entry.id for entry in _dropped(stored) if entry.id in archived and was.get(entry.id) != "archived"]


def dropped_last(stored: StoredMemory) -> list[str]:
    """The archived entries that went most recently. All that one run drops has the same time."""
    dropped = _dropped(stored)
    latest = max((entry.since for entry in dropped if entry.since), default=None)
    return [entry.id for entry in dropped if entry.since == latest]
