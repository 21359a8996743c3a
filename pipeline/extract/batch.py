"""Sends Phase 1 through the Batch API: one run submits, and a later one collects."""

import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import msgspec

from pipeline.config import ExtractConfig
from pipeline.extract.asking import parse_answer
from pipeline.extract.candidates import UnreadSession, Waiting
from pipeline.models.base import ModelError, Reply, Request, Transient
from pipeline.models.batch import BatchClient, QueueFull
from pipeline.models.call import Call, ceiling, estimate, settled, sized
from pipeline.models.meter import Meter
from pipeline.report import Run
from pipeline.store.ledger import Ledger, open_ledger
from pipeline.text.clean import plural

_NOTE = "batches"
_LIMITS_NOTE = "batch_limits"
# An account's limit rises as it is used, and finding it again costs one rejected batch.
_LIMIT_HOLDS = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class _Submission:
    token: str
    config: str
    """The settings that it was sent with, which are needed to collect it even if they have changed since."""
    requests: dict[str, tuple[str, Call]]
    """Each request's session and reservation."""
    batch: str | None = None

    @property
    def settings(self) -> ExtractConfig:
        return ExtractConfig.model_validate_json(self.config)

    @property
    def input_tokens(self) -> int:
        return sum(call.input_tokens for _, call in self.requests.values())


@dataclass(frozen=True, slots=True)
class _QueueLimit:
    """The input that all of one model's open batches may hold together."""

    tokens: int
    found_at: datetime


class Batches:
    def __init__(self, run: Run, meter: Meter, submitting: bool) -> None:
        self.run, self.meter, self.submitting = run, meter, submitting
        with open_ledger(run.home) as ledger:
            self.open = {s.token: s for s in msgspec.convert(ledger.note(_NOTE) or [], list[_Submission])}
            limits = msgspec.convert(ledger.note(_LIMITS_NOTE) or {}, dict[str, _QueueLimit])
        self.limits = {model: limit for model, limit in limits.items() if run.now - limit.found_at < _LIMIT_HOLDS}
        self.busy: set[str] = set()
        self.enqueued = 0
        self.queueing = threading.Lock()
        self.failed: dict[str, ModelError] = {}
        self.queued: dict[str, tuple[Request, str, Call]] = {}

    def _save(self, ledger: Ledger) -> None:
        ledger.set_note(_NOTE, list(self.open.values()))
        ledger.set_note(_LIMITS_NOTE, self.limits)

    def collect(self) -> None:
        """Store the answers of the batches that have ended, and settle their cost."""
        for submission in list(self.open.values()):
            config = submission.settings
            client = BatchClient(config)
            try:
                # With no id, the run that submitted it died, and only the provider knows whether it arrived.
                batch = submission.batch or client.find(submission.token)
                results = client.collect(batch) if batch else {}
            except ModelError as error:
                self.run.report.errors.append(f"A batch could not be collected, and will be tried again: {error}")
                continue
            if results is not None:
                self._close(submission, results, config, arrived=bool(batch))
            if results is not None and batch:
                with suppress(ModelError):
                    client.discard(batch)
        self.busy = {uid for submission in self.open.values() for uid, _ in submission.requests.values()}
        model = self.run.config.extract.model
        self.enqueued = sum(sent.input_tokens for sent in self.open.values() if sent.settings.model == model)

    def _close(
        self, submission: _Submission, results: dict[str, Reply | ModelError], config: ExtractConfig, arrived: bool
    ) -> None:
        answers = []
        for key, (uid, call) in submission.requests.items():
            result = results.get(key)
            if isinstance(result, Reply):
                self.meter.record(settled(call, result, config, batch=True))
                try:
                    answers.append((key, uid, parse_answer(result).model_dump_json()))
                except ModelError as error:
                    self.failed[uid] = error
                continue
            if not arrived or (result and result.free):
                self.meter.record(sized(call, 0, 0, config))
            # A request that never ran is simply due again.
            if result and not (isinstance(result, Transient) and result.free):
                self.failed[uid] = result
        if full := next((result for result in results.values() if isinstance(result, QueueFull)), None):
            self._lower_limit(config.model, full.limit or submission.input_tokens // 2)
        del self.open[submission.token]
        with open_ledger(self.run.home, write=True) as ledger:
            ledger.save_answers(answers)
            self._save(ledger)

    def _lower_limit(self, model: str, tokens: int) -> None:
        self.limits[model] = _QueueLimit(tokens, self.run.now)
        self.run.report.warn(
            f"A batch did not fit in the account's queue for {model}. Its sessions are still due, "
            f"and open batches now stay under {tokens:,} tokens together."
        )

    def _enqueue(self, key: str, request: Request, uid: str) -> None:
        config = self.run.config.extract
        size = ceiling(estimate(request, config), config).input_tokens
        limit = self.limits.get(config.model)
        with self.queueing:
            # One request alone is always sent, since our count errs on the high side.
            if limit and self.enqueued and self.enqueued + size > limit.tokens:
                raise Waiting("waiting for room in the batch queue: a later run sends it")
            self.queued[key] = request, uid, self.meter.reserve(request, config)
            self.enqueued += size

    def defer(self, requests: dict[str, Request], unread: UnreadSession) -> None:
        """Raise, unless these requests should be made live."""
        if unread.uid in self.failed:
            raise self.failed[unread.uid]
        if self.submitting and unread.uid not in self.busy:
            for key, request in requests.items():
                self._enqueue(key, request, unread.uid)
        if self.submitting or unread.uid in self.busy:
            raise Waiting("waiting for a batch: a later run collects it")

    def submit(self) -> None:
        if not self.queued:
            return
        config = self.run.config.extract
        client = BatchClient(config)
        for group in client.split({key: request for key, (request, _, _) in self.queued.items()}):
            requests = {key: self.queued[key][1:] for key in group}
            submission = _Submission(uuid.uuid4().hex, config.model_dump_json(), requests)
            self._note(submission)
            try:
                self._note(replace(submission, batch=client.submit(submission.token, group)))
            except ModelError as error:
                self.run.report.errors.append(f"The batch of {plural(len(group), 'request')} failed: {error}")
                if error.free:
                    self._note(submission, keep=False)
                    for _, call in requests.values():
                        self.meter.record(sized(call, 0, 0, config))

    def _note(self, submission: _Submission, keep: bool = True) -> None:
        self.open[submission.token] = submission
        if not keep:
            del self.open[submission.token]
        with open_ledger(self.run.home, write=True) as ledger:
            self._save(ledger)
