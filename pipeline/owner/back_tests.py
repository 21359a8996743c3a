"""Tries moments on a project's past calls. These are read from its transcripts when needed, and never stored."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

from pipeline.agents import NAMES, agent_named
from pipeline.agents.sources import discover, unique_turns
from pipeline.config import Config
from pipeline.errors import NightcapError
from pipeline.home.paths import GLOBAL, Home
from pipeline.home.projects import Projects
from pipeline.memory.entry import Entry, Moment, ScopeMemory
from pipeline.memory.moments import target_of
from pipeline.recall.moments import PATCHED, Call, in_project
from pipeline.store.ledger import SessionRow, open_ledger
from pipeline.text.clean import one_line
from pipeline.text.redact import redact
from pipeline.transcripts.session import Session, Transcript, Turn

MOST_SHARE = 0.03
# A short history is judged as if it had this many calls, so that one match in five does not condemn a moment.
_FEWEST_CALLS = 100
_MOST_SESSIONS, _ENOUGH_CALLS, _EXAMPLES = 200, 3000, 3
# The steps at which work is handed on, rarest first.
_STEPS = ("gh pr create", "git push", "git commit")


class Task(NamedTuple):
    """The tool calls between two typed prompts."""

    calls: list[Call]
    ended_by: str = ""
    """The key of the later prompt."""


@cache
def _tools(kind: str) -> set[str]:
    return {tool.lower() for name in NAMES for tool in getattr(agent_named(name), kind)}


def _call(turn: Turn, cwd: str) -> Call:
    tool, argument = (turn.tool or "").lower().partition(" (")[0], turn.command or ""
    if tool in _tools("EDIT_TOOLS"):
        paths = re.findall(PATCHED, argument) or (argument.split() if tool == "apply_patch" else [argument])
        return Call(paths=in_project(filter(None, paths), cwd))
    return Call(argument if turn.exit_code is not None or tool in _tools("SHELL_TOOLS") else "")


def tasks_in(turns: Iterable[Turn], cwd: str | None) -> list[Task]:
    tasks = [Task([])]
    for turn in turns:
        if turn.speaker == "user":
            tasks[-1:] = Task(tasks[-1].calls, turn.key), Task([])
        elif turn.tool or turn.command:
            tasks[-1].calls.append(_call(turn, cwd or "/"))
    return tasks


@dataclass(frozen=True, slots=True)
class BackTest:
    calls: int
    matches: int
    """For `finishing`, the turns that edited files."""
    examples: list[str]

    @property
    def is_noisy(self) -> bool:
        return self.matches > MOST_SHARE * max(self.calls, _FEWEST_CALLS)

    def __str__(self) -> str:
        if not self.calls:
            return "no past calls to try it on"
        return f"matches {self.matches:,} of {self.calls:,} past calls ({self.matches / self.calls:.1%})"


class PastCalls:
    """The calls in each scope's latest sessions, among those that a run has seen."""

    def __init__(self, home: Home, config: Config, transcripts: Sequence[Transcript] | None = None) -> None:
        self._home, self._config, self._given = home, config, transcripts
        self._scope_of = cache(Projects(home).scope_of)
        self._tasks: dict[str, list[Task]] = {}

    @cached_property
    def _rows(self) -> list[SessionRow]:
        with open_ledger(self._home) as ledger:
            return sorted((row for row in ledger.sessions().values() if not row.skip), key=lambda row: -row.last_at)

    @cached_property
    def _transcripts(self) -> dict[str, Transcript]:
        found = list(self._given or ())
        for source in self._config.transcript_sources() if self._given is None else ():
            # A run and `doctor` report a source that cannot be listed, and a transcript that cannot be read.
            with suppress(NightcapError, OSError):
                found += discover(source.type, source.path, self._config.read_opted_out)
        return {transcript.uid: transcript for transcript in found}

    def _sessions(self, scope: str) -> Iterator[Session]:
        for row in [row for row in self._rows if scope in (GLOBAL, self._scope_of(row.root))][:_MOST_SESSIONS]:
            uid, _, part = (row.uid, "", "0") if row.uid in self._transcripts else row.uid.rpartition("#")
            if transcript := self._transcripts.get(uid):
                with suppress(NightcapError, OSError):
                    yield transcript.read().part(int(part))

    def tasks(self, scope: str) -> list[Task]:
        """The latest first."""
        if scope not in self._tasks:
            tasks = self._tasks[scope] = []
            for session in unique_turns(self._sessions(scope)):
                tasks += reversed(tasks_in(session.turns, session.cwd))
                if sum(len(task.calls) for task in tasks) >= _ENOUGH_CALLS:
                    break
        return self._tasks[scope]

    def back_test(self, scope: str, moment: Moment) -> BackTest:
        tasks, target = self.tasks(scope), target_of(moment)
        if target:
            found = [part for task in tasks for call in reversed(task.calls) if (part := call.matches(target))]
        else:
            found = [edits[-1] for task in tasks if (edits := [path for call in task.calls for path in call.paths])]
        examples = [one_line(redact(text))[:120] for text in list(dict.fromkeys(found))[:_EXAMPLES]]
        return BackTest(sum(len(task.calls) for task in tasks), len(found), examples)

    def judged(self, memory: ScopeMemory) -> ScopeMemory:
        """With the proposals that match too many calls switched off. A `never` is about just such calls."""

        def judge(moment: Moment) -> Moment:
            tried = moment.kind != "never" and moment.waits == ("proposed" if moment.binds else "")
            return Moment(moment.text, "noisy") if tried and self.back_test(memory.scope, moment).is_noisy else moment

        proposed = (entry for entry in memory.active() if entry.moments and not entry.moments_chosen)
        return memory.with_entries(replace(entry, moments=tuple(map(judge, entry.moments))) for entry in proposed)

    def suggestion(self, entry: Entry) -> str:
        """For an entry that keeps being repeated: one that is proposed or named, or the step that led up to it."""
        if proposed := [moment.text for moment in entry.moments if moment.waits != "noisy"]:
            return proposed[0]
        if named := re.search(r"\b(before|after)\b[\w ]{1,20}`([a-z]+ [\w -]+)`", entry.text, re.I):
            return f"{named[1].lower()} {named[2]}"
        said = {item.turn for item in entry.evidence}
        led_up = [task.calls for task in self.tasks(entry.scope) if task.ended_by in said]
        times = {step: sum(any(call.matches(step.split()) for call in calls) for calls in led_up) for step in _STEPS}
        return next((f"after {step}" for step in _STEPS if 2 * times[step] > len(led_up)), "finishing")
