"""Holds every model call to the day's budget, retries what is worth retrying, and journals what is spent."""

import math
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import msgspec
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from pipeline.config import BudgetConfig, ModelConfig
from pipeline.models.base import Fatal, Model, ModelError, OverBudget, Reply, Request, Transient
from pipeline.models.call import Call, ceiling, estimate, settled, sized
from pipeline.models.catalog import prices
from pipeline.models.chat_completions import CUT_OFF
from pipeline.models.endpoint import is_cli

# A reply with less room than this would most likely be cut off, and paid for in vain.
OUTPUT_FLOOR = 500
# A server that asks for a longer wait gets it: the work is left for a later run.
LONGEST_WAIT = 120
# A program obeys no reply limit of ours, so each call in flight is taken to use as much as a model can write.
PROGRAM_OVERRUN = 128_000
_backoff = wait_exponential(0.5, max=30) + wait_random(0, 0.5)


def largest_input(budget: BudgetConfig, config: ModelConfig) -> int:
    """The most tokens that one Phase 1 request should hold, if it is ever to fit in a day."""
    price = prices(config, 0)[0]
    affordable = min(budget.daily_tokens, budget.daily_usd / price * 1e6 if price else math.inf)
    return int(affordable * (1 - budget.consolidate_share) / 4)


