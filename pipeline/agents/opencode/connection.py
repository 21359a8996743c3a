"""Connects OpenCode through a plugin, which needs no approval."""

import os
from dataclasses import replace
from pathlib import Path

from pipeline.agents.additions import OUR_NAME, Addition, Launch, Obstacle, mcp_server, plugin_source
from pipeline.agents.files import read
from pipeline.agents.hook_event import PROMPT

ADVICE = ""


def settings_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode").expanduser().absolute()


def _config(folder: Path) -> Path:
    """It reads both names. The one that has our server comes first, then one that exists."""
    paths = (folder / "opencode.json", folder / "opencode.jsonc")
    return max(paths, key=lambda path: (f'"{OUR_NAME}"' in (read(path) or ""), path.exists()))


def additions(folder: Path, launch: Launch) -> list[Addition]:
    source = plugin_source("pipeline.agents.opencode", "plugin.js", launch)
    server = mcp_server(_config(folder), "mcp", {"type": "local", "command": launch.server_words})
    return [
        Addition("the plugin", folder / "plugins" / f"{OUR_NAME}.js", None, source),
        replace(server, commented=True),
    ]


def obstacle(hook: Addition) -> Obstacle | None:
    return None


def prompt_call(cwd: str, prompt: str) -> dict[str, object]:
    return {"moment": PROMPT, "cwd": cwd, "text": prompt}
