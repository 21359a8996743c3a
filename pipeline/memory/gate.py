"""Compares a staged `MEMORY.md` with the current entries, and accepts or refuses each change."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import product

from pipeline.memory import rights
from pipeline.memory.changes import Change, change
from pipeline.memory.entry import ACCEPTED, RANK, Entry, Evidence, ScopeMemory, entry_text, make_id
from pipeline.memory.headings import plain_heading
from pipeline.memory.likeness import Index, changes_number, may_restate, nearly_repeats, same_terms
from pipeline.memory.markdown import NEW, TOPICS, Bullet
from pipeline.memory.triage import for_review, rivals_of

# An editor that deletes more unprotected entries than this at once has lost its way.
MOST_DELETED = 5
_ENOUGH_RETIRED = "this run has retired as many protected entries as it may"


@dataclass(frozen=True, slots=True)
class Limits:
    retirements: int = 5
    """How many protected entries may still be replaced, amended or sent to review."""
    review_everything: bool = False
    typed_only: bool = True
    """Whether the editor was asked only about what the person stated. If not, no protected entry can change."""
    tidying: bool = False


@dataclass(frozen=True, slots=True)
class GateResult:
    memory: ScopeMemory
    notes: tuple[Change, ...]
    """What was reverted, declined or deferred. The memory shows the rest."""
    refusals: tuple[str, ...]
    """What the editor could still mend."""
    deferred: frozenset[str]
    """Raw memories that stay pending, because the run may retire no more protected entries."""
    retired: int


def gate(
    memory: ScopeMemory,
    raws: Sequence[Entry],
    staged: Sequence[Bullet],
    shared: Mapping[str, Entry],
    now: datetime,
    limits: Limits,
) -> GateResult:
    """Judge an editor's work. `shared` holds the global entries when the memory is a project's."""
    case = _Gate(memory, {raw.id: raw for raw in raws}, shared, now, limits, {**memory.entries})
    lines: defaultdict[str, list[Bullet]] = defaultdict(list)
    for bullet in staged:
        for id_ in bullet.sources if bullet.id == NEW else [bullet.id or ""]:
            lines[id_].append(bullet)
    case.file_raws(lines)
    case.judge_lines(lines)
    marked = [bullet for bullet in staged if bullet.id and bullet.id != NEW]
    for group in _sharing_sources([bullet for bullet in staged if bullet.id == NEW]):
        marked += case.rewrite(group)
    case.follow_marks(marked)
    case.judge_deletions(lines)
    case.settle_newcomers()
    return GateResult(
        replace(memory, entries=case.entries),
        tuple(case.notes),
        tuple(dict.fromkeys(case.refusals)),
        frozenset(case.deferred),
        case.retired,
    )


def _sharing_sources(rewrites: Sequence[Bullet]) -> list[list[Bullet]]:
    """The parts of a split stand or fall together, since half of one would lose the other half."""
    groups: list[list[Bullet]] = []
    for bullet in {bullet.text: bullet for bullet in rewrites}.values():
        joined = [g for g in groups if any(set(bullet.sources) & set(other.sources) for other in g)]
        groups = [*(g for g in groups if g not in joined), [*(other for g in joined for other in g), bullet]]
    return groups


@dataclass
class _Gate:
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
    retired: int = 0

    def put(self, entry: Entry) -> None:
        self.entries[entry.id] = entry

    def revert(self, entry: Entry, reason: str) -> None:
        self.notes.append(change(entry, "reverted", reason))
        self.refusals.append(f"{entry.id} stays as it was: {reason}")

    def hold(self, entry: Entry, rivals: tuple[str, ...], reason: str) -> None:
        """Sends it to review. What it has just replaced comes back, until the owner decides."""
        replaced = [e for e in self.entries.values() if e.replaced_by == entry.id and e.since == self.now]
        for old in replaced:
            self.put(self.before.entries.get(old.id) or old.moved("active", self.now))
        self.put(for_review(entry, tuple(dict.fromkeys((*rivals, *(old.id for old in replaced)))), self.now, reason))

    def is_new(self, entry: Entry) -> bool:
        """Whether nothing published goes with it."""
        return all(id_ in self.raws for id_ in entry.made_from or [entry.id])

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
        if bullet.topic and not topic:
            self.refusals.append(f'The heading "{bullet.topic}" must be a few plain words that only name a subject')
        topic = topic or entry.topic or TOPICS[entry.kind]
        return replace(entry, topic=topic, search_words=bullet.search_words or entry.search_words)

    def file_raws(self, lines: Mapping[str, list[Bullet]]) -> None:
        """A raw memory goes in with the text and tag that grounding gave it, whatever the editor wrote."""
        for raw in self.raws.values():
            if found := lines.get(raw.id):
                self.put(self.placed(raw, found[-1]))
                if any(b.id == raw.id and b.text not in ("", raw.text) and not b.marks for b in found):
                    self.refusals.append(f"{raw.id} keeps its text. To reword it, use the tag [m:new from={raw.id}]")
            elif raw.authority == "stated":
                self.put(self.placed(raw, Bullet("")))
            else:
                self.notes.append(change(raw, "declined"))

    def judge_lines(self, lines: Mapping[str, list[Bullet]]) -> None:
        for old in self.before.active():
            found = [bullet for bullet in lines.get(old.id, []) if bullet.id == old.id]
            for text in dict.fromkeys(entry_text(b.text) for b in found if b.text not in ("", old.text)):
                if text != old.text:
                    self.revert(old, "its text was changed without a source")
                    self.keep_rival(text, old)
            changed = [b for b in found if b.topic != old.topic or b.search_words]
            if changed and not old.pinned and not self.is_locked(old):
                self.put(self.placed(old, changed[-1]))

    def keep_rival(self, text: str, old: Entry) -> None:
        id_ = make_id(old.id, text)
        if text and old.protected and id_ not in self.entries:
            evidence = Evidence(text[:500], "model", self.now, "Phase 2")
            rival = Entry(id_, old.scope, text[:500], "unknown", self.now, (evidence,), old.kind, old.topic)
            self.put(for_review(rival, (old.id,), self.now, "a model's edit of a protected entry"))

    def rewrite(self, group: Sequence[Bullet]) -> list[Bullet]:
        """Puts the new entries in place of their sources. Gives their bullets, with the ids that they got."""
        named = {id_: self.entries.get(id_) for bullet in group for id_ in bullet.sources}
        sources = {id_: e for id_, e in named.items() if e and e.state in ACCEPTED and not self.is_locked(e)}
        losses = {
            id_: loss
            for id_, source in sources.items()
            if source.protected and (loss := rights.lost(source, (b.text for b in group if id_ in b.sources)))
        }
        if fault := self.fault_in(group, sources, losses):
            self.refusals.append(f'"{group[0].text[:80]}" [m:new] is refused: {fault}')
            self.notes += (change(e, "reverted", f"its rewrite was refused: {fault}") for e in sources.values())
            self.question_amendments(list(sources.values()))
            return []
        if not self.may_retire([sources[id_] for id_ in losses]):
            for source in sources.values():
                self.defer(source)
            return []
        made = []
        for bullet in group:
            text, own = entry_text(bullet.text), [sources[id_] for id_ in bullet.sources]
            new = self.placed(rights.rewritten(self.before.unused_id(*bullet.sources, text), text, own), bullet)
            made.append(replace(bullet, id=new.id))
            self.put(new)
            for old in (source for source in own if source.id not in self.raws):
                self.put(replace(old.superseded(new, self.now), reason=f"rewritten as {new.id}", cause="rewritten"))
            for id_ in self.raws.keys() & bullet.sources:
                self.entries.pop(id_, None)
                self.merged[id_] = new.id
        return made

    def fault_in(self, group: Sequence[Bullet], sources: Mapping[str, Entry], losses: Mapping[str, str]) -> str:
        for bullet in group:
            if unusable := [id_ for id_ in bullet.sources if id_ not in sources]:
                return f"{unusable[0]} is no entry of this file that this request may change"
            if not bullet.sources:
                return "it names no source with from="
            if fault := rights.fault_in(entry_text(bullet.text), [sources[id_] for id_ in bullet.sources]):
                return fault
        published = [source for source in sources.values() if source.protected and source.id not in self.raws]
        for raw, old in product((source for source in sources.values() if source.id in self.raws), published):
            if rights.leans_on_assistant(raw, old):
                return f"what {raw.id} adds was said only by the assistant. File it alone, with replaces= if it must"
        unexcused = (id_ for id_ in losses if not rights.may_amend(sources[id_], sources.values()))
        return next((f"{id_} would lose {losses[id_]}, which the person has not changed" for id_ in unexcused), "")

    def question_amendments(self, sources: Sequence[Entry]) -> None:
        """A refused amendment leaves the old rule beside the new, and they may disagree."""
        for new in (source for source in sources if source.id in self.raws and source.protected):
            for old in sources:
                if old.id not in self.raws and nearly_repeats(new.text, old.text):
                    self.question(self.entries[new.id], old, "the rewrite of the two was refused")

    def current(self, id_: str) -> Entry | None:
        """The entry that now stands for an id, past merges and corrections."""
        entry = None
        for _ in range(len(self.entries) + len(self.merged) + 1):
            entry = self.entries.get(id_) or self.shared.get(id_)
            if not (id_ := entry.replaced_by if entry else self.merged.get(id_, "")):
                break
        return entry

    def follow_marks(self, bullets: Sequence[Bullet]) -> None:
        marks = {(b.id, *mark): self.entries[b.id].said for b in bullets if b.id in self.entries for mark in b.marks}
        # Restatements go first, because they can make an entry newer than the one that claims to replace it.
        for id_, name, target in sorted(marks, key=lambda mark: (mark[1] != "same", marks[mark])):
            new = self.entries.get(id_ or "")
            if not new or new.state != "active" or (self.is_locked(new) and id_ not in self.raws):
                continue
            if name == "review":
                self.doubt(new, target)
            elif (old := self.current(target)) and old.id != new.id and old.state in ACCEPTED:
                self.follow_mark(new, name, old)

    def follow_mark(self, new: Entry, name: str, old: Entry) -> None:
        if name == "same":
            self.restate(new, old)
        elif name != "conflicts" or RANK[new.authority] > RANK[old.authority]:
            self.correct(new, old)
        elif self.is_new(new) or not new.protected:
            self.hold(new, (old.id,), f"may conflict with {old.id}")
        else:
            self.question(new, old, "a model could not tell")

    def doubt(self, entry: Entry, reason: str) -> None:
        if entry.pinned or (entry.protected and entry.id in self.before.entries and not self.limits.tidying):
            self.revert(entry, "only its owner may take it out")
        elif self.may_retire([entry]):
            self.hold(entry, (), f"Phase 2 doubts it: {entry_text(reason)[:200] or 'no reason'}")
        else:
            self.defer(entry)

    def question(self, one: Entry, other: Entry, reason: str) -> None:
        """Both are the person's words, so both stay, and the owner is asked."""
        new, old = (other, one) if other.last_said > one.last_said else (one, other)
        if new.id in self.entries and old.state == "active" and old.id not in new.rivals:
            self.put(replace(new, rivals=(*new.rivals, old.id)))
            self.notes.append(change(new, "questioned", f"may replace {old.id}, but {reason}"))

    def restate(self, new: Entry, old: Entry) -> None:
        stays, goes = (new, old) if RANK[new.authority] > RANK[old.authority] and not old.protected else (old, new)
        if stays.id in self.raws and goes.id not in self.raws and RANK[goes.authority] >= RANK[stays.authority]:
            stays, goes = goes, stays
        published = not self.is_new(goes)
        if goes.pinned or (old.id in self.shared and (stays is new or published or new.protected)):
            return
        outranks = goes.protected and (not stays.protected or (published and rights.lost(goes, [stays.text])))
        if outranks or not may_restate(goes.text, stays.text):
            self.refusals.append(f"{goes.id} says something that {stays.id} does not. Merge them, or use replaces=")
            if old.protected and new.protected:
                self.question(new, old, "a model took them for the same")
            elif old.protected:
                self.hold(new, (old.id,), f"differs from {old.id}")
        elif stays.id in self.shared or (stays.protected and not goes.protected and not published):
            del self.entries[goes.id]
            self.notes.append(change(goes, "declined", f"repeats {stays.id}"))
        else:
            del self.entries[goes.id]
            self.merged[goes.id] = stays.id
            self.put(stays.restated(goes, self.now))

    def correct(self, new: Entry, old: Entry) -> None:
        if old.last_said > new.last_said and RANK[old.authority] >= RANK[new.authority]:
            # Newer means said later: an old claim met during backfill is the one that goes.
            if old.id in self.shared or (not self.is_new(new) and old.state != "active"):
                return
            new, old = old, new
        reason = rights.refusal(new, old) or ("it was not asked about" if self.is_locked(old) else "")
        if reason or (self.limits.review_everything and self.is_new(new) and not self.is_new(old)):
            if reason:
                self.notes.append(change(old, "reverted", reason))
            if self.is_new(new) or not new.protected:
                self.hold(new, (*new.rivals, old.id), reason or f"would replace {old.id}")
        elif not self.may_retire([old]):
            self.defer(new if self.is_new(new) else old)
        elif old.id in self.shared:
            self.put(replace(new, overrides=(*new.overrides, old.id)))
            self.notes.append(change(old, "overridden", f"by {new.id}, in {new.scope} only"))
        else:
            self.put(old.superseded(new, self.now))
            self.put(replace(new, overrides=tuple(dict.fromkeys((*new.overrides, *old.overrides)))))

    def defer(self, entry: Entry) -> None:
        """A raw memory waits for the next run, unless something already rests on it."""
        raw = self.raws.get(entry.id)
        unused = raw and (raw.evidence, raw.overrides) == (entry.evidence, entry.overrides)
        if unused and not any(other.replaced_by == entry.id for other in self.entries.values()):
            del self.entries[entry.id]
            self.deferred.add(entry.id)
            self.notes.append(change(entry, "deferred", _ENOUGH_RETIRED))
        else:
            self.notes.append(change(entry, "reverted", _ENOUGH_RETIRED))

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
        newcomers = [e for e in self.entries.values() if e.state == "active" and e.id not in self.before.entries]
        earlier = Index(e for e in (*self.shared.values(), *self.before.entries.values()) if e.protected)
        for entry in newcomers:
            if entry.protected and self.is_new(entry):
                near = (self.entries.get(o.id) or self.shared.get(o.id) for o in earlier.near(entry.text))
                self.settle_stated(self.entries[entry.id], [other for other in near if other])
        arrived = Index(entry for entry in newcomers if self.entries[entry.id].state == "active" and entry.protected)
        for entry in [e for e in self.entries.values() if e.state == "active" and not e.protected]:
            indexes = (arrived,) if entry.id in self.before.entries else (arrived, earlier)
            if rivals := rivals_of(entry, (other for index in indexes for other in index.near(entry.text))):
                self.hold(entry, rivals, f"nearly repeats {rivals[0]}")
        for entry in newcomers if self.limits.review_everything else ():
            if self.entries[entry.id].state == "active":
                self.hold(self.entries[entry.id], (), "every new entry is reviewed")

    def settle_stated(self, entry: Entry, near: Sequence[Entry]) -> None:
        active = [other for other in near if other.state == "active"]
        own = [other for other in near if other.id in self.entries]
        later = {found.id: found for other in own if (found := self.outdates(other, entry))}
        changed = [other for other in own if other.state == "active" and changes_number(entry.text, other.text)]
        if rivals := [o.id for o in active if rights.is_assistants_variant(entry, o) and o.id not in entry.overrides]:
            self.hold(entry, tuple(rivals), "its substance came from the assistant")
        elif len(later) == 1:
            self.put(entry.superseded(later.popitem()[1], self.now))
        elif len(changed) == 1:
            self.question(entry, changed[0], "no model marked it")

    def outdates(self, other: Entry, entry: Entry) -> Entry | None:
        """The later entry that makes a backfilled one history, going by wording alone."""
        repeated = other.state == "superseded" and other.cause != "rewritten" and same_terms(entry.text, other.text)
        changed = other.state in (*ACCEPTED, "superseded") and changes_number(other.text, entry.text)
        found = self.current(other.id) if other.said > entry.last_said and (repeated or changed) else None
        return found if found and found.id != entry.id else None
