"""What Phase 1 is given, and what it gives back before anything is believed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import BaseModel

from pipeline.errors import NightcapError
from pipeline.memory.entry import Kind
from pipeline.models.base import strict_object
from pipeline.transcripts.session import Session, Turn

Reach = Literal["project", "global"]


@dataclass(frozen=True, slots=True)
class UnreadSession:
    """The unread part of one session."""

    uid: str
    session: Session
    turns: tuple[Turn, ...]
    root: str | None
    scope: str

    @property
    def earlier(self) -> tuple[Turn, ...]:
        return self.session.turns[: self.session.turns.index(self.turns[0])]


class Candidate(BaseModel, frozen=True):
    text: str
    quote: str
    kind: Kind
    scope: Reach


class Answer(BaseModel, frozen=True):
    memories: list[Candidate]


Extractor = Callable[[UnreadSession], list[Candidate]]


class Waiting(NightcapError):
    """The session has neither been read nor failed: its answer comes in a later run."""


# The quote comes first, so that the model copies before it words the memory.
SCHEMA = strict_object(
    memories={
        "type": "array",
        "items": strict_object(
            quote={"type": "string"},
            text={"type": "string"},
            kind={"type": "string", "enum": list(get_args(Kind))},
            scope={"type": "string", "enum": list(get_args(Reach))},
        ),
    }
)
