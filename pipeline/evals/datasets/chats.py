"""Gives a corpus's undated chats the shape of sessions."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from pipeline.transcripts.session import Session, Speaker, Turn

_START = datetime(2026, 1, 5, 9, tzinfo=UTC)


def chat(id_: str, day: int, project: str, said: Iterable[tuple[Speaker, str]]) -> Session:
    turns = tuple(
        Turn(speaker, text.strip(), _START + timedelta(days=day, seconds=index), f"{id_}:{index}")
        for index, (speaker, text) in enumerate(said)
    )
    return Session(id_, "messages", turns, f"/projects/{project}")
