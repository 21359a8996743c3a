"""Plays cases through the ordinary run, each in a scratch home, and collects what memory then holds."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from tempfile import TemporaryDirectory

from pipeline.config import BUILTIN, BudgetConfig, Config, ModelConfig
from pipeline.evals.datasets.cases import Case
from pipeline.evals.delivery import Delivery, delivery_of, reminders_in
from pipeline.evals.recording import RecordedModels, Recording
from pipeline.evals.variants import Variant, keep_nothing
from pipeline.extract.candidates import UnreadSession
from pipeline.extract.idle import OVER_BUDGET
from pipeline.flow.replay import replay
from pipeline.flow.spending import total
from pipeline.flow.steps import Options, run_once
from pipeline.home.paths import Home
from pipeline.memory.entry import Entry
from pipeline.memory.settings import DecayConfig, ReviewConfig
from pipeline.models.base import Model, Request
from pipeline.models.meter import Meter
from pipeline.report import Report, Run, Spend
from pipeline.store.memory import Store
from pipeline.transcripts.session import Session, Transcript

WORKERS = 4
_CENTURY = 36500
_UNLIMITED = BudgetConfig(daily_usd=1e9, daily_tokens=10**15)


@dataclass(frozen=True, slots=True)
class PlayedCase:
    entries: tuple[Entry, ...] = ()
    delivery: Delivery = field(default_factory=Delivery)
    offered: int = 0
    ungrounded: int = 0
    """Of the memories that a model offered, those that the session did not bear out."""
    spend: Spend = field(default_factory=Spend)
    failures: tuple[str, ...] = ()
    reminders: Mapping[str, tuple[int, int]] = field(default_factory=lambda: {"reminded": (0, 0), "reminders": (0, 0)})


def _scratch_config(config: Config, sessions_a_run: int) -> Config:
    """Nothing ages, since a dataset may span any dates. Retries happen inside the recorded models."""
    retirements = config.consolidate.max_retirements * sessions_a_run
    return Config(
        max_age_days=100 * _CENTURY,
        decay=DecayConfig(days=_CENTURY),
        review=ReviewConfig(expire_days=_CENTURY),
        sandbox=config.sandbox,
        trust_headless=config.trust_headless,
        summary=config.summary,
        extract=config.extract.model_copy(update={"attempts": 1, "concurrency": 1}),
        consolidate=config.consolidate.model_copy(update={"attempts": 1, "max_retirements": retirements}),
    )


def _transcript(index: int, session: Session) -> Transcript:
    return Transcript(f"{index:06}:{session.id}", session.id, session.id, "fixed", lambda: session)


def _failures(reports: Sequence[Report]) -> tuple[str, ...]:
    unread = [
        f"Phase 1: {session.reason}"
        for report in reports
        for session in report.sessions
        if session.outcome == "failed" or session.cause == OVER_BUDGET
    ]
    errors = [error for report in reports for error in report.errors]
    waiting = [" ".join(["Phase 2 left raw memories pending.", *r.warnings]) for r in reports[-1:] if r.pending]
    return (*unread, *(errors or waiting))


def play(case: Case, variant: Variant, recorded: RecordedModels, backfill: bool, now: datetime) -> PlayedCase:
    config = _scratch_config(variant.config, len(case.sessions) if backfill else 1)
    # This meter only prices the case, replayed answers included. Another holds the budget.
    meter = Meter(_UNLIMITED, (), None, now)

    def open_model(phase: ModelConfig) -> Model:
        own = variant.config.extract if phase is config.extract else variant.config.consolidate
        return recorded.open(phase, own.attempts)

    def want_all(requests: dict[str, Request], unread: UnreadSession) -> None:
        """A session fails at its first missing chunk, and the later ones are needed too."""
        for request in requests.values():
            recorded.recording.want(request, config.extract)

    transcripts = [_transcript(*numbered) for numbered in enumerate(case.sessions)]
    options = Options(
        transcripts,
        open_model=open_model,
        extractor=variant.baseline,
        defer=None if recorded.meter else want_all,
        meter=meter,
    )
    end = max(turn.at for session in case.sessions for turn in session.turns) + timedelta(hours=config.idle_hours + 1)
    with TemporaryDirectory(prefix="nightcap-eval-") as scratch:
        home = Home(scratch)
        reports = [run_once(Run(home, config, end, Report(end)), options)] if backfill else []
        for step in () if backfill else replay(home, config, transcripts, options, now):
            reports.append(step.report)
            recorded.end_run()
        entries = tuple(Store(home, config).read(end).entries())
        delivery, reminders = delivery_of(home, case), reminders_in(Store(home, config), case, end)
    spend = total([call for call in meter.calls if call.ok])
    asked = reports if config.extract.model != BUILTIN else []
    offered, ungrounded = sum(r.offered for r in asked), sum(r.ungrounded for r in asked)
    return PlayedCase(entries, delivery, offered, ungrounded, spend, _failures(reports), reminders)


@dataclass(frozen=True, slots=True)
class Player:
    recording: Recording
    meter: Meter | None
    backfill: bool
    exporting: bool
    now: datetime

    def _play(self, case: Case, variant: Variant) -> PlayedCase:
        recorded, backfill = RecordedModels(self.recording, self.meter), self.backfill or variant.baseline is not None
        outcome = play(case, variant, recorded, backfill, self.now)
        if self.exporting and recorded.could_look_ahead:
            play(case, variant, RecordedModels(self.recording, None, looking_ahead=True), backfill, self.now)
        return outcome

    def play_all(self, cases: Sequence[Case], variant: Variant, advance: Callable[[], None]) -> list[PlayedCase]:
        if variant.baseline is keep_nothing:
            # Cases that store nothing cannot affect each other, so one run serves them all.
            together = replace(cases[0], sessions=tuple(session for case in cases for session in case.sessions))
            return [self._play(together, variant)] * len(cases)
        pool = ThreadPoolExecutor(min(WORKERS, variant.config.extract.concurrency))
        try:
            outcomes = []
            for outcome in pool.map(lambda case: self._play(case, variant), cases):
                outcomes.append(outcome)
                advance()
            return outcomes
        finally:
            pool.shutdown(cancel_futures=True)
