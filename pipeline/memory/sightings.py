"""Keeps what counts only when it recurs (a habit, or a lesson that no model judged), and promotes it when it does."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime

from pipeline.memory.entry import IN_REVIEW, RANK, TOMBSTONES, Entry, ScopeMemory
from pipeline.memory.index import Index
from pipeline.memory.settings import HabitsConfig
from pipeline.text.comparison import Comparison, gist_terms
from pipeline.text.procedures import has_steps, is_same_job
from pipeline.text.terms import terms, values
from pipeline.text.words import wording


def sessions_of(entry: Entry) -> int:
    """In how many sessions it was seen."""
    return len({evidence.source for evidence in entry.evidence})


def _same_habit(raw: Entry, entry: Entry) -> bool:
    if (texts := Comparison(raw.text, entry.text)).likeness < 0.5:
        return False
    request = raw.evidence[0]
    asked_again = (
        Comparison(request.quote, item.quote).same_step for item in entry.evidence if item.turn != request.turn
    )
    return texts.same_step or (texts.same_step_of(request.quote) and any(asked_again))


def _may_recur(raw: Entry) -> bool:
    return raw.state == "sighted" or bool(raw.trigger and raw.aliases)


def _is_again(raw: Entry, entry: Entry) -> bool:
    """Code names what it found in a raw memory's aliases: the trap, and then the way round if that is only a guess."""
    if entry.state == "superseded":
        return False
    if has_steps(raw.text) and has_steps(entry.text) and is_same_job(raw.text, entry.text):
        return True
    if entry.state == "sighted" and raw.aliases:
        return raw.aliases[-1] in entry.aliases
    if has_steps(raw.text):
        # An agent that follows a known procedure teaches nothing.
        known = has_steps(entry.text) and 3 * len(values(raw.text) & terms(entry.text)) >= 2 * len(values(raw.text))
        return known or raw.aliases[-1] in entry.aliases
    if not raw.trigger:
        return _same_habit(raw, entry)
    if not entry.trigger:
        return raw.aliases[0] in entry.aliases
    # One vague error, such as "not found", can stand behind two of a model's lessons.
    alike = raw.state == "sighted" or Comparison(raw.text, entry.text).likeness >= 0.25
    return (raw.aliases[0] in entry.aliases and alike) or wording(raw.text) == wording(entry.text)


def _may_join(raw: Entry, entry: Entry) -> bool:
    if entry.state in (*IN_REVIEW, "sighted"):
        return entry.authority == raw.authority or (entry.state in IN_REVIEW and not raw.trigger)
    return entry.state in TOMBSTONES or RANK[raw.authority] >= min(RANK[entry.authority], RANK["tool"])


class Twins:
    """Finds the entry that a raw memory is a further sighting of, without comparing it with all of them."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries: dict[str, Entry] = {}
        self._named: defaultdict[str, dict[str, None]] = defaultdict(dict)
        # Apart, so that many like sightings never hide an entry that is filed.
        self._filed, self._sighted = Index(keys=gist_terms), Index(keys=gist_terms)
        for entry in entries:
            self.put(entry)

    def put(self, entry: Entry) -> None:
        old, self._entries[entry.id] = self._entries.get(entry.id), entry
        for alias in entry.aliases:
            self._named[alias][entry.id] = None
        if entry.state != "superseded" and (not old or (old.text, old.state) != (entry.text, entry.state)):
            (self._sighted if entry.state == "sighted" else self._filed).add(entry)

    def of(self, raw: Entry) -> Entry | None:
        """One that is filed comes before one that is not."""
        by_name = raw.aliases and not has_steps(raw.text)
        alike = self._filed.near(raw.text) + ([] if by_name else self._sighted.near(raw.text))
        ids = dict.fromkeys([*(id_ for alias in raw.aliases for id_ in self._named[alias]), *(e.id for e in alike)])
        twins = (entry for id_ in ids if _may_join(raw, entry := self._entries[id_]) and _is_again(raw, entry))
        return min(
            twins,
            key=lambda entry: (entry.state == "sighted", -Comparison(raw.text, entry.text).likeness),
            default=None,
        )


def _joined(entry: Entry, raw: Entry, now: datetime) -> Entry:
    """Each session is evidence once, however often it asks."""
    if raw.evidence[0].source in {item.source for item in entry.evidence}:
        return entry
    return replace(entry.restated(raw, now), aliases=entry.aliases)


def _recurred(sighting: Entry, raw: Entry) -> Entry:
    """The two as one, in the surer wording, which is a model's; else a habit's fuller or a lesson's shorter one."""
    order = 1 if raw.trigger else -1
    best = min(sighting, raw, key=lambda entry: (entry.state == "sighted", len(entry.aliases), order * len(entry.text)))
    return replace(best, id=raw.id, evidence=tuple(dict.fromkeys((*sighting.evidence, *raw.evidence))))


def sight(
    memory: ScopeMemory, raws: Iterable[Entry], now: datetime, config: HabitsConfig
) -> tuple[ScopeMemory, list[Entry]]:
    """The memory with the sightings in it, and the raw memories that go on: those that recurred, and all others."""
    entries = dict(memory.entries)
    left: dict[str, Entry] = {}
    raws = sorted(raws, key=lambda raw: (raw.said, raw.id))
    others, recurring = [raw for raw in raws if not _may_recur(raw)], list(filter(_may_recur, raws))
    twins = Twins(entries.values() if recurring else ())

    def put(place: dict[str, Entry], entry: Entry) -> None:
        place[entry.id] = entry
        twins.put(entry)

    for raw in recurring:
        twin = twins.of(raw)
        if twin and twin.state in TOMBSTONES:
            continue
        if twin and twin.state != "sighted":
            put(left if twin.id in left else entries, _joined(twin, raw, now))
            continue
        seen = _recurred(twin, raw) if twin else raw
        if raw.state != "sighted" or sessions_of(seen) >= config.sessions:
            put(left, replace(seen, state="active"))
        else:
            put(entries, replace(seen, id=(twin or raw).id))
    return replace(memory, entries=entries), [*others, *left.values()]


def without_promoted(memory: ScopeMemory) -> ScopeMemory:
    """Drops the sightings that an entry now holds. They stay until then, since Phase 2 may fail or wait."""
    filed = [entry for entry in memory.entries.values() if entry.state != "sighted"]
    holders = {item: entry for entry in filed for item in entry.evidence}
    merged = {alias for entry in filed for alias in entry.aliases}

    def is_held(sighting: Entry) -> bool:
        if sighting.id in merged:
            return True
        # One request can be the evidence of two habits, of which only one has recurred.
        holder = holders.get(sighting.evidence[0]) if sighting.evidence else None
        if holder is None or sighting.trigger or has_steps(sighting.text):
            return holder is not None
        texts = Comparison(sighting.text, holder.text)
        return texts.same_step or texts.same_step_of(sighting.evidence[0].quote)

    kept = {id_: entry for id_, entry in memory.entries.items() if entry.state != "sighted" or not is_held(entry)}
    return replace(memory, entries=kept)


def seen_in(raw: Entry, scopes: Iterable[str], twins_in: Callable[[str], Twins]) -> str:
    """The scope that knows this habit or lesson already, else its own: a model's choice of scope varies."""
    if not _may_recur(raw):
        return raw.scope
    return next((scope for scope in scopes if twins_in(scope).of(raw)), raw.scope)
