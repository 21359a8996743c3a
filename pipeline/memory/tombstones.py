"""Recognises a forgotten or purged memory when it comes again."""

from collections.abc import Iterable

from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry
from pipeline.memory.fingerprints import fingerprint, format_1_fingerprint, terms


def turns_of(entry: Entry) -> set[str]:
    return {evidence.turn for evidence in entry.evidence} - {""}


def is_purged(entry: Entry) -> bool:
    """A purged entry is a tombstone without words. Its aliases hold their fingerprints."""
    return not entry.text


def wordings(entry: Entry) -> list[str]:
    return [entry.text, *(evidence.quote for evidence in entry.evidence if evidence.quote)]


def share_a_scope(one: Entry, other: Entry) -> bool:
    return one.scope == other.scope or GLOBAL in (one.scope, other.scope)


def _mostly_shared(one: str, other: str) -> bool:
    first, second = set(terms(one)), set(terms(other))
    return one == other or 2 * len(first & second) > min(len(first), len(second))


def is_forgotten(raw: Entry, tombstone: Entry) -> bool:
    """Whether this is the forgotten memory again, however a model words it. Only the person can bring it back."""
    if turns_of(raw) & turns_of(tombstone):
        # A turn can hold several memories. Without the words, there is no telling which of them this is.
        return is_purged(tombstone) or any(_mostly_shared(a, b) for a in wordings(raw) for b in wordings(tombstone))
    if raw.authority == "stated" and tombstone.since and raw.said > tombstone.since:
        return False
    if not share_a_scope(raw, tombstone):
        return False
    if not is_purged(tombstone):
        return fingerprint(raw.text) == fingerprint(tombstone.text)
    marks = {format_1_fingerprint(raw.text), *map(fingerprint, wordings(raw))}
    return not marks.isdisjoint(tombstone.aliases)


def without_purged(raws: Iterable[Entry], known: Iterable[Entry]) -> list[Entry]:
    """The raw memories that may be written down at all, even in the ledger."""
    tombstones = list(filter(is_purged, known))
    return [raw for raw in raws if not any(is_forgotten(raw, tombstone) for tombstone in tombstones)]
