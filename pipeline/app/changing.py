"""The owner's changes to entries. From an agent's shell, `remember` only proposes, and the rest is refused."""

import os
from dataclasses import dataclass, replace
from typing import Any

from pipeline.app.base import Base, Changed, Folder
from pipeline.app.looking import queue_of
from pipeline.errors import UsageError
from pipeline.home.project import root_of
from pipeline.memory.entry import Entry
from pipeline.memory.review import LIKELY, awaits_review, retires_nothing_typed, score
from pipeline.memory.triage import rivals_of
from pipeline.owner import changes, history, purge
from pipeline.store.memory import StoredMemory

ALL = "all"


@dataclass(frozen=True, slots=True)
class Remembered(Changed):
    near: tuple[Entry, ...] = ()
    """Other entries on the same point."""


@dataclass(frozen=True, slots=True)
class Mended:
    restored: list[str]
    """The files that were put back."""


@dataclass(frozen=True, slots=True)
class Decided(Changed):
    def json(self) -> dict[str, Any]:
        return {"changes": self.changes}


def _destination(cwd: Folder | None, everywhere: bool) -> str | None:
    """A mistyped name would otherwise stand for the repository around it."""
    if cwd is not None and everywhere:
        raise UsageError("--cwd and --global each choose a scope", "Give --cwd or --global, not both.")
    if cwd is None:
        return None
    folder, root = os.path.abspath(os.path.expanduser(cwd)), root_of(cwd)
    if folder != root and not os.path.exists(folder):
        raise UsageError(f"{folder} does not exist", "Give a folder of the project.")
    return root


def _waiting(stored: StoredMemory, id_: str) -> Entry:
    if not awaits_review(entry := stored.find(id_)):
        fix = (
            f"`nightcap when {entry.id} --approve` decides on its moments."
            if entry.moments
            else "`nightcap review` shows what is."
        )
        raise UsageError(f"{entry.id} is {entry.state}, and not waiting for review", fix)
    return entry


