"""The main job: idle transcripts in, `MEMORY.md` and a capped summary out."""

import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from pipeline import models
from pipeline.config import BUILTIN, ModelConfig
from pipeline.consolidate import builtin, pacing
from pipeline.consolidate.phase import Editor, Filing, consolidate
from pipeline.extract import scan
from pipeline.extract.candidates import Extractor
from pipeline.job import Job, Report, load_prompt
from pipeline.memory.decay import decay, expiring
from pipeline.memory.entry import ACCEPTED, Book
from pipeline.models.base import Model
from pipeline.models.meter import Meter
from pipeline.sandbox import open_sandbox
from pipeline.session import Transcript
from pipeline.spending import metering
from pipeline.store import locks
from pipeline.store.ledger import Raw, open_ledger
from pipeline.store.memory import RUN, Shelf, Store
from pipeline.text import plural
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


def run(job: Job, options: Options | None = None) -> Report:
    options, store = options or Options(), Store(job.home, job.config)
    _check_setup(job, options)
    with locks.running(job.home):
        shelf = _take_hand_edits(job, store)
        found = scan.scan(job, options.transcripts, options.by_hand)
        scan.save(job, found)
        with metering(job, options.meter) as meter:
            if found.due:
                _phase_one(job, options, meter, shelf, found)
            with open_ledger(job.home) as ledger:
                pending = ledger.pending()
            filings = []
            if pending and not pacing.must_wait(job):
                shelf = _take_hand_edits(job, store)
                filings = consolidate(job, shelf, pending, lambda: _editor(job, options, meter))
        used = _publish(job, store, shelf.books, filings, may_drop=found.complete)
        job.report.pending = len(pending) - len(used)
        with open_ledger(job.home, write=True) as ledger:
            ledger.save_raws(used, pending=False)
            pacing.record(job, ledger, filings)
            ledger.record_run(job.now, job.report.ok, job.report.first_failure())
    return job.report


def _check_setup(job: Job, options: Options) -> None:
    """Refuse before anything is spent."""
    load_prompt(job.config.extract, "extract")
    load_prompt(job.config.consolidate, "consolidate")
    if any(table.api_base and table.model == BUILTIN for table in (job.config.extract, job.config.consolidate)):
        job.report.warn('api_base is set without a model, so it is not used. Add model = "openai/NAME" beside it.')
    if options.batch:
        from pipeline.models.batch import BatchClient

        BatchClient(job.config.extract)
    if job.config.sandbox == "required":
        open_sandbox(required=True)


def _take_hand_edits(job: Job, store: Store) -> Shelf:
    with store.edit(RUN, job.now) as shelf:
        pass
    job.report.changes += shelf.changes
    return shelf


def _phase_one(job: Job, options: Options, meter: Meter, shelf: Shelf, found: scan.Scan) -> None:
    # Most runs find nothing due, and need not wait for these.
    from pipeline.extract.asking import Asker
    from pipeline.extract.batch import Batches
    from pipeline.extract.builtin import Builtin
    from pipeline.extract.phase import extract

    config = job.config.extract
    if options.extractor or config.model == BUILTIN:
        stored = (entry for entry in shelf.entries() if entry.state in ACCEPTED)
        return extract(job, found, options.extractor or Builtin(stored, found.seen))
    batches = Batches(job, meter, submitting=options.batch)
    batches.collect()
    with open_ledger(job.home) as ledger:
        answers, meter.backlog = ledger.answers(), bool(ledger.pending())
    extract(job, found, Asker(meter.wrap(options.open_model(config), config), job.config, answers, batches.defer))
    return batches.submit()


def _editor(job: Job, options: Options, meter: Meter) -> Editor:
    config = job.config.consolidate
    if config.model == BUILTIN:
        return builtin.edit_by_rule
    from pipeline.consolidate.loop import ModelEditor

    sandbox = open_sandbox(job.config.sandbox == "required")
    job.report.sandbox = sandbox.kind
    if sandbox.kind == "none":
        job.report.warn(f"No sandbox could start, so Phase 2's tools were confined by path only. {sandbox.diagnosis}")
    # A killed run leaves its staging folder behind.
    shutil.rmtree(folder := job.home.root / "staging", ignore_errors=True)
    model = meter.wrap(options.open_model(config), config)
    return ModelEditor(model, config, sandbox, folder, partial(meter.affords, config))


def _publish(job: Job, store: Store, books: Mapping[str, Book], filings: Sequence[Filing], may_drop: bool) -> list[Raw]:
    """One commit for the whole run. Gives the raw memories that it used up."""
    report, used = job.report, []
    results = inspect(job, {**books, **{filing.book.scope: filing.book for filing in filings}})
    with store.edit(RUN, job.now) as shelf:
        for filing in filings:
            scope = filing.book.scope
            if shelf.books.get(scope, filing.before) == filing.before and scope not in shelf.lost:
                shelf.books[scope] = filing.book
                shelf.changes += filing.notes
                used += filing.used
            else:
                report.warn(f"The memory of {scope} changed during Phase 2, so its raw memories wait for the next run.")
        for scope, book in shelf.books.items():
            if scope not in shelf.lost:
                book = apply(book, results, job.now)
                shelf.books[scope] = decay(book, shelf.usage, job.now, job.config) if may_drop else book
        shelf.trailers += [f"Used: {' '.join(raw.entry.id for raw in used)}"] * bool(used)
    report.changes += shelf.changes
    report.errors += shelf.lost.values()
    soon = sum(len(expiring(book, shelf.usage, job.now, job.config.decay)) for book in shelf.books.values())
    if soon and not shelf.usage.cited:
        report.warn(f"{plural(soon, 'entry')} will expire soon, and no citation was ever seen. Run `nightcap doctor`.")
    return used
