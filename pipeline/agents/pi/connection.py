"""Connects pi through an extension, which needs no approval."""

from pathlib import Path

from pipeline.agents import agent_folder
from pipeline.agents.additions import OUR_NAME, Addition, Launch, Obstacle, mcp_server, plugin_source
from pipeline.agents.hook_event import PROMPT

ADVICE = ""


def settings_folder() -> Path:
    return agent_folder("pi")


def additions(folder: Path, launch: Launch) -> list[Addition]:
    source = plugin_source("pipeline.agents.pi", "extension.js", launch)
    return [
        Addition("the extension", folder / "extensions" / f"{OUR_NAME}.js", None, source),
        # Without `exposure` the model has to search for the tool first.
        mcp_server(folder / "mcp.json", "mcpServers", launch.server | {"exposure": "direct"}),
    ]


def obstacle(hook: Addition) -> Obstacle | None:
    return None


def prompt_call(cwd: str, prompt: str) -> dict[str, object]:
    return {"moment": PROMPT, "cwd": cwd, "text": prompt}
