"""Chooses and arranges entries to be shown, and traces where one came from and what became of it."""

from collections.abc import Iterable
from dataclasses import dataclass

from pipeline.home.paths import GLOBAL
from pipeline.memory import markdown
from pipeline.memory.entry import TOMBSTONES, Entry
from pipeline.store.memory import StoredMemory
from pipeline.text.clean import fold


def holding(entries: Iterable[Entry], words: str) -> list[Entry]:
    wanted = fold(words).split()
    return [e for e in entries if all(word in fold(f"{e.id} {e.text}") for word in wanted)]


def matching(stored: StoredMemory, words: str, everything: bool) -> list[Entry]:
    shown = (e for e in stored.entries() if e.state == "active" or (everything and e.state not in TOMBSTONES))
    return holding(shown, words)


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


@dataclass(frozen=True, slots=True)
class Lineage:
    made_from: list[Entry]
    """The entries that it was rewritten from. Raw memories leave only their quotes."""
    replaces: list[Entry]
    earlier: list[Entry]
    """What those in turn were made from or replaced, newest first."""
    became: list[Entry]
    overrides: list[Entry]
    rivals: list[Entry]


def lineage(stored: StoredMemory, entry: Entry) -> Lineage:
    entries = list(stored.entries())

    def before(later: Entry) -> list[Entry]:
        return [other for other in entries if other.replaced_by == later.id or other.id in later.made_from]

    direct = before(entry)
    ancestors = list(direct)
    for ancestor in ancestors:
        ancestors += [other for other in before(ancestor) if other not in ancestors and other is not entry]
    heirs = (e for e in entries if e.id == entry.replaced_by or (entry.id in e.made_from and e.state not in TOMBSTONES))
    return Lineage(
        made_from=[other for other in direct if other.id in entry.made_from],
        replaces=[other for other in direct if other.id not in entry.made_from],
        earlier=ancestors[len(direct) :],
        became=list(heirs) if entry.replaced_by else [],
        overrides=[other for other in entries if other.id in entry.overrides],
        rivals=[other for other in entries if other.id in entry.rivals],
    )
