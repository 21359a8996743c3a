"""Has Codex answer one task, with everything but its model switched off.

No flag stops Codex from loading the AGENTS.md in its home, so it gets a home of its own, holding only the login and the
choice of model and provider.
"""

import json
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit

from pipeline.agents import agent_folder
from pipeline.config import ModelConfig
from pipeline.home.paths import write_file
from pipeline.models.base import Fatal, Message, ModelError, Reply
from pipeline.models.chat_completions import token_count
from pipeline.models.programs import Program, find_program, program_model
from pipeline.models.programs.model import Task
from pipeline.models.programs.process import Finished, Workplace, complaint, json_lines, last_words, workplace
from pipeline.text.clean import decode

LOGIN = "Run `codex login`."
_KEY = "CODEX_API_KEY"
_LOST_REFRESH = "refresh token was already used"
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
_catalogues: dict[tuple[str, Path], list[dict[str, Any]]] = {}


def billing_keys() -> list[str]:
    return [_KEY]


def login_variables() -> list[str]:
    with suppress(ModelError):
        provider = _provider_settings(_own_settings()) or {}
        return [*filter(None, [provider.get("env_key")]), *provider.get("env_http_headers", {}).values()]
    return []


def billed_as(config: ModelConfig) -> str | None:
    if config.api_key_env == _KEY or _login_is_a_key():
        # Settings that cannot be read stop the call itself, with the reason.
        with suppress(ModelError):
            settings = _own_settings()
            provider = _provider_settings(settings)
            if provider is None or provider.get("requires_openai_auth"):
                return f"openai/{program_model(config) or settings.get('model', 'default')}"
    return None


def small_model() -> str | None:
    """A current small model of the default provider. Left to itself, Codex takes its largest."""
    config = ModelConfig(model="cli/codex")
    with suppress(ModelError), workplace(config.timeout_seconds) as place:
        if _provider_settings(settings := _own_settings()) is None:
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
    with _shared_login(home):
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
    settings = _own_settings() | _SETTINGS | {"skills": _no_skills()}
    chosen = {"model": program_model(config), "model_reasoning_effort": config.effort}
    settings |= {name: value for name, value in chosen.items() if value}
    catalogue = json.dumps({"models": _catalogue(program, place, settings)})
    settings["model_catalog_json"] = _saved(place, "models.json", catalogue)
    settings["model_instructions_file"] = _saved(place, "instructions.md", task.instructions)
    schema = ["--output-schema", _saved(place, "schema.json", json.dumps(task.schema))] if task.schema else []
    before = _login()
    done = _run(program, place, settings, *_FLAGS, *schema, "-", stdin=task.prompt)
    # A refresh token works once. If another Codex spent it first, that one has saved the next.
    if _LOST_REFRESH in (_failure(done) or "") and _login() != before:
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


def _login_file() -> Path:
    return agent_folder("codex") / "auth.json"


def _own_settings() -> dict[str, Any]:
    home = agent_folder("codex")
    path = home / "config.toml"
    try:
        own = tomllib.loads(decode(path.read_bytes())) if path.exists() else {}
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise Fatal(f"{path} cannot be read as TOML: {error}", "Mend it until `codex` starts.") from None
    if own.get("cli_auth_credentials_store") in ("keyring", "auto") and not _login_file().exists():
        raise Fatal(
            "a login in the keyring cannot be used",
            f'Set cli_auth_credentials_store = "file" in {path}, then run `codex login`.',
        )
    own |= own.get("profiles", {}).get(own.get("profile"), {})
    for provider in own.get("model_providers", {}).values():
        if "base_url" in provider:
            provider.update(request_max_retries=0, stream_max_retries=0)
    if "model_catalog_json" in own:
        own["model_catalog_json"] = str(home / Path(own["model_catalog_json"]).expanduser())
    return {name: own[name] for name in _KEPT if name in own}


def _provider_settings(settings: dict[str, Any]) -> dict[str, Any] | None:
    """None for the default provider, OpenAI."""
    name = settings.get("model_provider", "openai")
    return None if name == "openai" else settings.get("model_providers", {}).get(name, {})


def _login() -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(saved := json.loads(_login_file().read_bytes()), dict):
            return saved
    return {}


def _login_is_a_key() -> bool:
    saved = _login()
    # Older versions write no mode.
    mode = saved.get("auth_mode") or ("chatgpt" if saved.get("tokens") else "apikey")
    return mode == "apikey" and bool(saved.get("OPENAI_API_KEY"))


@contextmanager
def _shared_login(home: Path) -> Iterator[None]:
    """A refreshed token voids the old one, so it must reach the person's own file, however Codex saves it."""
    real, link = _login_file(), home / "auth.json"
    if real.exists():
        link.symlink_to(real)
    try:
        yield
    finally:
        if real.exists() and link.exists() and not link.is_symlink():
            write_file(real.resolve(), link.read_bytes())
        link.unlink(missing_ok=True)
