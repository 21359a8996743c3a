"""Compares a staged `MEMORY.md` with the current entries, and accepts or refuses each change."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pipeline.memory.changes import Change
from pipeline.memory.entry import ACCEPTED, Entry, ScopeMemory
from pipeline.memory.gate.draft import Draft, Limits
from pipeline.memory.gate.lines import file_raws, judge_deletions, judge_lines
from pipeline.memory.gate.marks import follow_marks, propose_moments
from pipeline.memory.gate.new_entries import settle_newcomers
from pipeline.memory.gate.rewrites import apply_rewrites
from pipeline.memory.markdown import NEW, Bullet

__all__ = ["GateResult", "Limits", "gate"]


@dataclass(frozen=True, slots=True)
class GateResult:
    memory: ScopeMemory
    notes: tuple[Change, ...]
    """What was reverted, declined or deferred. The memory shows the rest."""
    refusals: tuple[str, ...]
    """What the editor could still mend."""
    deferred: frozenset[str]
    """Raw memories that stay pending, because the run may retire no more protected entries."""
    retired: int


def gate(
    memory: ScopeMemory,
    raws: Sequence[Entry],
    staged: Sequence[Bullet],
    shared: Mapping[str, Entry],
    now: datetime,
    limits: Limits,
) -> GateResult:
    """Judge an editor's work. `shared` holds the global entries when the memory is a project's."""
    draft = Draft(memory, {raw.id: raw for raw in raws}, shared, now, limits, {**memory.entries})
    lines: defaultdict[str, list[Bullet]] = defaultdict(list)
    for bullet in staged:
        for id_ in bullet.sources if bullet.id == NEW else [bullet.id or ""]:
            lines[id_].append(bullet)
    file_raws(draft, lines)
    judge_lines(draft, lines)
    marked = [bullet for bullet in staged if bullet.id and bullet.id != NEW]
    marked += apply_rewrites(draft, [bullet for bullet in staged if bullet.id == NEW])
    follow_marks(draft, marked)
    propose_moments(draft, marked)
    judge_deletions(draft, lines)
    settle_newcomers(draft)
    if not limits.tidying:
        _note_displacements(draft)
    return GateResult(
        replace(memory, entries=draft.entries),
        tuple(draft.notes),
        tuple(dict.fromkeys(draft.refusals)),
        frozenset(draft.deferred),
        draft.retired,
    )


def _note_displacements(draft: Draft) -> None:
    """Dates each entry that took a protected one's place, so that the owner is told."""
    for entry in list(draft.entries.values()):
        was = draft.before.entries.get(entry.id)
        replaced = entry.protected and entry.replaced_by and not (was and was.replaced_by)
        heir = draft.current(entry.id) if replaced else entry
        inherited = {id_ for old in draft.before.entries.values() for id_ in old.overrides} if entry.overrides else ()
        hides = any(id_ not in inherited and id_ in draft.shared for id_ in entry.overrides)
        if heir and heir.state in ACCEPTED and (replaced or hides):
            draft.put(replace(heir, displaced_at=draft.now))
