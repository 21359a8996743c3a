"""What Phase 1 is given, and what it gives back before anything is believed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel

from pipeline.errors import NightcapError
from pipeline.memory.entry import Kind
from pipeline.transcripts.session import Session, Turn
from pipeline.transcripts.typed import MessageSentence, split

Reach = Literal["project", "global"]


@dataclass(frozen=True, slots=True)
class UnreadSession:
    """The unread part of one session."""

    uid: str
    session: Session
    turns: tuple[Turn, ...]
    root: str | None
    scope: str
    split: Callable[[str], list[MessageSentence]] = field(default_factory=lambda: cache(split), compare=False)
    """Cuts a message of the person's into sentences, once for all who need them."""

    def typed(self, turn: Turn) -> list[str]:
        return [part.text for part in self.split(turn.text) if part.typed] if turn.speaker == "user" else []

    @property
    def earlier(self) -> tuple[Turn, ...]:
        return self.session.turns[: self.session.turns.index(self.turns[0])]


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
