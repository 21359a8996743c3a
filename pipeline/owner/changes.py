"""The owner's own changes to memory. Each takes the memory of an open `Store.edit`."""

from dataclasses import replace
from datetime import datetime

from pipeline.agents import calling_agent
from pipeline.errors import UsageError
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import ACCEPTED, IN_REVIEW, TOMBSTONES, Check, Entry, Evidence, entry_text
from pipeline.memory.review import awaits_review
from pipeline.memory.triage import for_review, rivals_of
from pipeline.store.memory import StoredMemory
from pipeline.text.words import wording

LONGEST = 2000


def require_owner(action: str) -> None:
    if agent := calling_agent():
        raise UsageError(f"This is {agent}'s shell, and only the owner may {action}. Run it in your own terminal.")


def _retire(stored: StoredMemory, entry: Entry, rivals: tuple[str, ...], now: datetime) -> Entry:
    """Supersede the rivals in the entry's own scope, and hide the global ones from its project."""
    for rival in (e for e in list(stored.entries()) if e.id in rivals and e.id != entry.id):
        if rival.scope == GLOBAL != entry.scope:
            entry = replace(entry, overrides=(*entry.overrides, rival.id))
        elif rival.state in ACCEPTED:
            stored.put(rival.superseded(entry, now))
    stored.put(entry := replace(entry, rivals=()))
    return entry


def remember(
    stored: StoredMemory,
    text: str,
    root: str | None,
    now: datetime,
    *,
    pin: bool = False,
    replaces: str | None = None,
    checks: tuple[Check, ...] = (),
) -> Entry:
    """Add an entry to a project, or with no root to all. From an agent's shell it is only a proposal."""
    if not (text := entry_text(text)) or len(text) > LONGEST:
        raise UsageError(f"An entry needs some text, and at most {LONGEST:,} characters.")
    memory, agent = stored.project(root) if root else stored.scopes[GLOBAL], calling_agent()
    rivals: tuple[str, ...] = (stored.find(replaces).id,) if replaces else ()
    twin = next(
        (e for e in memory.entries.values() if e.state not in TOMBSTONES and wording(e.text) == wording(text)), None
    )
    evidence = Evidence(text, "assistant" if agent else "owner", now, f"remember, from {agent or 'the terminal'}")
    id_ = memory.unused_id("remember", text)
    checks = tuple(replace(check, approved=not agent) for check in checks)
    entry = Entry(
        id_, memory.scope, text, "inferred" if agent else "stated", now, (evidence,), "convention", checks=checks
    )
    if agent:
        if twin:
            return twin
        rivals = rivals or rivals_of(entry, [*memory.entries.values(), *stored.scopes[GLOBAL].entries.values()])
        stored.put(entry := for_review(entry, rivals, now, f"proposed by {agent}"))
        return entry
    if twin:
        known = {(check.kind, check.target, check.expect) for check in checks}
        kept = tuple(check for check in twin.checks if (check.kind, check.target, check.expect) not in known)
        twin = twin if twin.state == "active" else twin.moved("active", now, "remembered")
        entry = replace(twin, authority="stated", evidence=(*twin.evidence, evidence), checks=kept + checks)
    return _retire(stored, replace(entry, pinned=pin or entry.pinned), rivals, now)


def forget(stored: StoredMemory, id_: str, now: datetime) -> Entry:
    require_owner("forget an entry")
    entry = stored.find(id_)
    if entry.state != "forgotten":
        stored.put(entry := entry.moved("forgotten", now, "by its owner"))
    return entry


def pin(stored: StoredMemory, id_: str, pinned: bool = True) -> Entry:
    require_owner("pin an entry")
    entry = stored.find(id_)
    if pinned and entry.state not in ("active", "stale"):
        step = "review approve" if entry.state in IN_REVIEW else "restore"
        raise UsageError(f"{entry.id} is {entry.state}. Run `nightcap {step} {entry.id}` first.")
    stored.put(entry := replace(entry, pinned=pinned))
    return entry


def restore(stored: StoredMemory, id_: str, now: datetime) -> Entry:
    """Make an entry current again. Whatever replaced it is superseded in turn."""
    require_owner("restore an entry")
    entry = successor = stored.find(id_)
    if not entry.text:
        raise UsageError(f"{entry.id} was purged, so its text is gone.")
    if entry.state == "active":
        return entry
    if entry.state in IN_REVIEW or entry.authority == "unknown":
        return _signed(stored, entry, now)
    entries = stored.scopes[entry.scope].entries
    for _ in entries:
        successor = entries.get(successor.replaced_by, successor)
    # The owner has vouched for it today, so only something said later can replace it again.
    evidence = (*entry.evidence, Evidence(entry.text, "owner", now, "restore"))
    return _retire(stored, replace(entry.moved("active", now, "by its owner"), evidence=evidence), (successor.id,), now)


def _signed(stored: StoredMemory, entry: Entry, now: datetime) -> Entry:
    evidence = (*entry.evidence, Evidence(entry.text, "owner", now, "review"))
    return _retire(
        stored, replace(entry.moved("active", now), authority="stated", evidence=evidence), entry.rivals, now
    )


def _in_review(stored: StoredMemory, id_: str) -> Entry:
    require_owner("review memory")
    if not awaits_review(entry := stored.find(id_)):
        raise UsageError(f"{entry.id} is {entry.state}, and not waiting for review.")
    return entry


def approve(stored: StoredMemory, id_: str, now: datetime, *, keep_both: bool = False) -> Entry:
    """The entry becomes the owner's own word. Its checks still need an approval of their own."""
    entry = _in_review(stored, id_)
    return _signed(stored, replace(entry, rivals=()) if keep_both else entry, now)


def reject(stored: StoredMemory, id_: str, now: datetime) -> Entry:
    """For an active entry that might replace another, only the replacement is turned down."""
    entry = _in_review(stored, id_)
    questioned = entry.state == "active" and entry.rivals
    stored.put(
        entry := replace(entry, rivals=()) if questioned else entry.moved("forgotten", now, "rejected in review")
    )
    return entry
