"""Reads the person's own Codex home: the choice of model and provider, and the login."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pipeline.agents import agent_folder
from pipeline.home.paths import write_file
from pipeline.models.base import Fatal
from pipeline.text.clean import decode

_KEPT = (
    *("model", "model_provider", "model_providers", "model_catalog_json"),
    *("openai_base_url", "chatgpt_base_url", "forced_login_method", "forced_chatgpt_workspace_id"),
)


def _login_file() -> Path:
    return agent_folder("codex") / "auth.json"


def own_settings() -> dict[str, Any]:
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


def provider_settings(settings: dict[str, Any]) -> dict[str, Any] | None:
    """None for the default provider, OpenAI."""
    name = settings.get("model_provider", "openai")
    return None if name == "openai" else settings.get("model_providers", {}).get(name, {})


def login() -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(saved := json.loads(_login_file().read_bytes()), dict):
            return saved
    return {}


def login_is_a_key() -> bool:
    saved = login()
    # Older versions write no mode.
    mode = saved.get("auth_mode") or ("chatgpt" if saved.get("tokens") else "apikey")
    return mode == "apikey" and bool(saved.get("OPENAI_API_KEY"))


@contextmanager
def shared_login(home: Path) -> Iterator[None]:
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
