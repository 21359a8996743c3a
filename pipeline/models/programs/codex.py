"""Has Codex answer one task, with everything but its model switched off.

No flag stops Codex from loading the AGENTS.md in its home, so it gets a home of its own, holding only the login and the
choice of model and provider.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from pipeline.agents import agent_folder
from pipeline.config import ModelConfig
from pipeline.models.base import Message, ModelError, Reply
from pipeline.models.chat_completions import token_count
from pipeline.models.programs import codex_home, program_model
from pipeline.models.programs.installed import Program, find_program
from pipeline.models.programs.output import complaint, json_lines, last_words
from pipeline.models.programs.task import Task
from pipeline.models.programs.workplace import Finished, Workplace, workplace

LOGIN = "Run `codex login`."
_KEY = "CODEX_API_KEY"
_LOST_REFRESH = "refresh token was already used"
_FEATURES = (
    *("shell_tool", "unified_exec", "shell_snapshot", "code_mode", "code_mode_only", "code_mode_host", "view_image"),
    *("apps", "plugins", "hooks", "memories", "multi_agent_v2", "goals", "sleep_tool", "tool_suggest"),
    *("image_generation", "browser_use", "computer_use", "model_catalog_lookup", "model_catalog_in_context"),
    *("daemon_auto_start", "unbounded_connection_retries"),
)
_SETTINGS: dict[str, Any] = {
    "approval_policy": "never",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "project_root_markers": [],
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "features": dict.fromkeys(_FEATURES, False),
    "agents": {"enabled": False},
    "tools": {"experimental_request_user_input": {"enabled": False}, "update_plan": {"enabled": False}},
}
# Codex's catalogue gives each model tools that no setting removes, among them one that runs JavaScript.
_NO_TOOLS: dict[str, Any] = {
    "shell_type": "disabled",
    "apply_patch_tool_type": None,
    "tool_mode": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "model_messages": None,
    "base_instructions": "Follow the instructions that you are given.",
}
_FLAGS = ("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only")
_catalogues: dict[tuple[str, Path], list[dict[str, Any]]] = {}


def billing_keys() -> list[str]:
    return [_KEY]


def login_variables() -> list[str]:
    with suppress(ModelError):
        provider = codex_home.provider_settings(codex_home.own_settings()) or {}
        return [*filter(None, [provider.get("env_key")]), *provider.get("env_http_headers", {}).values()]
    return []


def billed_as(config: ModelConfig) -> str | None:
    if config.api_key_env == _KEY or codex_home.login_is_a_key():
        # Settings that cannot be read stop the call itself, with the reason.
        with suppress(ModelError):
            settings = codex_home.own_settings()
            provider = codex_home.provider_settings(settings)
            if provider is None or provider.get("requires_openai_auth"):
                return f"openai/{program_model(config) or settings.get('model', 'default')}"
    return None


def small_model() -> str | None:
    """A current small model of the default provider. Left to itself, Codex takes its largest."""
    config = ModelConfig(model="cli/codex")
    with suppress(ModelError), workplace(config.timeout_seconds) as place:
        if codex_home.provider_settings(settings := codex_home.own_settings()) is None:
            models = _catalogue(find_program(config), place, settings | _SETTINGS)
            current = (str(m.get("slug")) for m in models if m.get("visibility") == "list" and not m.get("upgrade"))
            return next((slug for slug in current if slug.endswith(("-luna", "-mini"))), None)
    return None


def _no_skills() -> dict[str, Any]:
    """These skills lie outside Codex's home, and a `$name` quoted from a transcript would load one."""
    folders = os.walk(Path.home() / ".agents" / "skills", followlinks=True)
    off = [{"path": f"{folder}/SKILL.md", "enabled": False} for folder, _, files in folders if "SKILL.md" in files]
    return {"include_instructions": False, "bundled": {"enabled": False}, "config": off}


def _saved(place: Workplace, name: str, text: str) -> str:
    path = place.folder / "home" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8")
    return str(path)


def _run(program: Program, place: Workplace, settings: dict[str, Any], *arguments: str, stdin: str = "") -> Finished:
    home = Path(_saved(place, "config.toml", tomlkit.dumps(settings))).parent
    with codex_home.shared_login(home):
        return place.run([program.path, *arguments], program.env | {"CODEX_HOME": str(home)}, stdin)


def _catalogue(program: Program, place: Workplace, settings: dict[str, Any]) -> list[dict[str, Any]]:
    if (key := (program.path, agent_folder("codex"))) not in _catalogues:
        done = _run(program, place, settings, "debug", "models")
        try:
            _catalogues[key] = [model | _NO_TOOLS for model in json.loads(done.out)["models"]]
        except (ValueError, LookupError, TypeError):
            raise complaint(program.name, last_words(done)) from None
    return _catalogues[key]


def ask(program: Program, place: Workplace, task: Task, config: ModelConfig) -> Reply:
    """Codex has no setting for the length of a reply."""
    settings = codex_home.own_settings() | _SETTINGS | {"skills": _no_skills()}
    chosen = {"model": program_model(config), "model_reasoning_effort": config.effort}
    settings |= {name: value for name, value in chosen.items() if value}
    catalogue = json.dumps({"models": _catalogue(program, place, settings)})
    settings["model_catalog_json"] = _saved(place, "models.json", catalogue)
    settings["model_instructions_file"] = _saved(place, "instructions.md", task.instructions)
    schema = ["--output-schema", _saved(place, "schema.json", json.dumps(task.schema))] if task.schema else []
    login = codex_home.login()
    done = _run(program, place, settings, *_FLAGS, *schema, "-", stdin=task.prompt)
    # A refresh token works once. If another Codex spent it first, that one has saved the next.
    if _LOST_REFRESH in (_failure(done) or "") and codex_home.login() != login:
        done = _run(program, place, settings, *_FLAGS, *schema, "-", stdin=task.prompt)
    if said := _failure(done):
        raise complaint(program.name, said)
    return _reply(json_lines(done.out))


def _failure(done: Finished) -> str | None:
    last = {event.get("type"): event for event in json_lines(done.out)}
    if "turn.completed" in last:
        return None
    failure = last.get("turn.failed", {}).get("error") or last.get("error", {})
    return str(failure.get("message") or last_words(done))


def _reply(events: list[dict[str, Any]]) -> Reply:
    answers = [e["item"]["text"] for e in events if e.get("item", {}).get("type") == "agent_message"]
    usage = next(event.get("usage") for event in reversed(events) if event.get("type") == "turn.completed")
    return Reply(
        Message("assistant", answers[-1] if answers else ""),
        token_count(usage, "input_tokens"),
        token_count(usage, "output_tokens"),
        cache_reads=token_count(usage, "cached_input_tokens") or 0,
    )
