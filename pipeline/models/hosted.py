"""Calls hosted providers, and Ollama, through litellm."""

import logging
import os
import warnings
from functools import cache
from typing import Any

from pipeline.config import ModelConfig
from pipeline.models.base import Fatal, Request
from pipeline.models.chat_completions import ChatModel
from pipeline.models.compatible import importing
from pipeline.models.endpoint import NO_KEY, caches_on_request, is_at_openai, is_local, is_ollama, required_key
from pipeline.models.failures import translated, within

# Without these, importing litellm downloads lists and loads whatever `.env` file is near.
_OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
}


@cache
def _import() -> Any:
    os.environ.update(_OFFLINE)
    import litellm

    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    # pydantic remarks on litellm's own types, and a timer would mail that to the person.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"pydantic\.")
    return litellm


def _litellm() -> Any:
    with importing:
        return _import()


def _provider(config: ModelConfig) -> str:
    litellm = _litellm()
    try:
        return str(litellm.get_llm_provider(config.model, api_base=config.api_base)[1])
    except litellm.BadRequestError:
        raise Fatal(
            "this name has no known provider",
            "Write PROVIDER/NAME, such as anthropic/claude-sonnet-5-5, "
            "or openai/NAME with api_base for a local server.",
        ) from None


def _key_variable(config: ModelConfig, provider: str) -> str | None:
    usual = f"{provider.upper()}_API_KEY"
    if provider == "openai":
        return usual if is_at_openai(config) else None
    if os.environ.get(usual):
        return usual
    if config.api_base or is_local(config):
        return None
    needs = _litellm().validate_environment(config.model)
    keys = [name for name in needs["missing_keys"] if name.endswith("_API_KEY") and not needs["keys_in_environment"]]
    return usual if usual in keys else next(iter(keys), None)


def provider_key_variable(config: ModelConfig) -> str | None:
    """Where the model's provider looks for a key, if it needs one."""
    with translated(config):
        return _key_variable(config, _provider(config))


def _key(config: ModelConfig, provider: str) -> str | None:
    """None leaves it to litellm, which also knows cloud credentials that are no key."""
    if variable := config.api_key_env or _key_variable(config, provider):
        return required_key(variable)
    return NO_KEY if config.api_base and provider in ("openai", "anthropic") else None


def _cache_marks(request: Request) -> list[dict[str, Any]]:
    """Every request repeats the instructions, but only the steps of a tool loop repeat the conversation."""
    instructions: dict[str, Any] = {"location": "message", "role": "system"}
    return [instructions, {"location": "message", "index": -1}] if request.tools else [instructions]


class HostedModel(ChatModel):
    def _arguments(self, request: Request, body: dict[str, Any]) -> dict[str, Any]:
        config, provider = self.config, _provider(self.config)
        arguments = {name: value for name, value in body.items() if name != "max_completion_tokens"}
        arguments |= {
            "model": config.model,
            "max_tokens": request.max_output_tokens,
            "api_base": config.api_base,
            "api_key": _key(config, provider),
            "timeout": config.timeout_seconds,
            "max_retries": 0,
            "num_retries": 0,
        }
        if config.base_model:
            arguments["base_model"] = config.base_model
        if caches_on_request(config):
            arguments["cache_control_injection_points"] = _cache_marks(request)
        if provider == "openai":
            arguments["store"] = False
        if is_ollama(config):
            # Only Ollama's chat endpoint has real tool calls, and without num_ctx it cuts long prompts silently.
            arguments |= {"model": "ollama_chat/" + config.model.partition("/")[2], "num_ctx": self.window}
        return arguments

    def send(self, request: Request, body: dict[str, Any]) -> Any:
        litellm, arguments = _litellm(), self._arguments(request, body)
        answer = within(self.config.timeout_seconds, lambda: litellm.completion(**arguments)).model_dump(warnings=False)
        # The Responses API's text and tool calls can come back as choices of their own.
        for choice in answer["choices"][1:]:
            first, more = answer["choices"][0]["message"], choice["message"]
            first["content"] = (first.get("content") or "") + (more.get("content") or "")
            first["tool_calls"] = (first.get("tool_calls") or []) + (more.get("tool_calls") or [])
        return answer
