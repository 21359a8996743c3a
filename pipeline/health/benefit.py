"""Tells whether memory is helping: what agents were given, what they cited and used, and what had to be repeated."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from pipeline.agents.hook_event import START
from pipeline.memory.decay import Usage
from pipeline.memory.entry import ACCEPTED, Entry
from pipeline.owner.back_tests import PastCalls
from pipeline.recall.conversations import KEPT_DAYS, HookDelivery, deliveries
from pipeline.store.ledger import open_ledger
from pipeline.store.memory import Store
from pipeline.text.clean import plural

# A prompt that states a rule also recalls it, a moment later or, by the agent's clock, a moment earlier.
_SAME_PROMPT_SECONDS = 10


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


def _speaking(entry: Entry, spoken: Sequence[tuple[str, str]], past: PastCalls | None) -> Speaking:
    kinds = [kind for id_, kind in spoken if id_ in (entry.id, *entry.aliases)]
    stopped = kinds.count("never") + kinds.count("before")
    return Speaking(entry.id, entry.text, len(kinds), stopped, past.suggestion(entry) if past else "")


def benefit(store: Store, entries: Sequence[Entry], usage: Usage, now: datetime, suggest: bool = True) -> Benefit:
    """To `suggest` a moment, transcripts have to be read."""
    home, since = store.home, now - timedelta(days=KEPT_DAYS)
    past = PastCalls(home, store.config) if suggest else None
    with open_ledger(home) as ledger:
        spoken = [(id_, kind) for id_, at, kind in ledger.spoken() if at >= since]
    recent = [given for given in deliveries(home) if given and given[-1].at >= since.timestamp()]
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
        moments=[each for entry in kept if (each := _speaking(entry, spoken, past)).spoke or each.suggested],
    )
