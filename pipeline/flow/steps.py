"""The main job: idle transcripts in, `MEMORY.md` and a capped summary out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec import structs

from pipeline.config import BUILTIN, ModelConfig, load_prompt
from pipeline.extract import scan
from pipeline.flow import log
from pipeline.memory.changes import replacements
from pipeline.memory.decay import decay, expiring
from pipeline.memory.entry import ScopeMemory
from pipeline.memory.review import answered
from pipeline.owner import purge
from pipeline.report import Report, Run
from pipeline.store import locks, repair
from pipeline.store.ledger import Raw, open_ledger
from pipeline.store.memory import RUN, Store, StoredMemory
from pipeline.text.clean import plural
from pipeline.transcripts.session import Transcript
from pipeline.verify.phase import apply, inspect

# Most runs find nothing due, and need not wait for these.
if TYPE_CHECKING:
    from pipeline.consolidate.phase import Consolidation
    from pipeline.extract.asking import Deferral
    from pipeline.extract.candidates import Extractor
    from pipeline.models.base import Model
    from pipeline.models.meter import Meter


@dataclass(frozen=True, slots=True)
class Options:
    transcripts: Sequence[Transcript] | None = None
    """In place of the configured sources."""
    history: Sequence[Transcript] | None = None
    """Those too that earlier runs were given, for back-tests."""
    by_hand: Collection[str] = ()
    batch: bool = False
    open_model: "Callable[[ModelConfig], Model] | None" = None
    extractor: "Extractor | None" = None
    defer: "Deferral | None" = None
    meter: "Meter | None" = None


def run_once(run: Run, options: Options | None = None) -> Report:
    options, store = options or Options(), Store(run.home, run.config, warn=run.report.warn)
    with locks.running(run.home), log.recording(run):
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
    from pipeline.flow.spending import metering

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


def take_hand_edits(run: Run, store: Store) -> StoredMemory:
    with store.edit(RUN, run.now) as stored:
        pass
    run.report.changes += stored.changes
    return stored


def _file(run: Run, stored: StoredMemory, done: "Consolidation") -> list[Raw]:
    scope = done.memory.scope
    if stored.scopes.get(scope, done.before) != done.before or scope in stored.lost:
        run.report.warn(f"The memory of {scope} changed meanwhile, so new memories wait for the next run.")
        return []
    stored.scopes[scope] = done.memory
    stored.changes += done.notes
    return done.used


def _credit_sightings(report: Report, stored: StoredMemory) -> None:
    """A session that gave only a sighting was not empty after all, if that has just made an entry."""
    added = {change.id for change in stored.changes if change.change == "added"}
    sources = {item.source.partition(" ")[2] for e in stored.entries() if e.id in added for item in e.evidence}
    for place, session in enumerate(report.sessions if sources else ()):
        if session.outcome == "empty" and session.id in sources:
            report.sessions[place] = structs.replace(session, outcome="extracted")


def _warn_of_expiry(run: Run, stored: StoredMemory) -> None:
    scopes = stored.scopes.values()
    soon = [left for memory in scopes for _, left in expiring(memory, stored.usage, run.now, run.config.decay)]
    run.outlook.times.extend(run.now + left for left in soon if left.total_seconds() > 0)
    if soon and not (stored.usage.cited or stored.usage.ran):
        run.report.warn(
            f"{plural(len(soon), 'entry')} will expire soon, and no citation was ever seen. Run `nightcap doctor`."
        )


def publish(
    run: Run, store: Store, before: Mapping[str, ScopeMemory], consolidations: Sequence["Consolidation"], may_drop: bool
) -> list[Raw]:
    """Gives the raw memories that it used up."""
    results = inspect(run, {**before, **{done.memory.scope: done.memory for done in consolidations}})
    with store.edit(RUN, run.now) as stored:
        used = [raw for done in consolidations for raw in _file(run, stored, done)]
        if used:
            stored.put(*(entry for entry in answered(stored.scopes, before, run.now) if entry.scope not in stored.lost))
        for scope in stored.scopes.keys() - stored.lost.keys():
            memory = apply(stored.scopes[scope], results, run.now)
            if may_drop:
                memory = decay(memory, stored.usage, run.now, run.config.decay, run.config.review)
            stored.scopes[scope] = memory
        stored.trailers += [f"Used: {' '.join(raw.entry.id for raw in used)}"] * bool(used)
    run.report.changes += stored.changes
    gone = {change.id for change in stored.changes if change.change in ("superseded", "overridden")}
    run.report.replaced = [rule for rule in replacements(stored.entries(), run.now) if rule.id in gone] if gone else []
    _credit_sightings(run.report, stored)
    run.report.errors += map(str, stored.lost.values())
    _warn_of_expiry(run, stored)
    return used
