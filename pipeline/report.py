"""What every step of a run is given, and the report that they fill in together."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import msgspec

from pipeline.config import Config
from pipeline.home.paths import Home
from pipeline.memory.changes import Change, Replaced

NOTHING_NEW = "nothing new since it was read"


class SessionOutcome(msgspec.Struct, frozen=True, gc=False):
    """A struct, since every run makes one for every session."""

    id: str
    outcome: Literal["extracted", "empty", "skipped", "failed"]
    reason: str
    due: bool = False
    cause: str = ""
    """For a skipped session, the part of the reason that it shares with others."""

    @property
    def waits(self) -> bool:
        """Whether it was due, and could not be read yet."""
        return self.due and self.outcome == "skipped" and self.cause != NOTHING_NEW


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

    @property
    def eventful(self) -> bool:
        happened = self.changed_transcripts or self.changes or self.warnings or not self.ok
        return bool(happened or any(session.due for session in self.sessions))

    def json(self) -> dict[str, Any]:
        return {"ok": self.ok, **msgspec.to_builtins(self)}

    def first_failure(self) -> str | None:
        return next(iter(self.errors or [s.reason for s in self.sessions if s.outcome == "failed"]), None)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


Progress = Callable[[str, int, int], None]
"""Takes the step's name, how much of it is done, and its total."""


@dataclass(frozen=True, slots=True)
class Outlook:
    """What could give a later run something to do."""

    times: list[datetime] = field(default_factory=list)
    places: set[str] = field(default_factory=set)
    """Files and folders."""


@dataclass(frozen=True, slots=True)
class Run:
    home: Home
    config: Config
    now: datetime
    report: Report
    progress: Progress = lambda step, done, total: None
    outlook: Outlook = field(default_factory=Outlook)
