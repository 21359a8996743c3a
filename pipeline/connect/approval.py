"""Finds out whether an agent will run the hook. Codex and Hermes skip one that the person has not approved."""

import hashlib
import json
import tomllib
from pathlib import Path
from typing import Any

from pipeline.agents.places import read
from pipeline.connect.plan import HOOKS, handlers, settings_of
from pipeline.connect.settings import Settings
from pipeline.connect.state import Connection
from pipeline.errors import UsageError


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _codex_hash(group: dict[str, Any], handler: dict[str, Any]) -> str:
    """What Codex records when the person trusts a hook."""
    hook = {"event_name": "session_start", "matcher": group.get("matcher"), "hooks": [{"async": False} | handler]}
    text = json.dumps(hook, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()}"


def _codex(hooks: Path, place: str, digest: str) -> tuple[str, str] | None:
    path = hooks.with_name("config.toml")
    try:
        config = tomllib.loads(read(path) or "")
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} cannot be read as TOML ({error}). Mend it.") from error
    if _at(config, "features", "hooks") is False:
        return "hooks are switched off", f"Remove `hooks = false` under [features] in {path}."
    names = (hooks, hooks.parent.resolve() / hooks.name)
    state = next(filter(None, (_at(config, "hooks", "state", f"{name}:session_start:{place}") for name in names)), None)
    if _at(state, "enabled") is False:
        return "the hook is switched off", "Start `codex`, type /hooks and switch it on."
    if _at(state, "trusted_hash") != digest:
        problem = "the hook has changed since it was approved" if state else "the hook is not approved yet"
        return problem, "Start `codex`, and trust the hook when it asks (or type /hooks)."
    return None


def _hermes(settings: Settings, command: str) -> tuple[str, str] | None:
    path = settings.path.with_name("shell-hooks-allowlist.json")
    approvals = Settings(path, read(path) or "").items(["approvals"])
    approved = any((_at(item, "event"), _at(item, "command")) == ("pre_llm_call", command) for item in approvals)
    if approved or settings.data().get("hooks_auto_accept") is True:
        return None
    return "the hook is not approved yet", "Start `hermes` in a terminal, and allow the hook when it asks."


def obstacle(connection: Connection) -> tuple[str, str] | None:
    """What keeps the agent from running the hook, and its fix."""
    settings = settings_of(connection)
    for number, group in enumerate(settings.items(HOOKS[connection.agent])):
        for index, handler in enumerate(handlers(group)):
            if handler.get("command") != connection.command:
                continue
            if connection.agent == "codex":
                return _codex(settings.path, f"{number}:{index}", _codex_hash(group, handler))
            if connection.agent == "hermes":
                return _hermes(settings, connection.command)
            if settings.data().get("disableAllHooks"):
                return "hooks are switched off", f"Remove disableAllHooks from {settings.path}."
            return None
    return f"the hook is gone from {settings.path}", f"Run `nightcap connect {connection.agent}`."
