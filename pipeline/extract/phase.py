"""Runs Phase 1 over the due sessions, a few at a time, and records each outcome."""

import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from pipeline.config import BUILTIN
from pipeline.errors import NightcapError
from pipeline.extract import idle
from pipeline.extract.asking import Asker
from pipeline.extract.builtin import Builtin
from pipeline.extract.candidates import Extractor, Waiting, Work
from pipeline.extract.grounding import ground
from pipeline.extract.scan import Due, Scan
from pipeline.job import Job, SessionOutcome
from pipeline.memory.entry import Entry
from pipeline.models.base import Fatal, OverBudget, Transient
from pipeline.redact import redact
from pipeline.store.ledger import Raw, SessionRow, open_ledger
from pipeline.text import plural

# This many sessions in a row without an answer mean that the server is down, not that the sessions are bad.
MOST_UNANSWERED = 12
SAVE_SECONDS = 2


def due_work(job: Job, found: Scan, newest_first: bool = True) -> Iterator[tuple[Due, Work | Exception | None]]:
    """Each due session's unread part: None if there is none, or the error that reading it gave."""
    claimed = set(found.seen)
    for due in sorted(found.due, key=lambda due: (due.row.last_at, due.row.uid), reverse=newest_first):
        try:
            session = due.session or due.transcript.read()
        except (NightcapError, OSError) as error:
            yield due, error
            continue
        turns = session.turns if due.by_hand else idle.unread(session.turns, claimed)
        claimed |= idle.marks(turns)
        yield due, Work(due.row.uid, session, turns, due.row.root) if turns and not session.skip else None


@dataclass
class _Outcomes:
    """Collects what finishes, and writes it to the ledger in one transaction now and then."""

    job: Job
    extractor: Extractor
    rows: list[SessionRow] = field(default_factory=list)
    raws: list[Raw] = field(default_factory=list)
    seen: set[int] = field(default_factory=set)
    saved_at: float = field(default_factory=time.monotonic)
    unanswered: int = 0
    stopped: str | None = None

    def skip(self, due: Due, reason: str) -> None:
        self.job.report.sessions.append(SessionOutcome(due.row.id, "skipped", reason, due=True))

    def read(self, due: Due, work: Work | None, raws: list[Entry], offered: int = 0) -> None:
        self.rows.append(due.row._replace(read_by=self.job.config.extract.model, failures=0, retry_at=0, error=None))
        if work is None:
            return self.skip(due, idle.NOTHING_NEW)
        self.unanswered = 0
        self.raws += (Raw(entry, due.row.root) for entry in raws)
        self.seen |= idle.marks(work.turns)
        reason = plural(len(raws), "raw memory") if raws else "nothing to keep"
        if offered > len(raws):
            self.job.report.ungrounded += offered - len(raws)
            reason += f"; {offered - len(raws)} not borne out by a quote"
        self.job.report.sessions.append(SessionOutcome(due.row.id, "extracted" if raws else "empty", reason, due=True))
        return None

    def fail(self, due: Due, error: Exception) -> None:
        message = redact(str(error))
        if isinstance(error, OverBudget):
            self.stopped = self.stopped or "waiting for tomorrow's budget"
            self.job.report.warn(f"{message} The remaining sessions wait.")
        if isinstance(error, OverBudget | Waiting):
            return self.skip(due, message if isinstance(error, Waiting) else "waiting for tomorrow's budget")
        self.job.report.sessions.append(SessionOutcome(due.row.id, "failed", message, due=True))
        self.unanswered += isinstance(error, Transient)
        if (isinstance(error, Fatal) or self.unanswered >= MOST_UNANSWERED) and not self.stopped:
            self.stopped = "the run stopped before it"
            self.job.report.errors.append(f"Phase 1 stopped: {message}")
        if not isinstance(error, Fatal):
            retry_at = self.job.now.timestamp() + idle.backoff(due.row.failures + 1)
            self.rows.append(due.row._replace(failures=due.row.failures + 1, retry_at=retry_at, error=message))
        return None

    def save(self, at_once: bool = False) -> None:
        if not at_once and time.monotonic() - self.saved_at < SAVE_SECONDS:
            return
        answers = []
        while isinstance(self.extractor, Asker) and not self.extractor.fresh.empty():
            answers.append(self.extractor.fresh.get())
        if at_once and isinstance(self.extractor, Builtin):
            self.seen |= self.extractor.sighted
        if self.rows or answers or self.seen:
            with open_ledger(self.job.home, write=True) as ledger:
                ledger.save_raws(self.raws, pending=True)
                ledger.add_seen(self.seen, self.job.config.extract.model == BUILTIN)
                ledger.save_sessions(self.rows)
                ledger.save_answers(answers, [row.uid for row in self.rows if row.read_by and not row.error])
        self.rows, self.raws, self.seen, self.saved_at = [], [], set(), time.monotonic()


def extract(job: Job, found: Scan, extractor: Extractor) -> None:
    """A model takes the newest sessions first, since a budget may leave the rest for another day."""
    in_order = isinstance(extractor, Builtin)
    width = 1 if in_order else job.config.extract.concurrency
    outcomes = _Outcomes(job, extractor)
    running: dict[Future[tuple[list[Entry], int]], tuple[Due, Work]] = {}

    def read(work: Work) -> tuple[list[Entry], int]:
        candidates = extractor(work)
        return ground(candidates, work, job.config.trust_headless), len(set(candidates))

    def collect(leave: int) -> None:
        while len(running) > leave:
            for future in wait(running, SAVE_SECONDS, FIRST_COMPLETED).done:
                due, work = running.pop(future)
                try:
                    outcomes.read(due, work, *future.result())
                except NightcapError as error:
                    outcomes.fail(due, error)
            outcomes.save()

    pool = ThreadPoolExecutor(width)
    try:
        waiting = {due.row.uid: due for due in found.due}
        for due, work in due_work(job, found, newest_first=not in_order):
            job.progress("Extracting", len(found.due) - len(waiting) - len(running), len(found.due))
            if outcomes.stopped:
                break
            del waiting[due.row.uid]
            if isinstance(work, Exception):
                outcomes.fail(due, work)
            elif work is None:
                outcomes.read(due, None, [])
            else:
                running[pool.submit(read, work)] = due, work
                # A few more wait in the pool's queue, so that no worker idles while the ledger is written.
                collect(leave=width + width // 2)
        collect(leave=0)
        for due in waiting.values():
            outcomes.skip(due, outcomes.stopped or "")
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        outcomes.save(at_once=True)
