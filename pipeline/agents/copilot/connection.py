"""Connects Copilot CLI through a file of its own in `hooks/`."""

import json
from pathlib import Path

from pipeline.agents import agent_folder
from pipeline.agents.additions import OUR_NAME, TIMEOUT_SECONDS, Addition, Launch, Obstacle, mcp_server
from pipeline.agents.settings import Settings

ADVICE = ""


def settings_folder() -> Path:
    return agent_folder("copilot")


def additions(folder: Path, launch: Launch) -> list[Addition]:
    handler = {"type": "command", "bash": launch.safe_hook, "timeoutSec": TIMEOUT_SECONDS}
    hooks = {
        "sessionStart": [handler],
        "userPromptSubmitted": [handler],
        **dict.fromkeys(("preToolUse", "postToolUse"), (handler | {"matcher": "|".join(launch.tools)},)),
        "subagentStart": [handler],
        "agentStop": [handler],
    }
    text = json.dumps({"version": 1, "hooks": hooks}, indent=2, ensure_ascii=False) + "\n"
    return [
        Addition("the hooks file", folder / "hooks" / f"{OUR_NAME}.json", None, text),
        mcp_server(folder / "mcp-config.json", "mcpServers", {"type": "local", **launch.server, "tools": ["*"]}),
    ]


def obstacle(hook: Addition) -> Obstacle | None:
    for name in ("settings.json", "config.json"):
        if Settings.at(path := hook.path.parent.with_name(name), commented=True).data().get("disableAllHooks"):
            return Obstacle("switched off", f"Remove disableAllHooks from {path}.")
    return None


def prompt_call(cwd: str, prompt: str) -> dict[str, object]:
    return {"cwd": cwd, "prompt": prompt}
