"""Sets up Phase 1 and Phase 2 as the config says: with a model, or with the built-in rules."""

import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

from pipeline.builtin.consolidate import edit_by_rule
from pipeline.builtin.extract import Builtin
from pipeline.builtin.habits import Habits
from pipeline.builtin.lessons import lessons_in
from pipeline.builtin.procedures import Procedures
from pipeline.config import BUILTIN, ModelConfig
from pipeline.consolidate.loop import ModelEditor
from pipeline.consolidate.phase import Consolidation, Editor, consolidate
from pipeline.extract.asking import Asker
from pipeline.extract.batch import Batches
from pipeline.extract.phase import Finders, extract
from pipeline.extract.recurrence import Recurrences
from pipeline.extract.scan import Scan
from pipeline.flow.steps import Options, take_hand_edits
from pipeline.memory.entry import ACCEPTED
from pipeline.memory.forgetting.tombstones import is_purged
from pipeline.models import open_model
from pipeline.models.base import Model
from pipeline.models.meter import Meter
from pipeline.owner.back_tests import PastCalls
from pipeline.report import Run
from pipeline.sandbox.launch import open_sandbox
from pipeline.store.ledger import Ledger, Raw, open_ledger
from pipeline.store.memory import Store, StoredMemory
from pipeline.text.procedures import has_steps


def _model(config: ModelConfig, options: Options, meter: Meter) -> Model:
    return meter.wrap((options.open_model or open_model)(config), config)


def phase_one(run: Run, options: Options, meter: Meter, stored: StoredMemory, found: Scan) -> None:
    config, purged = run.config.extract, list(filter(is_purged, stored.entries()))
    if options.extractor:
        return extract(run, found, purged, Finders(options.extractor))
    recurrences = Recurrences(run.home)
    if config.model == BUILTIN:
        accepted = [entry for entry in stored.entries() if entry.state in ACCEPTED]
        rules = Procedures(accepted, Builtin(entry for entry in accepted if not has_steps(entry.text)))
        habits = Habits(stored.entries(), recurrences, run.config.habits)
        keyless = Finders(
            rules,
            lambda unread: lessons_in(unread) + [h for h in habits(unread) if not rules.has(h.evidence[0].quote)],
            in_order=True,
        )
        extract(run, found, purged, keyless)
        return recurrences.save()
    batches = Batches(run, meter, submitting=options.batch)
    batches.collect()
    with open_ledger(run.home) as ledger:
        answers, meter.backlog = ledger.answers(), bool(ledger.pending())
    asker = Asker(_model(config, options, meter), run.config, answers, options.defer or batches.defer)
    # A trap that the model passes over still counts if it recurs.
    extract(run, found, purged, Finders(asker, lessons_in, first=recurrences.meet))
    recurrences.save()
    return batches.submit()


def phase_two(run: Run, options: Options, meter: Meter, store: Store, pending: Sequence[Raw]) -> list[Consolidation]:
    if not pending or must_wait(run):
        return []
    consolidations = consolidate(run, take_hand_edits(run, store), pending, lambda: open_editor(run, options, meter))
    past = PastCalls(run.home, run.config, options.history or options.transcripts)
    for done in consolidations:
        done.memory = past.judged(done.memory)
    with open_ledger(run.home, write=True) as ledger:
        record(run, ledger, consolidations)
    return consolidations


def open_editor(run: Run, options: Options, meter: Meter) -> Editor:
    config = run.config.consolidate
    if config.model == BUILTIN:
        return edit_by_rule
    sandbox = open_sandbox(run.config.sandbox == "required")
    run.report.sandbox = sandbox.kind
    if sandbox.kind == "none":
        run.report.warn(f"No sandbox could start, so the model's tools were confined by path only. {sandbox.diagnosis}")
    # A killed run leaves its staging folder behind.
    shutil.rmtree(folder := run.home.root / "staging", ignore_errors=True)
    return ModelEditor(_model(config, options, meter), config, sandbox, folder, partial(meter.affords, config))


FREE_TRIES = 3
_NOTE = "consolidate_failures"


def _failures(run: Run, ledger: Ledger) -> tuple[int, float]:
    """How many runs in a row have failed with the present settings, and when the last one did."""
    note = ledger.note(_NOTE)
    return (
        (note["count"], note["at"]) if note and note["config"] == run.config.consolidate.model_dump_json() else (0, 0)
    )


def must_wait(run: Run) -> bool:
    with open_ledger(run.home) as ledger:
        count, at = _failures(run, ledger)
    until = at + 3600 * min(2 ** min(count - FREE_TRIES + 1, 5), 24)
    if count < FREE_TRIES or run.now.timestamp() >= until:
        return False
    when = f"{datetime.fromtimestamp(until, UTC):%Y-%m-%d %H:%M} UTC"
    run.report.errors.append(f"Phase 2 has failed {count} times, and waits until {when} or a change to [consolidate].")
    return True


def record(run: Run, ledger: Ledger, consolidations: Sequence[Consolidation]) -> None:
    if consolidations:
        count = _failures(run, ledger)[0] + 1 if all(consolidation.failed for consolidation in consolidations) else 0
        ledger.set_note(
            _NOTE, {"count": count, "at": run.now.timestamp(), "config": run.config.consolidate.model_dump_json()}
        )
