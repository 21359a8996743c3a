"""Recognises a forgotten or purged memory when it comes again."""

from collections.abc import Iterable

from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry
from pipeline.memory.forgetting.fingerprints import fingerprint, format_1_fingerprint, qualifiers, terms

# With fewer terms, such as "yes, do that", the same words also stand behind memories that have nothing in common.
TELLING_TERMS = 3


def turns_of(entry: Entry) -> set[str]:
    return {evidence.turn for evidence in entry.evidence} - {""}


def is_purged(entry: Entry) -> bool:
    """A purged entry is a tombstone without words. Its aliases hold their fingerprints."""
    return not entry.text


def wordings(entry: Entry) -> list[str]:
    """Its text, its quotes, and for a lesson its error."""
    return list(filter(None, [entry.text, *(evidence.quote for evidence in entry.evidence), entry.trigger]))


def fingerprints_of(entry: Entry) -> set[str]:
    return {fingerprint(text) for text in wordings(entry) if text == entry.text or len(terms(text)) >= TELLING_TERMS}


def share_a_scope(one: Entry, other: Entry) -> bool:
    return one.scope == other.scope or GLOBAL in (one.scope, other.scope)


def _mostly_shared(one: str, other: str) -> bool:
    first, second = set(terms(one)), set(terms(other))
    return one == other or 2 * len(first & second) > min(len(first), len(second))


def _reworded(one: str, other: str) -> bool:
    """Whether the longer text only adds a word or so to the shorter, and no number, negation or condition."""
    shorter, longer = sorted((terms(one), terms(other)), key=len)
    if len(shorter) < 2 or len(longer) - len(shorter) > max(1, len(shorter) // 4):
        return False
    added = set(longer) - set(shorter)
    same_order = tuple(term for term in longer if term not in added) == shorter
    return bool(added) and same_order and all(map(str.isalpha, added)) and qualifiers(one) == qualifiers(other)


def is_forgotten(raw: Entry, tombstone: Entry) -> bool:
    """Whether this is the forgotten memory again, however a model words it. Only the person can bring it back."""
    if turns_of(raw) & turns_of(tombstone):
        # A turn can hold several memories. Without the words, there is no telling which of them this is.
        return is_purged(tombstone) or any(_mostly_shared(a, b) for a in wordings(raw) for b in wordings(tombstone))
    if raw.authority == "stated" and tombstone.since and raw.said > tombstone.since:
        return False
    if not share_a_scope(raw, tombstone):
        return False
    if is_purged(tombstone):
        return not {format_1_fingerprint(raw.text), *fingerprints_of(raw)}.isdisjoint(tombstone.aliases)
    return _reworded(raw.text, tombstone.text) or not fingerprints_of(raw).isdisjoint(fingerprints_of(tombstone))


def without_purged(raws: Iterable[Entry], known: Iterable[Entry]) -> list[Entry]:
    """The raw memories that may be written down at all, even in the ledger."""
    tombstones = list(filter(is_purged, known))
    return [raw for raw in raws if not any(is_forgotten(raw, tombstone) for tombstone in tombstones)]
