"""One sync: fetch, merge into this machine's memory, and push."""

import shutil
from dataclasses import dataclass, field, replace
from datetime import datetime

from pipeline.errors import NightcapError
from pipeline.home.paths import Home
from pipeline.memory.changes import Change
from pipeline.memory.entry import ScopeMemory
from pipeline.owner.purge import erase
from pipeline.run.state import Run
from pipeline.store import identities, locks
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
        synced = sync(Store(run.home, run.config), known.remote, run.now)
    except locks.Busy:
        return False
    except NightcapError as error:
        run.report.warn(f"Memory was not synced. {error}")
        return False
    run.report.changes += synced.changes
    run.report.warnings += synced.warnings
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
    synced = Synced()
    clone, theirs = _fetch(store.home, remote, may_ask)
    for _ in range(_ATTEMPTS):
        erased = _erase_purged(store, theirs, now)
        shared = _merge(store, remote, theirs, now, synced)
        if shared == theirs:
            return synced
        synced.sent = sum(record != theirs.entries.get(id_) for id_, record in shared.entries.items())
        # The remote's earlier commits may hold the words of an entry that is purged now.
        anew = bool(clone.head) and (erased or shared.purged() != theirs.purged())
        try:
            clone.push(snapshot.dump(shared), without_history=anew)
            return synced
        except NightcapError:
            before, (clone, theirs) = clone.head, _fetch(store.home, remote, may_ask)
            if clone.head != before:
                continue
            if not anew:
                raise
        clone.push(snapshot.dump(shared))
        synced.warnings.append(
            f"{remote} does not let its history be replaced, so its earlier commits still hold what was purged. "
            "Delete that repository, and sync to a new one."
        )
        return synced
    raise NightcapError(f"Other machines kept pushing to {remote} first", "Nothing is lost. Sync again.")


def _machine(store: Store, stored: StoredMemory) -> Machine:
    for problem in stored.lost.values():
        raise problem
    seen = {scope: ScopeMemory(scope) for scope in stored.projects.scopes() if scope not in stored.scopes}
    scopes = {scope: identities.placed(memory, stored.projects) for scope, memory in (stored.scopes | seen).items()}
    return Machine(scopes, state.read(store.home).base, stored.usage)


def _erase_purged(store: Store, theirs: Snapshot, now: datetime) -> bool:
    """Purge here what was purged elsewhere, history and all. Says whether there was anything."""
    base, ids = state.read(store.home).base, []
    if any(PURGED not in base.entries.get(id_, ()) for id_ in theirs.purged()):
        stored = store.read(now)
        _, shared = exchange(_machine(store, stored), theirs, store.config.decay.days, now)
        purged = shared.purged()
        ids = [entry.id for entry in stored.entries() if entry.text and entry.id in purged]
    erase(store, ids, now)
    return bool(ids)


def _is_news(used: datetime, *known: datetime | None) -> bool:
    return all(at is None or used > at for at in known)


def _merge(store: Store, remote: str, theirs: Snapshot, now: datetime, synced: Synced) -> Snapshot:
    with store.edit(SYNC, now) as stored:
        stored.projects.look_again()
        machine, shared = exchange(_machine(store, stored), theirs, store.config.decay.days, now)
        stored.scopes = {
            scope: memory for scope, memory in machine.scopes.items() if memory.entries or scope in stored.scopes
        }
        before, stored.usage = stored.usage, machine.usage
    # Were this lost, what has just arrived would be taken for this machine's own change, to the same value.
    state.save(store.home, replace(state.read(store.home), remote=remote, base=machine.base))
    later = {
        id_: at for id_, at in machine.usage.cited.items() if _is_news(at, before.cited.get(id_), before.ran.get(id_))
    }
    if later:
        with open_ledger(store.home, write=True) as ledger:
            citations = [Citation(id_, f"sync {at}", "another machine", at.timestamp()) for id_, at in later.items()]
            ledger.add_use(citations, ())
    synced.changes += stored.changes
    return shared
