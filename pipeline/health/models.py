"""Checks that the models answer and that a sandbox starts."""

from collections.abc import Iterator

from pipeline.config import BUILTIN, Config
from pipeline.health.diagnosis import Diagnosis
from pipeline.health.trial import try_as_a_timer
from pipeline.home.paths import Home
from pipeline.models.base import Phase
from pipeline.sandbox.launch import open_sandbox
from pipeline.schedule.environment import timer_variables
from pipeline.schedule.install import installed


def check_model(config: Config, phase: Phase, call: bool, home: Home) -> Iterator[Diagnosis]:
    model = config.extract if phase == "extract" else config.consolidate
    if model.model == BUILTIN:
        yield Diagnosis("model", "ok", f"{phase}: built-in rules (`nightcap init` chooses a real model)")
        return
    if call:
        timer = installed(home)
        try_as_a_timer(home, config, [phase], timer.env if timer else timer_variables(home))
    yield Diagnosis("model", "ok", f"{phase}: {model.model} {'answered' if call else 'was not tried'}")


def check_sandbox(config: Config) -> Iterator[Diagnosis]:
    sandbox = open_sandbox(required=False)
    if sandbox.kind != "none":
        yield Diagnosis("sandbox", "ok", sandbox.kind)
    else:
        detail = f"{sandbox.diagnosis} Command checks do not run, and Phase 2's tools are confined by path only."
        yield Diagnosis("sandbox", "broken" if config.sandbox == "required" else "warning", detail, sandbox.fix)
