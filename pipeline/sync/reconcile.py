"""Settles what two memories did without knowing of each other, where that concerns more than one entry."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import product

from pipeline.memory.decay import Usage
from pipeline.memory.entry import ACCEPTED, IN_REVIEW, RANK, TOMBSTONES, Entry
from pipeline.memory.fingerprints import fingerprint
from pipeline.memory.likeness import changes_number, same_terms
from pipeline.memory.tombstones import is_forgotten
from pipeline.memory.triage import for_review
from pipeline.text.words import wording

Entries = Mapping[str, Entry]


def reconcile(merged: Entries, one: Entries, other: Entries, now: datetime) -> dict[str, Entry]:
    """`merged` holds the entries of both sides, each already merged with its namesake."""
    both = _Reconciliation(dict(merged), one, other, now)
    both.revive_what_was_said_again()
    both.break_circles()
    both.follow_aliases()
    both.hand_pins_on()
    both.choose_between_corrections()
    both.apply_tombstones()
    both.join_twins()
    both.question_contradictions()
    return both.entries


def still_in_use(entry: Entry, usage: Usage, days: int, now: datetime) -> Entry:
    """Active again, if the machine that dropped it would have kept it had it known of the others."""
    dropped = entry.state == "archived" and entry.cause == "unused"
    if dropped and (entry.pinned or (entry.since or now) - usage.last_used(entry) < timedelta(days=days)):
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

    def current(self, id_: str) -> Entry | None:
        """The entry that stands for an id now, past merges and corrections."""
        seen, entry = set(), None
        while id_ and id_ not in seen:
            seen.add(id_)
            entry = self.entries.get(id_) or next((e for e in self.entries.values() if id_ in e.aliases), None)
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
            elif entry.state != "forgotten":
                self.absorb(holder, entry)
            elif holder.state in ACCEPTED:
                self.forget_within(holder, entry)
        for entry in self.only_in(self.one, self.other) + self.only_in(self.other, self.one):
            sources = [self.entries[id_] for id_ in entry.made_from if id_ in self.entries]
            forgotten = [source for source in sources if source.state == "forgotten" and self.is_news(source, entry)]
            if forgotten and entry.state in ACCEPTED:
                self.forget_within(entry, forgotten[0])

    def hand_pins_on(self) -> None:
        """A rewritten entry has the pin of its source. A correction has none."""
        for entry in [entry for entry in self.entries.values() if entry.pinned and entry.replaced_by]:
            self.put(replace(entry, pinned=False))
            if entry.cause == "rewritten" and (heir := self.current(entry.id)) and heir.state in ACCEPTED:
                self.put(replace(heir, pinned=True))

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
                if any(source in side for source in more for side in (self.one, self.other)):
                    self.question(later, earlier)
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
            same = wording(one.text) == wording(other.text) or same_terms(one.text, other.text)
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
            gone, kept = kept, gone
        if RANK[gone.authority] <= RANK[kept.authority] or kept.state == "superseded":
            self.absorb(kept, gone)
        else:
            self.absorb(replace(kept, authority=gone.authority), gone)

    def question_contradictions(self) -> None:
        """Wording alone retires nothing: both stay, and the owner is asked."""
        for pair in self.alike(lambda text: fingerprint(re.sub(r"\d[\d.]*", "0", text))):
            earlier, later = sorted(pair, key=_claim)
            if earlier.state == later.state == "active" and changes_number(later.text, earlier.text):
                self.question(later, earlier)
