"""Asks a played case's home what an agent would be handed: at the start, on a prompt or a failure, and at a moment."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from pipeline.agents import NAMES, agent_named
from pipeline.agents.hook_event import AFTER, BEFORE, FINISHING, PROMPT
from pipeline.evals.datasets.cases import Case, Cue
from pipeline.home.paths import Home
from pipeline.memory.entry import Moment
from pipeline.memory.summary_cap import Line
from pipeline.owner.back_tests import tasks_in
from pipeline.recall.choice import Recallable
from pipeline.recall.context import context
from pipeline.recall.moments import Call, Watch
from pipeline.recall.published import with_moments
from pipeline.store.memory import Store
from pipeline.text.tokens import count_tokens
from pipeline.transcripts.session import Turn

Ids = frozenset[str]


@dataclass(frozen=True, slots=True)
class Delivery:
    summaries: Mapping[str | None, Ids] = field(default_factory=dict)
    """By folder, for the agent whose hook has the least room."""
    recalled: Mapping[Cue, Ids] = field(default_factory=dict)
    summary_tokens: int = 0
    needless: tuple[bool, ...] = ()
    """For each of some prompts that are about nothing in memory, whether it brings an entry all the same."""

    def handed(self, cwd: str | None, cues: Iterable[Cue]) -> Ids:
        return self.summaries.get(cwd, Ids()).union(*(self.recalled.get(cue, ()) for cue in cues))

    def anywhere(self, cue: Cue) -> Ids:
        return self.recalled.get(cue, Ids()).union(*self.summaries.values())


def _ids(text: str) -> Ids:
    return frozenset(re.findall(r"\[(m:[0-9a-z]{6})\b", text))


def delivery_of(home: Home, case: Case) -> Delivery:
    agent = min(NAMES, key=lambda name: agent_named(name).MOST_BYTES)
    folders = dict.fromkeys([*(session.cwd for session in case.sessions), *(repeat.cwd for repeat in case.repeats)])
    texts = {cwd: context(home, cwd or "/", agent).replace(str(home.root), "~/.nightcap") for cwd in folders}
    summaries = {cwd: _ids(text) for cwd, text in texts.items()}
    cues = {*map(case.cue_of, case.labels), *case.others}
    cues.update(cue for repeat in case.repeats for cue in (*repeat.cues, repeat.prompt) if cue)
    recallable = cache(partial(Recallable, home))

    def recalled(cue: Cue) -> Ids:
        memory = recallable(cue.cwd or "/")
        return Ids(line.id for line in (memory.for_failure if cue.command else memory.for_prompt)(cue.text))

    fullest = max(summaries, key=lambda cwd: len(summaries[cwd]))
    unrelated = Path(__file__).with_name("unrelated-prompts.txt").read_text("utf-8").splitlines()
    return Delivery(
        summaries,
        {cue: recalled(cue) for cue in cues if cue.text},
        max(map(count_tokens, texts.values())),
        tuple(bool(recalled(Cue(fullest, text)) - summaries[fullest]) for text in unrelated if texts[fullest]),
    )


def _reminders(store: Store, cwd: str | None, turns: Sequence[Turn]) -> Iterator[list[Line]]:
    """The entries of each."""
    watch = Watch(with_moments(store.home, cwd or "/"))
    for task in tasks_in(turns, cwd):
        watch.marks.append(PROMPT)
        steps = [*((moment, call) for call in task.calls for moment in (BEFORE, AFTER)), (FINISHING, Call())]
        yield from filter(None, (watch.speaks(*step)[1] for step in steps))


def reminders_in(store: Store, case: Case, now: datetime) -> dict[str, tuple[int, int]]:
    """Plays the later sessions against the moments that were learned, as if the owner had approved them.

    Gives the two measures, as how many out of how many. A proposal that matches too many calls stays off.
    """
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
