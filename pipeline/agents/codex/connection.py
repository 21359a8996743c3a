"""Connects Codex through `hooks.json`, and reads its record of the hooks that the person has approved."""

import hashlib
import json
import re
from pathlib import Path

from pipeline.agents import agent_folder
from pipeline.agents.additions import Addition, Launch, Obstacle, mcp_server, shared_hooks
from pipeline.agents.codex import EVENTS
from pipeline.agents.hook_event import field
from pipeline.agents.settings import Settings

ADVICE = ""


def settings_folder() -> Path:
    return agent_folder("codex")


def additions(folder: Path, launch: Launch) -> list[Addition]:
    hooks = shared_hooks(folder / "hooks.json", launch, EVENTS)
    return [*hooks, mcp_server(folder / "config.toml", "mcp_servers", launch.server)]


def _approval(hook: Addition) -> tuple[str, str]:
    """The end of the key under which Codex records a hook's approval, and the hash that it records there."""
    assert hook.place
    event = re.sub(r"\B([A-Z])", r"_\1", hook.place.keys[-1]).lower()
    position = hook.settings().items(hook.place).index(hook.value)
    approved = hook.value | {"event_name": event, "hooks": [{"async": False} | hook.value["hooks"][0]]}
    text = json.dumps(approved, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"{event}:{position}:0", f"sha256:{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()}"


def obstacle(hook: Addition) -> Obstacle | None:
    path = hook.path.with_name("config.toml")
    config = Settings.at(path).data()
    if field(config, "features", "hooks") is False:
        return Obstacle("switched off", f"Remove `hooks = false` under [features] in {path}.")
    key, digest = _approval(hook)
    names = (hook.path, hook.path.parent.resolve() / hook.path.name)
    state = next(filter(None, (field(config, "hooks", "state", f"{name}:{key}") for name in names)), None)
    if field(state, "enabled") is False:
        return Obstacle("switched off", "Start `codex`, type /hooks and switch it on.")
    if field(state, "trusted_hash") != digest:
        problem = "changed since approval" if state else "not approved yet"
        return Obstacle(problem, "Start `codex`, and trust Nightcap's hooks when it asks (or type /hooks).")
    return None


def prompt_call(cwd: str, prompt: str) -> dict[str, object]:
    return {"hook_event_name": "UserPromptSubmit", "cwd": cwd, "prompt": prompt}
