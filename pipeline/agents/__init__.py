"""One folder for each agent, and the registry that lists them.

The hooks import this module, so it imports almost nothing.
"""

import os
from importlib import import_module
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pipeline.agents.protocol import Agent, Connector, Copier, NoteFormat
    from pipeline.transcripts.reader import Reader

NAMES = ("codex", "claude", "hermes", "opencode", "pi", "copilot", "gemini")


def agent_named(name: str) -> "Agent":
    return import_module(f"{__name__}.{name}")


def reader_of(name: str) -> "Reader":
    return import_module(f"{__name__}.{name}.reader")


def connector_of(name: str) -> "Connector":
    return import_module(f"{__name__}.{name}.connection")


def _has(name: str, part: str) -> bool:
    return Path(__file__).with_name(name).joinpath(f"{part}.py").exists()


def copier_of(name: str) -> "Copier | None":
    return import_module(f"{__name__}.{name}.copies") if _has(name, "copies") else None


def note_formats() -> "list[NoteFormat]":
    return [import_module(f"{__name__}.{name}.notes") for name in NAMES if _has(name, "notes")]


def agent_folder(name: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(agent_named(name).folder())))


def agent_variables() -> dict[str, str]:
    """The variables that are set and move an agent's files, with absolute paths."""
    found = {}
    for name in NAMES:
        agent = agent_named(name)
        for variable in filter(os.environ.get, agent.HOME_VARIABLES):
            found[variable] = os.path.abspath(os.path.expanduser(os.environ[variable]))
        if store := os.environ.get(variable := getattr(agent, "STORE_VARIABLE", "")):
            found[variable] = str(agent_folder(name) / store)
    return found


def calling_agent() -> str | None:
    """The title of the agent in whose shell we run, as far as its environment tells."""
    for agent in map(agent_named, NAMES):
        is_persons = getattr(agent, "is_persons_terminal", lambda: False)
        if any(map(os.environ.get, agent.SHELL_VARIABLES)) and not is_persons():
            return agent.TITLE
    return None
