"""Names what one commit did to the entries of several scopes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pipeline.memory.changes import Change, between, change
from pipeline.memory.entry import TOMBSTONES, Entry, ScopeMemory


def _reported(entries: Mapping[str, Entry]) -> dict[str, Entry]:
    return {id_: entry for id_, entry in entries.items() if entry.state != "sighted"}


def across_scopes(olds: Sequence[ScopeMemory], news: Sequence[ScopeMemory]) -> Iterator[Change]:
    """An entry that changed scope has moved, and a sighting is not worth a line."""
    before = {memory.scope: _reported(memory.entries) for memory in olds}
    after = {memory.scope: memory.entries for memory in news}
    left = {
        id_: e for scope, entries in before.items() for id_, e in entries.items() if id_ not in after.get(scope, ())
    }
    for new in news:
        arrived = {id_: left[id_] for id_ in new.entries if id_ in left}
        for id_, entry in arrived.items():
            if entry.state not in TOMBSTONES:
                yield change(new.entries[id_], "moved", f"from {entry.scope}")
        elsewhere = {id_ for other in news for id_ in left.keys() & other.entries.keys()}
        stayed = {id_: entry for id_, entry in before.get(new.scope, {}).items() if id_ not in elsewhere}
        yield from between(replace(new, entries=stayed | arrived), replace(new, entries=_reported(new.entries)))
