"""Chooses and arranges the entries that `list` shows."""

from collections.abc import Iterable

from pipeline.home.paths import GLOBAL
from pipeline.memory import markdown
from pipeline.memory.entry import Entry
from pipeline.store.memory import StoredMemory


def for_project(stored: StoredMemory, entries: Iterable[Entry], root: str) -> list[Entry]:
    """The project's own entries, and the global ones that it does not override."""
    scope = stored.projects.scope_of(root)
    hidden = {id_ for e in stored.entries() if e.scope == scope and e.state == "active" for id_ in e.overrides}
    return [entry for entry in entries if entry.scope in (GLOBAL, scope) and entry.id not in hidden]


def by_topic(stored: StoredMemory, entries: Iterable[Entry]) -> dict[str, dict[str, list[Entry]]]:
    """Entries by scope and then by topic, in the order of each `MEMORY.md`. Those that are not in it come last."""
    entries = list(entries)
    documents = (stored.scopes[scope].document for scope in {entry.scope for entry in entries})
    place = {bullet.id: index for document in documents for index, bullet in enumerate(markdown.bullets(document))}
    grouped: dict[str, dict[str, list[Entry]]] = {entry.scope: {} for entry in entries}
    for entry in sorted(entries, key=lambda entry: place.get(entry.id, len(place))):
        grouped[entry.scope].setdefault(markdown.topic_of(entry), []).append(entry)
    return grouped
