"""Settles the raw memories that need no model: those known, forgotten, repeated word for word, or untrusted."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime

from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import ACCEPTED, IN_REVIEW, RANK, Entry, ScopeMemory, make_id
from pipeline.memory.forgetting.tombstones import is_forgotten, turns_of
from pipeline.memory.index import Index
from pipeline.text.comparison import Comparison
from pipeline.text.procedures import has_steps
from pipeline.text.terms import terms
from pipeline.text.words import wording


def rivals_of(entry: Entry, others: Iterable[Entry]) -> tuple[str, ...]:
    """The protected entries, current or past, that an unprotected one nearly repeats."""
    settled = (other for other in others if other.protected and other.state not in (*IN_REVIEW, "sighted"))
    near = (other for other in settled if Comparison(entry.text, other.text).nearly_repeats)
    # A lesson shares a few words with any long entry on the same program, and every lesson says that something fails.
    own = terms(entry.text) - terms("fails")
    return tuple(o.id for o in near if not entry.trigger or 3 * len(own & terms(o.text)) >= len(terms(o.text)))


def for_review(entry: Entry, rivals: tuple[str, ...], now: datetime, reason: str) -> Entry:
    return replace(entry.moved("competing" if rivals else "proposed", now, reason, entry.cause), rivals=rivals)


def triage(
    memories: Mapping[str, ScopeMemory], memory: ScopeMemory, raws: Iterable[Entry], now: datetime
) -> tuple[ScopeMemory, list[Entry]]:
    """The memory with the settled raw memories in it, and those left for Phase 2, oldest first."""
    everything = [entry for other in {**memories, memory.scope: memory}.values() for entry in other.entries.values()]
    known = {id_: entry for entry in everything if entry.state != "sighted" for id_ in (entry.id, *entry.aliases)}
    tombstones = [entry for entry in everything if entry.state == "forgotten"]
    shared = list(memories[GLOBAL].entries.values()) if memory.scope != GLOBAL and GLOBAL in memories else []
    entries = dict(memory.entries)
    twins = {wording(e.text): e.id for e in entries.values() if e.state in (*ACCEPTED, *IN_REVIEW)}
    left: dict[str, Entry] = {}
    protected = Index(entry for entry in (*shared, *entries.values()) if entry.protected)
    for raw in sorted(raws, key=lambda raw: (raw.said, raw.id)):
        # Ids are short, so two memories can meet on one.
        while raw.id in known and turns_of(raw) and not turns_of(raw) & turns_of(known[raw.id]):
            raw = replace(raw, id=make_id(raw.id))
        if raw.id in known or any(is_forgotten(raw, tombstone) for tombstone in tombstones):
            continue
        known[raw.id] = raw
        twin_id = twins.get(wording(raw.text), "")
        twin = entries.get(twin_id) or left.get(twin_id)
        if twin and RANK[raw.authority] <= RANK[twin.authority]:
            # What was only read or echoed adds nothing to an entry, not even time.
            if RANK[raw.authority] >= min(RANK[twin.authority], RANK["tool"]) and not turns_of(raw) & turns_of(twin):
                (entries if twin.id in entries else left)[twin.id] = twin.restated(raw, now)
            continue
        if twin and not twin.protected:
            (entries if twin.id in entries else left).pop(twin.id)
            raw = replace(raw.absorbing(twin), topic=twin.topic)
        twins[wording(raw.text)] = raw.id
        # A skill may be made of it, so steps that only an agent carried out wait for the owner too.
        if raw.authority == "unknown" or (raw.authority == "tool" and has_steps(raw.text)):
            rivals = rivals_of(raw, protected.near(raw.text))
            entries[raw.id] = for_review(raw, rivals, now, raw.reason or "only read or pasted")
        else:
            left[raw.id] = raw
            protected.add(raw)
    return replace(memory, entries=entries), list(left.values())
