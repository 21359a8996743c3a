"""Checks that the models answer and that a sandbox starts."""

from collections.abc import Iterator

from pipeline.config import BUILTIN, Config
from pipeline.health.diagnosis import Diagnosis
from pipeline.models.base import Phase
from pipeline.models.trial import try_model
from pipeline.sandbox.launch import open_sandbox


def check_model(config: Config, phase: Phase, call: bool) -> Iterator[Diagnosis]:
    model = config.extract if phase == "extract" else config.consolidate
    if model.model == BUILTIN:
        yield Diagnosis("model", "ok", f"{phase}: built-in rules (`nightcap init` chooses a real model)")
        return
    if call:
        try_model(model, phase)
    yield Diagnosis("model", "ok", f"{phase}: {model.model} {'answered' if call else 'was not tried'}")


def check_sandbox(config: Config) -> Iterator[Diagnosis]:
    sandbox = open_sandbox(required=False)
    if sandbox.kind != "none":
        yield Diagnosis("sandbox", "ok", sandbox.kind)
    else:
        fix = "On Linux, install bubblewrap. Without a sandbox, Phase 2's tools are confined by path only."
        yield Diagnosis("sandbox", "broken" if config.sandbox == "required" else "warning", sandbox.diagnosis, fix)
