"""One folder for each agent, and the registry that lists them.

The hooks import this module, so it imports almost nothing.
"""

import os
from importlib import import_module
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pipeline.agents.protocol import Agent
    from pipeline.transcripts.reader import Reader

NAMES = ("codex", "claude", "hermes")


def agent_named(name: str) -> "Agent":
    return import_module(f"{__name__}.{name}")


def reader_of(name: str) -> "Reader":
    return import_module(f"{__name__}.{name}.reader")


def agent_folder(name: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(agent_named(name).folder())))


def agent_variables() -> dict[str, str]:
    """The variables that are set and move an agent's home, with absolute paths."""
    names = (variable for name in NAMES for variable in agent_named(name).HOME_VARIABLES)
    return {name: os.path.abspath(os.path.expanduser(os.environ[name])) for name in names if os.environ.get(name)}


def calling_agent() -> str | None:
    """The title of the agent in whose shell we run, as far as its environment tells."""
    return next((a.TITLE for a in map(agent_named, NAMES) if any(map(os.environ.get, a.SHELL_VARIABLES))), None)
