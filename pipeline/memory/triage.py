"""Settles the raw memories that need no model: those known, forgotten, repeated word for word, or untrusted."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime

from pipeline.home import GLOBAL
from pipeline.memory.entry import ACCEPTED, IN_REVIEW, RANK, Book, Entry, make_id
from pipeline.memory.likeness import may_restate, nearly_repeats, wording
from pipeline.memory.words import read


def fingerprint(text: str) -> str:
    """What a purged entry keeps of its text."""
    return make_id("purged", *read(text).order or [wording(text)])


def _turns(entry: Entry) -> set[str]:
    return {evidence.turn for evidence in entry.evidence} - {""}


def is_forgotten(raw: Entry, tombstone: Entry) -> bool:
    """Whether this is the forgotten memory again, however a model words it. Only the person can bring it back."""
    if (
        raw.authority == "stated"
        and tombstone.since
        and raw.said > tombstone.since
        and not _turns(raw) & _turns(tombstone)
    ):
        return False
    same_turn = bool(_turns(raw) & _turns(tombstone))
    if not tombstone.text:
        return same_turn or fingerprint(raw.text) in tombstone.aliases
    if same_turn:
        return nearly_repeats(raw.text, tombstone.text) or raw.evidence[0].quote == tombstone.evidence[0].quote
    tombstone_names = read(tombstone.text).specific
    overlapping = raw.scope == tombstone.scope or GLOBAL in (raw.scope, tombstone.scope)
    return overlapping and may_restate(raw.text, tombstone.text) and tombstone_names <= read(raw.text).terms


def rivals_of(entry: Entry, others: Iterable[Entry]) -> tuple[str, ...]:
    """The protected entries, current or past, that an unprotected one nearly repeats."""
    return tuple(
        other.id
        for other in others
        if other.protected and other.state not in IN_REVIEW and nearly_repeats(entry.text, other.text)
    )


def for_review(entry: Entry, rivals: tuple[str, ...], now: datetime, reason: str) -> Entry:
    return replace(entry.moved("competing" if rivals else "proposed", now, reason), rivals=rivals)


def triage(books: Mapping[str, Book], book: Book, raws: Iterable[Entry], now: datetime) -> tuple[Book, list[Entry]]:
    """The book with the settled raw memories in it, and those left for Phase 2, oldest first."""
    everything = [entry for other in {**books, book.scope: book}.values() for entry in other.entries.values()]
    known = {id_: entry for entry in everything for id_ in (entry.id, *entry.aliases)}
    tombstones = [entry for entry in everything if entry.state == "forgotten"]
    shared = list(books[GLOBAL].entries.values()) if book.scope != GLOBAL and GLOBAL in books else []
    entries = dict(book.entries)
    twins = {wording(e.text): e.id for e in entries.values() if e.state in (*ACCEPTED, *IN_REVIEW)}
    left: dict[str, Entry] = {}
    for raw in sorted(raws, key=lambda raw: (raw.said, raw.id)):
        # Ids are short, so two memories can meet on one.
        while raw.id in known and _turns(raw) and not _turns(raw) & _turns(known[raw.id]):
            raw = replace(raw, id=make_id(raw.id))
        if raw.id in known or any(is_forgotten(raw, tombstone) for tombstone in tombstones):
            continue
        known[raw.id] = raw
        twin_id = twins.get(wording(raw.text), "")
        twin = entries.get(twin_id) or left.get(twin_id)
        if twin and RANK[raw.authority] <= RANK[twin.authority]:
            # What was only read or echoed adds nothing to an entry, not even time.
            if RANK[raw.authority] >= min(RANK[twin.authority], RANK["tool"]) and not _turns(raw) & _turns(twin):
                (entries if twin.id in entries else left)[twin.id] = twin.restated(raw, now)
            continue
        if twin and not twin.protected:
            (entries if twin.id in entries else left).pop(twin.id)
            raw = replace(raw.absorbing(twin), topic=twin.topic)
        twins[wording(raw.text)] = raw.id
        if raw.authority == "unknown":
            rivals = rivals_of(raw, [*entries.values(), *shared, *left.values()])
            entries[raw.id] = for_review(raw, rivals, now, raw.reason or "only read or pasted")
        else:
            left[raw.id] = raw
    return replace(book, entries=entries), list(left.values())
