"""Connects Claude Code through `settings.json`."""

import os
from pathlib import Path

from pipeline.agents import agent_folder
from pipeline.agents.additions import MCP, OUR_NAME, READING, Addition, Launch, Obstacle, mcp_server, shared_hooks
from pipeline.agents.claude import EVENTS
from pipeline.agents.settings import Place
from pipeline.home.paths import Home

ADVICE = ""
_ALLOWED = Place(("permissions", "allow"))


def settings_folder() -> Path:
    return agent_folder("claude")


def _read_rule(home: str) -> str:
    """Lets it read the full `MEMORY.md` files, and nothing else in the home."""
    escaped = "".join(f"\\{mark}" if mark in "\\*?[]()" else mark for mark in str(Home(home).memory))
    return f"Read(/{escaped}/**/MEMORY.md)"


def _state_file(folder: Path) -> Path:
    """It lies beside the usual folder, but inside one that the variable names."""
    named = os.environ.get("CLAUDE_CONFIG_DIR") and folder == settings_folder()
    return (folder if named or folder != Path.home() / ".claude" else folder.parent) / ".claude.json"


def additions(folder: Path, launch: Launch) -> list[Addition]:
    path = folder / "settings.json"
    return [
        *shared_hooks(path, launch, EVENTS),
        Addition("the permission to read MEMORY.md", path, _ALLOWED, _read_rule(launch.home), READING),
        # Without `alwaysLoad` the model has to search for the tool first.
        mcp_server(_state_file(folder), "mcpServers", {"type": "stdio", **launch.server, "alwaysLoad": True}),
        Addition("the permission to call the MCP server", path, _ALLOWED, f"mcp__{OUR_NAME}", MCP),
    ]


def obstacle(hook: Addition) -> Obstacle | None:
    if hook.settings().data().get("disableAllHooks"):
        return Obstacle("switched off", f"Remove disableAllHooks from {hook.path}.")
    return None


def prompt_call(cwd: str, prompt: str) -> dict[str, object]:
    return {"hook_event_name": "UserPromptSubmit", "cwd": cwd, "prompt": prompt}
