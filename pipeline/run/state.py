"""What every step of a run is given, and the report that they fill in together."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

import msgspec

from pipeline.config import Config, ModelConfig
from pipeline.errors import UsageError
from pipeline.home.bundled import bundled
from pipeline.home.paths import Home
from pipeline.memory.changes import Change, Replaced
from pipeline.text.clean import decode


class SessionOutcome(msgspec.Struct, frozen=True, gc=False):
    """A struct, since every run makes one for every session."""

    id: str
    outcome: Literal["extracted", "empty", "skipped", "failed"]
    reason: str
    due: bool = False
    cause: str = ""
    """For a skipped session, the part of the reason that it shares with others."""


@dataclass(frozen=True, slots=True)
class NotKept:
    """A memory that Phase 1 suggested and the session did not bear out."""

    session: str
    text: str
    reason: str


@dataclass(slots=True)
class Spend:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0


@dataclass(slots=True)
class Report:
    """How a run went. In a dry run, `spend` is an estimate for Phase 1."""

    now: datetime
    dry_run: bool = False
    sessions: list[SessionOutcome] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    replaced: list[Replaced] = field(default_factory=list)
    changed_transcripts: int = 0
    offered: int = 0
    """Memories that Phase 1 suggested."""
    ungrounded: int = 0
    not_kept: list[NotKept] = field(default_factory=list)
    pending: int = 0
    """Raw memories that wait for a later Phase 2."""
    spend: Spend = field(default_factory=Spend)
    sandbox: str | None = None
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.errors and all(session.outcome != "failed" for session in self.sessions)

    def first_failure(self) -> str | None:
        return next(iter(self.errors or [s.reason for s in self.sessions if s.outcome == "failed"]), None)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


Progress = Callable[[str, int, int], None]
"""Takes the step's name, how much of it is done, and its total."""


@dataclass(frozen=True, slots=True)
class Run:
    home: Home
    config: Config
    now: datetime
    report: Report
    progress: Progress = lambda step, done, total: None


def load_prompt(config: ModelConfig, phase: str) -> str:
    path = config.prompt or bundled("prompts", f"{phase}.md")
    try:
        prompt = decode(path.read_bytes()).strip()
    except OSError as error:
        raise UsageError(f"The {phase} prompt {path} cannot be read: {error.strerror}.") from error
    if not prompt:
        raise UsageError(f"The {phase} prompt {path} is empty.")
    return prompt
