"""Archives entries that nobody has used for a while, and brings back those that are used again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta

from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import IN_REVIEW, Entry, ScopeMemory
from pipeline.memory.settings import DecayConfig, ReviewConfig

SIGHTING_DAYS = 90
_DAY = timedelta(days=1)


def is_dropped(entry: Entry) -> bool:
    """Whether it left only for want of use. Such an entry can still be recalled."""
    return entry.state == "archived" and entry.cause in ("unused", "away")


def awaits_owner(entry: Entry) -> bool:
    """Whether it was dropped with no session to be used in, and so returns with the next."""
    return entry.state == "archived" and entry.cause == "away"


def _latest(times: Mapping[str, datetime], entry: Entry) -> datetime | None:
    return max((times[id_] for id_ in (entry.id, *entry.aliases) if id_ in times), default=None)


def _last_seen(entry: Entry) -> datetime:
    return max((item.at for item in entry.evidence), default=entry.said)


@dataclass(frozen=True, slots=True)
class Usage:
    """What the ledger knows of when entries and projects were used."""

    started: Mapping[str, datetime] = field(default_factory=dict)
    cited: Mapping[str, datetime] = field(default_factory=dict)
    days: Mapping[str, frozenset[date]] = field(default_factory=dict)
    ran: Mapping[str, datetime] = field(default_factory=dict)
    """When an agent last ran the command that an entry prescribes."""

    def last_cited(self, entry: Entry) -> datetime | None:
        return _latest(self.cited, entry)

    def last_run(self, entry: Entry) -> datetime | None:
        return _latest(self.ran, entry)

    def last_used(self, entry: Entry) -> datetime:
        # A habit or a lesson that is seen again is still wanted.
        seen = _last_seen(entry) if entry.kind == "habit" or entry.trigger else None
        return max(filter(None, (entry.last_said, seen, self.last_cited(entry), self.last_run(entry))))

    def days_worked(self, scope: str, after: date, until: date) -> list[date]:
        days = frozenset().union(*self.days.values()) if scope == GLOBAL else self.days.get(scope, frozenset())
        return sorted(day for day in days if after < day <= until)

    def elapsed(self, scope: str, since: datetime, now: datetime, rules: DecayConfig) -> timedelta:
        if not rules.active_days_only:
            return now - since
        return timedelta(days=len(self.days_worked(scope, since.date(), now.date())))

    def clock(self, entry: Entry, now: datetime, rules: DecayConfig) -> datetime:
        """When its days began. They begin again after a break that took them all, even if no run came meanwhile."""
        start = max(self.started.get(entry.id, now), self.last_used(entry))
        if rules.return_after_break and not rules.active_days_only and (now.date() - start.date()).days >= rules.days:
            for day in self.days_worked(entry.scope, start.date(), now.date()):
                if (day - start.date()).days < rules.days:
                    break
                start = min(now, datetime.combine(day, time.max, now.tzinfo))
        return start

    def time_left(self, entry: Entry, now: datetime, rules: DecayConfig) -> timedelta | None:
        """None for an entry that never expires."""
        if entry.pinned or (rules.keep_stated and entry.authority == "stated"):
            return None
        return timedelta(days=rules.days) - self.elapsed(entry.scope, self.clock(entry, now, rules), now, rules)


def _aged(entry: Entry, usage: Usage, now: datetime, rules: DecayConfig, review: ReviewConfig) -> Entry | None:
    if entry.state == "active":
        left = usage.time_left(entry, now, rules)
        if left is not None and left <= timedelta(0):
            reason, start = f"not cited or used for {rules.days} days", usage.clock(entry, now, rules)
            if rules.return_after_break and not usage.days_worked(entry.scope, start.date(), now.date()):
                return entry.moved("archived", now, f"{reason}; it returns with your next session", "away")
            return entry.moved("archived", now, reason, "unused")
    elif entry.state == "archived":
        cited, ran = usage.last_cited(entry), usage.last_run(entry)
        # What was archived for another cause comes back only by a later citation.
        if not is_dropped(entry):
            cited, ran = cited if cited and cited > (entry.since or now) else None, None
        for at, reason in ((cited, "cited again"), (ran, "its command was run again")):
            if at and usage.elapsed(entry.scope, at, now, rules) < timedelta(days=rules.days):
                return entry.moved("active", now, reason)
        if awaits_owner(entry) and not rules.return_after_break:
            return replace(entry, cause="unused", reason=entry.reason.partition(";")[0])
        if awaits_owner(entry) and usage.days_worked(entry.scope, (entry.since or now).date() - _DAY, now.date()):
            return entry.moved("active", now, "you are back")
    # The person's own words wait for the person.
    elif entry.state in IN_REVIEW and not (entry.state == "competing" and entry.authority == "stated"):
        waited = now - (entry.since or now)
        return entry.moved("dismissed", now, "never reviewed") if waited.days >= review.expire_days else None
    return None


def decay(memory: ScopeMemory, usage: Usage, now: datetime, rules: DecayConfig, review: ReviewConfig) -> ScopeMemory:
    memory = memory.with_entries(
        filter(None, (_aged(entry, usage, now, rules, review) for entry in memory.entries.values()))
    )
    oldest = now - timedelta(days=SIGHTING_DAYS)
    if lapsed := {e.id for e in memory.entries.values() if e.state == "sighted" and _last_seen(e) < oldest}:
        memory = replace(memory, entries={id_: e for id_, e in memory.entries.items() if id_ not in lapsed})
    # The question whether one entry replaces another lapses once that other is gone.
    gone = {entry.id for entry in memory.entries.values() if entry.state != "active"}
    return memory.with_entries(replace(e, rivals=()) for e in memory.active() if e.rivals and gone.issuperset(e.rivals))


def expiring(memory: ScopeMemory, usage: Usage, now: datetime, rules: DecayConfig) -> list[tuple[Entry, timedelta]]:
    """Active entries in the last quarter of their time, soonest first."""
    times = ((entry, usage.time_left(entry, now, rules)) for entry in memory.active())
    soon = [(entry, left) for entry, left in times if left is not None and left <= timedelta(days=rules.days / 4)]
    return sorted(soon, key=lambda pair: pair[1])
