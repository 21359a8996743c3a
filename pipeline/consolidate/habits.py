"""Has Phase 2 say which sightings are one habit, where their words alone cannot tell."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import reduce
from pathlib import Path

from pipeline.consolidate.briefing import EditRequest, StagedEdit
from pipeline.home.paths import bundled
from pipeline.memory import rights
from pipeline.memory.entry import Entry, ScopeMemory, entry_text
from pipeline.memory.gate import GateResult
from pipeline.memory.markdown import NEW, Bullet
from pipeline.memory.settings import HabitsConfig
from pipeline.memory.sightings import sessions_of
from pipeline.text.comparison import Comparison

# So many sightings that it has not seen are worth a request of their own.
ENOUGH_NEW = 8
MOST_SIGHTINGS, MOST_KNOWN = 80, 30
LOOKS_ALIKE = 0.3


def _habits(memory: ScopeMemory, state: str, most: int) -> list[Entry]:
    """The person's latest, oldest first."""
    found = (e for e in memory.entries.values() if (e.kind, e.authority, e.state) == ("habit", "stated", state))
    return sorted((entry for entry in found if entry.evidence), key=lambda entry: (entry.last_said, entry.id))[-most:]


def _shown(memory: ScopeMemory) -> dict[str, Entry]:
    entries = (*_habits(memory, "active", MOST_KNOWN), *_habits(memory, "sighted", MOST_SIGHTINGS))
    return {entry.id: entry for entry in entries}


def _is_due(sightings: Sequence[Entry], config: HabitsConfig, edited: bool) -> bool:
    """A sighting's `since` is when Phase 2 first saw it."""
    new = [sighting for sighting in sightings if sighting.since is None]
    if len({item.source for sighting in sightings for item in sighting.evidence}) < config.sessions:
        return False
    pairs = ((one, other) for one in new for other in sightings if one.evidence[0].source != other.evidence[0].source)
    return len(new) >= ENOUGH_NEW or (
        edited and any(Comparison(a.text, b.text).likeness >= LOOKS_ALIKE for a, b in pairs)
    )


def _listing(shown: Iterable[Entry], config: HabitsConfig) -> str:
    """Not as bullets, which an editor would take for raw memories to file."""
    sessions: dict[str, int] = {}
    known, requests = ["Known habits (id | text):"], ["Requests (id | the sessions that had it | text):"]
    for entry in shown:
        if entry.state == "active":
            known.append(f"{entry.id} | {entry.text}")
        else:
            numbers = {sessions.setdefault(item.source, len(sessions) + 1) for item in entry.evidence}
            requests.append(f"{entry.id} | {' '.join(f's{number}' for number in sorted(numbers))} | {entry.text}")
    parts = (f"A habit needs {config.sessions} sessions.", "\n".join(known) * (len(known) > 1), "\n".join(requests))
    return "\n\n".join(filter(None, parts))


def _groups(bullets: Iterable[Bullet], shown: Mapping[str, Entry]) -> Iterator[tuple[str, list[Entry]]]:
    for bullet in bullets:
        group = [shown[id_] for id_ in dict.fromkeys(bullet.sources) if id_ in shown]
        if bullet.id == NEW and any(entry.state == "sighted" for entry in group):
            yield entry_text(bullet.text), group


def matching_request(
    memory: ScopeMemory, config: HabitsConfig, edited: bool, beside: Path | None
) -> EditRequest | None:
    """None until enough sightings are new, or one looks like another and Phase 2 has `edited` the scope anyway."""
    shown = _shown(memory)
    if not _is_due([entry for entry in shown.values() if entry.state == "sighted"], config, edited):
        return None

    def judge(edit: StagedEdit) -> GateResult:
        new = (found for found in _groups(edit.bullets, shown) if all(e.state == "sighted" for e in found[1]))
        faults = ((text, rights.fault_in(text, group)) for text, group in new)
        refusals = tuple(f'"{text[:80]}" is refused: {fault}' for text, fault in faults if fault)
        return GateResult(memory, (), refusals, frozenset(), 0)

    # A Phase 2 prompt of the owner's own may have one for this request beside it.
    own = beside and beside.with_name("sightings.md")
    prompt = own if own and own.exists() else bundled("prompts", "sightings.md")
    opening = prompt.read_text("utf-8"), _listing(shown.values(), config)
    return EditRequest(memory, (), {}, "", judge, opening=opening)


def matched(
    memory: ScopeMemory, edit: StagedEdit, now: datetime, config: HabitsConfig
) -> tuple[ScopeMemory, list[Entry]]:
    """The memory with the repeats of known habits joined to them, and a raw memory for each group that has recurred.

    Nothing else of the edit is taken, so this request can change no entry's text.
    """
    shown = _shown(memory)
    changed = {id_: replace(e, since=e.since or now) for id_, e in shown.items() if e.state == "sighted"}
    raws = {}
    for text, group in _groups(edit.bullets, shown):
        sightings = [entry for entry in group if entry.state == "sighted"]
        if known := next((entry for entry in group if entry.state == "active"), None):
            changed[known.id] = reduce(Entry.absorbing, sightings, changed.get(known.id, known))
            continue
        typical = max(group, key=lambda one: sum(Comparison(one.text, other.text).likeness for other in group))
        habit = reduce(Entry.absorbing, group, typical)
        if sessions_of(habit) >= config.sessions:
            wording = typical.text if rights.fault_in(text, group) else text
            id_ = memory.unused_id(*habit.aliases)
            raws[id_] = replace(habit, id=id_, text=wording, state="active", since=None)
    return memory.with_entries(changed.values()), list(raws.values())