def read_journal(path: Path) -> list[Call]:
    """The calls in a journal, each as last recorded. A line torn by a crash is passed over."""
    calls: dict[str, Call] = {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            call = msgspec.json.decode(line, type=Call)
            calls[call.id] = call
    return list(calls.values())


@dataclass(slots=True)
class _Standing:
    """How a model has done in this run, for every thread that uses it."""

    answered: bool = False
    fatal: Fatal | None = None
    stopped: threading.Event = field(default_factory=threading.Event)

    def stop(self, error: Fatal) -> None:
        self.fatal = error
        self.stopped.set()

    def check(self) -> None:
        if self.fatal:
            raise Fatal(self.fatal.cause, self.fatal.fix)


class Meter:
    """One run's view of the day's budget. Thread-safe."""

    def __init__(self, budget: BudgetConfig, spent_today: Sequence[Call], journal: Path | None, now: datetime) -> None:
        self.backlog = False
        """Whether raw memories wait from an earlier run. Phase 2 then gets the larger share, to catch up."""
        self._budget, self._journal, self._now = budget, journal, now
        self._tokens = sum(call.tokens for call in spent_today)
        self._usd = math.fsum(call.usd for call in spent_today)
        self._earlier = {call.id: call for call in spent_today}
        self._calls: dict[str, Call] = {}
        self._in_flight = 0
        self._standings: dict[tuple[str | None, ...], _Standing] = {}
        self._changed = threading.Condition()

    @property
    def calls(self) -> list[Call]:
        """This run's calls, one for each attempt."""
        with self._changed:
            return list(self._calls.values())

    def wrap(self, model: Model, config: ModelConfig) -> Model:
        """The model with retries and the budget."""
        standing = self._standings.setdefault((config.model, config.api_base, config.api_key_env), _Standing())
        return _Metered(self, model, config, standing)

    def reserve(self, request: Request, config: ModelConfig) -> Call:
        """Book the most that a request can cost, for a call that is made elsewhere and settled by a later run."""
        call = ceiling(replace(estimate(request, config), at=self._now), config, batch=True)
        with self._changed:
            if self._output_room(call, config, batch=True) < call.output_tokens:
                raise self._over_budget(call)
            self.record(call)
        return call

    def affords(self, config: ModelConfig, request: Request, times: int) -> bool:
        """Whether what is left covers so many calls of about this size."""
        call = estimate(request, config)
        with self._changed:
            tokens, usd = self._left(call)
        return call.tokens * times <= tokens and call.usd * times <= usd

    def record(self, call: Call) -> None:
        """Book a call, in place of any earlier record of it."""
        with self._changed:
            if self._journal:
                try:
                    with open(os.open(self._journal, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as file:
                        # The break comes first, so that a torn line cannot swallow the next.
                        file.write(b"\n" + msgspec.json.encode(call))
                except OSError as error:
                    cause = f"spending cannot be recorded in {self._journal}: {error.strerror}"
                    raise Fatal(cause, "Check the disk, and that you may write there.") from error
            # A batch counts against the day on which it was submitted.
            if call.at.date() == self._now.date():
                earlier = self._calls.get(call.id) or self._earlier.get(call.id)
                self._tokens += call.tokens - (earlier.tokens if earlier else 0)
                self._usd += call.usd - (earlier.usd if earlier else 0)
            self._calls[call.id] = call

    def _left(self, call: Call) -> tuple[int, float]:
        kept = self._budget.consolidate_share
        share = 1 if call.phase != "extract" else min(kept or 1, 1 - kept) if self.backlog else 1 - kept
        tokens = math.floor(self._budget.daily_tokens * share) - self._tokens
        return max(0, tokens), max(0.0, self._budget.daily_usd * share - self._usd)

    def _output_room(self, call: Call, config: ModelConfig, batch: bool = False) -> int:
        """How many output tokens the budget still allows after the call's input."""
        tokens, usd = self._left(call)
        input_usd = sized(call, call.input_tokens, 0, config, batch).usd
        if input_usd > usd:
            return 0
        room = tokens - call.input_tokens
        usd_per_token = sized(call, call.input_tokens, 1, config, batch).usd - input_usd
        return min(room, math.floor((usd - input_usd) / usd_per_token)) if usd_per_token else room

    def _over_budget(self, call: Call) -> OverBudget:
        tokens, usd = self._left(call)
        if call.usd / max(usd, 1e-9) > call.tokens / max(tokens, 1):
            key, figures = "daily_usd", f"${call.usd:.3f}, and ${usd:.3f} is"
        else:
            key, figures = "daily_tokens", f"{call.tokens:,} tokens, and {tokens:,} are"
        return OverBudget(
            f"today's budget does not cover the next call, which needs up to {figures} left for it",
            f"The work waits for tomorrow, or raise budget.{key} in config.toml.",
        )

    def _may_join(self, wanted: Call, config: ModelConfig, standing: _Standing) -> bool:
        """Whether a call may start beside those in flight. They hold far more than they will use, so waiting pays."""
        if not is_cli(config):
            return self._output_room(wanted, config) >= wanted.output_tokens
        # A program's first call may refresh its login, which two cannot do at once.
        return standing.answered and self._output_room(wanted, config) >= (self._in_flight + 1) * PROGRAM_OVERRUN

    def _admit(self, wanted: Call, config: ModelConfig, standing: _Standing) -> Call:
        with self._changed:
            self._changed.wait_for(lambda: not self._in_flight or self._may_join(wanted, config, standing))
            standing.check()
            room = min(self._output_room(wanted, config), wanted.output_tokens)
            if room < (least := min(OUTPUT_FLOOR, wanted.output_tokens)):
                raise self._over_budget(sized(wanted, wanted.input_tokens, least, config))
            call = sized(wanted, wanted.input_tokens, room, config)
            self.record(call)
            self._in_flight += 1
            return call

    def _attempt(self, model: Model, config: ModelConfig, standing: _Standing, request: Request) -> Reply:
        standing.check()
        counted = replace(estimate(request, config), at=self._now)
        wanted = ceiling(counted, config)
        call = self._admit(wanted, config, standing)
        try:
            reply = model.complete(replace(request, max_output_tokens=call.output_tokens))
            self.record(settled(replace(call, input_tokens=counted.input_tokens), reply, config))
            standing.answered = True
        except ModelError as error:
            if isinstance(error, Fatal):
                standing.stop(error)
            if error.free:
                self.record(sized(call, 0, 0, config))
            raise
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()
        if reply.incomplete == CUT_OFF and call.output_tokens < wanted.output_tokens:
            raise self._over_budget(wanted)
        return reply


def _worth_retrying(error: BaseException) -> bool:
    return isinstance(error, Transient) and (error.retry_after or 0) <= LONGEST_WAIT


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return error.retry_after if isinstance(error, Transient) and error.retry_after is not None else _backoff(state)


@dataclass(frozen=True, slots=True)
class _Metered:
    meter: Meter
    model: Model
    config: ModelConfig
    standing: _Standing

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def window(self) -> int:
        return self.model.window

    def complete(self, request: Request) -> Reply:
        def sleep(seconds: float) -> None:
            self.standing.stopped.wait(seconds)

        retrying = Retrying(
            retry=retry_if_exception(_worth_retrying),
            stop=stop_after_attempt(self.config.attempts),
            wait=_pause,
            sleep=sleep,
            reraise=True,
        )
        return retrying(self.meter._attempt, self.model, self.config, self.standing, request)
