"""Holds new entries to the rules that apply whether or not the editor marked anything."""

from collections.abc import Sequence

from pipeline.memory import rights
from pipeline.memory.entry import ACCEPTED, Entry
from pipeline.memory.gate.draft import Draft
from pipeline.memory.index import Index
from pipeline.memory.triage import rivals_of
from pipeline.text.comparison import Comparison


def settle_newcomers(draft: Draft) -> None:
    newcomers = [e for e in draft.entries.values() if e.state == "active" and e.id not in draft.before.entries]
    earlier = Index(e for e in (*draft.shared.values(), *draft.before.entries.values()) if e.protected)
    for entry in newcomers:
        if entry.protected and draft.is_new(entry):
            near = (draft.entries.get(o.id) or draft.shared.get(o.id) for o in earlier.near(entry.text))
            _settle_stated(draft, draft.entries[entry.id], [other for other in near if other])
    arrived = Index(entry for entry in newcomers if draft.entries[entry.id].state == "active" and entry.protected)
    for entry in [e for e in draft.entries.values() if e.state == "active" and not e.protected]:
        indexes = (arrived,) if entry.id in draft.before.entries else (arrived, earlier)
        if rivals := rivals_of(entry, (other for index in indexes for other in index.near(entry.text))):
            draft.hold(entry, rivals, f"nearly repeats {rivals[0]}")
    for entry in newcomers if draft.limits.review_everything else ():
        if draft.entries[entry.id].state == "active":
            draft.hold(draft.entries[entry.id], (), "every new entry is reviewed")


def _settle_stated(draft: Draft, entry: Entry, near: Sequence[Entry]) -> None:
    active = [other for other in near if other.state == "active"]
    own = [other for other in near if other.id in draft.entries]
    later = {found.id: found for other in own if (found := _outdates(draft, other, entry))}
    changed = [other for other in own if other.state == "active" and Comparison(entry.text, other.text).changes_number]
    if rivals := [o.id for o in active if rights.is_assistants_variant(entry, o) and o.id not in entry.overrides]:
        draft.hold(entry, tuple(rivals), "its substance came from the assistant")
    elif len(later) == 1:
        draft.put(entry.superseded(later.popitem()[1], draft.now))
    elif len(changed) == 1:
        draft.question(entry, changed[0], "no model marked it")


def _outdates(draft: Draft, other: Entry, entry: Entry) -> Entry | None:
    """The later entry that makes a backfilled one history, going by wording alone."""
    repeated = (
        other.state == "superseded" and other.cause != "rewritten" and Comparison(entry.text, other.text).same_terms
    )
    changed = other.state in (*ACCEPTED, "superseded") and Comparison(other.text, entry.text).changes_number
    found = draft.current(other.id) if other.said > entry.last_said and (repeated or changed) else None
    return found if found and found.id != entry.id else None
