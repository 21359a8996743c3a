"""The owner's own changes to memory. Each takes the memory of an open `Store.edit`."""

import os
from dataclasses import replace
from datetime import datetime

from pipeline.errors import UsageError
from pipeline.home.paths import GLOBAL
from pipeline.memory.changes import change
from pipeline.memory.entry import (
    ACCEPTED,
    IN_REVIEW,
    RANK,
    TOMBSTONES,
    Check,
    Entry,
    Evidence,
    ScopeMemory,
    entry_text,
    kind_of,
    make_id,
)
from pipeline.memory.forgetting.tombstones import share_a_scope
from pipeline.memory.markdown import topic_of
from pipeline.memory.moments import prohibitions, proposing
from pipeline.memory.review import REMEMBERED, is_teammates, lacks_project
from pipeline.memory.triage import for_review, rivals_of
from pipeline.store.memory import StoredMemory
from pipeline.text.clean import one_line
from pipeline.text.procedures import amended, has_steps, step_change
from pipeline.text.words import wording

LONGEST = 2000


def _checked(text: str) -> str:
    # Cleaning takes time, so far too much text is refused first.
    if len(text) > 10 * LONGEST or not (text := entry_text(text)) or len(text) > LONGEST:
        raise UsageError(f"An entry needs some text, and at most {LONGEST:,} characters", "Give one rule or fact.")
    return text


def _not_current(entry: Entry) -> UsageError:
    cause = f"{entry.id} is {entry.state}"
    if entry.replaced_by:
        fix = f"Give {entry.replaced_by}, which replaced it, or run `nightcap restore {entry.id}` first."
        return UsageError(cause, fix)
    step = "review approve" if entry.state in IN_REVIEW else "restore"
    return UsageError(cause, f"Run `nightcap {step} {entry.id}` first.")


def _unused_id(stored: StoredMemory, *origin: str) -> str:
    """Unused in every scope, since an entry keeps its id when it moves."""
    id_, taken = make_id(*origin), {known for entry in stored.entries() for known in (entry.id, *entry.aliases)}
    while id_ in taken:
        id_ = make_id(id_)
    return id_


def _active_twin(memory: ScopeMemory, entry: Entry, other_than: str) -> Entry | None:
    words = wording(entry.text)
    return next((twin for twin in memory.active() if twin.id != other_than and wording(twin.text) == words), None)


def _retire(stored: StoredMemory, entry: Entry, rivals: tuple[str, ...], now: datetime) -> Entry:
    """Supersede the rivals in the entry's own scope, and hide the global ones from its project."""
    for rival in (e for e in list(stored.entries()) if e.id in rivals and e.id != entry.id):
        if rival.scope == GLOBAL != entry.scope:
            entry = replace(entry.correcting(rival), overrides=(*entry.overrides, rival.id))
        elif rival.state in ACCEPTED:
            stored.put(rival.superseded(entry := entry.correcting(rival), now))
    stored.put(entry := replace(entry, rivals=()))
    return entry


def remember(
    stored: StoredMemory,
    text: str,
    root: str | None,
    now: datetime,
    agent: str | None,
    *,
    pin: bool = False,
    replaces: str | None = None,
    checks: tuple[Check, ...] = (),
) -> Entry:
    """Add an entry to a project, or with no root to all. From an agent's shell it is only a proposal."""
    text = _checked(text)
    memory = stored.project(root) if root else stored.scopes[GLOBAL]
    rivals: tuple[str, ...] = (stored.find(replaces).id,) if replaces else ()
    standing = (
        e for e in memory.entries.values() if e.state not in TOMBSTONES and has_steps(e.text) >= has_steps(text)
    )
    twin = next((e for e in standing if wording(e.text) == wording(text)), None)
    evidence = Evidence(text, "assistant" if agent else "owner", now, REMEMBERED + (agent or "the terminal"))
    id_ = _unused_id(stored, memory.scope, "remember", text)
    checks = tuple(replace(check, approved=not agent) for check in checks)
    kind = kind_of(text, "convention")
    entry = Entry(id_, memory.scope, text, "inferred" if agent else "stated", now, (evidence,), kind, checks=checks)
    if agent:
        if twin and twin.state != "sighted":
            return twin
        rivals = rivals or rivals_of(entry, [*memory.entries.values(), *stored.scopes[GLOBAL].entries.values()])
        stored.put(entry := for_review(entry, rivals, now, f"proposed by {agent}"))
        return entry
    if twin:
        known = {(check.kind, check.target, check.expect) for check in checks}
        kept = tuple(check for check in twin.checks if (check.kind, check.target, check.expect) not in known)
        twin = twin if twin.state == "active" else twin.moved("active", now, "remembered")
        entry = replace(twin, authority="stated", evidence=(*twin.evidence, evidence), checks=kept + checks)
    entry = proposing(entry, prohibitions(text))
    return _retire(stored, replace(entry, pinned=pin or entry.pinned), rivals, now)


