"""Entries' moments. Anyone may look at them, and only the owner may change them."""

from collections.abc import Iterable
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

_OWNERS = "change an entry's moments"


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


def _chosen(entry: Entry, moments: Iterable[Moment]) -> Entry:
    entry = replace(entry, moments=(), moments_chosen=True).with_moments(moments)
    if any(m.in_force for m in entry.moments) and (entry.state != "active" or entry.authority == "inferred"):
        step = "`nightcap verify` says why." if entry.state == "stale" else f"Run `nightcap review approve {entry.id}`."
        raise UsageError(f"{entry.id} reaches no agent now, so it cannot speak at a moment", step)
    return entry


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

    def set_moments(self, id: str, *moments: str) -> Changed:
        """Put these in force, in place of all that the entry had. With none, clear them."""
        with self.editing("when", _OWNERS) as (stored, _):
            stored.put(entry := _chosen(changeable(stored, id), map(parse, moments)))
        return Changed([entry], stored.changes)

    def add_moment(self, id: str, moment: str) -> Changed:
        """Put one in force, and leave the entry's others as they are."""
        with self.editing("when", _OWNERS) as (stored, _):
            entry = changeable(stored, id)
            stored.put(entry := _chosen(entry, [*entry.moments, parse(moment)]))
        return Changed([entry], stored.changes)

    def remove_moment(self, id: str, moment: str) -> Changed:
        """Take one away, whether it is in force or proposed."""
        with self.editing("when", _OWNERS) as (stored, _):
            entry = changeable(stored, id)
            stored.put(entry := _chosen(entry, [each for each in entry.moments if each.text != parse(moment).text]))
        return Changed([entry], stored.changes)

    def approve_moments(self, id: str, *moments: str) -> Changed:
        """Put proposed moments in force: those named, or else all the entry's."""
        with self.editing("when", _OWNERS) as (stored, _):
            entry = changeable(stored, id)
            approved = [Moment(moment.text) for moment in _proposed(entry, moments)]
            stored.put(entry := _chosen(entry, [*entry.moments, *approved]))
        return Changed([entry], stored.changes)

    def reject_moments(self, id: str, *moments: str) -> Changed:
        """Take proposed moments away: those named, or else all the entry's. The entry stays."""
        with self.editing("when", _OWNERS) as (stored, _):
            entry = changeable(stored, id)
            rejected = _proposed(entry, moments)
            stored.put(entry := _chosen(entry, [moment for moment in entry.moments if moment not in rejected]))
        return Changed([entry], stored.changes)
