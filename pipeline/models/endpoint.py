"""Works out from a model's config where its requests go, and which key may go with them."""

import ipaddress
import os
from urllib.parse import urlsplit

from pipeline.config import ModelConfig
from pipeline.models.base import Fatal

# The libraries insist on a key even for a server that wants none.
NO_KEY = "no-key"
PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy")
_LOCAL_PROVIDERS = ("ollama/", "ollama_chat/", "lm_studio/", "llamafile/")


def is_cli(config: ModelConfig) -> bool:
    return config.model.startswith("cli/")


def is_ollama(config: ModelConfig) -> bool:
    return config.model.startswith(("ollama/", "ollama_chat/"))


def is_compatible(config: ModelConfig) -> bool:
    """Whether this is a server that speaks OpenAI's chat completions. `openai/responses/NAME` belongs to litellm."""
    name = config.model
    return bool(config.api_base) and name.startswith("openai/") and not name.startswith("openai/responses/")


def caches_on_request(config: ModelConfig) -> bool:
    """Whether the model caches a prompt only up to a mark, and charges more for writing to its cache."""
    provider = config.model.partition("/")[0]
    resells = provider in ("bedrock", "vertex_ai", "openrouter", "azure_ai") or provider == config.model
    return provider == "anthropic" or (resells and "claude" in (config.base_model or config.model))


def host(config: ModelConfig) -> str:
    try:
        return urlsplit(config.api_base or "").hostname or ""
    except ValueError:
        return ""


def is_at_openai(config: ModelConfig) -> bool:
    """For an OpenAI-style model: whether OpenAI itself serves it."""
    return not config.api_base or f".{host(config)}".endswith(".api.openai.com")


def is_local(config: ModelConfig) -> bool:
    """Whether the server is on this machine or a private network."""
    if not config.api_base:
        return config.model.startswith(_LOCAL_PROVIDERS)
    try:
        return ipaddress.ip_address(host(config)).is_private
    except ValueError:
        return f".{host(config)}".endswith((".localhost", ".local", ".internal"))


def required_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise Fatal(f"{variable} is not set", "Export it or type it, and `nightcap init` saves it for the timer.")
    if not (key.isascii() and key.isprintable()):
        raise Fatal(f"{variable} holds characters that no key has", "Copy the key again and run `nightcap init`.")
    return key


def openai_key(config: ModelConfig) -> str:
    """OpenAI's key goes to another server only when the config names it."""
    if config.api_key_env or is_at_openai(config):
        return required_key(config.api_key_env or "OPENAI_API_KEY")
    return NO_KEY
