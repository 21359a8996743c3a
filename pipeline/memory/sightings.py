"""Keeps what counts only when it recurs (a habit, or a lesson that no model judged), and promotes it when it does."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.memory.settings import HabitsConfig
from pipeline.text.words import wording


def sessions_of(entry: Entry) -> int:
    """In how many sessions it was seen."""
    return len({evidence.source for evidence in entry.evidence})


def sight(
    memory: ScopeMemory, raws: Iterable[Entry], now: datetime, config: HabitsConfig
) -> tuple[ScopeMemory, list[Entry]]:
    """The memory with the sightings in it, and the raw memories that go on: all others, and those that have recurred."""
    entries, left = dict(memory.entries), []
    for raw in sorted(raws, key=lambda raw: (raw.said, raw.id)):
        twin = next((entry for entry in entries.values() if wording(entry.text) == wording(raw.text)), None)
        if raw.state != "sighted":
            left.append(raw)
        elif twin and twin.state != "sighted":
            entries[twin.id] = twin.restated(raw, now)
        elif (
            sessions_of(seen := replace(raw, evidence=(*(twin.evidence if twin else ()), *raw.evidence)))
            >= config.sessions
        ):
            left.append(replace(seen, state="active"))
        else:
            entries[(twin or raw).id] = twin.absorbing(raw) if twin else raw
    return replace(memory, entries=entries), left


def without_promoted(memory: ScopeMemory) -> ScopeMemory:
    """Drops the sightings that an entry now holds. They stay until then, since Phase 2 may fail or wait."""
    filed = {item for entry in memory.entries.values() if entry.state != "sighted" for item in entry.evidence}
    kept = {id_: e for id_, e in memory.entries.items() if e.state != "sighted" or not filed.issuperset(e.evidence)}
    return replace(memory, entries=kept)
