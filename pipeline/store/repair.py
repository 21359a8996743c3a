"""Mends a damaged history and dates that cannot be right, and keeps word of what was damaged or deleted."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from pipeline.errors import NightcapError
from pipeline.home.paths import Home, write_file
from pipeline.memory.entry import Entry
from pipeline.store import files
from pipeline.store.git import GitError, Repository
from pipeline.store.ledger import open_ledger
from pipeline.text.clean import plural

FRESH_START = "fresh start"
_DELETION_TOLD_FOR = timedelta(days=14)
# Two honest clocks differ by less than this.
_SKEW = timedelta(minutes=10)
_FURTHEST_BACK = timedelta(days=30)
# A clock that shows an earlier year has been reset, and is no judge of other dates.
_FIRST_YEAR = 2026


def damaged_folder(home: Home) -> Path:
    return home.root / "damaged"


def set_aside(home: Home, path: Path, name: str) -> Path:
    damaged_folder(home).mkdir(mode=0o700, exist_ok=True)
    places = (damaged_folder(home) / f"{number}-{name}" for number in count(1))
    return path.rename(next(place for place in places if not place.exists()))


def require_writable(repository: Repository) -> None:
    for folder in (repository.folder, *(repository.path / name for name in ("", "objects/pack", "refs/heads"))):
        if folder.is_dir() and not os.access(folder, os.W_OK):
            raise NightcapError(f"{folder} cannot be written", "Give yourself write access to it, and try again.")


def diagnose(repository: Repository) -> GitError | None:
    """What is wrong with the history, if anything. This reads all of it."""
    try:
        if repository.head():
            repository.git("fsck", "--no-dangling", "--no-reflogs", "HEAD")
            repository.git("rev-list", "--all", "--quiet")
    except GitError as error:
        return error
    return None


def start_afresh(home: Home, repository: Repository, now: datetime) -> Path | None:
    """Begin a new history with the files as they are. Gives the place of the old one, if there was any."""
    paths = [home.memory / name for name in files.NAMES] + sorted(home.memory.glob("projects/*/*"))
    contents = {path.relative_to(home.memory).as_posix(): path.read_bytes() for path in paths if _is_ours(path)}
    # The new one comes first: if git fails here too, the fault is not in the old one.
    draft = repository.draft()
    draft.commit(contents, f"{FRESH_START}\n\nThe earlier history was damaged or missing.\n", now, None)
    aside = set_aside(home, repository.path, "history.git") if repository.exists else None
    draft.path.rename(repository.path)
    repository.refresh_index()
    return aside


def _is_ours(path: Path) -> bool:
    return path.name in files.NAMES and path.is_file()


def _times(entry: Entry) -> list[datetime]:
    return [entry.said, entry.since or entry.said, *(item.at for item in entry.evidence)]


def redated(entries: Mapping[str, Entry], now: datetime) -> dict[str, Entry]:
    """Those of the entries that are dated in the future, with those dates moved to the past.

    Their true time is unknown. To take the present would let them beat a correction that was typed but is not yet
    read, so they go as far back as they were ahead, in their order. A `now` before the real time dates nothing anew.
    """
    present = max(now, datetime.now(UTC))
    ahead = sorted({at for entry in entries.values() for at in _times(entry) if at - present > _SKEW})
    if not ahead or present.year < _FIRST_YEAR:
        return {}
    start = now - min(ahead[-1] - now, _FURTHEST_BACK)
    moved = {at: start + timedelta(milliseconds=place) for place, at in enumerate(ahead)}

    def mended(entry: Entry) -> Entry:
        # What happened to it under the wrong clock came after the rest.
        earliest = max((at for at in _times(entry) if at not in moved), default=start)
        new = {at: max(moved[at], earliest) if at in moved else at for at in _times(entry)}
        evidence = tuple(replace(item, at=new[item.at]) for item in entry.evidence)
        return replace(entry, said=new[entry.said], since=entry.since and new[entry.since], evidence=evidence)

    return {key: mended(entry) for key, entry in entries.items() if not moved.keys().isdisjoint(_times(entry))}


def redating(ids: Collection[str]) -> str:
    return (
        f"{plural(len(ids), 'entry')} had a date in the future, which was moved to the past "
        f"({', '.join(sorted(ids)[:5])}). Check the clock on each of your machines."
    )


def deletion_note(home: Home) -> Path:
    return home.root / "memory.deleted"


def deleted_ids(home: Home, now: datetime) -> list[str]:
    """The entries that went when the memory's whole folder was deleted, if that was noticed lately or is new."""
    if not (home.memory / files.ENTRIES).exists() and not Repository(home.memory).exists and home.ledger.exists():
        with open_ledger(home) as ledger:
            # Every active entry has a clock, and a new home has none.
            if ids := sorted(ledger.usage(now).started):
                return ids
    note = deletion_note(home)
    fresh = note.exists() and now.timestamp() - note.stat().st_mtime < _DELETION_TOLD_FOR.total_seconds()
    return note.read_text().split() if fresh else []


def note_deletion(home: Home, ids: list[str]) -> None:
    """The ledger is about to drop their clocks, and a timer's run may be the only one to have seen it."""
    if not (note := deletion_note(home)).exists() or note.read_text().split() != ids:
        write_file(note, " ".join(ids).encode())


def deletion(home: Home, count: int) -> NightcapError:
    return NightcapError(
        f"{home.memory} was deleted, with {plural(count, 'active entry')} and the history",
        "Put it back from a backup, or with `nightcap sync` if you have a remote. To learn from your sessions again, "
        f"move {home.ledger} away. If you meant it, `nightcap restore` ends this warning.",
    )
