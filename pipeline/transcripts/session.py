"""The one shape that every transcript format is read into."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import msgspec

Speaker = Literal["user", "pasted", "assistant", "tool"]


@dataclass(frozen=True, slots=True)
class Turn:
    speaker: Speaker
    text: str
    """For a tool, its output, shortened when long. An assistant's text keeps its citation tags."""
    at: datetime
    """Aware, in UTC."""
    key: str
    """Unique across sessions; the same on every read and in every copy of this turn (fork, compaction, move)."""
    tool: str | None = None
    command: str | None = None
    """The shell command; for another tool, its main argument, such as the path it read."""
    exit_code: int | None = None
    """Known only for a shell command that the agent ran."""
    failed: bool = False
    headless: bool = False
    """A user turn that was the prompt of a non-interactive run, so a program may have written it."""


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    agent: str
    turns: tuple[Turn, ...]
    cwd: str | None = None
    remote: str | None = None
    branch: str | None = None
    loaded: tuple[str, ...] = ()
    """Instructions and memory that the harness loaded. They are no turn, but an echo of them is no news."""
    skip: str | None = None
    """Why nothing may be learned here, such as an opt-out or a subagent. Assistant turns still count for citations."""
    warnings: tuple[str, ...] = ()
    front_end: str = ""
    """The program that drove the agent, as the transcript names it; else the agent's own name."""
    opted_out: bool = False
    """Whether the person switched the agent's memory off for it. It is read only with `read_opted_out`."""
    withheld: tuple[Turn, ...] = ()
    """All the turns of a session that is skipped only because it opted out."""
    moves: tuple[tuple[int, str], ...] = ()
    """Where it went on in another project: the index of the first turn there, and the folder."""

    def part(self, number: int) -> "Session":
        """What took place after so many moves, and before the next."""
        stays = [(0, self.cwd), *self.moves, (len(self.turns), None)]
        (start, cwd), (end, _) = stays[number : number + 2] if number <= len(self.moves) else stays[-1:] * 2
        part = replace(self, turns=self.turns[start:end], cwd=cwd, moves=())
        return replace(part, remote=None, branch=None, warnings=()) if number else part


class Transcript(msgspec.Struct, frozen=True):
    """A session that has been found, and not yet read."""

    uid: str
    """Unique across sources, and unchanged when the agent archives or compresses the file."""
    id: str
    """The session's id as far as it is known without reading."""
    path: str
    stamp: str
    """Cheap to get, and different whenever `read` could give something new."""
    read: Callable[[], Session]
    """Thread-safe. Raises NightcapError for a damaged file, or one that is no transcript."""
