"""Looking at memory, which changes nothing and takes no lock."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import msgspec

from pipeline.app.base import Base, Folder
from pipeline.home.project import root_of
from pipeline.memory.entry import Entry
from pipeline.memory.review import awaits_review, score
from pipeline.memory.sightings import sessions_of
from pipeline.owner.listing import Lineage, by_topic, for_project, lineage, matching
from pipeline.recall.choice import recall
from pipeline.recall.context import context
from pipeline.recall.conversations import times_delivered
from pipeline.store.git import Commit
from pipeline.store.ledger import open_ledger
from pipeline.store.memory import StoredMemory

if TYPE_CHECKING:
    from pipeline.health.benefit import Benefit
    from pipeline.health.status import Status


@dataclass(frozen=True, slots=True)
class Listing:
    entries: list[Entry]
    stored: StoredMemory

    @property
    def topics(self) -> dict[str, dict[str, list[Entry]]]:
        return by_topic(self.stored, self.entries)

    def json(self) -> list[dict[str, Any]]:
        return list(map(Entry.json, self.entries))


@dataclass(frozen=True, slots=True)
class Shown:
    entry: Entry
    root: str | None
    lineage: Lineage
    citations: Sequence[tuple[str, datetime]]
    uses: Sequence[tuple[str, datetime]]
    """Each with its session."""
    deliveries: list[datetime]
    last_cited: datetime | None
    days_left: int | None
    benefit: "Benefit"
    """Of this entry alone."""

    def json(self) -> dict[str, Any]:
        return {
            **msgspec.to_builtins(self.entry),
            **self.entry.json(),
            "replaces": [other.id for other in (*self.lineage.made_from, *self.lineage.replaces)],
            "sessions": sessions_of(self.entry),
            "citations": [{"session": session, "at": at} for session, at in self.citations],
            "uses": [{"session": session, "at": at} for session, at in self.uses],
            "deliveries": self.deliveries,
            "last_cited": self.last_cited,
            "days_left": self.days_left,
            "spoke": sum(each.spoke for each in self.benefit.moments),
            "stopped": sum(each.stopped for each in self.benefit.moments),
            "repeated": sum(each.sessions for each in self.benefit.repeated),
            "suggested": "".join(each.suggested for each in self.benefit.moments),
        }


@dataclass(frozen=True, slots=True)
class Waiting:
    """An item of the review queue."""

    entry: Entry
    root: str | None
    rivals: list[Entry]

    def json(self) -> dict[str, Any]:
        own, *rivals = (entry.json() | {"evidence": entry.evidence} for entry in (self.entry, *self.rivals))
        scored = score(self.entry)
        return own | {"score": scored.value, "reasons": scored.reasons, "rivals": rivals}


def queue_of(stored: StoredMemory) -> list[Waiting]:
    """Best score first."""
    entries = {entry.id: entry for entry in stored.entries()}
    return [
        Waiting(entry, stored.scopes[entry.scope].root, [entries[id_] for id_ in entry.rivals if id_ in entries])
        for entry in sorted(filter(awaits_review, entries.values()), key=lambda entry: (-score(entry).value, entry.id))
    ]


class Looking(Base):
    def entries(self, words: str = "", *, everything: bool = False, cwd: Folder | None = None) -> Listing:
        """The active entries that hold all the words; with `everything`, those in other states too."""
        stored = self.read()
        found = matching(stored, words, everything)
        return Listing(found if cwd is None else for_project(stored, found, root_of(cwd)), stored)

    def show(self, id: str) -> Shown:
        """An entry with its quotes, lineage and use."""
        from pipeline.health.benefit import benefit

        store, now = self.store, self.now
        stored = store.read(now)
        entry = stored.find_exact(id)
        ids = [entry.id, *entry.aliases]
        with open_ledger(self.home) as ledger:
            usage, citations, uses = ledger.usage(now), ledger.citations(ids), ledger.uses(ids)
        left = usage.time_left(entry, now, store.config.decay) if entry.state == "active" else None
        return Shown(
            entry,
            stored.scopes[entry.scope].root,
            lineage(stored, entry),
            citations,
            uses,
            deliveries=[datetime.fromtimestamp(at, UTC) for at in times_delivered(self.home, ids)],
            last_cited=usage.last_cited(entry),
            days_left=None if left is None else max(timedelta(0), left).days,
            benefit=benefit(store, [entry], usage, now),
        )

    def context(self, cwd: Folder = ".", *, agent: str | None = None) -> str:
        """What an agent that starts in `cwd` is given."""
        return context(self.home, os.fspath(cwd), agent)

    def recall(self, text: str, cwd: Folder = ".") -> str:
        """The entries that bear on a question, a task or an error, as an agent in `cwd` is given them; or ""."""
        return recall(self.home, os.fspath(cwd), text)

    def review(self) -> list[Waiting]:
        """What waits for the owner."""
        return queue_of(self.read())

    def log(self, limit: int = 20) -> list[Commit]:
        """What each run and command changed, newest first."""
        return self.store.repository.log(limit)

    def status(self, cwd: Folder | None = None, *, suggest: bool = True) -> "Status":
        """The last run, what waits, what expires and what was spent; with `cwd`, of the entries that apply there."""
        from pipeline.health.status import status

        return status(self.store, self.now, None if cwd is None else root_of(cwd), suggest=suggest)
