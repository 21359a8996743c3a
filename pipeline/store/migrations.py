"""Brings what an earlier format stored up to date, as it is read."""

from dataclasses import replace

from pipeline.memory.entry import Cause, Entry

# Format 1 kept only the wording of a reason.
_CAUSES: dict[str, Cause] = {"not cited": "unused", "its check fails: ": "check", "audit: ": "audit"}


def migrated(entry: Entry) -> Entry:
    if entry.cause or entry.state not in ("archived", "stale"):
        return entry
    return replace(entry, cause=next((cause for words, cause in _CAUSES.items() if entry.reason.startswith(words)), ""))
