"""The main job: idle transcripts in, `MEMORY.md` and a capped summary out."""

import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from pipeline import models
from pipeline.builtin import consolidate as builtin
from pipeline.config import BUILTIN, ModelConfig
from pipeline.consolidate import pacing
from pipeline.consolidate.phase import Consolidation, Editor, consolidate
from pipeline.extract import scan
from pipeline.extract.candidates import Extractor
from pipeline.memory.decay import decay, expiring
from pipeline.memory.entry import ACCEPTED, ScopeMemory
from pipeline.memory.tombstones import is_purged
from pipeline.models.base import Model
from pipeline.models.meter import Meter
from pipeline.owner import purge
from pipeline.run import last_run
from pipeline.run.spending import metering
from pipeline.run.state import Report, Run, load_prompt
from pipeline.sandbox.launch import open_sandbox
from pipeline.store import locks
from pipeline.store.ledger import Raw, open_ledger
from pipeline.store.memory import RUN, Store, StoredMemory
from pipeline.text.clean import plural
from pipeline.transcripts.session import Transcript
from pipeline.verify.phase import apply, inspect


@dataclass(frozen=True, slots=True)
class Options:
    """What `replay`, `eval` and the command's flags change about a run."""

    transcripts: Sequence[Transcript] | None = None
    """In place of the configured sources."""
    by_hand: Collection[str] = ()
    batch: bool = False
    open_model: Callable[[ModelConfig], Model] = models.open_model
    extractor: Extractor | None = None
    meter: Meter | None = None


def run_once(run: Run, options: Options | None = None) -> Report:
    options, store = options or Options(), Store(run.home, run.config, warn=run.report.warn)
    with locks.running(run.home), last_run.recording(run):
        _check_setup(run, options)
        purge.resume(store, run.now)
        stored = _take_hand_edits(run, store)
        found = scan.scan(run, options.transcripts, options.by_hand, stored.scopes)
        scan.save(run, found)
        with metering(run, options.meter) as meter:
            if found.due:
                _phase_one(run, options, meter, stored, found)
            with open_ledger(run.home) as ledger:
                pending = ledger.pending()
            consolidations = []
            if pending and not pacing.must_wait(run):
                stored = _take_hand_edits(run, store)
                consolidations = consolidate(run, stored, pending, lambda: _editor(run, options, meter))
        used = _publish(run, store, stored.scopes, consolidations, may_drop=found.complete)
        run.report.pending = len(pending) - len(used)
        with open_ledger(run.home, write=True) as ledger:
            ledger.save_raws(used, pending=False)
            pacing.record(run, ledger, consolidations)
            ledger.record_run(run.now, run.report.ok, run.report.first_failure())
    return run.report


def _check_setup(run: Run, options: Options) -> None:
    """Refuse before anything is spent."""
    load_prompt(run.config.extract, "extract")
    load_prompt(run.config.consolidate, "consolidate")
    if any(table.api_base and table.model == BUILTIN for table in (run.config.extract, run.config.consolidate)):
        run.report.warn('api_base is set without a model, so it is not used. Add model = "openai/NAME" beside it.')
    if options.batch:
        from pipeline.models.batch import BatchClient

        BatchClient(run.config.extract)
    if run.config.sandbox == "required":
        open_sandbox(required=True)


def _take_hand_edits(run: Run, store: Store) -> StoredMemory:
    with store.edit(RUN, run.now) as stored:
        pass
    run.report.changes += stored.changes
    return stored


def _phase_one(run: Run, options: Options, meter: Meter, stored: StoredMemory, found: scan.Scan) -> None:
    # Most runs find nothing due, and need not wait for these.
    from pipeline.builtin.extract import Builtin
    from pipeline.builtin.lessons import lessons_in
    from pipeline.extract.asking import Asker
    from pipeline.extract.batch import Batches
    from pipeline.extract.phase import Keyless, extract

    config, purged = run.config.extract, list(filter(is_purged, stored.entries()))
    if options.extractor:
        return extract(run, found, purged, options.extractor)
    if config.model == BUILTIN:
        rules = Builtin((entry for entry in stored.entries() if entry.state in ACCEPTED), found.seen)
        return extract(run, found, purged, rules, Keyless(lessons_in, rules.sighted))
    batches = Batches(run, meter, submitting=options.batch)
    batches.collect()
    with open_ledger(run.home) as ledger:
        answers, meter.backlog = ledger.answers(), bool(ledger.pending())
    extract(
        run, found, purged, Asker(meter.wrap(options.open_model(config), config), run.config, answers, batches.defer)
    )
    return batches.submit()


def _editor(run: Run, options: Options, meter: Meter) -> Editor:
    config = run.config.consolidate
    if config.model == BUILTIN:
        return builtin.edit_by_rule
    from pipeline.consolidate.loop import ModelEditor

    sandbox = open_sandbox(run.config.sandbox == "required")
    run.report.sandbox = sandbox.kind
    if sandbox.kind == "none":
        run.report.warn(f"No sandbox could start, so Phase 2's tools were confined by path only. {sandbox.diagnosis}")
    # A killed run leaves its staging folder behind.
    shutil.rmtree(folder := run.home.root / "staging", ignore_errors=True)
    model = meter.wrap(options.open_model(config), config)
    return ModelEditor(model, config, sandbox, folder, partial(meter.affords, config))


def _publish(
    run: Run, store: Store, memories: Mapping[str, ScopeMemory], consolidations: Sequence[Consolidation], may_drop: bool
) -> list[Raw]:
    """One commit for the whole run. Gives the raw memories that it used up."""
    report, used = run.report, []
    results = inspect(
        run, {**memories, **{consolidation.memory.scope: consolidation.memory for consolidation in consolidations}}
    )
    with store.edit(RUN, run.now) as stored:
        for consolidation in consolidations:
            scope = consolidation.memory.scope
            if stored.scopes.get(scope, consolidation.before) == consolidation.before and scope not in stored.lost:
                stored.scopes[scope] = consolidation.memory
                stored.changes += consolidation.notes
                used += consolidation.used
            else:
                report.warn(f"The memory of {scope} changed during Phase 2, so its raw memories wait for the next run.")
        for scope, memory in stored.scopes.items():
            if scope not in stored.lost:
                memory = apply(memory, results, run.now)
                stored.scopes[scope] = (
                    decay(memory, stored.usage, run.now, run.config.decay, run.config.review) if may_drop else memory
                )
        stored.trailers += [f"Used: {' '.join(raw.entry.id for raw in used)}"] * bool(used)
    report.changes += stored.changes
    report.errors += map(str, stored.lost.values())
    soon = sum(len(expiring(memory, stored.usage, run.now, run.config.decay)) for memory in stored.scopes.values())
    if soon and not (stored.usage.cited or stored.usage.ran):
        report.warn(f"{plural(soon, 'entry')} will expire soon, and no citation was ever seen. Run `nightcap doctor`.")
    return used
