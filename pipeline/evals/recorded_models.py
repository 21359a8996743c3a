"""Answers one case's requests from the recording, and decides which misses are worth exporting."""

from dataclasses import dataclass, field

from pipeline import models
from pipeline.config import ModelConfig
from pipeline.consolidate.briefing import GLOBAL_OPENING
from pipeline.evals.recording import Recording, key_of
from pipeline.models import catalog
from pipeline.models.base import Message, Model, ModelError, Reply, Request
from pipeline.models.meter import Meter


class Missing(ModelError):
    """No answer is recorded, and no call may be made."""

    free = True


def _has_just_written(request: Request) -> bool:
    last = max(index for index, message in enumerate(request.messages) if message.role != "tool")
    calls, results = request.messages[last].tool_calls, request.messages[last + 1 :]
    return bool(calls) and calls[-1].name in ("edit", "write") and not any(r.content[:5] == "error" for r in results)


@dataclass(slots=True)
class RecordedModels:
    recording: Recording
    meter: Meter | None
    """Holds real calls to the day's budget. None when no call may be made."""
    looking_ahead: bool = False
    """Suppose that Phase 2 stops once it has written, to learn what would be asked next. Never scored."""
    missing: set[str] = field(default_factory=set)
    unsettled: bool = False
    """A missing answer would change the Phase 2 requests from here on."""
    could_look_ahead: bool = False

    def open(self, config: ModelConfig, attempts: int) -> Model:
        return _RecordedModel(self, config.model_copy(update={"attempts": attempts}))

    def complete(self, request: Request, config: ModelConfig) -> Reply:
        key = key_of(request, config)
        if meter := self.meter:
            return self.recording.record(key, lambda: meter.wrap(models.open_model(config), config).complete(request))
        if key in self.recording.answers:
            return self.recording.answers[key]
        if request.phase == "extract" or not self.unsettled:
            self.recording.want(request, config)
            if _has_just_written(request):
                self.could_look_ahead = True
                if self.looking_ahead:
                    return Reply(Message("assistant", ""))
        self.missing.add(key)
        # A project's request shows the global entries; no scope's request shows another project's.
        self.unsettled |= request.phase == "extract" or request.messages[1].content.startswith(GLOBAL_OPENING)
        raise Missing("no answer is recorded for the request")

    def end_run(self) -> None:
        self.unsettled |= bool(self.missing)


class _RecordedModel(catalog.Configured):
    def __init__(self, recorded: RecordedModels, config: ModelConfig) -> None:
        super().__init__(config)
        self.recorded = recorded

    def complete(self, request: Request) -> Reply:
        return self.recorded.complete(request, self.config)
