"""Runs Phase 1 over the due sessions, a few at a time, and records each outcome."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, partial

from pipeline.config import BUILTIN
from pipeline.errors import NightcapError
from pipeline.extract import idle
from pipeline.extract.asking import Asker
from pipeline.extract.candidates import Extractor, UnreadSession, Waiting
from pipeline.extract.grounding import Grounded, ground
from pipeline.extract.remembering import with_requests
from pipeline.extract.scan import Due, Scan
from pipeline.home.projects import Projects
from pipeline.memory.entry import Entry
from pipeline.memory.forgetting.tombstones import turns_of, without_purged
from pipeline.models.base import Fatal, OverBudget, Transient
from pipeline.report import NOTHING_NEW, NotKept, Run, SessionOutcome
from pipeline.store.ledger import Raw, SessionRow, open_ledger
from pipeline.text.clean import plural
from pipeline.text.redact import redact
from pipeline.transcripts.clock import as_of

# This many sessions in a row without an answer mean that the server is down, not that the sessions are bad.
MOST_UNANSWERED = 12
SAVE_SECONDS = 2


def unread_sessions(
    run: Run, found: Scan, newest_first: bool = True
) -> Iterator[tuple[Due, UnreadSession | Exception | None]]:
    """Each due session's unread part: None if there is none, or the error that reading it gave."""
    claimed, scope_of = set(found.seen), cache(Projects(run.home).scope_of)
    for due in sorted(found.due, key=lambda due: (due.row.last_at, due.row.uid), reverse=newest_first):
        try:
            session = due.session or as_of(due.transcript.read(), run.now)
        except (NightcapError, OSError) as error:
            yield due, error
            continue
        turns = session.turns if due.by_hand else idle.unread(session.turns, claimed)
        claimed |= idle.marks(turns)
        scope = scope_of(due.row.root, session.remote)
        yield (
            due,
            UnreadSession(due.row.uid, session, turns, due.row.root, scope) if turns and not session.skip else None,
        )


@dataclass(frozen=True, slots=True)
class Finders:
    """What looks for memories in a session."""

    extractor: Extractor
    sightings: Callable[[UnreadSession], list[Entry]] = lambda unread: []
    """What code finds by itself, which needs no grounding."""
    in_order: bool = False
    """Whether the sessions must come oldest first and one at a time."""
    first: Callable[[UnreadSession], None] = lambda unread: None
    """Is shown each session before the others are, and always in the same order."""


@dataclass
class _Outcomes:
    """Collects what finishes, and writes it to the ledger in one transaction now and then."""

    run: Run
    extractor: Extractor
    rows: list[SessionRow] = field(default_factory=list)
    raws: list[Raw] = field(default_factory=list)
    seen: set[int] = field(default_factory=set)
    saved_at: float = field(default_factory=time.monotonic)
    unanswered: int = 0
    stopped: str | None = None

    def skip(self, due: Due, reason: str) -> None:
        self.run.report.sessions.append(idle.NotDue(reason).outcome(due.row.id, due=True))

    def read(self, due: Due, unread: UnreadSession | None, grounded: Grounded) -> None:
        report, raws = self.run.report, grounded.raws
        self.rows.append(due.row._replace(read_by=self.run.config.extract.model, failures=0, retry_at=0, error=None))
        if unread is None:
            return self.skip(due, NOTHING_NEW)
        self.unanswered = 0
        self.raws += (Raw(entry, due.row.root) for entry in raws)
        self.seen |= idle.marks(unread.turns)
        counts = Counter("sighting" if raw.state == "sighted" else "raw memory" for raw in raws)
        reason = ", ".join(plural(count, noun) for noun, count in counts.items()) or "nothing to keep"
        if grounded.dropped:
            reason += f"; {len(grounded.dropped)} not kept"
        report.offered += len(raws) + len(grounded.dropped)
        report.ungrounded += len(grounded.dropped)
        report.not_kept += (NotKept(due.row.id, *dropped) for dropped in grounded.dropped)
        kept = counts["raw memory"]
        report.sessions.append(SessionOutcome(due.row.id, "extracted" if kept else "empty", reason, due=True))
        return None

    def fail(self, due: Due, error: Exception) -> None:
        message = redact(str(error))
        if isinstance(error, OverBudget):
            self.stopped = self.stopped or idle.OVER_BUDGET
            self.run.report.warn(f"{message} The remaining sessions wait.")
        if isinstance(error, OverBudget | Waiting):
            return self.skip(due, message if isinstance(error, Waiting) else idle.OVER_BUDGET)
        self.run.report.sessions.append(SessionOutcome(due.row.id, "failed", message, due=True))
        self.unanswered += isinstance(error, Transient)
        if (isinstance(error, Fatal) or self.unanswered >= MOST_UNANSWERED) and not self.stopped:
            self.stopped = "the run stopped before it"
            self.run.report.errors.append(f"Phase 1 stopped: {message}")
        if not isinstance(error, Fatal):
            retry_at = self.run.now.timestamp() + idle.backoff(due.row.failures + 1)
            self.run.outlook.times.append(datetime.fromtimestamp(retry_at, UTC))
            self.rows.append(due.row._replace(failures=due.row.failures + 1, retry_at=retry_at, error=message))
        return None

    def save(self, at_once: bool = False) -> None:
        if not at_once and time.monotonic() - self.saved_at < SAVE_SECONDS:
            return
        answers = []
        while isinstance(self.extractor, Asker) and not self.extractor.fresh.empty():
            answers.append(self.extractor.fresh.get())
        if self.rows or answers or self.seen:
            with open_ledger(self.run.home, write=True) as ledger:
                ledger.save_raws(self.raws, pending=True)
                ledger.add_seen(self.seen, self.run.config.extract.model == BUILTIN)
                ledger.save_sessions(self.rows)
                # The bytes of a deleted row linger in the file, so the answers of a finished session are never written.
                finished = [row.uid for row in self.rows if row.read_by and not row.error]
                ledger.save_answers([answer for answer in answers if answer[1] not in finished], finished)
        self.rows, self.raws, self.seen, self.saved_at = [], [], set(), time.monotonic()


