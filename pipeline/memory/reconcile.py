"""Settles what two memories did without knowing of each other, where that concerns more than one entry."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise, product

from pipeline.memory.decay import Usage, is_dropped
from pipeline.memory.entry import ACCEPTED, IN_REVIEW, OF_LIFE, RANK, TOMBSTONES, Entry, Evidence, entry_text, make_id
from pipeline.memory.forgetting.erasure import erasure_of
from pipeline.memory.forgetting.fingerprints import fingerprint, terms
from pipeline.memory.forgetting.tombstones import is_forgotten
from pipeline.memory.triage import for_review
from pipeline.text.comparison import Comparison
from pipeline.text.words import wording

Entries = Mapping[str, Entry]


def reconcile(merged: Entries, one: Entries, other: Entries, now: datetime) -> dict[str, Entry]:
    """`merged` holds the entries of both sides, each already merged with its namesake."""
    both = _Reconciliation(dict(merged), one, other, now)
    both.revive_what_was_said_again()
    both.break_circles()
    both.follow_aliases()
    both.keep_pins()
    both.choose_between_corrections()
    both.apply_tombstones()
    both.forget_rewordings()
    both.join_twins()
    both.question_contradictions()
    return both.entries


def still_in_use(entry: Entry, usage: Usage, days: int, now: datetime) -> Entry:
    """Active again, if the machine that dropped it would have kept it had it known of the others."""
    if is_dropped(entry) and (entry.since or now) - usage.last_used(entry) < timedelta(days=days):
        return entry.moved("active", now, "used on another machine")
    return entry


def _successors(side: Entries) -> dict[str, set[str]]:
    found = {entry.id: {entry.replaced_by} for entry in side.values() if entry.replaced_by}
    for entry in side.values():
        for alias in entry.aliases if entry.state not in TOMBSTONES else ():
            if alias not in side:
                found.setdefault(alias, set()).add(entry.id)
    return found


def _absorbing(kept: Entry, gone: Entry) -> Entry:
    joined = kept.absorbing(gone)
    # A check that both have keeps the approval that it has here.
    checks = {(c.kind, c.target, c.expect): c for c in sorted(joined.checks, key=lambda check: check.approved)}
    aliases = tuple(alias for alias in joined.aliases if alias != kept.id)
    return replace(joined, pinned=kept.pinned or gone.pinned, checks=tuple(checks.values()), aliases=aliases)


def _claim(entry: Entry) -> tuple[int, datetime, str]:
    return RANK[entry.authority], entry.last_said, entry.id


def _says_all(text: str, part: str) -> bool:
    """Whether it has the part's terms, in their order and with none between them."""
    return f" {' '.join(terms(part))} " in f" {' '.join(terms(text))} "


def _typed_after(item: Evidence, at: datetime) -> bool:
    # A hand edit is dated when it is found, which can be long after it was saved.
    return item.speaker in ("user", "owner") and item.source != "hand edit" and item.at > at


def _is_edit(entry: Entry) -> bool:
    return any(item.source in ("edit", "hand edit") and item.quote == entry.text for item in entry.evidence[:1])


def _rewords(new: Entry, old: Entry, forgotten_at: datetime) -> bool:
    """Whether it is the forgotten entry in other words, and no rule of its own."""
    if old.id in new.made_from and not _is_edit(new):
        return True
    follows = old.id in new.made_from or old.replaced_by == new.id
    afterwards = follows and any(_typed_after(item, forgotten_at) for item in new.evidence)
    return follows and not afterwards and (_is_edit(new) or _says_all(new.text, old.text))


