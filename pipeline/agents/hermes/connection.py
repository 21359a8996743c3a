"""Connects Hermes through a shell hook in `config.yaml`, and a plugin for failed commands."""

from pathlib import Path

from pipeline.agents import agent_folder
from pipeline.agents.additions import (
    OUR_NAME,
    TIMEOUT_SECONDS,
    Addition,
    Launch,
    Obstacle,
    mcp_server,
    plugin_source,
)
from pipeline.agents.hook_event import FAILURE, field
from pipeline.agents.settings import Place, Settings

ADVICE = ""
_EVENT = "pre_llm_call"
_MANIFEST = f'name: {OUR_NAME}\nversion: "1"\ndescription: Adds what Nightcap remembers about a failed command.\n'


def settings_folder() -> Path:
    return agent_folder("hermes")


def additions(folder: Path, launch: Launch) -> list[Addition]:
    config, plugin = folder / "config.yaml", folder / "plugins" / OUR_NAME
    source = plugin_source("pipeline.agents.hermes", "plugin.py", launch)
    return [
        Addition("the hook", config, Place(("hooks", _EVENT)), {"command": launch.hook, "timeout": TIMEOUT_SECONDS}),
        Addition("the failed-command plugin", plugin / "__init__.py", None, source, FAILURE),
        Addition("the plugin's manifest", plugin / "plugin.yaml", None, _MANIFEST, FAILURE),
        Addition("the plugin's line in plugins.enabled", config, Place(("plugins", "enabled")), OUR_NAME, FAILURE),
        mcp_server(config, "mcp_servers", launch.server),
    ]


def obstacle(hook: Addition) -> Obstacle | None:
    if not hook.place:
        return None
    settings = hook.settings()
    if hook.serves == FAILURE:
        off = OUR_NAME in settings.items(Place(("plugins", "disabled")))
        return Obstacle("overruled by plugins.disabled", f"Run `hermes plugins enable {OUR_NAME}`.") if off else None
    approvals = Settings.at(hook.path.with_name("shell-hooks-allowlist.json")).items(Place(("approvals",)))
    approved = (_EVENT, hook.value["command"]) in [(field(item, "event"), field(item, "command")) for item in approvals]
    if approved or settings.data().get("hooks_auto_accept") is True:
        return None
    return Obstacle("not approved yet", "Start `hermes` in a terminal, and allow the hook when it asks.")


def prompt_call(cwd: str, prompt: str) -> dict[str, object]:
    return {"hook_event_name": _EVENT, "cwd": cwd, "extra": {"user_message": prompt}}
