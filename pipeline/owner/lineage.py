"""Traces where an entry came from and what became of it."""

from dataclasses import dataclass

from pipeline.memory.entry import TOMBSTONES, Entry
from pipeline.store.memory import StoredMemory


@dataclass(frozen=True, slots=True)
class Lineage:
    made_from: list[Entry]
    """The entries that it was rewritten from. Raw memories leave only their quotes."""
    replaces: list[Entry]
    earlier: list[Entry]
    """What those in turn were made from or replaced, newest first."""
    became: list[Entry]
    overrides: list[Entry]
    rivals: list[Entry]


def lineage(stored: StoredMemory, entry: Entry) -> Lineage:
    entries = list(stored.entries())

    def before(later: Entry) -> list[Entry]:
        return [other for other in entries if other.replaced_by == later.id or other.id in later.made_from]

    direct = before(entry)
    ancestors = list(direct)
    for ancestor in ancestors:
        ancestors += [other for other in before(ancestor) if other not in ancestors and other is not entry]
    heirs = (e for e in entries if e.id == entry.replaced_by or (entry.id in e.made_from and e.state not in TOMBSTONES))
    return Lineage(
        made_from=[other for other in direct if other.id in entry.made_from],
        replaces=[other for other in direct if other.id not in entry.made_from],
        earlier=ancestors[len(direct) :],
        became=list(heirs) if entry.replaced_by else [],
        overrides=[other for other in entries if other.id in entry.overrides],
        rivals=[other for other in entries if other.id in entry.rivals],
    )