def extract(run: Run, found: Scan, purged: Sequence[Entry], finders: Finders) -> None:
    """A model takes the newest sessions first, since a budget may leave the rest for another day."""
    width = run.config.extract.concurrency
    outcomes = _Outcomes(run, finders.extractor)
    running: dict[Future[Grounded], tuple[Due, UnreadSession]] = {}

    purged_turns = {turn for tombstone in purged for turn in turns_of(tombstone)}

    def read(unread: UnreadSession) -> Grounded:
        trusted = run.config.trusts(unread.session.front_end)
        grounded = ground(finders.extractor(unread), unread, trusted)
        raws = with_requests(grounded.raws, unread, trusted) + finders.sightings(unread)
        # What is not kept is named in the log, where purged words must not come back.
        nameable = purged_turns.isdisjoint(turn.key for turn in unread.turns)
        return Grounded(without_purged(raws, purged), grounded.dropped if nameable else [])

    def finish(due: Due, unread: UnreadSession, result: Callable[[], Grounded]) -> None:
        try:
            outcomes.read(due, unread, result())
        except NightcapError as error:
            outcomes.fail(due, error)

    def collect(leave: int) -> None:
        while len(running) > leave:
            for future in wait(running, SAVE_SECONDS, FIRST_COMPLETED).done:
                finish(*running.pop(future), future.result)
            outcomes.save()

    pool = ThreadPoolExecutor(width)
    try:
        waiting = {due.row.uid: due for due in found.due}
        for due, unread in unread_sessions(run, found, newest_first=not finders.in_order):
            run.progress("Extracting", len(found.due) - len(waiting) - len(running), len(found.due))
            if outcomes.stopped:
                break
            del waiting[due.row.uid]
            if isinstance(unread, Exception):
                outcomes.fail(due, unread)
            elif unread is None:
                outcomes.read(due, None, Grounded([], []))
            elif finders.in_order:
                # Handing each of many small sessions to a thread would cost as much as reading it.
                finish(due, unread, partial(read, unread))
                outcomes.save()
            else:
                if purged_turns.isdisjoint(turn.key for turn in unread.turns):
                    finders.first(unread)
                running[pool.submit(read, unread)] = due, unread
                # A few more wait in the pool's queue, so that no worker idles while the ledger is written.
                collect(leave=width + width // 2)
        collect(leave=0)
        for due in waiting.values():
            outcomes.skip(due, outcomes.stopped or "")
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        outcomes.save(at_once=True)
