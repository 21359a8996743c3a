"""Plays transcripts through the pipeline in time order, on a simulated clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pipeline.config import Config
from pipeline.errors import NightcapError
from pipeline.flow.steps import Options, run_once
from pipeline.home.paths import Home
from pipeline.recall.choice import Recallable
from pipeline.recall.context import Summary, bare
from pipeline.recall.published import scopes_at
from pipeline.report import Report, Run, SessionOutcome
from pipeline.text.clean import one_line
from pipeline.text.redact import redact
from pipeline.transcripts.session import Session, Transcript


@dataclass(frozen=True, slots=True)
class Recalled:
    """An entry that a prompt would have brought, beyond the summary."""

    prompt: str
    id: str
    text: str


@dataclass(frozen=True, slots=True)
class Replayed:
    session: str
    agent: str
    cwd: str | None
    report: Report
    recalled: Sequence[Recalled] = ()


def _recalled(home: Home, session: Session) -> list[Recalled]:
    cwd = session.cwd or "/"
    held, recallable = {line.id for line in Summary(home, scopes_at(home, cwd)).render()[1]}, Recallable(home, cwd)
    found: dict[str, Recalled] = {}
    for prompt in (turn.text for turn in session.turns if turn.speaker == "user"):
        for line in recallable.for_prompt(prompt):
            if line.id not in held:
                found.setdefault(line.id, Recalled(one_line(redact(prompt))[:200], line.id, bare(line)))
    return list(found.values())


def replay(
    home: Home, config: Config, transcripts: Sequence[Transcript], options: Options, now: datetime
) -> Iterator[Replayed]:
    """One run for each session, at the moment when it becomes idle. `home` should be a scratch one."""
    timeline = []
    for transcript in transcripts:
        try:
            session = transcript.read()
        except (NightcapError, OSError) as error:
            yield Replayed(
                transcript.id, "", None, Report(now, sessions=[SessionOutcome(transcript.id, "failed", str(error))])
            )
            continue
        if session.turns:
            timeline.append(
                (max(turn.at for turn in session.turns), session.id, session.agent, session.cwd, transcript)
            )
    for ended, id_, agent, cwd, transcript in sorted(timeline, key=lambda step: step[:2]):
        clock = ended + timedelta(hours=config.idle_hours, minutes=1)
        recalled = _recalled(home, transcript.read())
        report = run_once(Run(home, config, clock, Report(clock)), replace(options, transcripts=[transcript]))
        yield Replayed(id_, agent, cwd, report, recalled)
