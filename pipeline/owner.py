"""The owner's own changes to memory. Each takes the shelf of an open `Store.edit`."""

import os
from dataclasses import replace
from datetime import datetime

from pipeline.errors import UsageError
from pipeline.home import GLOBAL
from pipeline.memory.entry import ACCEPTED, IN_REVIEW, TOMBSTONES, Check, Entry, Evidence, entry_text
from pipeline.memory.likeness import wording
from pipeline.memory.review import awaits_review
from pipeline.memory.triage import for_review, rivals_of
from pipeline.store.memory import Shelf

LONGEST = 2000
_AGENT_VARIABLES = {
    "Codex": ("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
    "Claude Code": ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"),
    "Hermes": ("HERMES_SESSION_ID", "HERMES_SESSION_KEY", "HERMES_INTERACTIVE"),
}


def calling_agent() -> str | None:
    """The agent in whose shell we run, as far as its environment tells."""
    return next((agent for agent, names in _AGENT_VARIABLES.items() if any(map(os.environ.get, names))), None)


def require_owner(action: str) -> None:
    if agent := calling_agent():
        raise UsageError(f"This is {agent}'s shell, and only the owner may {action}. Run it in your own terminal.")


def _retire(shelf: Shelf, entry: Entry, rivals: tuple[str, ...], now: datetime) -> Entry:
    """Supersede the rivals in the entry's own scope, and hide the global ones from its project."""
    for rival in (e for e in list(shelf.entries()) if e.id in rivals and e.id != entry.id):
        if rival.scope == GLOBAL != entry.scope:
            entry = replace(entry, overrides=(*entry.overrides, rival.id))
        elif rival.state in ACCEPTED:
            shelf.put(rival.superseded(entry, now))
    shelf.put(entry := replace(entry, rivals=()))
    return entry


def remember(
    shelf: Shelf,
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
    book, agent = shelf.project(root) if root else shelf.books[GLOBAL], calling_agent()
    rivals: tuple[str, ...] = (shelf.find(replaces).id,) if replaces else ()
    twin = next(
        (e for e in book.entries.values() if e.state not in TOMBSTONES and wording(e.text) == wording(text)), None
    )
    evidence = Evidence(text, "assistant" if agent else "owner", now, f"remember, from {agent or 'the terminal'}")
    id_ = book.unused_id("remember", text)
    checks = tuple(replace(check, approved=not agent) for check in checks)
    entry = Entry(
        id_, book.scope, text, "inferred" if agent else "stated", now, (evidence,), "convention", checks=checks
    )
    if agent:
        if twin:
            return twin
        rivals = rivals or rivals_of(entry, [*book.entries.values(), *shelf.books[GLOBAL].entries.values()])
        shelf.put(entry := for_review(entry, rivals, now, f"proposed by {agent}"))
        return entry
    if twin:
        known = {(check.kind, check.target, check.expect) for check in checks}
        kept = tuple(check for check in twin.checks if (check.kind, check.target, check.expect) not in known)
        twin = twin if twin.state == "active" else twin.moved("active", now, "remembered")
        entry = replace(twin, authority="stated", evidence=(*twin.evidence, evidence), checks=kept + checks)
    return _retire(shelf, replace(entry, pinned=pin or entry.pinned), rivals, now)


def forget(shelf: Shelf, id_: str, now: datetime) -> Entry:
    require_owner("forget an entry")
    entry = shelf.find(id_)
    if entry.state != "forgotten":
        shelf.put(entry := entry.moved("forgotten", now, "by its owner"))
    return entry


def pin(shelf: Shelf, id_: str, pinned: bool = True) -> Entry:
    require_owner("pin an entry")
    entry = shelf.find(id_)
    if pinned and entry.state not in ("active", "stale"):
        step = "review approve" if entry.state in IN_REVIEW else "restore"
        raise UsageError(f"{entry.id} is {entry.state}. Run `nightcap {step} {entry.id}` first.")
    shelf.put(entry := replace(entry, pinned=pinned))
    return entry


def restore(shelf: Shelf, id_: str, now: datetime) -> Entry:
    """Make an entry current again. Whatever replaced it is superseded in turn."""
    require_owner("restore an entry")
    entry = successor = shelf.find(id_)
    if not entry.text:
        raise UsageError(f"{entry.id} was purged, so its text is gone.")
    if entry.state == "active":
        return entry
    if entry.state in IN_REVIEW or entry.authority == "unknown":
        return _signed(shelf, entry, now)
    entries = shelf.books[entry.scope].entries
    for _ in entries:
        successor = entries.get(successor.replaced_by, successor)
    # The owner has vouched for it today, so only something said later can replace it again.
    evidence = (*entry.evidence, Evidence(entry.text, "owner", now, "restore"))
    return _retire(shelf, replace(entry.moved("active", now, "by its owner"), evidence=evidence), (successor.id,), now)


def _signed(shelf: Shelf, entry: Entry, now: datetime) -> Entry:
    evidence = (*entry.evidence, Evidence(entry.text, "owner", now, "review"))
    return _retire(shelf, replace(entry.moved("active", now), authority="stated", evidence=evidence), entry.rivals, now)


def _in_review(shelf: Shelf, id_: str) -> Entry:
    require_owner("review memory")
    if not awaits_review(entry := shelf.find(id_)):
        raise UsageError(f"{entry.id} is {entry.state}, and not waiting for review.")
    return entry


def approve(shelf: Shelf, id_: str, now: datetime, *, keep_both: bool = False) -> Entry:
    """The entry becomes the owner's own word. Its checks still need an approval of their own."""
    entry = _in_review(shelf, id_)
    return _signed(shelf, replace(entry, rivals=()) if keep_both else entry, now)


def reject(shelf: Shelf, id_: str, now: datetime) -> Entry:
    """For an active entry that might replace another, only the replacement is turned down."""
    entry = _in_review(shelf, id_)
    questioned = entry.state == "active" and entry.rivals
    shelf.put(entry := replace(entry, rivals=()) if questioned else entry.moved("forgotten", now, "rejected in review"))
    return entry