@dataclass
class _Reconciliation:
    entries: dict[str, Entry]
    one: Entries
    other: Entries
    now: datetime

    def put(self, entry: Entry) -> None:
        self.entries[entry.id] = entry

    def absorb(self, kept: Entry, gone: Entry) -> None:
        del self.entries[gone.id]
        self.put(_absorbing(kept, gone))

    def purge(self, entry: Entry, tombstone: Entry) -> None:
        if entry.text:
            aliases = {*entry.aliases, *tombstone.aliases, fingerprint(entry.text)} - {entry.id}
            self.put(replace(tombstone, id=entry.id, scope=entry.scope, aliases=tuple(sorted(aliases))))

    def sides(self) -> Iterator[tuple[Entries, Entries]]:
        yield from ((self.one, self.other), (self.other, self.one))

    def only_in(self, side: Entries, opposite: Entries) -> list[Entry]:
        return [self.entries[id_] for id_ in sorted(side.keys() - opposite.keys()) if id_ in self.entries]

    def standing_for(self, id_: str) -> Entry | None:
        return self.entries.get(id_) or next((e for e in self.entries.values() if id_ in e.aliases), None)

    def current(self, id_: str) -> Entry | None:
        """The entry that stands for an id now, past merges and corrections."""
        seen, entry = set(), None
        while id_ and id_ not in seen:
            seen.add(id_)
            entry = self.standing_for(id_)
            id_ = entry.replaced_by if entry else ""
        return entry

    def revive_what_was_said_again(self) -> None:
        """As on one machine, the person brings a forgotten entry back by saying it afterwards."""
        for side, opposite in self.sides():
            for id_ in side.keys() & opposite.keys() & self.entries.keys():
                forgotten, said, entry = side[id_], opposite[id_], self.entries[id_]
                if entry.text and entry.state == forgotten.state == "forgotten" and said.state == "active":
                    afterwards = said.last_said > max(forgotten.last_said, forgotten.since or self.now)
                    if afterwards and said.authority == "stated":
                        self.put(entry.moved("active", self.now, "said again"))

    def break_circles(self) -> None:
        """Where each side replaced the other's choice, none would be left."""
        for entry in sorted((e for e in self.entries.values() if e.replaced_by), key=_claim, reverse=True):
            last = self.current(entry.id)
            if last and last.replaced_by == entry.id:
                self.put(entry.moved("active", self.now, "said last"))

    def follow_aliases(self) -> None:
        """One side merged an entry into another, while the other side went on changing it."""
        pairs = sorted((e.id, alias) for e in self.entries.values() for alias in e.aliases if alias in self.entries)
        for holder_id, id_ in pairs:
            holder, entry = self.entries.get(holder_id), self.entries.get(id_)
            side_by_side = any(
                id_ in s and holder_id in s and id_ in s[holder_id].aliases for s in (self.one, self.other)
            )
            if not holder or not entry or side_by_side or holder is entry or entry.state == "superseded":
                continue
            if not holder.text:
                self.purge(entry, holder)
            elif not entry.text:
                self.purge(holder, entry)
            elif entry.pinned and entry.state != "forgotten" and wording(entry.text) != wording(holder.text):
                self.put(replace(holder, aliases=tuple(a for a in holder.aliases if a not in (id_, *entry.aliases))))
            elif entry.state != "forgotten":
                self.absorb(holder, entry)
            elif holder.state in ACCEPTED:
                self.forget_within(holder, entry)
        for entry in self.only_in(self.one, self.other) + self.only_in(self.other, self.one):
            sources = [self.entries[id_] for id_ in entry.made_from if id_ in self.entries]
            forgotten = [source for source in sources if source.state == "forgotten" and self.is_news(source, entry)]
            if forgotten and entry.state in ACCEPTED:
                self.forget_within(entry, forgotten[0])

    def keep_pins(self) -> None:
        """What a run did to an entry, not knowing that it was pinned, is taken back."""
        for side, aware in self.sides():
            for id_ in sorted(id_ for id_, entry in aware.items() if entry.pinned and entry.state in ACCEPTED):
                entry, unaware = self.entries.get(id_), side.get(id_)
                if not entry or not entry.pinned or entry.state == "forgotten" or (unaware and unaware.pinned):
                    continue
                # One that was merged into another had left its quotes there.
                self.put(entry := replace(entry, evidence=entry.evidence or aware[id_].evidence))
                if entry.state in ("archived", *IN_REVIEW):
                    self.put(entry := replace(entry.moved("active", self.now, "it is pinned"), rivals=()))
                # Several machines may each have replaced it, and it can name only one successor.
                replaced = {entry.replaced_by: entry} if entry.replaced_by else {}
                if unaware and unaware.replaced_by and unaware.replaced_by not in aware:
                    replaced[unaware.replaced_by] = replace(entry, **{n: getattr(unaware, n) for n in OF_LIFE})
                for new in self.only_in(side, aware):
                    if id_ in new.made_from and not _is_edit(new):
                        replaced[new.id] = replace(entry.superseded(new, self.now), cause="rewritten", pinned=True)
                    elif id_ in new.overrides and not any(item.speaker == "owner" for item in new.evidence):
                        self.hold(replace(new, overrides=tuple(i for i in new.overrides if i != id_)), [entry])
                for heir in sorted(replaced):
                    self.hand_pin_on(replaced[heir], aware)
        self.entries.update(
            {e.id: replace(e, pinned=False) for e in self.entries.values() if e.pinned and e.replaced_by}
        )

    def hand_pin_on(self, replaced: Entry, aware: Entries) -> None:
        """The pin follows an edit, or a rewrite that says it all. Only the owner can replace the entry that has it."""
        line = [replaced]
        while (heir := self.standing_for(line[-1].replaced_by)) and all(heir.id != old.id for old in line):
            line.append(heir)
        for place, (old, new) in enumerate(pairwise(line)):
            rewritten = old.cause == "rewritten"
            by_owner = any(item.speaker == "owner" and item.at >= (old.since or self.now) for item in new.evidence)
            if not (_says_all(new.text, old.text) if rewritten else by_owner):
                later = {entry.id for entry in line[place + 1 :]}
                gone = (e for e in self.entries.values() if e.replaced_by in later and e.id not in (old.id, *later))
                others = [e for e in gone if e.cause == "rewritten" or (e.id in aware and not aware[e.id].replaced_by)]
                self.hold(line[-1], [replace(old, pinned=True), *others])
                break
            self.put(replace(old, pinned=False))
            if not (rewritten or _is_edit(new)):
                break
            self.put(replace(self.entries[new.id], pinned=True))

    def hold(self, new: Entry, back: list[Entry]) -> None:
        """The pinned entry, which comes first, returns with the others, and what took their place waits for review."""
        for entry in back:
            if entry.state != "active":
                self.put(entry.moved("active", self.now, f"{back[0].id} is pinned"))
        ids = tuple(entry.id for entry in back)
        new = replace(new, aliases=tuple(id_ for id_ in new.aliases if id_ not in self.entries))
        if new.pinned:
            self.question(new, back[0])
        else:
            self.put(for_review(new, ids, self.now, f"{ids[0]} is pinned") if new.state in ACCEPTED else new)

    def is_news(self, tombstone: Entry, entry: Entry) -> bool:
        """Whether the side that has the entry did not know that the other one is forgotten."""
        side = self.one if entry.id in self.one else self.other
        return tombstone.id not in side or side[tombstone.id].state != "forgotten"

    def forget_within(self, holder: Entry, forgotten: Entry) -> None:
        """A rewritten entry says more than what was forgotten: its other sources return, and it waits for review."""
        if not holder.made_from:
            return self.put(holder.moved("forgotten", self.now, forgotten.reason))
        known = {**self.one, **self.other, **self.entries}
        sources = [known[id_] for id_ in holder.made_from if id_ in known]
        back = [s for s in sources if s.id not in self.entries or s.replaced_by == holder.id]
        for source in back:
            self.put(source.moved("active", self.now, f"{holder.id} was taken apart"))
        aliases = tuple(id_ for id_ in holder.aliases if id_ not in self.entries)
        reason = f"made from {forgotten.id}, which was forgotten"
        return self.put(for_review(replace(holder, aliases=aliases), tuple(s.id for s in back), self.now, reason))

    def choose_between_corrections(self) -> None:
        """The later said wins. If the other stands for further entries too, the owner is asked."""
        ours, theirs = _successors(self.one), _successors(self.other)
        for id_ in sorted(ours.keys() & theirs.keys()):
            for pair in product(sorted(ours[id_] - theirs[id_]), sorted(theirs[id_] - ours[id_])):
                live = {entry.id: entry for entry in map(self.current, pair) if entry and entry.state in ACCEPTED}
                if len(live) < 2 or len({wording(entry.text) for entry in live.values()}) < 2:
                    continue
                earlier, later = sorted(live.values(), key=_claim)
                more = set(earlier.made_from) - {id_, *later.made_from}
                if earlier.pinned > later.pinned or more & (self.one.keys() | self.other.keys()):
                    self.question(later, earlier)
                    # The old entry can name only one successor, and a purge of it must find both.
                    edits = (self.entries[heir] for heir in pair if heir in self.entries)
                    self.entries.update({e.id: replace(e, made_from=(id_,)) for e in edits if _is_edit(e)})
                else:
                    self.put(earlier.superseded(later, self.now))

    def question(self, later: Entry, earlier: Entry) -> None:
        self.put(replace(later, rivals=tuple(dict.fromkeys((*later.rivals, earlier.id)))))

    def apply_tombstones(self) -> None:
        """What one side forgot, the other may have learned under another id."""
        for side, opposite in self.sides():
            unseen = self.only_in(opposite, side)
            tombstones = [
                self.entries[id_] for id_ in sorted(side.keys() & self.entries.keys()) if side[id_].state == "forgotten"
            ]
            for tombstone, entry in product((e for e in tombstones if e.state == "forgotten"), unseen):
                if not entry.text or tombstone.id in entry.made_from or not self.is_news(tombstone, entry):
                    continue
                # A purge cannot be undone, so having come from the same turn is not enough for it.
                judge = tombstone if tombstone.text else replace(tombstone, evidence=())
                if not is_forgotten(replace(entry, said=entry.last_said), judge):
                    continue
                if not tombstone.text:
                    self.purge(entry, tombstone)
                elif self.entries[entry.id].state != "forgotten":
                    self.put(entry.moved("forgotten", self.now, tombstone.reason))

    def forget_rewordings(self) -> None:
        """An entry that one side forgot or purged takes along the wordings that the other side gave it meanwhile."""
        for side, opposite in self.sides():
            unseen = self.only_in(side, opposite)
            for id_ in sorted(side.keys() & self.entries.keys()):
                old, tombstone = side[id_], self.entries[id_]
                if old.text and not tombstone.text:
                    self.purge_wordings(self.wordings(old, tombstone, side, unseen), tombstone, unseen)
                elif tombstone.state == "forgotten" != old.state and old.cause != "rewritten":
                    for new in self.wordings(old, tombstone, side, unseen)[1:]:
                        if (entry := self.entries[new.id]).state in ACCEPTED and not entry.made_from:
                            self.put(entry.moved("forgotten", self.now, tombstone.reason))

    def wordings(self, old: Entry, tombstone: Entry, side: Entries, unseen: list[Entry]) -> list[Entry]:
        """The entry, and then what it became on this side."""
        family, since = [old], tombstone.since or self.now
        for old in family:
            family += [side[e.id] for e in unseen if _rewords(side[e.id], old, since) and side[e.id] not in family]
        return family

    def purge_wordings(self, family: list[Entry], tombstone: Entry, unseen: list[Entry]) -> None:
        """The other rules that a rewrite had taken in come back, and no entry keeps a quote with the words."""
        ids = {entry.id for entry in family}
        sources = {id_ for entry in family[1:] if entry.state != "forgotten" for id_ in entry.made_from}
        others = [self.entries[id_] for id_ in sorted(sources - ids) if id_ in self.entries]
        for other in (other for other in others if other.replaced_by in ids):
            self.put(other.moved("active", self.now, "what it was merged with was purged"))
        self.propose_quotes(family, tombstone, others)
        taken = {id_ for other in others for id_ in (other.id, *other.aliases)}
        erasure = erasure_of(ids, self.entries | {entry.id: entry for entry in family}, ())
        # Every other entry was judged by the purge itself.
        for entry in [self.entries[entry.id] for entry in unseen if entry.id in erasure.ids]:
            self.purge(replace(entry, aliases=tuple(set(entry.aliases) - taken - self.entries.keys())), tombstone)
        self.entries.update({id_: erasure.from_other(entry) for id_, entry in self.entries.items()})

    def propose_quotes(self, family: list[Entry], tombstone: Entry, others: list[Entry]) -> None:
        """What the person typed after the purge, or on another matter, may have no entry but the purged ones."""
        old, since = family[0], tombstone.since or self.now
        kept = {item for other in others for item in other.evidence}
        for item in dict.fromkeys(item for entry in family for item in entry.evidence if item not in kept):
            merged_in = item.speaker == "user" and item not in old.evidence
            unrelated = merged_in and set(terms(item.quote)).isdisjoint(terms(old.text))
            if (unrelated or _typed_after(item, since)) and (text := entry_text(item.quote)):
                entry = Entry(make_id(item.turn, text, "purged"), tombstone.scope, text, "stated", item.at, (item,))
                self.entries.setdefault(entry.id, for_review(entry, (), self.now, "its entry was purged"))

    def alike(self, key: Callable[[str], str]) -> Iterator[tuple[Entry, Entry]]:
        """Pairs in one scope whose texts have the same key, and of which neither side had both."""
        groups: dict[tuple[str, str], list[str]] = {}
        for entry in self.only_in(self.one, self.other):
            groups.setdefault((entry.scope, key(entry.text)), []).append(entry.id)
        for entry in self.only_in(self.other, self.one) if groups else ():
            for id_ in groups.get((entry.scope, key(entry.text)), ()):
                if id_ in self.entries and entry.id in self.entries:
                    yield self.entries[id_], self.entries[entry.id]

    def join_twins(self) -> None:
        """The same rule, learned on both sides, is one entry with the evidence of both."""
        for one, other in self.alike(fingerprint):
            same = wording(one.text) == wording(other.text) or Comparison(one.text, other.text).same_terms
            if same and one.state not in TOMBSTONES and other.state not in TOMBSTONES:
                self.join(one, other)

    def join(self, one: Entry, other: Entry) -> None:
        def standing(entry: Entry) -> tuple[bool, bool, bool, int, float, str]:
            states = entry.state == "active", entry.state in ACCEPTED, entry.state in IN_REVIEW
            return *states, RANK[entry.authority], -entry.said.timestamp(), entry.id

        gone, kept = sorted((one, other), key=standing)
        if kept.state == "superseded":
            return
        if gone.state == "superseded":
            successor = self.current(gone.id)
            if not successor or successor.id == kept.id or _claim(kept) > _claim(successor):
                return
            # One side had already been told otherwise.
            if kept.pinned:
                self.question(successor, kept)
                return
            gone, kept = kept, gone
        if RANK[gone.authority] <= RANK[kept.authority] or kept.state == "superseded":
            self.absorb(kept, gone)
        else:
            self.absorb(replace(kept, authority=gone.authority), gone)

    def question_contradictions(self) -> None:
        """Wording alone retires nothing: both stay, and the owner is asked."""
        for pair in self.alike(lambda text: fingerprint(re.sub(r"\d[\d.]*", "0", text))):
            earlier, later = sorted(pair, key=_claim)
            if earlier.state == later.state == "active" and Comparison(later.text, earlier.text).changes_number:
                self.question(later, earlier)
