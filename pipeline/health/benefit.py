"""Tells whether memory is helping: what agents were given, what they cited and used, and what had to be repeated."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from heapq import nlargest

from pipeline.agents.hook_event import START
from pipeline.memory.decay import Usage
from pipeline.memory.entry import ACCEPTED, Entry
from pipeline.memory.moments import KINDS
from pipeline.owner.back_tests import PastCalls
from pipeline.recall.conversations import KEPT_DAYS, HookDelivery, deliveries
from pipeline.store.ledger import open_ledger
from pipeline.store.memory import Store
from pipeline.text.clean import plural

# A prompt that states a rule also recalls it, a moment later or, by the agent's clock, a moment earlier.
_SAME_PROMPT_SECONDS = 10
# Each may have its project's transcripts read.
_MOST_SUGGESTED = 5


@dataclass(frozen=True, slots=True)
class Repeated:
    id: str
    text: str
    sessions: int
    """In how many the person said it again, after it had been delivered there."""


@dataclass(frozen=True, slots=True)
class Speaking:
    """How an entry has fared at its moments, or without any."""

    id: str
    text: str
    spoke: int
    stopped: int
    """Of the times that it spoke, those at which it held or refused a call."""
    suggested: str
    """A moment for it, if the person keeps repeating it."""

    def __str__(self) -> str:
        if self.suggested:
            return f"you keep repeating it, so try: nightcap when {self.id} {shlex.quote(self.suggested)}"
        return f"spoke {plural(self.spoke, 'time')}, and stopped {plural(self.stopped, 'call')}"


@dataclass(frozen=True, slots=True)
class Benefit:
    """Counts of entries over the last `days`."""

    days: int
    conversations: int
    delivered: int
    by_moment: dict[str, int]
    cited: int
    used: int
    repeated: list[Repeated]
    moments: list[Speaking]


def _repeats(entry: Entry, by_session: Mapping[str, Sequence[HookDelivery]]) -> Iterator[str]:
    """The sessions in which the person said it although the agent had it."""
    ids = {entry.id, *entry.aliases}
    for said in sorted(entry.evidence, key=lambda item: item.at)[1:]:
        session = said.source.partition(" ")[2]
        for place, given in enumerate(by_session.get(session, ()) if said.speaker == "user" else ()):
            in_time = (not place and given.moment == START) or given.at < said.at.timestamp() - _SAME_PROMPT_SECONDS
            if in_time and not ids.isdisjoint(given.ids):
                yield session


def _times_repeated(entry: Entry) -> int:
    return len({item.source for item in entry.evidence[1:] if item.speaker == "user"})


def _speaking(store: Store, entries: Sequence[Entry], since: datetime, suggest: bool) -> Iterator[Speaking]:
    with open_ledger(store.home) as ledger:
        counts = Counter((id_, kind) for id_, at, kind in ledger.spoken() if at >= since)
    silent = (e for e in entries if e.state == "active" and not any(moment.in_force for moment in e.moments))
    worst, past = nlargest(_MOST_SUGGESTED, silent, key=_times_repeated), PastCalls(store.home, store.config)
    suggested = {entry.id: past.suggestion(entry) for entry in worst if suggest and _times_repeated(entry) > 1}
    for entry in entries:
        times = {kind: sum(counts[id_, kind] for id_ in (entry.id, *entry.aliases)) for kind in KINDS}
        if (spoke := sum(times.values())) or entry.id in suggested:
            yield Speaking(entry.id, entry.text, spoke, times["never"] + times["before"], suggested.get(entry.id, ""))


def benefit(store: Store, entries: Sequence[Entry], usage: Usage, now: datetime, suggest: bool = True) -> Benefit:
    """To `suggest` a moment, transcripts have to be read."""
    since = now - timedelta(days=KEPT_DAYS)
    recent = [given for given in deliveries(store.home) if given and given[-1].at >= since.timestamp()]
    by_session = {given[0].conversation: given for given in recent}
    delivered = {(delivery.moment, id_) for given in recent for delivery in given for id_ in delivery.ids}
    kept = [entry for entry in entries if entry.state in ACCEPTED]
    repeated = (Repeated(e.id, e.text, len(set(_repeats(e, by_session)))) for e in kept)
    return Benefit(
        days=KEPT_DAYS,
        conversations=len(recent),
        delivered=len({id_ for _, id_ in delivered}),
        by_moment=dict(Counter(moment for moment, _ in sorted(delivered)).most_common()),
        cited=sum((usage.last_cited(entry) or since) > since for entry in kept),
        used=sum((usage.last_run(entry) or since) > since for entry in kept),
        repeated=sorted((rule for rule in repeated if rule.sessions), key=lambda rule: -rule.sessions),
        moments=list(_speaking(store, kept, since, suggest)),
    )
