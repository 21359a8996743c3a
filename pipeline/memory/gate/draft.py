"""The entries as the gate has them so far, and the steps that all its rules share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from pipeline.memory.changes import Change, change
from pipeline.memory.entry import Entry, Evidence, ScopeMemory, make_id
from pipeline.memory.markdown import TOPICS, Bullet, plain_heading
from pipeline.memory.triage import for_review
from pipeline.text.support import Basis
from pipeline.text.terms import terms

_ENOUGH_RETIRED = "this run has retired as many protected entries as it may"


@dataclass(frozen=True, slots=True)
class Limits:
    retirements: int = 5
    """How many protected entries may still be replaced, amended or sent to review."""
    review_everything: bool = False
    typed_only: bool = True
    """Whether the editor was asked only about what the person stated. If not, no protected entry can change."""
    tidying: bool = False


@dataclass
class Draft:
    before: ScopeMemory
    raws: dict[str, Entry]
    shared: Mapping[str, Entry]
    now: datetime
    limits: Limits
    entries: dict[str, Entry]
    notes: list[Change] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    deferred: set[str] = field(default_factory=set)
    merged: dict[str, str] = field(default_factory=dict)
    """For each id that this edit made an alias, the entry that took it."""
    replaced: dict[str, list[Entry]] = field(default_factory=dict)
    """For each entry, those that this edit superseded by it, as they were."""
    retired: int = 0

    @cached_property
    def _words(self) -> Basis:
        return Basis(entry.text for entry in (*self.before.active(), *self.raws.values()))

    def put(self, entry: Entry) -> None:
        self.entries[entry.id] = entry

    def revert(self, entry: Entry, reason: str) -> None:
        self.notes.append(change(entry, "reverted", reason))
        self.refusals.append(f"{entry.id} stays as it was: {reason}")

    def hold(self, entry: Entry, rivals: tuple[str, ...], reason: str) -> None:
        """Sends it to review. What it has just replaced comes back, until the owner decides."""
        replaced = self.replaced.pop(entry.id, [])
        self.entries.update((old.id, old) for old in replaced)
        self.put(for_review(entry, tuple(dict.fromkeys((*rivals, *(old.id for old in replaced)))), self.now, reason))

    def supersede(self, old: Entry, new: Entry) -> None:
        self.replaced.setdefault(new.id, []).append(old)
        self.put(old.superseded(new, self.now))

    def is_new(self, entry: Entry) -> bool:
        """Whether nothing published goes with it."""
        return all(id_ in self.raws for id_ in entry.made_from or [entry.id])

    def was_just_said(self, entry: Entry) -> bool:
        """Whether it holds a statement that is new in this edit."""
        return any(id_ in self.raws for id_ in (entry.id, *entry.aliases))

    def may_change(self, old: Entry, new: Entry) -> bool:
        """A run changes a protected entry only on account of a new statement. Tidying is the owner's request."""
        asked = self.limits.tidying and not old.bindings
        return not old.protected or asked or self.was_just_said(new) or old.id in self.raws

    def suggest(self, text: str, rules: Sequence[Entry]) -> None:
        """The editor's own wording of protected entries, which waits for the owner."""
        first = rules[0]
        if text and (id_ := make_id(first.id, text)) not in self.entries:
            evidence = Evidence(text[:500], "model", self.now, "Phase 2")
            entry = Entry(id_, first.scope, text[:500], "unknown", self.now, (evidence,), first.kind, first.topic)
            self.put(for_review(entry, tuple(rule.id for rule in rules), self.now, "a model suggests this wording"))

    def is_locked(self, entry: Entry) -> bool:
        return entry.protected and not self.limits.typed_only

    def may_retire(self, going: Sequence[Entry]) -> bool:
        """Counts them against the run's limit, if they fit in it."""
        count = sum(entry.protected and not self.is_new(entry) for entry in going)
        if fits := not count or self.retired + count <= self.limits.retirements:
            self.retired += count
        return fits

    def placed(self, entry: Entry, bullet: Bullet) -> Entry:
        """The entry under the bullet's heading, if that is a plain one or the owner's."""
        known = bullet.topic and f"# {bullet.topic}\n" in self.before.document
        topic = bullet.topic if known else plain_heading(bullet.topic)
        # Two words name a subject. More can give an order, so the rest must come from the entries.
        if not known and len(terms(topic)) > 2 and len(terms(topic) - self._words.holds(terms(topic))) > 2:
            topic = ""
        topic = topic or entry.topic or TOPICS[entry.kind]
        return replace(entry, topic=topic, search_words=bullet.search_words or entry.search_words)

    def current(self, id_: str) -> Entry | None:
        """The entry that now stands for an id, past merges and corrections."""
        entry = None
        for _ in range(len(self.entries) + len(self.merged) + 1):
            entry = self.entries.get(id_) or self.shared.get(id_)
            if not (id_ := entry.replaced_by if entry else self.merged.get(id_, "")):
                break
        return entry

    def question(self, one: Entry, other: Entry, reason: str) -> None:
        """Both are the person's words, so both stay, and the owner is asked."""
        new, old = (other, one) if other.last_said > one.last_said else (one, other)
        if new.id in self.entries and old.state == "active" and old.id not in new.rivals:
            self.put(replace(new, rivals=(*new.rivals, old.id)))
            self.notes.append(change(new, "questioned", f"may replace {old.id}, but {reason}"))

    def defer(self, entry: Entry) -> None:
        """A raw memory waits for the next run, unless something already rests on it."""
        raw = self.raws.get(entry.id)
        unused = raw and (raw.evidence, raw.overrides) == (entry.evidence, entry.overrides)
        if unused and entry.id not in self.replaced:
            del self.entries[entry.id]
            self.deferred.add(entry.id)
            self.notes.append(change(entry, "deferred", _ENOUGH_RETIRED))
        else:
            self.notes.append(change(entry, "reverted", _ENOUGH_RETIRED))