class Changing(Base):
    def remember(
        self,
        text: str,
        *,
        cwd: Folder | None = None,
        pin: bool = False,
        replaces: str | None = None,
        check: str | None = None,
    ) -> Remembered:
        """Add an entry to the project at `cwd`, or without one to all projects."""
        from pipeline.verify.checks import attach, command_check

        root, checks = None if cwd is None else root_of(cwd), () if check is None else (command_check(check),)
        with self.editing("remember") as (stored, now):
            entry = changes.remember(stored, text, root, now, self.agent, pin=pin, replaces=replaces, checks=checks)
            if checks and self.agent:
                # An agent that repeats a known entry still proposes its check.
                stored.put(entry := attach(entry, checks[0]))
        near = rivals_of(entry, (other for other in stored.scopes[entry.scope].active() if other.id != entry.id))
        return Remembered([entry], stored.changes, near=tuple(map(stored.find, near)))

    def editable(self, id: str) -> Entry:
        self.require_owner("change an entry")
        return changes.changeable(self.read(), id)

    def edit(self, id: str, text: str) -> Changed:
        """Reword an entry. It gets a new id, and keeps its place, pin and checks."""
        with self.editing("edit", "change an entry") as (stored, now):
            entry = changes.reword(stored, id, text, now)
        return Changed([entry], stored.changes)

    def move(
        self, id: str, *others: str, cwd: Folder | None = None, everywhere: bool = False, topic: str | None = None
    ) -> Changed:
        """Move entries to the project at `cwd`, to all projects, or under another topic."""
        if cwd is None and not everywhere and topic is None:
            raise UsageError("No place to move it to was given", "Add --global, --cwd DIR or --topic NAME.")
        root, entries = _destination(cwd, everywhere), []
        with self.editing("move", "change an entry") as (stored, now):
            for entry in [changes.changeable(stored, id_) for id_ in (id, *others)]:
                entry = changes.move(stored, entry.id, root, now) if root or everywhere else entry
                entries.append(entry if topic is None else changes.refile(stored, entry, topic))
        return Changed(entries, stored.changes, one=not others)

    def pin(self, id: str, *others: str, remove: bool = False) -> Changed:
        """Keep entries: they never expire, and only the owner can replace them."""
        with self.editing("unpin" if remove else "pin", "pin an entry") as (stored, _):
            entries = [changes.pin(stored, id_, not remove) for id_ in (id, *others)]
        return Changed(entries, stored.changes, one=not others)

    def forget(self, id: str, *others: str) -> Changed:
        """Remove entries. Reading their transcripts again does not bring them back."""
        with self.editing("forget", "forget an entry") as (stored, now):
            entries = [changes.forget(stored, id_, now) for id_ in (id, *others)]
        return Changed(entries, stored.changes, one=not others)

    def purge(self, id: str, *others: str) -> purge.Purged:
        """Forget entries, and erase them and their earlier wordings from the ledger and history, for good."""
        self.require_owner("forget an entry")
        self.require_as_seen(self.read())
        purged = purge.purge(self.store, [id, *others], self.now)
        return replace(purged, skills=self.check_skills())

    def restore(self, *ids: str, run: str | None = None, dropped: bool = False) -> Changed | Mended:
        """Bring back entries: by id, those that a run dropped, or the last dropped. With none, mend the files."""
        if sum([bool(ids), run is not None, dropped]) > 1:
            raise UsageError("Ids, --run and --dropped do not go together", "Give only one of them.")
        store, only_files = self.store, not (ids or dropped or run is not None)
        paths = history.restore_files(store, self.now, check_history=only_files)
        if only_files:
            return Mended(paths)
        with self.editing(history.RESTORE, "restore an entry") as (stored, now):
            chosen = ids or (history.dropped_last(stored) if run is None else history.dropped_by(store, stored, run))
            entries = [changes.restore(stored, id_, now) for id_ in chosen]
        return Changed(entries, stored.changes, one=len(ids) == 1)

    def undo(self, change: str | None = None) -> history.Undone:
        """Take back a run, a command or a hand edit: by default the latest that still stands."""
        with self.editing(history.UNDO, "undo a change") as (stored, now):
            commit, kept = history.undo(self.store, stored, change, now)
        return history.Undone(commit, stored.changes[stored.by_hand :], kept)

    def approve(
        self,
        id: str,
        *others: str,
        text: str | None = None,
        cwd: Folder | None = None,
        everywhere: bool = False,
        keep_both: bool = False,
        min_score: float = LIKELY,
    ) -> Decided:
        """Make a proposal the owner's word. With "all", those of `min_score` that compete with nothing typed here."""
        if (id == ALL or others) and text is not None:
            raise UsageError("--text is for one entry", "Give its id in place of `all`.")
        root, entries = _destination(cwd, everywhere), []
        with self.editing("review", "review memory") as (stored, now):
            # A competing claim is never approved unseen, unless a teammate only changes their own line.
            likely = (item for item in queue_of(stored) if score(item.entry).value >= min_score)
            safe = (item.entry for item in likely if retires_nothing_typed(item.entry, item.rivals))
            for entry in list(safe) if id == ALL else [_waiting(stored, id_) for id_ in (id, *others)]:
                entry = changes.move(stored, entry.id, root, now) if root or everywhere else entry
                entry = entry if text is None else changes.reword(stored, entry.id, text, now)
                entries.append(changes.approve(stored, entry, now, keep_both=keep_both))
        return Decided(entries, stored.changes)

    def reject(self, id: str, *others: str) -> Decided:
        """Turn down proposals, or with "all" every one, for good."""
        with self.editing("review", "review memory") as (stored, now):
            ids = [item.entry.id for item in queue_of(stored)] if id == ALL else (id, *others)
            entries = [changes.reject(stored, _waiting(stored, id_), now) for id_ in ids]
        return Decided(entries, stored.changes)
