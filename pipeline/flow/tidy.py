"""Has Phase 2 look over the entries that a scope already holds."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from pipeline.config import BUILTIN
from pipeline.consolidate.loop import expected_requests
from pipeline.consolidate.phase import Consolidation, edit_scope, next_request
from pipeline.errors import NightcapError, UsageError
from pipeline.flow.phases import open_editor
from pipeline.flow.spending import metering, total
from pipeline.flow.steps import Options, take_hand_edits
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.memory.markdown import topic_of
from pipeline.models.call import estimate
from pipeline.owner.back_tests import PastCalls
from pipeline.report import Report, Run
from pipeline.store import locks
from pipeline.store.ledger import open_ledger
from pipeline.store.memory import Store, StoredMemory


@dataclass(frozen=True, slots=True)
class Tidied:
    scope: str
    entries: int
    """How many were to be looked over."""
    left: int
    topics: dict[str, int]
    """How many of them stand under each heading."""
    report: Report

    def json(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("scope", "entries", "left", "topics")}
        shown = {name: getattr(self.report, name) for name in ("dry_run", "changes", "spend", "warnings", "errors")}
        return {"ok": self.report.ok, **own, **shown}


def _note(scope: str) -> str:
    """The ledger's note of what a tidy that was cut short has looked over."""
    return f"tidied {scope}"


def _plan(run: Run, stored: StoredMemory, root: str | None) -> tuple[Consolidation, dict[str, Entry]]:
    scope = stored.projects.scope_of(root) if root else GLOBAL
    if scope in stored.lost:
        raise stored.lost[scope]
    memory = stored.scopes.get(scope, ScopeMemory(scope, root))
    with open_ledger(run.home) as ledger:
        done = set(ledger.note(_note(scope)) or ())
    entries = sorted((e for e in memory.active() if not e.pinned), key=lambda entry: (topic_of(entry), entry.said))
    left = [entry for entry in entries if entry.id not in done] or entries
    shared = {} if scope == GLOBAL else dict(stored.scopes[GLOBAL].entries)
    return Consolidation(memory, memory, left, tidying=True), shared


def _to_do(run: Run, plan: Consolidation) -> Tidied:
    return Tidied(
        plan.memory.scope, len(plan.left), len(plan.left), dict(Counter(map(topic_of, plan.left))), run.report
    )


def _estimate(run: Run, store: Store, root: str | None) -> Tidied:
    stored, config = store.read(run.now), run.config.consolidate
    plan, shared = _plan(run, stored, root)
    tidied, calls = _to_do(run, plan), []
    while plan.left:
        task = next_request(run, plan, shared, stored.usage, 0)
        calls += [estimate(request, config) for request in expected_requests(task, config)]
        asked = {entry.id for entry in task.raws}
        plan = replace(plan, left=[entry for entry in plan.left if entry.id not in asked])
    run.report.dry_run, run.report.spend = True, total(calls)
    return tidied


def tidy(run: Run, store: Store, root: str | None, dry: bool = False) -> Tidied:
    """Tidy the project at `root`, or without one the global scope, as one change that `undo` takes back."""
    if run.config.consolidate.model == BUILTIN:
        raise UsageError("Tidying needs a model, and none is set", "Run `nightcap init` to choose one.")
    if dry:
        return _estimate(run, store, root)
    with locks.running(run.home):
        stored = take_hand_edits(run, store)
        plan, shared = _plan(run, stored, root)
        to_do = _to_do(run, plan)
        with metering(run) as meter:
            limit = run.config.consolidate.max_retirements
            edit_scope(run, plan, shared, stored.usage, lambda: open_editor(run, Options(), meter), limit)
        if len(plan.left) < to_do.entries:
            plan.memory = PastCalls(run.home, run.config).judged(plan.memory)
            _publish(run, store, plan)
    return replace(to_do, left=len(plan.left))


def _publish(run: Run, store: Store, plan: Consolidation) -> None:
    scope = plan.memory.scope
    with store.edit("tidy", run.now) as stored:
        if stored.scopes.get(scope) != plan.before or scope in stored.lost:
            raise NightcapError(
                f"The memory of {scope} changed while it was being tidied", "Run `nightcap tidy` again."
            )
        stored.scopes[scope] = plan.memory
        stored.changes += plan.notes
    run.report.changes += stored.changes
    done = {entry.id for entry in plan.memory.active()} - {entry.id for entry in plan.left}
    with open_ledger(run.home, write=True) as ledger:
        ledger.set_note(_note(scope), sorted(done) if plan.left else [])