def forget(stored: StoredMemory, id_: str, now: datetime) -> Entry:
    entry = stored.find(id_)
    if entry.state != "forgotten":
        stored.put(entry := entry.moved("forgotten", now, "by its owner"))
    return entry


def pin(stored: StoredMemory, id_: str, pinned: bool = True) -> Entry:
    entry = stored.find(id_)
    if pinned and entry.state not in ("active", "stale"):
        raise _not_current(entry)
    stored.put(entry := replace(entry, pinned=pinned))
    return entry


def _displaced_by(stored: StoredMemory, entry: Entry) -> tuple[str, ...]:
    """What stands in the entry's place today, past every correction and rewrite."""
    entries = {other.id: other for other in stored.entries()}
    successors = [entry]
    for successor in successors:
        if successor.replaced_by:
            heirs = (e for e in entries.values() if e.id == successor.replaced_by or successor.id in e.made_from)
            successors += [heir for heir in heirs if heir not in successors]
    return tuple(successor.id for successor in successors[1:] if successor.state in ACCEPTED)


def restore(stored: StoredMemory, id_: str, now: datetime) -> Entry:
    """Make an entry current again. Whatever replaced it is superseded in turn."""
    entry = stored.find_exact(id_)
    if not entry.text:
        raise UsageError(f"{entry.id} was purged, so its text is gone", "`nightcap remember` adds it anew.")
    if entry.state == "active":
        return entry
    if entry.state in IN_REVIEW or entry.authority == "unknown":
        return signed(stored, entry, now)
    displaced = _displaced_by(stored, entry) if entry.replaced_by else ()
    # The other entries that were merged with it would be lost when the merged one goes.
    merged = {id_ for heir in stored.entries() if heir.id in displaced for id_ in heir.made_from}
    for other in [e for e in stored.entries() if e.id in merged and e.replaced_by in displaced and entry.id in merged]:
        stored.put(other.moved("active", now, "by its owner"))
    # The owner has vouched for it today, so only something said later can replace it again.
    evidence = (*entry.evidence, Evidence(entry.text, "owner", now, "restore"))
    return _retire(stored, replace(entry.moved("active", now, "by its owner"), evidence=evidence), displaced, now)


def signed(stored: StoredMemory, entry: Entry, now: datetime) -> Entry:
    """The entry becomes the owner's own word, and replaces its rivals. Its checks need an approval of their own."""
    if entry.cause == "removal":
        gone = (e for e in stored.entries() if e.id in entry.rivals and e.state in ACCEPTED and is_teammates(e))
        stored.put(*(e.moved("dismissed", now, "removed from its export", "withdrawn") for e in gone))
        stored.put(entry := entry.moved("forgotten", now, "carried out", "removal"))
        return entry
    evidence = (*entry.evidence, Evidence(entry.text, "owner", now, "review"))
    entry = replace(entry.moved("active", now), authority="stated", evidence=evidence)
    return _retire(stored, entry, entry.rivals, now)


def changeable(stored: StoredMemory, id_: str) -> Entry:
    entry = stored.find(id_)
    if entry.state not in ("active", "stale", *IN_REVIEW):
        raise _not_current(entry)
    return entry


