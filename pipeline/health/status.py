"""Gathers the state of a home, without waiting for a run in progress."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from pipeline.extract import idle
from pipeline.flow.log import aborted
from pipeline.flow.spending import calls_of, total
from pipeline.health.benefit import Benefit, benefit
from pipeline.home.paths import GLOBAL
from pipeline.memory.changes import Replaced, replacements
from pipeline.memory.decay import expiring, is_dropped
from pipeline.memory.entry import TOMBSTONES, Entry
from pipeline.memory.review import awaits_review
from pipeline.models.call import Call
from pipeline.report import Spend
from pipeline.store.ledger import open_ledger
from pipeline.store.memory import Store
from pipeline.sync import state as sync_state
from pipeline.text.redact import redact

SPEND_DAYS = 30


@dataclass(frozen=True, slots=True)
class Expiring:
    id: str
    text: str
    days_left: int
    last_cited: datetime | None


@dataclass(frozen=True, slots=True)
class Dropped:
    id: str
    text: str
    at: datetime


@dataclass(frozen=True, slots=True)
class SyncStatus:
    remote: str
    last_success: datetime | None
    error: str


@dataclass(frozen=True, slots=True)
class SpendRow:
    day: str
    phase: str
    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    usd: float


@dataclass(frozen=True, slots=True)
class Status:
    home: str
    models: dict[str, str]
    last_run: dict[str, Any] | None
    last_success: str | None
    sessions: dict[str, int]
    pending: int
    entries: dict[str, dict[str, int]]
    """Scope, then state, then count."""
    to_review: int
    flagged: int
    last_cited: datetime | None
    expiring: list[Expiring]
    today: Spend
    budget: dict[str, float]
    spend: list[SpendRow]
    problems: list[str]
    benefit: Benefit
    dropped: list[Dropped]
    """As unused, latest first."""
    sync: SyncStatus | None
    replaced: list[Replaced]
    """The owner's rules that runs replaced lately."""
    proposed_moments: int


def _lately(entries: Iterable[Entry], now: datetime) -> datetime:
    """The last replacements stay on view however old they are, since a session may only now be telling of them."""
    latest = max((entry.displaced_at for entry in entries if entry.displaced_at), default=now)
    return min(latest, now) - timedelta(days=SPEND_DAYS)


def status(store: Store, now: datetime, root: str | None = None, *, suggest: bool = True) -> Status:
    """With a `root`, what concerns entries is of that project and the global ones only."""
    config, stored = store.config, store.read(now)
    if root:
        wanted = (GLOBAL, stored.projects.scope_of(root))
        stored.scopes = {scope: memory for scope, memory in stored.scopes.items() if scope in wanted}
    with open_ledger(store.home) as ledger:
        usage, rows, pending = ledger.usage(now), ledger.sessions().values(), len(ledger.pending())
        last_run, last_success = aborted(store.home) or ledger.note("last_run"), ledger.note("last_success")
    waits = (idle.why_not_due(row, config, now.timestamp()) for row in rows)
    groups: dict[tuple[str, str, str], list[Call]] = {}
    for call in calls_of(store.home, now, SPEND_DAYS):
        groups.setdefault((str(call.at.date()), call.phase, call.model), []).append(call)
    sums = {key: total(calls) for key, calls in sorted(groups.items())}
    states = {
        s: Counter(str(e.state) for e in b.entries.values() if e.state not in TOMBSTONES)
        for s, b in stored.scopes.items()
    }
    soon = sorted(
        (p for memory in stored.scopes.values() for p in expiring(memory, usage, now, config.decay)), key=lambda p: p[1]
    )
    dropped = (Dropped(e.id, e.text, e.since or e.said) for e in stored.entries() if is_dropped(e))
    sync = sync_state.load(store.home)
    return Status(
        home=str(store.home.root),
        models={"extract": config.extract.model, "consolidate": config.consolidate.model},
        last_run=last_run,
        last_success=last_success,
        sessions=dict(Counter(wait.cause if wait else "due" for wait in waits)),
        pending=pending,
        entries={scope: dict(counts) for scope, counts in states.items() if counts},
        to_review=sum(map(awaits_review, stored.entries())),
        flagged=sum(bool(entry.flag) and entry.state == "active" for entry in stored.entries()),
        last_cited=max(usage.cited.values(), default=None),
        expiring=[Expiring(e.id, e.text, max(0, left.days), usage.last_cited(e)) for e, left in soon],
        today=total([call for key, calls in groups.items() if key[0] == str(now.date()) for call in calls]),
        budget={"daily_usd": config.budget.daily_usd, "daily_tokens": config.budget.daily_tokens},
        spend=[SpendRow(*key, s.calls, s.input_tokens, s.output_tokens, s.usd) for key, s in sums.items()],
        problems=[*map(str, stored.problems()), *([sync.unerased] if sync and sync.unerased else [])],
        benefit=benefit(store, list(stored.entries()), usage, now, suggest),
        dropped=sorted(dropped, key=lambda entry: entry.at, reverse=True),
        sync=SyncStatus(redact(sync.remote), sync.last_success, sync.error) if sync else None,
        proposed_moments=sum(not m.in_force for e in stored.entries() if e.state == "active" for m in e.moments),
        replaced=replacements(stored.entries(), _lately(stored.entries(), now)),
    )
