"""Finds the transcripts of every supported agent, and reads each into the same kind of session."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import NightcapError, UsageError
from pipeline.home import AGENT_HOMES, agent_folder
from pipeline.session import Agent, Session, Transcript
from pipeline.sources import claude, codex, detect, hermes, messages

# `digest` has no config, and need not wait for pydantic.
if TYPE_CHECKING:
    from pipeline.config import Source

__all__ = ["default_sources", "discover", "open_path", "unique_turns"]

_DISCOVER: dict[Agent, Callable[[str], list[Transcript]]] = {
    "codex": codex.discover,
    "claude": claude.discover,
    "hermes": hermes.discover,
    "messages": messages.discover,
}


def default_sources() -> list["Source"]:
    """The agents' homes that exist on this machine."""
    from pipeline.config import Source

    homes = ({"type": agent, "path": agent_folder(agent)} for agent in AGENT_HOMES if agent_folder(agent).is_dir())
    return [Source.model_validate(home) for home in homes]


def discover(source: "Source") -> list[Transcript]:
    """A source's transcripts, found without reading any of them."""
    path = os.path.abspath(source.path)
    if not os.path.exists(path):
        raise NightcapError(f"the {source.type} source {path} does not exist. Correct its path in config.toml.")
    return _DISCOVER[source.type](path) if os.path.isdir(path) else detect.open_file(path)


def open_path(path: Path) -> list[Transcript]:
    """The transcripts in a file or folder of any format."""
    place = os.path.abspath(os.path.expanduser(path))
    if not os.path.exists(place):
        raise UsageError(f"{path} does not exist. Give a transcript, a folder of them, or an agent's home.")
    try:
        return detect.open_folder(place) if os.path.isdir(place) else detect.open_file(place)
    except OSError as error:
        raise NightcapError(f"cannot read {error.filename}: {error.strerror}. Check its permissions.") from error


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
