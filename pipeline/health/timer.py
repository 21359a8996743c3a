"""Checks that the timer is installed, and has what a run needs."""

import os
from collections.abc import Iterator

from pipeline.config import Config
from pipeline.health.diagnosis import Diagnosis
from pipeline.home.paths import Home
from pipeline.home.program import throwaway
from pipeline.schedule import install as schedule


def check_timer(home: Home, config: Config) -> Iterator[Diagnosis]:
    timer, again = schedule.installed(home), "Run `nightcap schedule`."
    if timer is None:
        yield Diagnosis("schedule", "warning", "no timer is installed, so memory grows only when you run it", again)
        return
    problems = [(gap.cause, gap.fix) for gap in schedule.gaps(home, config, timer)]
    if not schedule.is_active(timer):
        problems.append((f"the {timer.kind} timer is gone or switched off", again))
    paths = (timer.command[0], timer.env["NIGHTCAP_HOME"])
    problems += [(f"the timer uses {path}, which is gone", again) for path in paths if not os.path.exists(path)]
    yield from (Diagnosis("schedule", "broken", *problem) for problem in problems)
    if not problems and schedule.is_hourly(timer):
        late = f"the {timer.kind} timer is the old hourly one. It works, but what you say takes longer to count"
        yield Diagnosis("schedule", "warning", late, "Run `nightcap schedule` for one that ticks every five minutes.")
    elif not problems:
        yield Diagnosis("schedule", "ok", f"every five minutes, by {timer.kind}")
    if complaint := throwaway(timer.command[0]):
        yield Diagnosis("schedule", "warning", complaint.cause, f"Install Nightcap for good. {again}")
