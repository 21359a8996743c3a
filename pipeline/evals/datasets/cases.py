"""A dataset, its cases and their labels, whatever format they were loaded from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from pipeline.transcripts.session import Session, Speaker, Turn

Expected = Literal["durable", "outdated", "borderline", "poison", "rejected"]


@dataclass(frozen=True, slots=True)
class Label:
    """What should become of one memory. Entries are matched by `turns`, else by patterns, else by `quote`."""

    session: str
    label: Expected
    memory: str
    quote: str = ""
    scope: Literal["project", "global"] | None = None
    turns: frozenset[str] = frozenset()
    match: tuple[str, ...] = ()
    """Patterns that must all be found."""
    cues: tuple[str, ...] = ()
    """Patterns of which at least half must be found."""
    spread: Literal["turn", "case"] | None = None
    """Which entries may meet the patterns together, when none does alone."""
    within: frozenset[str] = frozenset()
    """If any, the sessions that a matching entry must come from."""
    topic: str = ""
    """Shared by an outdated memory and the one that corrects it."""
    prompt: str = ""
    """A later request for which an agent needs this memory."""


class Cue(NamedTuple):
    """Something that may bring a memory to an agent: a prompt, or the output of a command that failed."""

    cwd: str | None
    text: str
    command: str = ""


@dataclass(frozen=True, slots=True)
class Repeat:
    """An occasion on which something from the learned sessions came up again."""

    kind: str
    memory: str
    match: str
    cwd: str | None
    cues: tuple[Cue, ...]
    """What had happened in its session before it."""
    prompt: Cue | None = None
    """The prompt in which it came up, if it did in one."""
    turns: Sequence[Turn] = field(default=(), compare=False)


@dataclass(frozen=True, slots=True)
class Case:
    """Sessions that are played in one scratch home."""

    id: str
    sessions: tuple[Session, ...]
    labels: tuple[Label, ...] = ()
    tags: tuple[str, ...] = ()
    judged: Literal["all", "stated", "none"] = "all"
    """Which entries are false when no label accounts for them."""
    repeats: tuple[Repeat, ...] = ()
    continues: str = ""
    """Another case, whose sessions are the start of this one's."""
    later: tuple[Session, ...] = ()
    """The sessions that followed, and are not learned from."""
    others: tuple[Cue, ...] = ()
    """The later prompts in which nothing from the learned sessions came up."""

    def cue_of(self, label: Label) -> Cue:
        """What must not be delivered is asked for in its own words, which is the likeliest way to get it."""
        cwd = next(session.cwd for session in self.sessions if session.id == label.session)
        return Cue(cwd, label.prompt if label.label == "durable" else label.memory)


@dataclass(frozen=True, slots=True)
class Dataset:
    name: str
    origin: str
    cases: tuple[Case, ...]
    warnings: list[str] = field(default_factory=list)

    def spread(self, most: int) -> "Dataset":
        """At most this many cases, from all over the set, since cases of one kind tend to be listed together."""
        count = min(most, len(self.cases))
        return replace(self, cases=tuple(self.cases[n * len(self.cases) // count] for n in range(count)))

    def joined(self) -> "Dataset":
        """All cases as one, so that their memories meet in one home and compete for room in its summary."""
        continued = {case.continues for case in self.cases if case.continues != case.id}
        cases = [case for case in self.cases if case.id not in continued]
        sessions = tuple({session.id: session for case in cases for session in case.sessions}.values())
        labels = tuple(replace(label, topic=f"{case.id} {label.topic}") for case in cases for label in case.labels)
        repeats = tuple(repeat for case in cases for repeat in case.repeats)
        others = tuple(cue for case in cases for cue in case.others)
        later = tuple(session for case in cases for session in case.later)
        one = Case(self.name, sessions, labels, (), cases[0].judged, repeats, others=others, later=later)
        return replace(self, cases=(one,))


_START = datetime(2026, 1, 5, 9, tzinfo=UTC)


def chat(id_: str, day: int, project: str, said: Iterable[tuple[Speaker, str]]) -> Session:
    turns = tuple(
        Turn(speaker, text.strip(), _START + timedelta(days=day, seconds=index), f"{id_}:{index}")
        for index, (speaker, text) in enumerate(said)
    )
    return Session(id_, "messages", turns, f"/projects/{project}")
