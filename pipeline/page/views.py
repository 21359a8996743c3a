"""Gathers what each view shows. A view's template has its name."""

import os
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from itertools import dropwhile
from typing import Any

from starlette.datastructures import QueryParams

from pipeline.agents import NAMES
from pipeline.app import App
from pipeline.errors import UsageError
from pipeline.health.status import Status
from pipeline.home.paths import GLOBAL
from pipeline.home.project import root_of
from pipeline.memory.entry import IN_REVIEW, Entry
from pipeline.memory.markdown import topic_of
from pipeline.memory.review import awaits_review
from pipeline.owner.listing import by_topic, for_project, holding

EVERYTHING = "all"
_ROWS, _STEPS = 100, 20
_SHELVES: dict[str, tuple[str, ...]] = {
    "current": ("active", "stale"),
    "waiting": IN_REVIEW,
    "sighted": ("sighted",),
    "archived": ("archived",),
    "replaced": ("superseded",),
    "forgotten": ("forgotten", "dismissed"),
}
Values = dict[str, Any]


class Visit:
    """One request's place, which is a project or everything, with the entries that apply there."""

    def __init__(self, app: App, started_in: str, place: str, query: QueryParams) -> None:
        self.app, self.place, self.query, self.stored = app, place, query, app.read()
        scope_of, here = self.stored.projects.scope_of, root_of(started_in)
        roots = {scope_of(here): here} if os.path.exists(os.path.join(here, ".git")) else {}
        roots |= {scope: memory.root for scope, memory in self.stored.scopes.items() if memory.root}
        names = {scope: os.path.basename(root) or root for scope, root in roots.items()}
        uses = Counter(names.values())
        self.names = {scope: name if uses[name] == 1 else roots[scope] for scope, name in names.items()}
        self.folders = {scope: root for scope, root in roots.items() if scope_of(root) == scope}
        """The projects that a folder leads to. The others are seen only with everything."""
        if place != EVERYTHING and place not in self.folders:
            raise UsageError(f"No project here has the name {place}", "It may have been linked with another.")
        self.cwd = self.folders.get(place)
        self.known = {entry.id: entry for entry in self.stored.entries()}
        worded = [entry for entry in self.known.values() if entry.text]
        self.entries = for_project(self.stored, worded, self.cwd) if self.cwd else worded
        self.waiting = sum(map(awaits_review, self.entries))
        self.proposed = sum(not m.in_force for e in self.entries if e.state == "active" for m in e.moments)

    @cached_property
    def status(self) -> Status:
        # Suggesting moments would read transcripts.
        return self.app.status(self.cwd, suggest=False)

    def number(self, name: str) -> int:
        return int(text) if (text := self.query.get(name, "")).isdecimal() and len(text) < 9 else 0

    def topics(self) -> list[str]:
        return sorted({topic_of(entry) for entry in self.entries if entry.state == "active"}, key=str.casefold)


def opening_place(app: App, folder: str) -> str:
    visit = Visit(app, folder, EVERYTHING, QueryParams())
    scope = visit.stored.projects.scope_of(root_of(folder))
    return scope if scope in visit.folders else EVERYTHING


def overview(visit: Visit) -> Values:
    app, active = visit.app, [entry for entry in visit.entries if entry.state == "active"]
    weeks = app.weeks(visit.cwd, count=26)
    return {
        "active": sorted(active, key=lambda entry: entry.said, reverse=True),
        "last_run": visit.status.last_run and datetime.fromisoformat(visit.status.last_run["at"]),
        "checks": app.health(),
        "weeks": [*dropwhile(lambda week: not (week.learned or week.used or week.tokens), weeks[:-6]), *weeks[-6:]],
        "repeats": app.repeats(visit.cwd),
    }


def entries(visit: Visit) -> Values:
    asked, found = visit.query, holding(visit.entries, visit.query.get("words", ""))
    facets: dict[str, Callable[[Entry], str]] = {
        "topic": topic_of,
        "kind": lambda e: e.kind,
        "scope": lambda e: e.scope,
    }
    options = {name: sorted(set(map(facet, visit.entries)), key=str.casefold) for name, facet in facets.items()}
    for name, facet in facets.items():
        found = [entry for entry in found if facet(entry) == asked[name]] if asked.get(name) else found
    shelves = {name: [entry for entry in found if entry.state in states] for name, states in _SHELVES.items()}
    soon = {item.id for item in visit.status.expiring}
    shelves["expiring"] = [entry for entry in found if entry.id in soon]
    shelf = asked["state"] if asked.get("state") in shelves else "current"
    grouped = sorted(by_topic(visit.stored, shelves[shelf]).items(), key=lambda pair: pair[0] == GLOBAL)
    rows = [entry for _, topics in grouped for listed in topics.values() for entry in listed]
    start = visit.number("from") if visit.number("from") < len(rows) else 0
    return {"shelves": shelves, "shelf": shelf, "options": options, "rows": rows, "start": start, "size": _ROWS}


def entry(visit: Visit) -> Values:
    shown = visit.app.show(visit.query.get("id", ""))
    id_, current = shown.entry.id, shown.entry.state in _SHELVES["current"]
    values: Values = {"shown": shown, "moments": visit.app.moments(id_) if current else []}
    try:
        return values | {"tried": (text := visit.query.get("try")) and current and visit.app.try_moment(id_, text)}
    except UsageError as error:
        return values | {"mistake": error}


def purge(visit: Visit) -> Values:
    return {"chosen": [visit.stored.find(value.partition("@")[0]) for value in visit.query.getlist("entry")]}


def repeats(visit: Visit) -> Values:
    ignored = {rule.id: rule.sessions for rule in visit.status.benefit.repeated}
    return {"repeats": visit.app.repeats(visit.cwd), "ignored": ignored}


def review(visit: Visit) -> Values:
    everywhere, here = visit.app.review(), {entry.id for entry in visit.entries}
    queue = [item for item in everywhere if item.entry.id in here]
    asked = (n for n, item in enumerate(queue) if item.entry.id == visit.query.get("id"))
    n = next(asked, min(visit.number("n"), len(queue) - 1))
    return {"queue": queue, "n": n, "elsewhere": len(everywhere) - len(queue)}


def agent(visit: Visit) -> Values:
    # The root of the disk stands for a folder that belongs to no project.
    cwd, prompt, name = visit.cwd or "/", visit.query.get("prompt", ""), visit.query.get("agent")
    return {"summary": visit.app.summary(cwd, agent=name if name in NAMES else None, prompt=prompt)}


def history(visit: Visit) -> Values:
    start = visit.number("from")
    return {"steps": visit.app.history(visit.cwd, limit=_STEPS + 1, skip=start), "start": start, "size": _STEPS}


VIEWS: dict[str, Callable[[Visit], Values]] = {
    **{view.__name__: view for view in (overview, entries, entry, purge, repeats, review, agent, history)},
    "moments": lambda visit: {"moments": visit.app.moments(cwd=visit.cwd)},
    "health": lambda visit: {"checks": visit.app.health()},
    "add": lambda visit: {},
}
