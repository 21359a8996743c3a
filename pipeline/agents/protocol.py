"""What Nightcap needs to know about an agent, by the module of its folder that says it.

Every folder has `__init__.py`, `reader.py` and `connection.py`. They are apart so that a hook imports only the first.
An agent with memory files of its own may add `copies.py` and `notes.py`.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from pipeline.agents.additions import Addition, Launch, Obstacle
from pipeline.agents.copies import Edit, ScopeCopies
from pipeline.agents.hook_event import HookEvent
from pipeline.agents.notes import MemoryFolder, Note


class Agent(Protocol):
    """`__init__.py`: what it is called, where it lives, and how its hooks speak.

    It may add `STORE_VARIABLE`, which names a file in or outside its home, and `is_persons_terminal()`, if it has a
    terminal for the person that inherits its `SHELL_VARIABLES`. One that reads no `.agents/skills` has skills in its
    home, and `SKILLS` names the folder that holds `skills` in a project, or is "" if there is none.
    """

    TITLE: str
    HOME_VARIABLES: tuple[str, ...]
    """The environment variables that move its home."""
    SHELL_VARIABLES: tuple[str, ...]
    """Those that it sets in the shell in which it runs commands."""
    CITING: str
    """How it is asked to cite an entry."""
    CITATION: str
    """The pattern of a citation in its own form, or "" when it cites with a plain `[m:ID]`."""
    MOST_BYTES: int
    """The most context that arrives whole from one hook call."""
    SHELL_TOOLS: tuple[str, ...]
    EDIT_TOOLS: tuple[str, ...]
    """What its hooks call the tools that run a command, and those that change files."""
    READS_ANYWHERE: bool
    """Whether it may read `MEMORY.md`, which lies outside the project. A refused read can end a headless run."""

    def folder(self) -> str:
        """Its home, which may start with `~`."""

    def hook_event(self, payload: dict[str, object]) -> HookEvent | None:
        """What a hook call is about, or None when it calls for no memory."""

    def hook_answer(self, event: HookEvent, text: str) -> dict[str, object]:
        """The JSON that adds `text` to its context."""


class Connector(Protocol):
    """`connection.py`: what `connect` adds to its settings, and whether that will run."""

    ADVICE: str
    """What the person should know once it is connected, or ""."""

    def settings_folder(self) -> Path: ...

    def additions(self, folder: Path, launch: Launch) -> list[Addition]:
        """All that a full connection adds, the hook that gives the summary first."""

    def obstacle(self, hook: Addition) -> Obstacle | None:
        """What keeps it from running a hook that is in place, such as a missing approval or an earlier version."""

    def prompt_call(self, cwd: str, prompt: str) -> dict[str, object]:
        """What it sends the hook for a prompt, for `doctor` to try."""


class Copier(Protocol):
    """`copies.py`: how entries are kept in its own memory files."""

    PER_PROJECT: bool
    """Whether those files hold each project's entries, or else the global ones."""
    OPTIONAL: bool
    """Whether they are written only with `connect --native`."""
    LOCKS: tuple[str, ...]
    """The files, in its folder, that it locks while it writes to them."""

    def edits(self, folder: Path, scopes: Sequence[ScopeCopies]) -> Iterator[Edit]:
        """The edits that leave as many of these copies as fit, and no others."""

    def ids_in(self, text: str) -> set[str]:
        """The entries whose copies a text names by their file names."""


class NoteFormat(Protocol):
    """`notes.py`: how its own memory files are read."""

    PLACES: tuple[str, ...]
    """Patterns for its memory folders in a home or a repository, besides `memory` and `memories`."""

    def memory_in(self, folder: Path) -> MemoryFolder | None:
        """None for a folder that is not known to be its own."""

    def notes_in(self, file: Path, content: str) -> Iterator[Note] | None:
        """None for a file in another format."""
