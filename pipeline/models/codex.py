"""Has Codex answer one task, with everything but its model switched off.

No flag stops Codex from loading the AGENTS.md in its home, so it gets a home of its own, holding only the login and the
choice of model and provider.
"""

import json
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from pipeline.agents import agent_folder
from pipeline.config import ModelConfig
from pipeline.home.paths import write_file
from pipeline.models.base import Fatal, Message, Reply
from pipeline.models.chat_completions import token_count
from pipeline.models.process import Workplace
from pipeline.models.program import Program, json_lines, last_words
from pipeline.models.task import Task
from pipeline.text.clean import decode

_KEPT = (
    *("model", "model_provider", "model_providers", "model_catalog_json"),
    *("openai_base_url", "chatgpt_base_url", "forced_login_method", "forced_chatgpt_workspace_id"),
)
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
_catalogues: dict[tuple[str, Path], str] = {}


def _own_settings(home: Path) -> dict[str, Any]:
    path = home / "config.toml"
    try:
        own = tomllib.loads(decode(path.read_bytes())) if path.exists() else {}
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise Fatal(f"{path} cannot be read as TOML: {error}") from None
    if own.get("cli_auth_credentials_store") in ("keyring", "auto") and not (home / "auth.json").exists():
        raise Fatal(
            f'a login in the keyring cannot be used. Set cli_auth_credentials_store = "file" in {path}, '
            "then run `codex login`."
        )
    own |= own.get("profiles", {}).get(own.get("profile"), {})
    for provider in own.get("model_providers", {}).values():
        if "base_url" in provider:
            provider.update(request_max_retries=0, stream_max_retries=0)
    if "model_catalog_json" in own:
        own["model_catalog_json"] = str(home / Path(own["model_catalog_json"]).expanduser())
    return {name: own[name] for name in _KEPT if name in own}


def _no_skills() -> dict[str, Any]:
    """These skills lie outside Codex's home, and a `$name` quoted from a transcript would load one."""
    folders = os.walk(Path.home() / ".agents" / "skills", followlinks=True)
    off = [{"path": f"{folder}/SKILL.md", "enabled": False} for folder, _, files in folders if "SKILL.md" in files]
    return {"include_instructions": False, "bundled": {"enabled": False}, "config": off}


@contextmanager
def _shared_login(real: Path, link: Path) -> Iterator[None]:
    """A refreshed token voids the old one, so it must reach the person's own file, however Codex saves it."""
    if not real.exists():
        yield
        return
    link.symlink_to(real)
    try:
        yield
    finally:
        if link.exists() and not link.is_symlink():
            write_file(real.resolve(), link.read_bytes())


def _catalogue(program: Program, place: Workplace, env: dict[str, str]) -> str:
    done = place.run([program.path, "debug", "models"], env)
    try:
        return json.dumps({"models": [model | _NO_TOOLS for model in json.loads(done.out)["models"]]})
    except (ValueError, LookupError, TypeError):
        raise program.complaint(last_words(done)) from None


def ask(program: Program, place: Workplace, task: Task, config: ModelConfig, max_output_tokens: int) -> Reply:
    """Codex has no setting for the length of a reply."""
    real = agent_folder("codex")
    home = place.folder / "home"
    env = program.env | {"CODEX_HOME": str(home)}

    def saved(name: str, text: str) -> str:
        (home / name).write_text(text, "utf-8")
        return str(home / name)

    home.mkdir()
    settings = _own_settings(real) | _SETTINGS | {"skills": _no_skills()}
    chosen = {"model": program.model, "model_reasoning_effort": config.effort}
    settings |= {name: value for name, value in chosen.items() if value}
    with _shared_login(real / "auth.json", home / "auth.json"):
        if (program.path, real) not in _catalogues:
            saved("config.toml", tomlkit.dumps(settings))
            _catalogues[program.path, real] = _catalogue(program, place, env)
        settings["model_catalog_json"] = saved("models.json", _catalogues[program.path, real])
        settings["model_instructions_file"] = saved("instructions.md", task.instructions)
        saved("config.toml", tomlkit.dumps(settings))
        schema = ["--output-schema", saved("schema.json", json.dumps(task.schema))] if task.schema else []
        done = place.run([program.path, *_FLAGS, *schema, "-"], env, task.prompt)
    events = json_lines(done.out)
    last = {event.get("type"): event for event in events}
    if "turn.completed" not in last:
        failure = last.get("turn.failed", {}).get("error") or last.get("error", {})
        raise program.complaint(failure.get("message") or last_words(done))
    answers = [e["item"]["text"] for e in events if e.get("item", {}).get("type") == "agent_message"]
    usage = last["turn.completed"].get("usage")
    message = Message("assistant", answers[-1] if answers else "")
    return Reply(message, token_count(usage, "input_tokens"), token_count(usage, "output_tokens"))
