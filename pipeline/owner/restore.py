"""Brings back a damaged `MEMORY.md`, and finds the entries that a run dropped."""

from datetime import datetime

from pipeline.home.paths import write_file
from pipeline.memory import markdown
from pipeline.memory.entry import Entry
from pipeline.owner.history import around, find_commit
from pipeline.store import files, repair
from pipeline.store.memory import Store, StoredMemory
from pipeline.text.clean import decode

RESTORE = "restore"


def restore_files(store: Store, now: datetime, *, check_history: bool) -> list[str]:
    """Put back each `MEMORY.md` that is missing or damaged, and give their paths."""
    with store.edit(RESTORE, now) as stored:
        if check_history or stored.lost:
            store.mend(now)
        for scope in stored.lost:
            path, memory = store.home.folder(scope) / files.MEMORY, stored.scopes[scope]
            if path.exists() and path.read_bytes().strip(b"\0 \r\n"):
                store.warn(f"What was left of {path} is in {repair.set_aside(store.home, path, files.MEMORY)}.")
            published = decode(store.committed(scope).get(files.MEMORY, b""))
            # A history that began after the accident holds only the damaged file.
            whole = published.endswith("\n") and not files.is_junk(published)
            write_file(path, (published if whole else markdown.render(memory)).encode())
    if check_history and (note := repair.deletion_note(store.home)).exists():
        note.unlink()
        store.warn("Nothing on this machine can bring the deleted entries back. You will not be warned again.")
    if stored.lost:
        # This brings the generated files back too.
        with store.edit(RESTORE, now):
            pass
    return [str(store.home.folder(scope) / files.MEMORY) for scope in stored.lost]


def _dropped(stored: StoredMemory) -> list[Entry]:
    return [entry for entry in stored.entries() if entry.state == "archived" and entry.cause != "audit"]


def dropped_by(store: Store, stored: StoredMemory, run: str) -> list[str]:
    """The entries that this run archived, and that are archived still."""
    before, after = around(store, find_commit(store, run))
    was = {id_: entry.state for memory in before.values() for id_, entry in memory.entries.items()}
    archived = {e.id for memory in after.values() for e in memory.entries.values() if e.state == "archived"}
    return [entry.id for entry in _dropped(stored) if entry.id in archived and was.get(entry.id) != "archived"]


def dropped_last(stored: StoredMemory) -> list[str]:
    """The archived entries that went most recently. All that one run drops has the same time."""
    dropped = _dropped(stored)
    latest = max((entry.since for entry in dropped if entry.since), default=None)
    return [entry.id for entry in dropped if entry.since == latest]