def reword(stored: StoredMemory, id_: str, text: str, now: datetime) -> Entry:
    """A `stated` entry with a new id takes the old one's place, with its state, pin and checks."""
    old, text = changeable(stored, id_), _checked(text)
    if has_steps(old.text) and (change := step_change(text)):
        if not 0 < change.number <= old.text.count("\n"):
            raise UsageError(f"{old.id} has no step {change.number}", f"`nightcap show {old.id}` shows its steps.")
        text = _checked(amended(old.text, change))
    if text == old.text:
        return old
    memory = stored.scopes[old.scope]
    evidence = (Evidence(text, "owner", now, "edit"),)
    new = replace(old, text=text, authority="stated", said=now, evidence=evidence, aliases=(), made_from=(), flag="")
    new = replace(new, id=_unused_id(stored, old.id, text), kind=kind_of(text, old.kind), displaced_at=None)
    new = replace(new, moments=()).correcting(old)
    if old.cause in ("unsupported", "removal"):
        new = replace(new, cause="", reason="")
    if old.state == "active" and (twin := _active_twin(memory, new, old.id)):
        new = replace(twin.absorbing(new), aliases=twin.aliases, authority="stated", pinned=twin.pinned or old.pinned)
    else:
        outline = tuple((heading, new.id if listed == old.id else listed) for heading, listed in memory.outline)
        stored.scopes[old.scope] = replace(memory, document=memory.document.replace(old.id, new.id), outline=outline)
    stored.put(replace(old.superseded(new, now), rivals=()), new)
    _pass_on(stored, old, new)
    return new


def _pass_on(stored: StoredMemory, old: Entry, new: Entry) -> None:
    """What overrode or competed with the old entry now does so with the new."""

    def renamed(ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(new.id if id_ == old.id else id_ for id_ in ids)

    linked = [entry for entry in stored.entries() if old.id in (*entry.overrides, *entry.rivals)]
    stored.put(*(replace(entry, overrides=renamed(entry.overrides), rivals=renamed(entry.rivals)) for entry in linked))


def move(stored: StoredMemory, id_: str, root: str | None, now: datetime) -> Entry:
    """To the project at `root`, or with none to all projects. The entry keeps its id."""
    old = changeable(stored, id_)
    target = stored.project(root) if root else stored.scopes[GLOBAL]
    if target.scope == old.scope:
        return old
    if root and not target.entries and not os.path.isdir(root):
        raise UsageError(f"{root} is not a folder, and no memory is kept for it", "Give a folder of the project.")
    entry = replace(old, scope=target.scope, since=now, reason="" if lacks_project(old) else old.reason)
    rivals = tuple(other.id for other in stored.entries() if other.id in old.rivals and share_a_scope(entry, other))
    if old.state == "active" and (twin := _active_twin(target, entry, old.id)):
        entry = replace(twin.absorbing(entry), pinned=twin.pinned or old.pinned)
        entry = replace(entry, authority=max(twin.authority, old.authority, key=RANK.__getitem__))
    stored.remove(old)
    if root or old.state != "active":
        stored.put(entry := replace(entry, rivals=rivals))
        return entry
    # What it hid from one project, it now replaces in all.
    return _retire(stored, replace(entry, overrides=()), old.overrides, now)


def refile(stored: StoredMemory, entry: Entry, topic: str) -> Entry:
    """Under another heading, in the summary too."""
    if not 0 < len(topic := entry_text(one_line(topic)[:200]).strip("# ")) <= 80:
        raise UsageError("A topic needs a name of at most 80 characters", "Give a few words, such as Deploys.")
    memory = stored.scopes[entry.scope]
    stored.scopes[entry.scope] = replace(memory, outline=tuple(pair for pair in memory.outline if pair[1] != entry.id))
    if topic != topic_of(entry):
        stored.changes.append(change(entry, "moved", f"to the topic {topic}"))
    stored.put(entry := replace(entry, topic=topic))
    return entry


def approve(stored: StoredMemory, entry: Entry, now: datetime, *, keep_both: bool = False) -> Entry:
    entry = move(stored, entry.id, None, now) if lacks_project(entry) else entry
    return signed(stored, replace(entry, rivals=()) if keep_both else entry, now)


def reject(stored: StoredMemory, entry: Entry, now: datetime) -> Entry:
    """For an active entry that might replace another, only the replacement is turned down."""
    questioned = entry.state == "active" and entry.rivals
    entry = replace(entry, rivals=()) if questioned else entry.moved("forgotten", now, "rejected in review")
    stored.put(entry)
    return entry
