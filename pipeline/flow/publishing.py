"""A run's two commits: the owner's hand edits before it, and its own work, checks and expiry after."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pipeline.memory.changes import replacements
from pipeline.memory.decay import decay, expiring
from pipeline.memory.entry import ScopeMemory
from pipeline.run.state import Run
from pipeline.store.ledger import Raw
from pipeline.store.memory import RUN, Store, StoredMemory
from pipeline.text.clean import plural
from pipeline.verify.phase import apply, inspect

if TYPE_CHECKING:
    from pipeline.consolidate.phase import Consolidation


def take_hand_edits(run: Run, store: Store) -> StoredMemory:
    with store.edit(RUN, run.now) as stored:
        pass
    run.report.changes += stored.changes
    return stored


def _file(run: Run, stored: StoredMemory, done: "Consolidation") -> list[Raw]:
    scope = done.memory.scope
    if stored.scopes.get(scope, done.before) != done.before or scope in stored.lost:
        run.report.warn(f"The memory of {scope} changed during Phase 2, so its raw memories wait for the next run.")
        return []
    stored.scopes[scope] = done.memory
    stored.changes += done.notes
    return done.used


def _warn_of_expiry(run: Run, stored: StoredMemory) -> None:
    if stored.usage.cited or stored.usage.ran:
        return
    if soon := sum(len(expiring(memory, stored.usage, run.now, run.config.decay)) for memory in stored.scopes.values()):
        run.report.warn(
            f"{plural(soon, 'entry')} will expire soon, and no citation was ever seen. Run `nightcap doctor`."
        )


def publish(
    run: Run, store: Store, before: Mapping[str, ScopeMemory], consolidations: Sequence["Consolidation"], may_drop: bool
) -> list[Raw]:
    """Gives the raw memories that it used up."""
    results = inspect(run, {**before, **{done.memory.scope: done.memory for done in consolidations}})
    with store.edit(RUN, run.now) as stored:
        used = [raw for done in consolidations for raw in _file(run, stored, done)]
        for scope in stored.scopes.keys() - stored.lost.keys():
            memory = apply(stored.scopes[scope], results, run.now)
            if may_drop:
                memory = decay(memory, stored.usage, run.now, run.config.decay, run.config.review)
            stored.scopes[scope] = memory
        stored.trailers += [f"Used: {' '.join(raw.entry.id for raw in used)}"] * bool(used)
    run.report.changes += stored.changes
    gone = {change.id for change in stored.changes if change.change in ("superseded", "overridden")}
    run.report.replaced = [rule for rule in replacements(stored.entries(), run.now) if rule.id in gone] if gone else []
    run.report.errors += map(str, stored.lost.values())
    _warn_of_expiry(run, stored)
    return used
