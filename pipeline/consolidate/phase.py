"""Takes each scope's pending raw memories through triage, the editor and the gate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline.consolidate.briefing import EditRequest, StagedEdit
from pipeline.errors import NightcapError, UsageError
from pipeline.home.paths import GLOBAL
from pipeline.memory import markdown
from pipeline.memory.authority import speaks_to
from pipeline.memory.changes import Change
from pipeline.memory.decay import Usage
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.memory.gate import gate
from pipeline.memory.likeness import nearly_repeats, plainly_corrects, restates
from pipeline.memory.summary import render_summary, summary_lines, with_outline
from pipeline.memory.triage import triage
from pipeline.memory.vocabulary import CHANGE
from pipeline.models.base import Fatal, OverBudget
from pipeline.run.state import Run
from pipeline.store.ledger import Raw
from pipeline.store.memory import StoredMemory
from pipeline.text.clean import fold

Editor = Callable[[EditRequest], StagedEdit]


@dataclass(slots=True)
class Consolidation:
    """One scope's new memory, to be published if the scope has not changed in the meantime."""

    before: ScopeMemory
    memory: ScopeMemory
    left: list[Entry]
    deferred: list[Entry] = field(default_factory=list)
    retired: int = 0
    used: list[Raw] = field(default_factory=list)
    notes: list[Change] = field(default_factory=list)
    failed: bool = False


def _corrects(new: Entry, old: Entry) -> bool:
    return plainly_corrects(new.text, old.text) or (bool(CHANGE.search(fold(new.text))) and speaks_to(new, old))


def _placed(raw: Raw, own: str, memories: Mapping[str, ScopeMemory]) -> Entry:
    """A correction belongs where the entry that it corrects is, whichever scope Phase 1 guessed."""
    entry, project = raw.entry, memories.get(own)
    if entry.scope == GLOBAL and project and any(_corrects(entry, other) for other in project.active()):
        in_global = any(nearly_repeats(entry.text, other.text) for other in memories[GLOBAL].active())
        return entry if in_global else replace(entry, scope=project.scope)
    if entry.scope != GLOBAL and entry.authority == "stated":
        in_global = any(restates(entry.text, other.text) for other in memories[GLOBAL].active())
        if in_global and not (project and any(nearly_repeats(entry.text, other.text) for other in project.active())):
            return replace(entry, scope=GLOBAL)
    return entry


def _file_some(
    run: Run, consolidation: Consolidation, shared: Mapping[str, Entry], usage: Usage, editor: Editor, may_retire: int
) -> None:
    summary = render_summary(summary_lines(consolidation.memory, usage, run.config.summary), run.config.summary)
    edit = editor(EditRequest(consolidation.memory, consolidation.left, shared, summary))
    everything = run.config.review.everything
    verdict = gate(
        consolidation.memory,
        edit.raws,
        edit.bullets,
        shared,
        run.now,
        retirements=may_retire,
        review_everything=everything,
    )
    consolidation.memory = with_outline(replace(verdict.memory, document=markdown.render(verdict.memory)), edit.summary)
    consolidation.notes += verdict.notes
    consolidation.retired += verdict.retired
    consolidation.deferred += (raw for raw in edit.raws if raw.id in verdict.deferred)
    done = {raw.id for raw in edit.raws}
    consolidation.left = [raw for raw in consolidation.left if raw.id not in done]


def consolidate(
    run: Run, stored: StoredMemory, pending: Sequence[Raw], open_editor: Callable[[], Editor]
) -> list[Consolidation]:
    """Nothing is written here. The editor is opened only when something is new."""
    memories = dict(stored.scopes)
    scopes: dict[str, list[tuple[Raw, Entry]]] = {GLOBAL: []}
    for raw in pending:
        scopes.setdefault((entry := _placed(raw, stored.projects.scope_of(raw.root), memories)).scope, []).append(
            (raw, entry)
        )
    consolidations: list[Consolidation] = []
    stopped = False
    for done, (scope, raws) in enumerate(scopes.items()):
        if not raws or scope in stored.lost:
            continue
        run.progress("Consolidating", done, len(scopes))
        before = memories.get(scope) or ScopeMemory(scope, raws[0][0].root)
        consolidations.append(
            consolidation := Consolidation(before, *triage(memories, before, (entry for _, entry in raws), run.now))
        )
        shared = {} if scope == GLOBAL else memories[GLOBAL].entries
        try:
            while consolidation.left and not stopped:
                may_retire = run.config.consolidate.max_retirements - sum(other.retired for other in consolidations)
                _file_some(run, consolidation, shared, stored.usage, open_editor(), may_retire)
        except UsageError:
            raise
        except OverBudget as error:
            run.report.warn(f"Phase 2 waits: {error}")
            stopped = True
        except NightcapError as error:
            run.report.errors.append(f"Phase 2 failed for {scope}, whose raw memories stay pending: {error}")
            consolidation.failed, stopped = True, isinstance(error, Fatal)
        # Triage can merge raw memories and change their ids, but it keeps their evidence.
        unsettled = {item for entry in (*consolidation.left, *consolidation.deferred) for item in entry.evidence}
        consolidation.used = [
            raw for raw, e in raws if e.evidence[0] not in unsettled or e.id in consolidation.memory.entries
        ]
        memories[scope] = consolidation.memory
    return consolidations
