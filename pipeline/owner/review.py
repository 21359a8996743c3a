"""The review queue, and the owner's decisions on it. Each decision takes the memory of an open `Store.edit`."""

from dataclasses import replace
from datetime import datetime

from pipeline.errors import UsageError
from pipeline.memory.entry import Entry
from pipeline.memory.review import awaits_review, lacks_project, score
from pipeline.owner.changes import move, require_owner, signed
from pipeline.store.memory import StoredMemory


def queue(stored: StoredMemory) -> list[Entry]:
    """Best score first."""
    return sorted(filter(awaits_review, stored.entries()), key=lambda entry: (-score(entry).value, entry.id))


def safe_to_approve(stored: StoredMemory, min_score: float) -> list[Entry]:
    """A competing claim is never approved unseen."""
    return [entry for entry in queue(stored) if score(entry).value >= min_score and not entry.rivals]


def rivals(stored: StoredMemory, entry: Entry) -> list[Entry]:
    return [other for other in stored.entries() if other.id in entry.rivals] if entry.rivals else []


def waiting(stored: StoredMemory, id_: str) -> Entry:
    require_owner("review memory")
    if not awaits_review(entry := stored.find(id_)):
        raise UsageError(f"{entry.id} is {entry.state}, and not waiting for review", "`nightcap review` shows what is.")
    return entry


def approve(stored: StoredMemory, entry: Entry, now: datetime, *, keep_both: bool = False) -> Entry:
    require_owner("review memory")
    if lacks_project(entry):
        entry = move(stored, entry.id, None, now)
    return signed(stored, replace(entry, rivals=()) if keep_both else entry, now)


def reject(stored: StoredMemory, entry: Entry, now: datetime) -> Entry:
    """For an active entry that might replace another, only the replacement is turned down."""
    require_owner("review memory")
    questioned = entry.state == "active" and entry.rivals
    entry = replace(entry, rivals=()) if questioned else entry.moved("forgotten", now, "rejected in review")
    stored.put(entry)
    return entry
