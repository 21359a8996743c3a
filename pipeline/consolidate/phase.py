"""Takes each scope's pending raw memories through triage, the editor and the gate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from pipeline.consolidate.briefing import EditRequest, StagedEdit
from pipeline.consolidate.habits import matched, matching_request
from pipeline.consolidate.step_changes import procedure_meant, without_an_editor
from pipeline.errors import NightcapError, UsageError
from pipeline.home.paths import GLOBAL
from pipeline.memory import markdown
from pipeline.memory.changes import Change
from pipeline.memory.decay import Usage
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.memory.gate import GateResult, Limits, gate
from pipeline.memory.index import Index
from pipeline.memory.sightings import Twins, seen_in, sight, without_promoted
from pipeline.memory.summary import deliverable_lines, render_summary, with_outline
from pipeline.memory.triage import triage
from pipeline.models.base import Fatal, OverBudget
from pipeline.report import Run
from pipeline.store.ledger import Raw
from pipeline.store.memory import StoredMemory
from pipeline.text.comparison import Comparison
from pipeline.text.terms import terms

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
    tidying: bool = False
    """Whether `left` holds published entries to look over, and no raw memories."""


def _placed(entry: Entry, project: str, index_of: Callable[[str], Index]) -> Entry:
    """A correction or a repeat belongs where the entry that it speaks of is, whichever scope Phase 1 guessed."""
    if entry.authority != "stated" or entry.state == "sighted" or project == GLOBAL:
        return entry
    in_project, in_global = (
        [other.text for other in index_of(scope).near(entry.text) if Comparison(entry.text, other.text).nearly_repeats]
        for scope in (project, GLOBAL)
    )
    if entry.scope == GLOBAL and not in_global and any(not terms(text) <= terms(entry.text) for text in in_project):
        return replace(entry, scope=project)
    if not in_project and any(Comparison(entry.text, text).same_terms for text in in_global):
        return replace(entry, scope=GLOBAL)
    return entry


def next_request(
    run: Run, consolidation: Consolidation, shared: Mapping[str, Entry], usage: Usage, may_retire: int
) -> EditRequest:
    """What the person stated goes first and alone: a request with anything else can change no protected entry."""
    memory, tidying = consolidation.memory, consolidation.tidying
    stated = [entry for entry in consolidation.left if entry.authority == "stated"]
    limits = Limits(may_retire, run.config.review.everything, typed_only=bool(stated), tidying=tidying)

    def judge(edit: StagedEdit) -> GateResult:
        return gate(memory, () if tidying else edit.raws, edit.bullets, shared, run.now, limits)

    summary = render_summary(deliverable_lines(memory, usage, run.config.summary), run.config.summary)
    return EditRequest(memory, stated or consolidation.left, shared, summary, judge, tidying)


def _accept(consolidation: Consolidation, request: EditRequest, edit: StagedEdit) -> None:
    verdict = request.judge(edit)
    consolidation.memory = with_outline(replace(verdict.memory, document=markdown.render(verdict.memory)), edit.summary)
    consolidation.notes += verdict.notes
    consolidation.retired += verdict.retired
    consolidation.deferred += (raw for raw in edit.raws if raw.id in verdict.deferred)
    done = {raw.id for raw in edit.raws}
    if consolidation.tidying:
        done |= request.memory.entries.keys() - {entry.id for entry in verdict.memory.active()}
    consolidation.left = [raw for raw in consolidation.left if raw.id not in done]


def edit_scope(
    run: Run,
    consolidation: Consolidation,
    shared: Mapping[str, Entry],
    usage: Usage,
    open_editor: Callable[[], Editor],
    may_retire: int,
) -> bool:
    """Has the editor work through what is left. False when no other scope should be tried."""

    def file_what_is_left() -> None:
        while consolidation.left:
            request = next_request(run, consolidation, shared, usage, may_retire - consolidation.retired)
            request, edit = without_an_editor(request)
            _accept(consolidation, request, edit or open_editor()(request))

    edited, habits = bool(consolidation.left), run.config.habits
    try:
        file_what_is_left()
        memory = without_promoted(consolidation.memory)
        if not consolidation.tidying and (
            request := matching_request(memory, habits, edited, run.config.consolidate.prompt)
        ):
            consolidation.memory, consolidation.left = matched(memory, open_editor()(request), run.now, habits)
            file_what_is_left()
    except UsageError:
        raise
    except OverBudget as error:
        run.report.warn(f"New memories wait to be filed: {error}")
        return False
    except NightcapError as error:
        kept = "" if consolidation.tidying else ", whose raw memories stay pending"
        run.report.errors.append(f"Phase 2 failed for {consolidation.memory.scope}{kept}: {error}")
        consolidation.failed = True
        return not isinstance(error, Fatal)
    return True


def consolidate(
    run: Run, stored: StoredMemory, pending: Sequence[Raw], open_editor: Callable[[], Editor]
) -> list[Consolidation]:
    """Nothing is written here. The editor is opened only when something is new."""
    memories = dict(stored.scopes)
    scopes: dict[str, list[tuple[Raw, Entry]]] = {GLOBAL: []}
    index_of = cache(lambda scope: Index(memories[scope].active() if scope in memories else ()))
    twins_in = cache(lambda scope: Twins(memories[scope].entries.values() if scope in memories else ()))
    scope_of = cache(stored.projects.scope_of)
    for raw in pending:
        project = scope_of(raw.root)
        known_in = seen_in(raw.entry, (project, GLOBAL), twins_in)
        entry = _placed(replace(raw.entry, scope=known_in), project, index_of)
        standing = (other for name in (project, GLOBAL) if name in memories for other in memories[name].active())
        entry = replace(entry, scope=meant.scope) if (meant := procedure_meant(entry, standing)) else entry
        scopes.setdefault(entry.scope, []).append((raw, entry))
    consolidations: list[Consolidation] = []
    going = True
    for done, (scope, raws) in enumerate(scopes.items()):
        if not raws or scope in stored.lost:
            continue
        run.progress("Consolidating", done, len(scopes))
        before = memories.get(scope) or ScopeMemory(scope, raws[0][0].root)
        memory, entries = sight(before, [entry for _, entry in raws], run.now, run.config.habits)
        may_retire = run.config.consolidate.max_retirements - sum(other.retired for other in consolidations)
        consolidations.append(consolidation := Consolidation(before, *triage(memories, memory, entries, run.now)))
        shared = {} if scope == GLOBAL else memories[GLOBAL].entries
        going = going and edit_scope(run, consolidation, shared, stored.usage, open_editor, may_retire)
        consolidation.memory = without_promoted(consolidation.memory)
        # Triage can merge raw memories and change their ids, but it keeps their evidence.
        unsettled = {item for entry in (*consolidation.left, *consolidation.deferred) for item in entry.evidence}
        consolidation.used = [
            raw for raw, e in raws if e.evidence[0] not in unsettled or e.id in consolidation.memory.entries
        ]
        memories[scope] = consolidation.memory
    return consolidations
