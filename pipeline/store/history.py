"""Goes back in memory's history: undoing a change, restoring a lost file, and erasing an entry for good."""

import re
from dataclasses import replace
from datetime import datetime

from pipeline.errors import UsageError
from pipeline.home.paths import write_file
from pipeline.memory import markdown
from pipeline.memory.changes import Change
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.memory.fingerprints import fingerprint
from pipeline.memory.tombstones import is_forgotten
from pipeline.store import database, files, locks, publish
from pipeline.store.git import Commit
from pipeline.store.ledger import open_ledger
from pipeline.store.memory import Store

PURGE = "purge"


def _target(log: list[Commit], wanted: str | None) -> Commit:
    undone = {commit.title.split()[1] for commit in log if commit.title.startswith("undo ")}
    for commit in log:
        if (
            commit.id.startswith(wanted[:7])
            if wanted
            else not (commit.id in undone or commit.title.startswith("undo "))
        ):
            if commit.title.startswith(PURGE):
                raise UsageError("A purge cannot be undone. To undo an earlier change, name it: `nightcap undo ID`.")
            return commit
    raise UsageError(f"No change has the id {wanted}. `nightcap log` lists them." if wanted else "Nothing to undo.")


def _reverted(memory: ScopeMemory, was: ScopeMemory, became: ScopeMemory, now: datetime) -> ScopeMemory:
    """`memory` without the step from `was` to `became`. What has changed again since then stays."""
    entries = dict(memory.entries)
    for id_ in {**was.entries, **became.entries}:
        if was.entries.get(id_) != became.entries.get(id_) == entries.get(id_):
            entries[id_] = was.entries.get(id_) or entries[id_].moved("dismissed", now, "undone")
    if memory.document == became.document:
        return replace(memory, entries=entries, document=was.document, outline=was.outline)
    return replace(memory, entries=entries, document=markdown.merge(became.document, memory.document, was.document))


def undo(store: Store, wanted: str | None, now: datetime) -> tuple[Commit, list[Change]]:
    """Take back one change, by default the latest that still stands. The undo is itself a change in the log."""
    commit = _target(store.repository.log(), wanted)
    with store.edit(f"undo {commit.id} ({commit.title})", now) as stored:
        for scope in set(map(files.scope_of, store.repository.changed(commit.id))):
            was, became = (files.load(scope, store.committed(scope, at)) for at in (f"{commit.id}^", commit.id))
            stored.scopes[scope] = _reverted(
                stored.scopes.get(scope, ScopeMemory(scope, was.root, identity=was.identity)), was, became, now
            )
    return commit, stored.changes


def restore_files(store: Store, now: datetime) -> list[str]:
    """Put back each `MEMORY.md` that is missing or emptied, and give their paths."""
    with locks.writing(store.home):
        publish.finish(store.repository)
        stored = store.read(now)
        for scope in stored.lost:
            content = store.committed(scope).get(files.MEMORY, b"").strip(b" ")
            write_file(
                store.home.folder(scope) / files.MEMORY, content or markdown.render(stored.scopes[scope]).encode()
            )
    with store.edit("restore", now):
        return [str(store.home.folder(scope) / files.MEMORY) for scope in stored.lost]


def purge(store: Store, id_: str, now: datetime) -> Entry:
    """Erase an entry's words from the files, the ledger, the log and history. A tombstone without words stays."""
    with locks.running(store.home):
        # The tombstone is written last, so that a purge that was cut short can be run again.
        with store.edit(PURGE, now) as stored:
            entry = stored.find(id_)
            stored.put(entry := entry.moved("forgotten", now, "purged"))
        ids = "|".join((entry.id, *entry.aliases))
        own_line = re.compile(rf'^\{{"id":"(?:{ids})"|\[(?:{ids}) |^ *\w+ +(?:{ids})  '.encode())
        words = entry.text.encode()

        def clean(content: bytes) -> bytes:
            lines = content.splitlines(keepends=True)
            return b"".join(x for x in lines if not (own_line.search(x) or (words and words in x and b"m:" not in x)))

        with open_ledger(store.home, write=True) as ledger:
            ledger.purge(lambda raw: raw.id in (entry.id, *entry.aliases) or is_forgotten(raw, entry))
        database.compact(store.home.ledger)
        for log in store.home.root.glob(f"{store.home.log.name}*"):
            write_file(log, clean(log.read_bytes()))
        evidence = tuple(replace(item, quote="", source="") for item in entry.evidence)
        aliases = (*entry.aliases, fingerprint(entry.text))
        tombstone = Entry(entry.id, entry.scope, "", entry.authority, entry.said, evidence, aliases=aliases)
        with locks.writing(store.home):
            store.repository.rewrite(clean)
        with store.edit(PURGE, now) as stored:
            stored.put(tombstone.moved("forgotten", now, "purged"))
    return entry
