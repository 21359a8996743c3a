"""What Phase 1 is given, and what it gives back before anything is believed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from pipeline.errors import NightcapError
from pipeline.extract.lessons.failures import Failure, failures, left_open
from pipeline.memory.entry import Kind
from pipeline.transcripts.session import Session, Turn
from pipeline.transcripts.typed import MessageSentence, split

Reach = Literal["project", "global"]


class Again(NamedTuple):
    """Words of one turn that have come up in so many other sessions."""

    turn: str
    words: str
    sessions: int


@dataclass(frozen=True)
class UnreadSession:
    """The unread part of one session."""

    uid: str
    session: Session
    turns: tuple[Turn, ...]
    root: str | None
    scope: str
    split: Callable[[str], list[MessageSentence]] = field(default_factory=lambda: cache(split), compare=False)
    """Cuts a message of the person's into sentences, once for all who need them."""
    said_again: list[Again] = field(default_factory=list, compare=False)
    met_again: list[Again] = field(default_factory=list, compare=False)

    @property
    def source(self) -> str:
        return f"{self.session.agent} {self.session.id}"

    def typed(self, turn: Turn) -> list[str]:
        return [part.text for part in self.split(turn.text) if part.typed] if turn.speaker == "user" else []

    @cached_property
    def earlier(self) -> tuple[Turn, ...]:
        return self.session.turns[: self.session.turns.index(self.turns[0])]

    @cached_property
    def failures(self) -> list[Failure]:
        """Those of this part, after any that the part before it ended without getting round."""
        return [*left_open(self.earlier, self.turns), *failures(self.turns)]


def _strict(schema: dict[str, Any]) -> None:
    """Providers take only closed objects. A reply with a field too many is still read."""
    schema["additionalProperties"] = False


class Candidate(BaseModel, frozen=True, json_schema_extra=_strict):
    # The quote comes first, so that the model copies before it words the memory.
    quote: str
    text: str
    kind: Kind
    scope: Reach


class Answer(BaseModel, frozen=True, json_schema_extra=_strict):
    memories: list[Candidate]


Extractor = Callable[[UnreadSession], list[Candidate]]


class Waiting(NightcapError):
    """The session has neither been read nor failed: its answer comes in a later run."""


SCHEMA = Answer.model_json_schema()
