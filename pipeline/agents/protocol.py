"""What Nightcap needs to know about an agent. Each agent's package implements it."""

from typing import Protocol

from pipeline.agents.hook_event import HookEvent


class Agent(Protocol):
    TITLE: str
    HOME_VARIABLES: tuple[str, ...]
    """The environment variables that move its home."""
    SHELL_VARIABLES: tuple[str, ...]
    """Those that it sets in the shell in which it runs commands."""
    CITING: str
    """How it is asked to cite an entry."""
    MOST_BYTES: int
    """The most context that arrives whole from one hook call."""

    def folder(self) -> str:
        """Its home, which may start with `~`."""

    def hook_event(self, payload: dict[str, object]) -> HookEvent | None:
        """What a hook call is about, or None when it calls for no memory."""

    def hook_answer(self, event: HookEvent, text: str) -> dict[str, object]:
        """The JSON that adds `text` to its context."""
