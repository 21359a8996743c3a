"""Finds the transcripts of every supported agent, and reads each into the same kind of session."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from pipeline.agents import detect, messages, reader_of
from pipeline.errors import NightcapError, UsageError
from pipeline.transcripts.session import Session, Transcript

MESSAGES = messages.NAME


def discover(type_: str, place: Path, read_opted_out: bool = False) -> list[Transcript]:
    """A source's transcripts, found without reading any of them."""
    path = os.path.abspath(place)
    if not os.path.exists(path):
        raise NightcapError(f"the {type_} source {path} does not exist", "Correct its path in config.toml.")
    discover_in = messages.discover if type_ == MESSAGES else reader_of(type_).discover
    found = discover_in(path) if os.path.isdir(path) else detect.open_file(path)
    return including_opted_out(found) if read_opted_out else found


def including_opted_out(transcripts: Iterable[Transcript]) -> list[Transcript]:
    """The transcripts, to be read whatever the agent's memory setting. The new stamp has them all read again."""
    return [structs.replace(t, stamp=f"{t.stamp}+all", read=partial(_read_whole, t)) for t in transcripts]


def _read_whole(transcript: Transcript) -> Session:
    session = transcript.read()
    return replace(session, turns=session.withheld, withheld=(), skip=None) if session.withheld else session


def open_path(path: Path) -> list[Transcript]:
    """The transcripts in a file or folder of any format."""
    place = os.path.abspath(os.path.expanduser(path))
    if not os.path.exists(place):
        raise UsageError(f"{path} does not exist", "Give a transcript, a folder of them, or an agent's home.")
    try:
        return detect.open_folder(place) if os.path.isdir(place) else detect.open_file(place)
    except OSError as error:
        raise NightcapError(f"cannot read {error.filename}: {error.strerror}", "Check its permissions.") from error


def unique_turns(sessions: Iterable[Session]) -> Iterator[Session]:
    """Each session without the turns that an earlier one had, so that a fork's copies count once."""
    seen: set[str] = set()
    for session in sessions:
        if session.skip:
            yield session
            continue
        turns = tuple(turn for turn in session.turns if turn.key not in seen)
        seen.update(turn.key for turn in turns)
        yield replace(session, turns=turns)
