"""Connects OpenCode through a plugin, which needs no approval."""

import os
from dataclasses import replace
from pathlib import Path

from pipeline.agents import agent_folder
from pipeline.agents.additions import OUR_NAME, Addition, Launch, Obstacle, mcp_server, plugin_source
from pipeline.agents.files import read
from pipeline.agents.hook_event import PROMPT
from pipeline.agents.opencode import usual_settings
from pipeline.agents.opencode.reader import databases, is_upgraded

ADVICE = ""


def _is_opencode_2() -> bool:
    return any(map(is_upgraded, databases(str(agent_folder("opencode")))))


def settings_folder() -> Path:
    """OpenCode 1 reads the folder that the variable names as well as the usual one, and OpenCode 2 in place of it."""
    named = os.environ.get("OPENCODE_CONFIG_DIR")
    return Path(os.path.abspath(os.path.expanduser(named)) if named and _is_opencode_2() else usual_settings())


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
    if "export default" in (read(hook.path) or ""):
        return None
    again = "Run `nightcap connect opencode`."
    if _is_opencode_2():
        return Obstacle("from an earlier version, which OpenCode 2 does not load", again)
    return Obstacle("from an earlier version, whose second system message some model servers refuse", again, False)


def prompt_call(cwd: str, prompt: str) -> dict[str, object]:
    return {"moment": PROMPT, "cwd": cwd, "text": prompt}
