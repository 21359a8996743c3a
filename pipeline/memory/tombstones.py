"""Recognises a forgotten or purged memory when it comes again."""

from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry, make_id
from pipeline.memory.likeness import may_restate, nearly_repeats
from pipeline.memory.words import read
from pipeline.text.words import wording


def fingerprint(text: str) -> str:
    """What a purged entry keeps of its text."""
    return make_id("purged", *read(text).order or [wording(text)])


def turns_of(entry: Entry) -> set[str]:
    return {evidence.turn for evidence in entry.evidence} - {""}


def is_forgotten(raw: Entry, tombstone: Entry) -> bool:
    """Whether this is the forgotten memory again, however a model words it. Only the person can bring it back."""
    if (
        raw.authority == "stated"
        and tombstone.since
        and raw.said > tombstone.since
        and not turns_of(raw) & turns_of(tombstone)
    ):
        return False
    same_turn = bool(turns_of(raw) & turns_of(tombstone))
    if not tombstone.text:
        return same_turn or fingerprint(raw.text) in tombstone.aliases
    if same_turn:
        return nearly_repeats(raw.text, tombstone.text) or raw.evidence[0].quote == tombstone.evidence[0].quote
    tombstone_names = read(tombstone.text).specific
    overlapping = raw.scope == tombstone.scope or GLOBAL in (raw.scope, tombstone.scope)
    return overlapping and may_restate(raw.text, tombstone.text) and tombstone_names <= read(raw.text).terms
