"""Names what happened to entries, for reports and the log."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pipeline.memory.entry import ACCEPTED, IN_REVIEW, TOMBSTONES, Entry, ScopeMemory, last_heir
from pipeline.text.clean import one_line


@dataclass(frozen=True, slots=True)
class Change:
    id: str
    change: str
    scope: str
    text: str
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.change:<10} {self.id}  {one_line(self.text)}" + (f"  ({self.reason})" if self.reason else "")


@dataclass(frozen=True, slots=True)
class Replaced:
    """A rule of the owner's that a run took out of use."""

    id: str
    text: str
    at: datetime
    by: str
    by_text: str
    way_back: str

    def __str__(self) -> str:
        return one_line(f"“{self.text}” was replaced by “{self.by_text}” To take that back: {self.way_back}")


def replacements(entries: Iterable[Entry], since: datetime) -> list[Replaced]:
    """Those made at that time or after it, and not yet taken back. The latest come first."""
    known = {entry.id: entry for entry in entries}
    found: list[tuple[Entry, Entry, datetime, str]] = []
    for old in known.values():
        heir = last_heir(old, known)
        if not heir.displaced_at or heir.displaced_at < since or heir.state not in ACCEPTED:
            continue
        if heir is old:
            hidden = (known[id_] for id_ in heir.overrides if id_ in known and known[id_].state == "active")
            found += ((rule, heir, heir.displaced_at, f"forget {heir.id}") for rule in hidden)
        elif old.protected and old.since and old.since >= since:
            found.append((old, heir, old.since, f"restore {old.id}"))
    listed = (Replaced(old.id, old.text, at, new.id, new.text, f"nightcap {step}") for old, new, at, step in found)
    return sorted(listed, key=lambda replaced: replaced.at, reverse=True)


def change(entry: Entry, name: str, reason: str = "") -> Change:
    return Change(entry.id, name, entry.scope, entry.text, reason)


def _name(old: Entry | None, new: Entry) -> str | None:
    if old is None or old.state != new.state:
        if new.state != "active":
            return new.state
        return "added" if old is None else "approved" if old.state in IN_REVIEW else "restored"
    differences = {
        "approved": old.authority != new.authority,
        "pinned" if new.pinned else "unpinned": old.pinned != new.pinned,
        "redated": old.said != new.said,
        "restated": old.evidence != new.evidence,
        "reviewed": bool(old.rivals) and not new.rivals,
        "reworded": old.text != new.text,
        "flagged": old.flag != new.flag and bool(new.flag),
        "checked": old.checks != new.checks,
        "when": old.moments != new.moments,
    }
    return next((name for name, differs in differences.items() if differs), None)


def between(before: ScopeMemory, after: ScopeMemory) -> Iterator[Change]:
    for entry in after.entries.values():
        old = before.entries.get(entry.id)
        if old is not entry and (name := _name(old, entry)):
            moved = old is None or old.state != entry.state
            details = {"flagged": entry.flag, "when": "; ".join(map(str, entry.moments)) or "none"}
            yield change(entry, name, details.get(name, entry.reason if moved else ""))
    aliases = {alias: entry.id for entry in after.entries.values() for alias in entry.aliases}
    for id_ in sorted(before.entries.keys() - after.entries.keys()):
        yield change(before.entries[id_], "merged", f"into {aliases.get(id_, 'another entry')}")


def by_scope(changes: Sequence[Change]) -> Iterator[str]:
    """A line for each change, under its scope's name."""
    for scope in dict.fromkeys(change.scope for change in changes):
        yield f"{scope}:"
        yield from (f"  {change}" for change in changes if change.scope == scope)


def from_lines(lines: Iterable[str]) -> Iterator[Change]:
    """Reads what `by_scope` wrote. An entry's text never holds two spaces together."""
    scope = ""
    for line in lines:
        if found := re.fullmatch(r"  (\w+) +(m:\w+) {0,2}(.*?)(?:  \((.*)\))?", line):
            yield Change(found[2], found[1], scope, found[3], found[4] or "")
        elif not line.startswith(" "):
            scope = line.removesuffix(":")


def _reported(entries: Mapping[str, Entry]) -> dict[str, Entry]:
    return {id_: entry for id_, entry in entries.items() if entry.state != "sighted"}


def across_scopes(olds: Sequence[ScopeMemory], news: Sequence[ScopeMemory]) -> Iterator[Change]:
    """An entry that changed scope has moved, and a sighting is not worth a line."""
    before = {memory.scope: _reported(memory.entries) for memory in olds}
    after = {memory.scope: memory.entries for memory in news}
    left = {
        id_: e for scope, entries in before.items() for id_, e in entries.items() if id_ not in after.get(scope, ())
    }
    for new in news:
        arrived = {id_: left[id_] for id_ in new.entries if id_ in left}
        for id_, entry in arrived.items():
            if entry.state not in TOMBSTONES:
                yield change(new.entries[id_], "moved", f"from {entry.scope}")
        elsewhere = {id_ for other in news for id_ in left.keys() & other.entries.keys()}
        stayed = {id_: entry for id_, entry in before.get(new.scope, {}).items() if id_ not in elsewhere}
        yield from between(replace(new, entries=stayed | arrived), replace(new, entries=_reported(new.entries)))
