"""One sync: fetch, merge into this machine's memory, and push."""

import shlex
import shutil
from dataclasses import dataclass, field, replace
from datetime import datetime

from pipeline.errors import NightcapError
from pipeline.home.paths import Home
from pipeline.memory.changes import Change
from pipeline.memory.entry import ScopeMemory
from pipeline.owner.purge import erase
from pipeline.report import Run
from pipeline.store import identities, locks, repair
from pipeline.store.ledger import Citation, open_ledger
from pipeline.store.memory import Store, StoredMemory
from pipeline.sync import snapshot, state
from pipeline.sync.exchange import Machine, exchange
from pipeline.sync.records import PURGED
from pipeline.sync.remote import Clone
from pipeline.sync.snapshot import Snapshot

SYNC = "sync"
_ATTEMPTS = 4


@dataclass(slots=True)
class Synced:
    remote: str
    changes: list[Change] = field(default_factory=list)
    """What changed on this machine."""
    sent: int = 0
    """How many entries changed on the remote."""
    warnings: list[str] = field(default_factory=list)


def sync(store: Store, remote: str, now: datetime, *, may_ask: bool = False) -> Synced:
    """The remote is remembered once it has been read and found to be ours, or empty."""
    with locks.running(store.home):
        try:
            synced = _until_pushed(store, remote, now, may_ask)
        except NightcapError as error:
            if (known := state.read(store.home)).remote == remote:
                state.save(store.home, replace(known, error=str(error)))
            raise
        finally:
            shutil.rmtree(store.home.root / "sync.clone", ignore_errors=True)
        state.save(store.home, replace(state.read(store.home), last_success=now, error=""))
    return synced


def sync_in_run(run: Run) -> bool:
    """Sync if this machine does, and say whether that worked. A run is of use offline too, so a failure only warns."""
    try:
        if not (known := state.load(run.home)):
            return False
        synced = sync(Store(run.home, run.config, warn=run.report.warn), known.remote, run.now)
    except locks.Busy:
        return False
    except NightcapError as error:
        run.report.warn(f"Memory was not synced. {error}")
        return False
    run.report.changes += synced.changes
    for warning in synced.warnings:
        run.report.warn(warning)
    return True


def stop(home: Home) -> str:
    """Gives the remote that was in use. The base stays, so that syncing can be taken up again."""
    with locks.running(home):
        if known := state.load(home):
            state.save(home, replace(known, remote="", error=""))
    return known.remote if known else ""


def _fetch(home: Home, remote: str, may_ask: bool) -> tuple[Clone, Snapshot]:
    # A sync that was killed leaves its clone behind.
    shutil.rmtree(folder := home.root / "sync.clone", ignore_errors=True)
    folder.mkdir(mode=0o700)
    files = (clone := Clone(remote, folder, may_ask)).fetch(snapshot.FILES)
    return clone, Snapshot() if files is None else snapshot.load(files, remote)


def _until_pushed(store: Store, remote: str, now: datetime, may_ask: bool) -> Synced:
    synced = Synced(remote)
    clone, theirs = _fetch(store.home, remote, may_ask)
    for _ in range(_ATTEMPTS):
        shared = _take_in(store, remote, theirs, now, synced)
        synced.sent = sum(record != theirs.entries.get(id_) for id_, record in shared.entries.items())
        # The remote's earlier commits may hold the words of an entry that is purged now.
        anew, refusal = bool(clone.head) and len(shared.purged()) > state.read(store.home).cleaned, ""
        try:
            if anew or shared != theirs:
                clone.push(snapshot.dump(shared), without_history=anew)
        except NightcapError as error:
            before, (clone, theirs) = clone.head, _fetch(store.home, remote, may_ask)
            if clone.head != before:
                continue
            if not anew:
                raise
            # A protected branch and a passing fault look alike, so the replacement stays owed.
            refusal = error.cause
            if shared != theirs:
                clone.push(snapshot.dump(shared))
        synced.warnings += _check_erasure(store.home, clone, shared, anew, refusal)
        if theirs.format < shared.format:
            synced.warnings.append(
                f"{remote} now has format {shared.format}. Upgrade Nightcap on your other machines: until then they "
                "cannot sync, and keep what they learn."
            )
        return synced
    raise NightcapError(f"Other machines kept pushing to {remote} first", "Nothing is lost. Sync again.")


