"""Keeps what counts only when it recurs (a habit, or a lesson that no model judged), and promotes it when it does."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

from pipeline.memory.entry import IN_REVIEW, RANK, TOMBSTONES, Entry, ScopeMemory
from pipeline.memory.settings import HabitsConfig
from pipeline.text.terms import negative, terms
from pipeline.text.words import wording

# "Write a test" and "add a test" ask for the same. "Open the issue" and "close the issue" do not.
_LIGHT_VERBS = terms("add write create include put give ask let perform")


def sessions_of(entry: Entry) -> int:
    """In how many sessions it was seen."""
    return len({evidence.source for evidence in entry.evidence})


@lru_cache(maxsize=65536)
def _gist(text: str) -> frozenset[str]:
    # No stemmer knows every language, and a long word's start is mostly its stem.
    return frozenset(term[:7] if term.isalpha() else term for term in terms(text) - _LIGHT_VERBS)


def _overlap(one: str, other: str) -> tuple[float, float]:
    """The share of the shorter text's terms that both have, and that of the longer's."""
    first, second = sorted((_gist(one), _gist(other)), key=len)
    shared = len(first & second)
    return (shared / len(first), shared / len(second)) if shared else (0, 0)


def _same_step(one: str, other: str) -> bool:
    """Whether one only adds to the other. A word in another's place may be all that tells two habits apart."""
    of_shorter, of_longer = _overlap(one, other)
    # One word alone, such as "test", is part of too many other things.
    enough = of_longer == 1 or (of_longer >= 0.5 and min(len(_gist(one)), len(_gist(other))) > 1)
    return of_shorter > 0.8 and enough and negative(one) == negative(other)


def _same_habit(raw: Entry, entry: Entry) -> bool:
    if _same_step(raw.text, entry.text):
        return True
    # A model may word one request in two ways, and may also make two habits of one request.
    request = raw.evidence[0]
    asked = (_same_step(request.quote, item.quote) for item in entry.evidence if item.turn != request.turn)
    return entry.kind == "habit" and _overlap(raw.text, entry.text)[0] > 0.6 and any(asked)


def _may_recur(raw: Entry) -> bool:
    return raw.state == "sighted" or bool(raw.trigger and raw.aliases)


def _is_again(raw: Entry, entry: Entry) -> bool:
    """Code names what it found in a raw memory's aliases: the trap, and then the way round if that is only a guess."""
    if entry.state == "superseded":
        return False
    if entry.state == "sighted" and raw.aliases:
        return raw.aliases[-1] in entry.aliases
    if not raw.trigger:
        return _same_habit(raw, entry)
    if not entry.trigger:
        return raw.aliases[0] in entry.aliases
    # One vague error, such as "not found", can stand behind two of a model's lessons.
    alike = raw.state == "sighted" or _overlap(raw.text, entry.text)[0] >= 0.3
    return (raw.aliases[0] in entry.aliases and alike) or wording(raw.text) == wording(entry.text)


def _twin(raw: Entry, entries: Iterable[Entry]) -> Entry | None:
    """The entry that the raw memory is a further sighting of. One that is filed comes before one that is not."""

    def may_join(entry: Entry) -> bool:
        if entry.state in (*IN_REVIEW, "sighted"):
            return entry.authority == raw.authority or (entry.state in IN_REVIEW and not raw.trigger)
        return entry.state in TOMBSTONES or RANK[raw.authority] >= min(RANK[entry.authority], RANK["tool"])

    twins = (entry for entry in entries if may_join(entry) and _is_again(raw, entry))
    return min(twins, key=lambda entry: (entry.state == "sighted", -sum(_overlap(raw.text, entry.text))), default=None)


def _joined(entry: Entry, raw: Entry, now: datetime) -> Entry:
    """Each session is evidence once, however often it asks."""
    if raw.evidence[0].source in {item.source for item in entry.evidence}:
        return entry
    return replace(entry.restated(raw, now), aliases=entry.aliases)


def _recurred(sighting: Entry, raw: Entry) -> Entry:
    """The two as one, in the surer and then the fuller wording. A model's lesson is surer than any sighting."""
    best = min(sighting, raw, key=lambda entry: (entry.state == "sighted", len(entry.aliases), -len(entry.text)))
    return replace(best, id=raw.id, evidence=tuple(dict.fromkeys((*sighting.evidence, *raw.evidence))))


def sight(
    memory: ScopeMemory, raws: Iterable[Entry], now: datetime, config: HabitsConfig
) -> tuple[ScopeMemory, list[Entry]]:
    """The memory with the sightings in it, and the raw memories that go on: those that recurred, and all others."""
    entries = dict(memory.entries)
    left: dict[str, Entry] = {}
    others = []
    for raw in sorted(raws, key=lambda raw: (raw.said, raw.id)):
        if not _may_recur(raw):
            others.append(raw)
            continue
        twin = _twin(raw, (*entries.values(), *left.values()))
        if twin and twin.state in TOMBSTONES:
            continue
        if twin and twin.state != "sighted":
            (left if twin.id in left else entries)[twin.id] = _joined(twin, raw, now)
            continue
        seen = _recurred(twin, raw) if twin else raw
        if raw.state != "sighted" or sessions_of(seen) >= config.sessions:
            left[raw.id] = replace(seen, state="active")
        else:
            entries[(twin or raw).id] = replace(seen, id=(twin or raw).id)
    return replace(memory, entries=entries), [*others, *left.values()]


def without_promoted(memory: ScopeMemory) -> ScopeMemory:
    """Drops the sightings that an entry now holds. They stay until then, since Phase 2 may fail or wait."""
    filed = [entry for entry in memory.entries.values() if entry.state != "sighted"]
    holders = {item: entry for entry in filed for item in entry.evidence}

    def is_held(sighting: Entry) -> bool:
        # One request can be the evidence of two habits, of which only one has recurred.
        holder = holders.get(sighting.evidence[0]) if sighting.evidence else None
        return bool(holder and (sighting.trigger or _overlap(sighting.text, holder.text)[0] > 0.6))

    kept = {id_: entry for id_, entry in memory.entries.items() if entry.state != "sighted" or not is_held(entry)}
    return replace(memory, entries=kept)


def seen_in(raw: Entry, memories: Iterable[ScopeMemory]) -> str:
    """The scope that knows this habit or lesson already, else its own: a model's choice of scope varies."""
    if not _may_recur(raw):
        return raw.scope
    return next((memory.scope for memory in memories if _twin(raw, memory.entries.values())), raw.scope)
