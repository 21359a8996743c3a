"""Connects Gemini CLI through `settings.json`."""

from dataclasses import replace
from pathlib import Path

from pipeline.agents import agent_folder
from pipeline.agents.additions import OUR_NAME, TIMEOUT_SECONDS, Addition, Launch, Obstacle, grouped_hook, mcp_server
from pipeline.agents.gemini import EVENTS
from pipeline.agents.hook_event import BEFORE, FAILURE, PROMPT, START, field
from pipeline.agents.settings import Place

ADVICE = "It runs hooks only in folders that you have trusted."


def settings_folder() -> Path:
    return agent_folder("gemini")


def additions(folder: Path, launch: Launch) -> list[Addition]:
    path = folder / "settings.json"
    matchers = dict.fromkeys((BEFORE, FAILURE), "|".join(launch.tools))
    handler = {"name": OUR_NAME, "command": launch.safe_hook, "timeout": TIMEOUT_SECONDS * 1000}
    hooks = [grouped_hook(path, event, moment, matchers.get(moment), **handler) for event, moment in EVENTS.items()]
    server = mcp_server(path, "mcpServers", launch.server | {"trust": True})
    # The summary comes with the first prompt, so that hook is needed even when recall is off.
    hooks = [replace(hook, serves=START) if hook.serves == PROMPT else hook for hook in hooks]
    return [replace(addition, commented=True) for addition in (*hooks, server)]


def obstacle(hook: Addition) -> Obstacle | None:
    settings = hook.settings()
    if field(settings.data(), "hooksConfig", "enabled") is False:
        return Obstacle("switched off", f"Remove hooksConfig.enabled from {hook.path}.")
    if OUR_NAME in settings.items(Place(("hooksConfig", "disabled"))):
        return Obstacle("switched off", f"Start `gemini`, and type /hooks enable {OUR_NAME}.")
    return None


def prompt_call(cwd: str, prompt: str) -> dict[str, object]:
    return {"hook_event_name": "BeforeAgent", "cwd": cwd, "prompt": prompt}
