"""Decides which sessions are due, and which of their turns are new."""

import hashlib
import os
import time
from collections.abc import Container, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase

import msgspec

from pipeline.config import BUILTIN, Config, ExcludeConfig
from pipeline.home.project import slug
from pipeline.report import NOTHING_NEW, SessionOutcome
from pipeline.store.ledger import SessionRow
from pipeline.transcripts.session import Turn

OVER_BUDGET = "waiting for tomorrow's budget"


class NotDue(msgspec.Struct, frozen=True, gc=False):
    cause: str
    detail: str = ""
    until: float = 0

    def outcome(self, id_: str, due: bool = False) -> SessionOutcome:
        reason = f"{self.cause}: {self.detail}" if self.detail else self.cause
        return SessionOutcome(id_, "skipped", reason, due, self.cause)


def seen_key(key: str) -> int:
    return int.from_bytes(hashlib.blake2b(key.encode("utf-8", "replace"), digest_size=8).digest(), signed=True)


def marks(turns: Sequence[Turn]) -> set[int]:
    """Enough to recognise these turns later: the person's, and the last."""
    return {seen_key(turn.key) for turn in turns if turn.speaker == "user" or turn is turns[-1]}


def unread(turns: Sequence[Turn], seen: Container[int]) -> tuple[Turn, ...]:
    """The turns after the last one seen, and any earlier exchange whose opening was not seen."""
    known = [seen_key(turn.key) in seen for turn in turns]
    last = max((index for index, is_known in enumerate(known) if is_known), default=-1)
    found, fresh = [], False
    for index, turn in enumerate(turns):
        if turn.speaker == "user":
            fresh = not known[index]
        if fresh or index > last:
            found.append(turn)
    return tuple(found)


def _excluded(row: SessionRow, rules: ExcludeConfig) -> bool:
    if rules.sessions and any(fnmatchcase(row.id, pattern) for pattern in rules.sessions):
        return True
    for pattern in rules.projects:
        pattern = os.path.expanduser(pattern).rstrip("/")
        names = [slug(row.root), os.path.basename(row.root or ""), *filter(None, (row.root, row.cwd))]
        patterns = {pattern, os.path.realpath(pattern) if os.path.isabs(pattern) else pattern}
        if any(fnmatchcase(name, p) or fnmatchcase(name, f"{p}/*") for name in names for p in patterns):
            return True
    return False


def _clock(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def why_not_due(row: SessionRow, config: Config, now: float, by_hand: bool = False) -> NotDue | None:
    if row.skip:
        return NotDue("unreadable", row.error) if row.error else NotDue(row.skip)
    if _excluded(row, config.exclude):
        return NotDue("excluded by config")
    if by_hand:
        return None
    if row.read_by and (row.read_by != BUILTIN or config.extract.model == BUILTIN):
        return NotDue(NOTHING_NEW)
    if now - row.last_at > config.max_age_days * 86400:
        return NotDue(f"older than max_age_days ({config.max_age_days:g})")
    # To wait for a wrong clock's date would let the session overrule all that is typed until then.
    misdated = row.last_at > now + 86400 and abs(time.time() - now) < 3600
    if not misdated and now < (idle_at := row.last_at + config.idle_hours * 3600):
        return NotDue("not idle yet", f"due at {_clock(min(idle_at, 2.5e11))}", min(idle_at, 2.5e11))
    if now < row.retry_at:
        return NotDue("backing off", f"tried again after {_clock(row.retry_at)}; last error: {row.error}", row.retry_at)
    return None


def backoff(failures: int) -> float:
    """Seconds to wait: a quarter of an hour, then an hour, and so on up to a day."""
    return float(min(900 * 4 ** min(failures - 1, 8), 86400))