def _check_erasure(home: Home, clone: Clone, shared: Snapshot, anew: bool, refusal: str) -> list[str]:
    """Note where purged words may be left on the remote, and give the warning that lasts until they are gone."""
    known, unerased = state.read(home), ""
    refs = [ref for ref in clone.other_refs() if anew or ref in known.old_refs] if anew or known.old_refs else []
    if refusal:
        unerased = (
            f"The earlier commits in {clone.remote} still hold what was purged. {refusal.removesuffix('.')}. Every "
            "sync tries again. If the branch is protected, allow a forced push, or delete that repository and sync "
            "to a new one."
        )
    elif refs:
        unerased = (
            f"What was purged may still be in {clone.remote}, under {', '.join(refs[:10])}. Remove each with "
            f"`git push {shlex.quote(clone.remote)} --delete NAME`, or delete that repository and sync to a new one."
        )
    cleaned = known.cleaned if refusal else len(shared.purged())
    state.save(home, replace(known, cleaned=cleaned, unerased=unerased, old_refs=tuple(refs)))
    return [unerased] if unerased else []


def _machine(stored: StoredMemory, base: state.Base) -> Machine:
    for problem in stored.lost.values():
        raise problem
    seen = {scope: ScopeMemory(scope) for scope in stored.projects.scopes() if scope not in stored.scopes}
    scopes = {scope: identities.placed(memory, stored.projects) for scope, memory in (stored.scopes | seen).items()}
    return Machine(scopes, base, stored.usage)


def _take_in(store: Store, remote: str, theirs: Snapshot, now: datetime, synced: Synced) -> Snapshot:
    """Merge, and erase from this machine's history what was purged elsewhere. Gives what the remote should hold."""
    known = state.read(store.home)
    if not known.base.projects:
        # A newcomer owes nothing for the purges that came before it.
        known = replace(known, cleaned=len(theirs.purged()))
    elif known.remote != remote:
        # It may be a copy of the last remote, with all its history.
        known = replace(known, cleaned=0)
    base, shared = _merge(store, known.base, theirs, now, synced)
    # The base is saved afterwards, so that a sync that is cut short here finds the same purges to be new.
    if purged := erase(store, {id_ for id_ in shared.purged() if PURGED not in known.base.entries.get(id_, ())}, now):
        synced.changes = [change for change in synced.changes if change.id not in purged.ids or not change.text]
        synced.warnings += (
            f"{entry.id} stays, and says much the same as an entry that was purged on another machine."
            for entry in purged.similar
        )
        base, shared = _merge(store, base, theirs, now, synced)
    # Were this lost, what has just arrived would be taken for this machine's own change, to the same value.
    state.save(store.home, replace(known, remote=remote, base=base))
    return shared


def _is_news(used: datetime, *known: datetime | None) -> bool:
    return all(at is None or used > at for at in known)


def _merge(
    store: Store, base: state.Base, theirs: Snapshot, now: datetime, synced: Synced
) -> tuple[state.Base, Snapshot]:
    with store.edit(SYNC, now) as stored:
        stored.projects.look_again()
        machine, shared = exchange(_machine(stored, base), theirs, store.config.decay.days, now)
        stored.scopes = {
            scope: memory for scope, memory in machine.scopes.items() if memory.entries or scope in stored.scopes
        }
        before, stored.usage = stored.usage, machine.usage
    later = {
        id_: at for id_, at in machine.usage.cited.items() if _is_news(at, before.cited.get(id_), before.ran.get(id_))
    }
    if later:
        with open_ledger(store.home, write=True) as ledger:
            citations = [Citation(id_, f"sync {at}", "another machine", at.timestamp()) for id_, at in later.items()]
            ledger.add_use(citations, ())
    synced.changes += stored.changes
    synced.warnings += [repair.redating(machine.redated)] if machine.redated else []
    return machine.base, shared
