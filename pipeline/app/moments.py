"""Entries' moments. Anyone may look at them, and only the owner may change them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pipeline.app.base import Base, Changed, Folder
from pipeline.errors import UsageError
from pipeline.home.project import root_of
from pipeline.memory.entry import Entry, Moment
from pipeline.memory.moments import parse
from pipeline.owner.changes import changeable
from pipeline.owner.listing import for_project

if TYPE_CHECKING:
    from pipeline.owner.back_tests import BackTest


@dataclass(frozen=True, slots=True)
class ListedMoment:
    entry: Entry
    root: str | None
    moment: Moment
    back_test: "BackTest"

    def json(self) -> dict[str, Any]:
        state = {"moment": self.moment.text, "in_force": self.moment.in_force, "why": self.moment.why}
        return self.entry.json() | state | {"back_test": self.back_test}


def _proposed(entry: Entry, named: Iterable[str]) -> list[Moment]:
    """Those that are named, or else all."""
    waiting = {moment.text: moment for moment in entry.moments if not moment.in_force}
    texts = [parse(text).text for text in named] or list(waiting)
    if not texts or waiting.keys() < {*waiting, *texts}:
        raise UsageError(f"{entry.id} has no such moment proposed", f"`nightcap when {entry.id}` shows what it has.")
    return [waiting[text] for text in texts]


class Moments(Base):
    def moments(
        self, id: str | None = None, *, cwd: Folder | None = None, proposed: bool = False
    ) -> list[ListedMoment]:
        """The moments in force and those proposed, each with its back-test: one entry's, one folder's, or all."""
        from pipeline.owner.back_tests import PastCalls

        stored, past = self.read(), PastCalls(self.home, self.store.config)
        entries = [stored.find(id)] if id else [entry for entry in stored.entries() if entry.state == "active"]
        return [
            ListedMoment(entry, stored.scopes[entry.scope].root, moment, past.back_test(entry.scope, moment))
            for entry in (entries if cwd is None else for_project(stored, entries, root_of(cwd)))
            for moment in entry.moments
            if not (proposed and moment.in_force)
        ]

    def try_moment(self, id: str, moment: str) -> ListedMoment:
        """The back-test of a moment that the entry might be given."""
        from pipeline.owner.back_tests import PastCalls

        entry, parsed = (stored := self.read()).find(id), parse(moment)
        tested = PastCalls(self.home, self.store.config).back_test(entry.scope, parsed)
        return ListedMoment(entry, stored.scopes[entry.scope].root, parsed, tested)

    def _choose(self, id: str, chosen: Callable[[Entry], Iterable[Moment]]) -> Changed:
        """`chosen` gives all the moments that the entry has from now on."""
        with self.editing("when", "change an entry's moments") as (stored, _):
            old = changeable(stored, id)
            entry = replace(old, moments=(), moments_chosen=True).with_moments(chosen(old))
            if any(m.in_force for m in entry.moments) and (entry.state != "active" or entry.authority == "inferred"):
                approve = f"Run `nightcap review approve {entry.id}`."
                step = "`nightcap verify` says why." if entry.state == "stale" else approve
                raise UsageError(f"{entry.id} reaches no agent now, so it cannot speak at a moment", step)
            stored.put(entry)
        return Changed([entry], stored.changes)

    def set_moments(self, id: str, *moments: str) -> Changed:
        """Put these in force, in place of all that the entry had. With none, clear them."""
        return self._choose(id, lambda entry: map(parse, moments))

    def add_moment(self, id: str, moment: str) -> Changed:
        """Put one in force, and leave the entry's others as they are."""
        return self._choose(id, lambda entry: [*entry.moments, parse(moment)])

    def remove_moment(self, id: str, moment: str) -> Changed:
        """Take one away, whether it is in force or proposed."""
        return self._choose(id, lambda entry: [m for m in entry.moments if m.text != parse(moment).text])

    def approve_moments(self, id: str, *moments: str) -> Changed:
        """Put proposed moments in force: those named, or else all the entry's."""
        return self._choose(id, lambda entry: [*entry.moments, *(Moment(m.text) for m in _proposed(entry, moments))])

    def reject_moments(self, id: str, *moments: str) -> Changed:
        """Take proposed moments away: those named, or else all the entry's. The entry stays."""

        def others(entry: Entry) -> list[Moment]:
            rejected = _proposed(entry, moments)
            return [moment for moment in entry.moments if moment not in rejected]

        return self._choose(id, others)
