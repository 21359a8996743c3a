"""Lessons without a model: each trap is a sighting, until another session meets it too."""

from pipeline.extract.candidates import UnreadSession
from pipeline.memory.entry import Entry


def lessons_in(unread: UnreadSession) -> list[Entry]:
    """Raw memories in the state `sighted`, already grounded."""
    return []
