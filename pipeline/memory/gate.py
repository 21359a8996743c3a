"""Compares a staged `MEMORY.md` with the current entries, and accepts or reverts each change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from pipeline.memory.authority import faithful, leans_on_lead_in, refusal, speaks_to
from pipeline.memory.changes import Change, change
from pipeline.memory.entry import (
    ACCEPTED,
    IN_REVIEW,
    RANK,
    TOMBSTONES,
    Entry,
    Evidence,
    ScopeMemory,
    entry_text,
    make_id,
)
from pipeline.memory.headings import plain_heading
from pipeline.memory.index import Index
from pipeline.memory.likeness import changes_number, may_restate, nearly_repeats, restates
from pipeline.memory.markdown import TOPICS, Bullet
from pipeline.memory.triage import for_review, rivals_of

# An editor that deletes more unprotected entries than this at once has lost its way.
MOST_DELETED = 5


@dataclass(frozen=True, slots=True)
class GateResult:
    memory: ScopeMemory
    notes: tuple[Change, ...]
    """What was reverted, declined or deferred. The memory shows the rest."""
    deferred: frozenset[str]
    """Raw memories that stay pending, because the run may retire no more protected entries."""
    retired: int


def gate(
    memory: ScopeMemory,
    raws: Sequence[Entry],
    staged: Sequence[Bullet],
    shared: Mapping[str, Entry],
    now: datetime,
    *,
    retirements: int = 5,
    review_everything: bool = False,
) -> GateResult:
    """Judge an editor's work. `shared` holds the global entries when the memory is a project's."""
    case = _Gate(
        memory, {raw.id: raw for raw in raws}, shared, now, retirements, review_everything, dict(memory.entries)
    )
    lines: dict[str, list[Bullet]] = {}
    for bullet in staged:
        lines.setdefault(bullet.id or "", []).append(bullet)
    marks = [(id_, *mark) for id_, found in lines.items() for bullet in found for mark in bullet.marks]
    case.file_raws(lines)
    case.judge_lines(lines)
    for id_, name, target in sorted(dict.fromkeys(marks), key=case.mark_order):
        case.follow_mark(id_, name, target)
    case.judge_deletions(lines)
    case.settle_newcomers()
    return GateResult(replace(memory, entries=case.entries), tuple(case.notes), frozenset(case.deferred), case.retired)


@dataclass
class _Gate:
    before: ScopeMemory
    raws: dict[str, Entry]
    shared: Mapping[str, Entry]
    now: datetime
    retirements: int
    review_everything: bool
    entries: dict[str, Entry]
    notes: list[Change] = field(default_factory=list)
    deferred: set[str] = field(default_factory=set)
    retired: int = 0

    def put(self, entry: Entry) -> None:
        self.entries[entry.id] = entry

    def revert(self, entry: Entry, reason: str) -> None:
        self.notes.append(change(entry, "reverted", reason))

    def topic(self, bullet: Bullet, topics: set[str]) -> str:
        return bullet.topic if bullet.topic in topics else plain_heading(bullet.topic)

    def file_raws(self, lines: Mapping[str, list[Bullet]]) -> None:
        """A raw memory goes in with the text and tag that grounding gave it, whatever the editor wrote."""
        topics = {entry.topic for entry in self.before.active()}
        for raw in self.raws.values():
            if raw.id in lines or raw.authority == "stated":
                chosen = self.topic(lines[raw.id][0], topics) if raw.id in lines else ""
                self.put(replace(raw, topic=chosen or raw.topic or TOPICS[raw.kind]))
            else:
                self.notes.append(change(raw, "declined"))

    def judge_lines(self, lines: Mapping[str, list[Bullet]]) -> None:
        for old in self.before.active():
            found = lines.get(old.id, [])
            for text in dict.fromkeys(entry_text(b.text) for b in found if b.text != old.text):
                if not old.protected and faithful(text, old.text):
                    self.put(replace(self.entries[old.id], text=text))
                elif text != old.text:
                    self.revert(old, "its text was changed without a source")
                    self.keep_rival(text, old)
            moved = found and all(bullet.topic != old.topic for bullet in found)
            if moved and not old.pinned and (topic := plain_heading(found[0].topic)):
                self.put(replace(self.entries[old.id], topic=topic))

    def keep_rival(self, text: str, old: Entry) -> None:
        id_ = make_id(old.id, text)
        if text and old.protected and id_ not in self.entries:
            evidence = Evidence(text[:500], "model", self.now, "Phase 2")
            rival = Entry(id_, old.scope, text[:500], "unknown", self.now, (evidence,), old.kind, old.topic)
            self.put(for_review(rival, (old.id,), self.now, "a model's edit of a protected entry"))

    def mark_order(self, mark: tuple[str, str, str]) -> tuple[bool, datetime]:
        # Restatements go first, because they can make an entry newer than the one that claims to replace it.
        entry = self.entries.get(mark[0])
        return mark[1] != "same", entry.said if entry else self.now

    def current(self, id_: str) -> Entry | None:
        """The entry that now stands for an id, past merges and corrections."""
        entry = self.entries.get(id_) or self.shared.get(id_)
        entry = entry or next((e for e in self.entries.values() if id_ in e.aliases), None)
        for _ in self.entries:
            if not (entry and entry.replaced_by in self.entries):
                break
            entry = self.entries[entry.replaced_by]
        return entry

    def follow_mark(self, id_: str, name: str, target: str) -> None:
        new, old = self.entries.get(id_), self.current(target)
        if not new or not old or new.id == old.id or new.state != "active":
            return
        if old.state not in ACCEPTED:
            return
        if name == "same" or restates(new.text, old.text):
            self.restate(new, old)
        elif new.protected and old.protected and not speaks_to(*self.by_time(new, old)):
            self.question(new, old, "its words do not show that it is about the same thing")
        elif name == "conflicts" and RANK[new.authority] <= RANK[old.authority] and not new.pinned:
            if new.id in self.raws or not new.protected:
                self.put(for_review(new, (old.id,), self.now, f"may conflict with {old.id}"))
        else:
            self.correct(new, old)

    def question(self, one: Entry, other: Entry, reason: str) -> None:
        """Both are the person's words, so both stay, and the owner is asked."""
        new, old = self.by_time(one, other)
        if new.id in self.entries and old.state == "active" and old.id not in new.rivals:
            self.put(replace(new, rivals=(*new.rivals, old.id)))
            self.notes.append(change(new, "questioned", f"may replace {old.id}, but {reason}"))

    @staticmethod
    def by_time(new: Entry, old: Entry) -> tuple[Entry, Entry]:
        return (old, new) if old.last_said > new.last_said else (new, old)

    def restate(self, new: Entry, old: Entry) -> None:
        stays, goes = (new, old) if RANK[new.authority] > RANK[old.authority] and not old.protected else (old, new)
        if stays.id in self.raws and goes.id not in self.raws and RANK[goes.authority] >= RANK[stays.authority]:
            stays, goes = goes, stays
        published = goes.id not in self.raws
        if old.id in self.shared and (stays is new or published or new.protected):
            return
        if not may_restate(goes.text, stays.text) or (
            published and goes.protected and not restates(goes.text, stays.text)
        ):
            if not new.protected and old.protected:
                self.put(for_review(new, (old.id,), self.now, f"differs from {old.id}"))
            elif new.protected and old.protected:
                self.question(new, old, "a model took them for the same")
            return
        if goes.pinned:
            return
        del self.entries[goes.id]
        if stays.id in self.shared:
            self.notes.append(change(goes, "declined", f"repeats {stays.id}"))
        else:
            self.put(stays.restated(goes, self.now))

    def correct(self, new: Entry, old: Entry) -> None:
        if old.last_said > new.last_said and RANK[old.authority] >= RANK[new.authority]:
            # Newer means said later: an old claim met during backfill is the one that goes.
            if old.id in self.shared or (new.id not in self.raws and old.state != "active"):
                return
            new, old = old, new
        reason = refusal(new, old) or (f"it was said before {old.id}" if old.last_said > new.last_said else None)
        if reason or (self.review_everything and new.id in self.raws and old.id not in self.raws):
            if reason:
                self.revert(old, reason)
            if new.id in self.raws or not new.protected:
                self.put(for_review(new, (*new.rivals, old.id), self.now, reason or f"would replace {old.id}"))
        elif old.protected and old.id not in self.raws and self.retired >= self.retirements:
            self.defer(new, old)
        else:
            self.retired += old.protected and old.id not in self.raws
            if old.id in self.shared:
                self.put(replace(new, overrides=(*new.overrides, old.id)))
                self.notes.append(change(old, "overridden", f"by {new.id}, in {new.scope} only"))
            else:
                self.put(old.superseded(new, self.now))
                self.put(replace(new, overrides=tuple(dict.fromkeys((*new.overrides, *old.overrides)))))

    def defer(self, new: Entry, old: Entry) -> None:
        reason = "this run has retired as many protected entries as it may"
        if new == replace(self.raws.get(new.id, old), topic=new.topic) and not any(
            entry.replaced_by == new.id for entry in self.entries.values()
        ):
            del self.entries[new.id]
            self.deferred.add(new.id)
            self.notes.append(change(new, "deferred", reason))
        else:
            self.revert(old, reason)

    def judge_deletions(self, lines: Mapping[str, list[Bullet]]) -> None:
        missing = [self.entries[e.id] for e in self.before.active() if e.id not in lines and e.id in self.entries]
        missing = [entry for entry in missing if entry.state == "active"]
        declined = [raw for raw in self.raws.values() if raw.id not in lines]
        careless = len(missing) > MOST_DELETED or len(missing) == len(self.before.active())
        careless = careless or any(entry.protected for entry in missing)
        for entry in missing:
            if careless or any(nearly_repeats(raw.text, entry.text) for raw in declined):
                self.revert(entry, "it was deleted without a correction")
            else:
                self.put(entry.moved("archived", self.now, "removed in Phase 2"))

    def settle_newcomers(self) -> None:
        """The rules that hold whether or not the editor marked anything."""
        newcomers = [self.entries[id_] for id_ in self.raws if id_ in self.entries]
        standing = [entry for entry in newcomers if entry.state == "active" and entry.protected]
        index: Index[str] = Index()
        for other in self.before.entries.values() if standing else ():
            if other.protected:
                index.add(other.id, other.text)
        for entry in standing:
            if leans_on_lead_in(entry) and (rivals := rivals_of(entry, [*self.before.active(), *self.shared.values()])):
                self.put(for_review(entry, rivals, self.now, "its substance came from the assistant"))
                continue
            near = [self.entries[id_] for id_ in index.near(entry.text) if id_ in self.entries]
            later = [found for other in near if other.said > entry.last_said and (found := self.outdates(other, entry))]
            changed = [other for other in near if other.state == "active" and changes_number(entry.text, other.text)]
            if len({found.id for found in later}) == 1:
                self.put(entry.superseded(later[0], self.now))
            elif len(changed) == 1:
                self.question(entry, changed[0], "no model marked it")
        for entry in [e for e in self.entries.values() if e.state == "active" and not e.protected]:
            untouched = entry.id in self.before.entries and self.before.entries[entry.id].text == entry.text
            others = standing if untouched else [*self.entries.values(), *self.shared.values()]
            if rivals := rivals_of(entry, others):
                self.put(for_review(entry, rivals, self.now, f"nearly repeats {rivals[0]}"))
        for id_ in self.raws if self.review_everything else ():
            if id_ in self.entries and self.entries[id_].state == "active":
                self.put(for_review(self.entries[id_], (), self.now, "every new entry is reviewed"))

    def outdates(self, other: Entry, entry: Entry) -> Entry | None:
        """The later entry that makes a backfilled one history, going by wording alone."""
        if other.state == "superseded" and restates(entry.text, other.text):
            return self.current(other.id)
        settled = other.state not in (*IN_REVIEW, *TOMBSTONES)
        return self.current(other.id) if settled and changes_number(other.text, entry.text) else None
