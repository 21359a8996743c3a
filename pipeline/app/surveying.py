"""Memory over time and as a whole: weekly counts, what is repeated, the history, and the summary against its cap."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice
from typing import TYPE_CHECKING

from pipeline.app.base import Base, Folder
from pipeline.home.paths import GLOBAL
from pipeline.home.project import root_of
from pipeline.memory.changes import Change, from_lines
from pipeline.memory.entry import ACCEPTED, REPEAT, Entry, Evidence
from pipeline.owner.history import UNDO, standing
from pipeline.owner.listing import for_project
from pipeline.owner.purge import PURGE
from pipeline.recall.choice import Recallable, render
from pipeline.recall.context import Summary
from pipeline.recall.published import scopes_at
from pipeline.store.ledger import open_ledger
from pipeline.store.memory import REFRESH, RUN, StoredMemory
from pipeline.store.repair import FRESH_START
from pipeline.text.tokens import count_tokens

if TYPE_CHECKING:
    from pipeline.health.diagnosis import Diagnosis


@dataclass(frozen=True, slots=True)
class Week:
    monday: date
    learned: int
    """The entries that were first said or met in it."""
    used: int
    """How often an agent cited an entry or ran its command, or one spoke at a moment."""
    usd: float
    tokens: int
    """The spending is for all projects."""


@dataclass(frozen=True, slots=True)
class Repeat:
    id: str
    text: str
    typed: bool
    """Whether the person said it. If not, agents met it."""
    learned: datetime
    before: list[datetime]
    after: list[datetime]
    """One time for each session in which it came up, before it was learned and after."""


@dataclass(frozen=True, slots=True)
class Step:
    """What one run, command or hand edit changed."""

    id: str
    at: datetime
    title: str
    changes: list[Change]
    elsewhere: int
    """How many more changes it made in other projects."""
    undone: bool
    can_undo: bool


@dataclass(frozen=True, slots=True)
class Handover:
    text: str
    tokens: int
    cap: int
    given: list[str]
    left_out: list[str]
    recalled: str


def _accepted(stored: StoredMemory, cwd: Folder | None) -> list[Entry]:
    entries = [entry for entry in stored.entries() if entry.state in ACCEPTED]
    return entries if cwd is None else for_project(stored, entries, root_of(cwd))


def _monday(at: datetime) -> date:
    return (day := at.astimezone().date()) - timedelta(days=day.weekday())


def _wordings(entry: Entry, replaced: Mapping[str, Entry]) -> Iterator[Entry]:
    """The entry and those that the owner reworded into it, which keep their own quotes."""
    yield entry
    if entry.evidence and entry.evidence[0].source == "edit" and entry.id in replaced:
        yield from _wordings(replaced[entry.id], {id_: old for id_, old in replaced.items() if id_ != entry.id})


def _occasions(wordings: list[Entry]) -> list[Evidence]:
    """The first in each session."""
    heard = (item for entry in wordings for item in entry.evidence if item.speaker in ("user", REPEAT, "tool"))
    return list({item.source: item for item in sorted(heard, key=lambda item: item.at, reverse=True)}.values())


class Surveying(Base):
    def weeks(self, cwd: Folder | None = None, *, count: int = 12) -> list[Week]:
        """What was learned, used and spent in each of the last weeks, oldest first."""
        entries, now = _accepted(self.read(), cwd), self.now
        ids, since = {id_ for e in entries for id_ in (e.id, *e.aliases)}, now - timedelta(weeks=count)
        with open_ledger(self.home) as ledger:
            used = Counter(_monday(at) for id_, at in ledger.followed(since) if id_ in ids)
            calls = ledger.calls(since, now + timedelta(days=1))
        learned = Counter(_monday(min([entry.said, *(item.at for item in entry.evidence)])) for entry in entries)
        usd, tokens = dict[date, float](), Counter[date]()
        for call in calls:
            monday = _monday(datetime.fromtimestamp(call.called_at))
            usd[monday] = usd.get(monday, 0) + call.usd
            tokens[monday] += call.input_tokens + call.output_tokens
        mondays = (_monday(now) - timedelta(weeks=ago) for ago in reversed(range(count)))
        return [Week(day, learned[day], used[day], round(usd.get(day, 0), 6), tokens[day]) for day in mondays]

    def repeats(self, cwd: Folder | None = None) -> list[Repeat]:
        """The entries that were said or met in more than one session, most often first."""
        stored, log, found = self.read(), self.store.repository.log(), []
        replaced = {entry.replaced_by: entry for entry in stored.entries() if entry.replaced_by}
        # The log is newest first, so the earliest time is the one that stays.
        added = {
            c.id: commit.at for commit in log for c in from_lines(commit.lines) if c.change in ("added", "approved")
        }
        for entry in _accepted(stored, cwd):
            wordings = list(_wordings(entry, replaced))
            if len(occasions := _occasions(wordings)) > 1:
                ids = (id_ for each in wordings for id_ in (each.id, *each.aliases, *each.made_from))
                learned = min((added[id_] for id_ in ids if id_ in added), default=log[-1].at if log else self.now)
                times, typed = sorted(item.at for item in occasions), any(item.speaker != "tool" for item in occasions)
                before = [at for at in times if at <= learned]
                found.append(Repeat(entry.id, entry.text, typed, learned, before, times[len(before) :]))
        return sorted(found, key=lambda repeat: (-len(repeat.before + repeat.after), -len(repeat.after), repeat.id))

    def history(self, cwd: Folder | None = None, *, limit: int = 20, skip: int = 0) -> list[Step]:
        """The log as changes to entries, newest first; with `cwd`, only those that bear on its project."""
        log, projects = self.store.repository.log(), self.read().projects
        stand = {commit.id for commit in standing(log)}
        scopes = None if cwd is None else (GLOBAL, projects.scope_of(root_of(cwd)))

        def steps() -> Iterator[Step]:
            for commit in log:
                made, undoes = list(from_lines(commit.lines)), commit.title.startswith(UNDO)
                here = {scope for scope in {c.scope for c in made} if not scopes or projects.current(scope) in scopes}
                own = [c for c in made if c.scope in here or c.reason.removeprefix("from ") in (scopes or ())]
                if own or not (made or commit.title in (RUN, REFRESH)):
                    undone = not (commit.id in stand or undoes or commit.title == FRESH_START)
                    can_undo = commit.id in stand and commit.title != PURGE
                    yield Step(commit.id, commit.at, commit.title, own, len(made) - len(own), undone, can_undo)

        return list(islice(steps(), skip, skip + limit))

    def summary(self, cwd: Folder = ".", *, agent: str | None = None, prompt: str = "") -> Handover:
        """What an agent that starts in `cwd` is given, with its size, its cap and what `prompt` would recall."""
        summary = Summary(self.home, scopes_at(self.home, os.fspath(cwd)), agent)
        text = summary.render()[0]
        given = [line.id for line in summary.lines if f"[{line.id}" in text]
        left_out = sorted({line.id for line in summary.lines}.difference(given))
        recalled = prompt and render(Recallable(self.home, os.fspath(cwd), save=False).for_prompt(prompt))
        return Handover(text, count_tokens(text), self.store.config.summary.max_tokens, given, left_out, recalled)

    def health(self) -> "list[Diagnosis]":
        """Those of `doctor`'s checks that only read: of runs, the timer, hooks, memory and sync."""
        from pipeline.health.doctor import glance

        return list(glance(self.home, self.now))
