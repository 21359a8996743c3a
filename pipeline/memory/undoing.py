"""Takes one past step out of memory, and leaves what has happened since."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, fields, replace
from datetime import datetime
from typing import Any

from pipeline.home.paths import GLOBAL
from pipeline.memory import markdown
from pipeline.memory.changes import Change, change
from pipeline.memory.entry import TOMBSTONES, Entry, Identity, ScopeMemory
from pipeline.memory.forgetting.tombstones import is_purged

Scopes = Mapping[str, ScopeMemory]

# These change together or not at all.
_STANDING = ("state", "reason", "cause", "replaced_by")
_OTHER_FIELDS = tuple(field.name for field in fields(Entry) if field.name not in (*_STANDING, "since"))


@dataclass(frozen=True, slots=True)
class Reversal:
    scopes: dict[str, ScopeMemory]
    kept: list[Change]
    """What could not be taken back, each with the reason."""


def _by_id(scopes: Scopes) -> dict[str, Entry]:
    """A purged entry takes no part: nothing can be taken from it, or given back."""
    entries = (entry for memory in scopes.values() for entry in memory.entries.values())
    return {entry.id: entry for entry in entries if not is_purged(entry)}


def _standing(entry: Entry) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in _STANDING}


def _field_reverted(was: Any, became: Any, present: Any) -> Any:
    if present == became:
        return was
    if isinstance(present, tuple):
        kept = [item for item in present if item in was or item not in became]
        return (*kept, *(item for item in was if item not in became and item not in kept))
    return present


def _entry_reverted(was: Entry, became: Entry, present: Entry, now: datetime) -> Entry:
    values = {name: _field_reverted(*(getattr(e, name) for e in (was, became, present))) for name in _OTHER_FIELDS}
    if present.state == became.state != was.state or _standing(present) == _standing(became):
        values |= _standing(was)
    entry = replace(present, **values)
    return replace(entry, since=now) if (entry.state, entry.scope) != (present.state, present.scope) else entry


def _obstacle(was: Entry | None, became: Entry | None, present: Entry | None) -> str | None:
    """Why the step's change to one entry can no longer be taken back."""
    if became is None:
        return None
    if present is None:
        return "it has since become part of another entry"
    if present.replaced_by not in ("", became.replaced_by, was.replaced_by if was else ""):
        return f"{present.replaced_by} has since replaced it"
    for name in ("state", "text", "scope") if was else ():
        old, new, value = (getattr(entry, name) for entry in (was, became, present))
        if old != new and value not in (old, new):
            return f"its {name} has changed again since"
    return None


def _links(entries: Mapping[str, Entry], touched: list[str]) -> Iterator[tuple[str, str]]:
    """Pairs of entries of which one took the other's place in the step."""
    for entry in filter(None, map(entries.get, touched)):
        yield from ((entry.id, other) for other in (entry.replaced_by, *entry.aliases, *entry.made_from) if other)


def _obstacles(was: Mapping[str, Entry], became: Mapping[str, Entry], present: Mapping[str, Entry]) -> dict[str, str]:
    """A correction or a rewrite is taken back whole or not at all, so that no rule is doubled or lost."""
    touched = [id_ for id_ in {**was, **became} if was.get(id_) != became.get(id_)]
    found = {id_: why for id_ in touched if (why := _obstacle(was.get(id_), became.get(id_), present.get(id_)))}
    neighbours: dict[str, list[str]] = {id_: [] for id_ in touched}
    for one, other in (*_links(became, touched), *_links(was, touched)):
        if other in neighbours:
            neighbours[one].append(other)
            neighbours[other].append(one)
    for id_ in (blocked := list(found)):
        for other in neighbours[id_]:
            if other not in found:
                found[other] = f"it goes together with {id_}"
                blocked.append(other)
    return found


def _withdrawn(entry: Entry, returning: Mapping[str, Entry], now: datetime) -> Entry:
    """A tombstone, so that the same session does not bring it back. It gives up the ids of the entries that return."""
    entry = replace(entry, aliases=tuple(alias for alias in entry.aliases if alias not in returning), pinned=False)
    return entry if entry.state in TOMBSTONES else entry.moved("dismissed", now, "undone")


def _frame_reverted(was: ScopeMemory, became: ScopeMemory, present: ScopeMemory) -> ScopeMemory:
    """All of a scope but its entries."""
    if present.document == became.document:
        present = replace(present, document=was.document, outline=was.outline)
    elif was.document and was.document != became.document:
        present = replace(present, document=markdown.merge(became.document, present.document, was.document))
    identities = was.identity, became.identity, present.identity
    identity = Identity(*(_field_reverted(*values) for values in zip(*map(astuple, identities), strict=True)))
    return replace(present, root=_field_reverted(was.root, became.root, present.root), identity=identity)


def reverse(before: Scopes, after: Scopes, present: Scopes, now: datetime) -> Reversal:
    """`present` without the step that led from `before` to `after`, which hold only the scopes that it changed."""
    was, became, current = _by_id(before), _by_id(after), _by_id(present)
    obstacles = _obstacles(was, became, current)
    scopes = {**{scope: replace(old, entries={}) for scope, old in before.items() if scope not in after}, **present}
    for scope in after.keys() & present.keys():
        start = before.get(scope) or replace(after[scope], document="", outline=())
        scopes[scope] = _frame_reverted(start, after[scope], present[scope])
    entries = {scope: dict(memory.entries) for scope, memory in scopes.items()}
    for id_ in {**was, **became}:
        old, new, entry = was.get(id_), became.get(id_), current.get(id_)
        if old == new or id_ in obstacles or (not new and any(id_ in held for held in entries.values())):
            continue
        result = old and (_entry_reverted(old, new, entry, now) if new and entry else old)
        if result and result.scope not in scopes:
            obstacles[id_] = f"{result.scope} has since become part of another project"
        elif result := result or (entry and _withdrawn(entry, was, now)):
            if entry and entry.scope != result.scope:
                del entries[entry.scope][id_]
            entries[result.scope][id_] = result
    emptied = {scope for scope in after.keys() - before.keys() - {GLOBAL} if not entries.get(scope)}
    known = was | became | current
    return Reversal(
        {scope: replace(memory, entries=entries[scope]) for scope, memory in scopes.items() if scope not in emptied},
        [change(known[id_], "kept", reason) for id_, reason in obstacles.items()],
    )
