"""Tells from file times alone that a timer's tick has nothing to do. It runs first, so it imports almost nothing.

Each run leaves a note of the files that it depends on, and of the time until which nothing else falls due.
"""

import json
import os
from collections.abc import Iterable

NOTE = "tick.json"


def fingerprint(files: Iterable[str], folders: Iterable[str]) -> int:
    """Differs once one of the files, or anything directly in one of the folders, is written, added or removed."""
    found = []
    for path in files:
        try:
            found.append(os.stat(path))
        except OSError:
            continue
    for path in folders:
        try:
            with os.scandir(path) as entries:
                found += [entry.stat() for entry in entries if entry.is_file() or entry.is_dir()]
        except OSError:
            continue
    return sum(hash((status.st_mtime_ns, status.st_size, status.st_ino)) for status in found)


def outcome_if_idle(root: str, now: float) -> int | None:
    """The last run's exit code if this tick need not run, and else None."""
    try:
        with open(os.path.join(root, NOTE), "rb") as file:
            note = json.load(file)
        idle = note["at"] <= now < note["until"] and note["mark"] == fingerprint(note["files"], note["folders"])
        return int(note["exit"]) if idle else None
    except (OSError, ValueError, LookupError, TypeError):
        return None
