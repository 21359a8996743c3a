"""Erases entries' words for good: from the files, the ledger, the logs and history."""

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from pipeline.home.paths import RECURRENCES, Home, write_file
from pipeline.memory.entry import Entry
from pipeline.memory.forgetting.erasure import Erasure, erasure_of
from pipeline.recall import counts
from pipeline.store import database, files, locks, repair
from pipeline.store.ledger import open_ledger
from pipeline.store.memory import Store, StoredMemory
from pipeline.store.rewrite import rewrite

PURGE = "purge"
_ADVICE = {
    "sync.json": "Run `nightcap sync` to erase it from the remote. Your other machines erase it when they next sync.",
    "damaged": "The damaged files that had been set aside were deleted, since they cannot be cleaned.",
}


@dataclass(frozen=True, slots=True)
class Purged:
    ids: list[str]
    also: list[str]
    """Their other wordings."""
    similar: list[Entry]
    """Entries that stay, and say much the same."""
    advice: list[str]
    skills: Sequence[str] = ()
    """What became of the files that they were exported to as skills."""

    def json(self) -> dict[str, object]:
        first, *others = *self.ids, *self.also
        similar = [entry.json() for entry in self.similar]
        return {"id": first, "state": "purged", "also": others, "similar": similar, "skills": self.skills}


def _unfinished(home: Home) -> Path:
    return home.root / "purging"


def purge(store: Store, ids: Collection[str], now: datetime) -> Purged:
    with locks.running(store.home):
        # Left by a sync that was killed. A sync that brings a purge is still using its own.
        shutil.rmtree(store.home.root / "sync.clone", ignore_errors=True)
        resume(store, now)
        stored = store.read(now)
        return _erase(store, list(dict.fromkeys(stored.find(id_).id for id_ in ids)), now)


def erase(store: Store, ids: Collection[str], now: datetime) -> Purged | None:
    """Erase whatever words this machine has of entries that were purged. The caller holds the lock for running."""
    resume(store, now)
    found = {entry.id for entry in _past_entries(store) if entry.text and entry.id in ids} if ids else ()
    return _erase(store, sorted(found), now) if found else None


def resume(store: Store, now: datetime) -> None:
    """Finish a purge that was cut short. The caller holds the lock for running."""
    if _unfinished(store.home).exists():
        _erase(store, _unfinished(store.home).read_text().split(), now)


def _past_entries(store: Store) -> Iterator[Entry]:
    for line in store.repository.added_lines(files.ENTRIES):
        # The owner may have committed a damaged file. Its lines are cleaned as plain text.
        with suppress(ValueError):
            yield from files.load("", {files.ENTRIES: line}).entries.values()


def _erase(store: Store, ids: list[str], now: datetime) -> Purged:
    """History goes last: until then it holds the words, which a second attempt needs in order to find them."""
    with store.edit(PURGE, now) as stored:
        for problem in stored.lost.values():
            raise problem
        store.mend(now)
        current = {entry.id: entry for entry in stored.entries()}
        erasure = erasure_of(ids, current, _past_entries(store))
        write_file(_unfinished(store.home), " ".join([*ids, *sorted(erasure.ids.difference(ids))]).encode())
        stored.scopes = {scope: erasure.from_memory(memory) for scope, memory in stored.scopes.items()}
        stored.put(*(erasure.tombstone(entry, now) for entry in current.values() if entry.id in erasure.ids))
    advice = [text for place, text in _ADVICE.items() if (store.home.root / place).exists()]
    _clean_home(store.home, erasure)
    with locks.writing(store.home):
        rewrite(store.repository, partial(_cleaned_folder, store, stored, erasure), erasure.from_log)
    _unfinished(store.home).unlink()
    others = [id_ for id_, entry in current.items() if id_ in erasure.ids and id_ not in ids and entry.text]
    similar = [entry for entry in stored.entries() if erasure.repeated_in(entry.text)]
    return Purged(ids, others, similar, advice)


def _clean_home(home: Home, erasure: Erasure) -> None:
    with open_ledger(home, write=True) as ledger:
        ledger.purge(erasure.covers)
    database.compact(home.ledger)
    # Hashes cannot be searched for words, so all of them go.
    shutil.rmtree(home.root / RECURRENCES, ignore_errors=True)
    for path in counts.folder(home).glob("*.json"):
        counts.Counts(home, path.stem).erase(erasure.texts)
    for log in home.root.glob("*.log*"):
        write_file(log, _cleaned_text(erasure, log.read_bytes()))
    for folder in (repair.damaged_folder(home), home.root / "staging"):
        if folder.exists():
            shutil.rmtree(folder)


def _cleaned_text(erasure: Erasure, content: bytes) -> bytes:
    return erasure.from_log(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _cleaned_folder(store: Store, stored: StoredMemory, erasure: Erasure, old: Mapping[str, bytes]) -> dict[str, bytes]:
    """One folder of one past commit. Nightcap's own files are generated again, so that none keeps a trace."""
    scope = files.scope_of(next(iter(old), ""))
    ours = {name: old[path] for name in files.NAMES if (path := files.path_of(scope, name)) in old}
    try:
        memory = files.load(scope, ours)
        if (cleaned := erasure.from_memory(memory)) != memory:
            ours |= files.dump(cleaned, stored.usage, store.config.summary)
    except ValueError:
        ours = {}
    new = {files.path_of(scope, name): content for name, content in ours.items()}
    return {path: new[path] if path in new else _cleaned_text(erasure, content) for path, content in old.items()}
