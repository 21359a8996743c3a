"""The main job: idle transcripts in, `MEMORY.md` and a capped summary out."""

from typing import TYPE_CHECKING

from pipeline.config import BUILTIN
from pipeline.extract import scan
from pipeline.flow.options import Options
from pipeline.flow.publishing import publish, take_hand_edits
from pipeline.owner import purge
from pipeline.run import last_run
from pipeline.run.state import Report, Run, load_prompt
from pipeline.store import locks, repair
from pipeline.store.ledger import Raw, open_ledger
from pipeline.store.memory import Store, StoredMemory

if TYPE_CHECKING:
    from pipeline.consolidate.phase import Consolidation


def run_once(run: Run, options: Options | None = None) -> Report:
    options, store = options or Options(), Store(run.home, run.config, warn=run.report.warn)
    with locks.running(run.home), last_run.recording(run):
        _check_setup(run, options)
        purge.resume(store, run.now)
        stored = take_hand_edits(run, store)
        found = scan.scan(run, options.transcripts, options.by_hand, stored.scopes)
        scan.save(run, found)
        consolidations = _learn(run, options, store, stored, found) if found.due or _pending(run) else []
        used = publish(run, store, stored.scopes, consolidations, may_drop=found.complete)
        run.report.pending -= len(used)
        with open_ledger(run.home, write=True) as ledger:
            ledger.save_raws(used, pending=False)
            ledger.record_run(run.now, run.report.ok, run.report.first_failure())
    return run.report


def _learn(run: Run, options: Options, store: Store, stored: StoredMemory, found: scan.Scan) -> list["Consolidation"]:
    # Most runs have nothing to learn, and need not wait for these.
    from pipeline.flow.phases import phase_one, phase_two
    from pipeline.run.spending import metering

    with metering(run, options.meter) as meter:
        if found.due:
            phase_one(run, options, meter, stored, found)
        pending = _pending(run)
        run.report.pending = len(pending)
        return phase_two(run, options, meter, store, pending)


def _pending(run: Run) -> list[Raw]:
    with open_ledger(run.home) as ledger:
        raws = ledger.pending()
    redated = repair.redated({raw.key: raw.entry for raw in raws}, run.now)
    return [Raw(redated.get(raw.key, raw.entry), raw.root) for raw in raws]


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
        from pipeline.sandbox.launch import open_sandbox

        open_sandbox(required=True)
