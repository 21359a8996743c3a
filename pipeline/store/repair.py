"""Mends the memory's repository from the working files, and keeps what was damaged aside."""

import os
from datetime import datetime
from itertools import count
from pathlib import Path

from pipeline.errors import NightcapError
from pipeline.home.paths import Home
from pipeline.store import files
from pipeline.store.git import GitError, Repository

FRESH_START = "fresh start"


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
