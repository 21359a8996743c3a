"""Connects Hermes through a plugin, since its TUI and its desktop app run no shell hooks."""

from pathlib import Path

from pipeline.agents import agent_folder
from pipeline.agents.additions import (
    OUR_NAME,
    RETIRED,
    TIMEOUT_SECONDS,
    Addition,
    Launch,
    Obstacle,
    mcp_server,
    plugin_source,
)
from pipeline.agents.files import read
from pipeline.agents.hook_event import field
from pipeline.agents.settings import Place, Settings

ADVICE = ""
_EVENT = "pre_llm_call"
# A file of ours that holds no command is known by its text, so this must stay as the releases wrote it.
_MANIFEST = f'name: {OUR_NAME}\nversion: "1"\ndescription: Adds what Nightcap remembers about a failed command.\n'


def settings_folder() -> Path:
    """That of the profile in use, which `hermes profile use` names in a file."""
    home = agent_folder("hermes")
    name = "" if home.parent.name == "profiles" else (read(home / "active_profile") or "").strip()
    return profile if name not in ("", "default") and (profile := home / "profiles" / name).is_dir() else home


def additions(folder: Path, launch: Launch) -> list[Addition]:
    config, plugin = folder / "config.yaml", folder / "plugins" / OUR_NAME
    hook = {"command": launch.hook, "timeout": TIMEOUT_SECONDS}
    return [
        Addition("the hook", config, Place(("hooks", _EVENT)), hook, RETIRED),
        Addition(
            "the plugin", plugin / "__init__.py", None, plugin_source("pipeline.agents.hermes", "plugin.py", launch)
        ),
        Addition("the plugin's manifest", plugin / "plugin.yaml", None, _MANIFEST),
        Addition("the plugin's line in plugins.enabled", config, Place(("plugins", "enabled")), OUR_NAME),
        mcp_server(config, "mcp_servers", launch.server),
    ]


def obstacle(hook: Addition) -> Obstacle | None:
    again = "Run `nightcap connect hermes`."
    if not hook.place:
        is_earlier = hook.path.suffix == ".py" and _EVENT not in (read(hook.path) or "")
        return Obstacle("from an earlier version, and gives no summary", again) if is_earlier else None
    settings = hook.settings()
    if hook.serves != RETIRED:
        off = OUR_NAME in settings.items(Place(("plugins", "disabled")))
        return Obstacle("overruled by plugins.disabled", f"Run `hermes plugins enable {OUR_NAME}`.") if off else None
    approvals = Settings.at(hook.path.with_name("shell-hooks-allowlist.json")).items(Place(("approvals",)))
    approved = (_EVENT, hook.value["command"]) in [(field(item, "event"), field(item, "command")) for item in approvals]
    if approved or settings.data().get("hooks_auto_accept") is True:
        state = "from an earlier version, and gives no memory to `hermes --tui` or Hermes Desktop"
        return Obstacle(state, again, grave=False)
    return Obstacle("from an earlier version, and not approved", again)


def prompt_call(cwd: str, prompt: str) -> dict[str, object]:
    return {"hook_event_name": _EVENT, "cwd": cwd, "extra": {"user_message": prompt}}
