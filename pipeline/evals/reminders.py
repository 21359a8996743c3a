"""Plays a history's later sessions against the moments that were learned, as if the owner had approved them."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from pipeline.agents.hook_event import AFTER, BEFORE, FINISHING, PROMPT
from pipeline.evals.datasets.cases import Case
from pipeline.memory.entry import Moment
from pipeline.memory.summary_cap import Line
from pipeline.owner.back_tests import tasks_in
from pipeline.recall.moments import Call, Watch
from pipeline.recall.published import with_moments
from pipeline.store.memory import Store
from pipeline.transcripts.session import Turn


def _reminders(store: Store, cwd: str | None, turns: Sequence[Turn]) -> Iterator[list[Line]]:
    """The entries of each."""
    watch = Watch(with_moments(store.home, cwd or "/"))
    for task in tasks_in(turns, cwd):
        watch.marks.append(PROMPT)
        steps = [*((moment, call) for call in task.calls for moment in (BEFORE, AFTER)), (FINISHING, Call())]
        yield from filter(None, (watch.speaks(*step)[1] for step in steps))


def reminders_in(store: Store, case: Case, now: datetime) -> dict[str, tuple[int, int]]:
    """The two measures, as how many out of how many. A proposal that matches too many calls stays off."""
    if case.later:
        with store.edit("when", now) as stored:
            for entry in [entry for entry in stored.entries() if entry.moments]:
                stored.put(entry.with_moments(Moment(m.text) for m in entry.moments if m.waits != "noisy"))
    texts = {entry.id: entry.text for entry in store.read(now).entries()}
    reminded = [
        any(re.search(r.match, texts[line.id], re.I) for lines in _reminders(store, r.cwd, r.turns) for line in lines)
        for r in case.repeats
        if r.kind != "lesson"
    ]
    given = sum(1 for session in case.later for _ in _reminders(store, session.cwd, session.turns))
    calls = sum(len(task.calls) for session in case.later for task in tasks_in(session.turns, session.cwd))
    return {"reminded": (sum(reminded), len(reminded)), "reminders": (given, calls)}
