"""Knows a model's window and prices: from the config, else from the list that litellm ships."""

import importlib.util
import re
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from pipeline.config import ModelConfig
from pipeline.models.endpoint import is_cli, is_local, is_ollama
from pipeline.models.programs import PROGRAMS, back_end, program_name

DEFAULT_WINDOW = 32_000
CLI_WINDOW = 100_000
# Dollars a million tokens in and out. High, so that a model of unknown price stops early and not late.
UNKNOWN_PRICES = (15.0, 75.0)
_CACHE_WRITE_RATE = 1.25


@cache
def _models() -> dict[str, msgspec.Raw]:
    spec = importlib.util.find_spec("litellm")
    path = Path(spec.origin if spec and spec.origin else "").with_name("model_prices_and_context_window_backup.json")
    return msgspec.json.decode(path.read_bytes(), type=dict[str, msgspec.Raw]) if path.exists() else {}


@cache
def _facts(name: str) -> dict[str, Any]:
    name = name.replace("/responses/", "/").replace("ollama_chat/", "ollama/")
    provider, _, bare = name.partition("/")
    if name in _models():
        return msgspec.json.decode(_models()[name], type=dict[str, Any])
    facts = _facts(bare) if bare else {}
    # A gateway serves anyone's models as `openai/NAME`; Ollama's namesakes of hosted models are not those models.
    return {} if provider == "ollama" else facts


def billed_as(config: ModelConfig) -> str | None:
    """The name under which the model's prices are listed, or None when a subscription pays for it."""
    if not is_cli(config):
        return config.base_model or config.model
    name = program_name(config)
    hosted = back_end(name).billed_as(config) if name in PROGRAMS else None
    return hosted and (config.base_model or hosted)


def window(config: ModelConfig) -> int:
    if config.context_tokens:
        return config.context_tokens
    if is_cli(config):
        return CLI_WINDOW
    known = int(_facts(config.base_model or config.model).get("max_input_tokens") or DEFAULT_WINDOW)
    # Ollama sets aside memory for the whole window that it is asked for.
    return min(known, DEFAULT_WINDOW) if is_ollama(config) else known


def _listed_prices(config: ModelConfig, input_tokens: int) -> tuple[float, float]:
    if not (name := billed_as(config)):
        return 0.0, 0.0
    facts = _facts(name)
    if not {"input_cost_per_token", "output_cost_per_token"} <= facts.keys():
        return (0.0, 0.0) if is_local(config) else UNKNOWN_PRICES

    def price(side: str) -> float:
        # Some models charge more for the whole of a long request.
        tiers = (re.fullmatch(rf"{side}_cost_per_token(?:_above_(\d+)k_tokens)?", key) for key in facts)
        return 1e6 * max(float(facts[tier[0]]) for tier in tiers if tier and input_tokens >= 1000 * int(tier[1] or 0))

    return price("input"), price("output")


def prices(config: ModelConfig, input_tokens: int = 0) -> tuple[float, float]:
    """Dollars a million tokens, in and out, for a request of this size."""
    listed_in, listed_out = _listed_prices(config, input_tokens)
    return (
        listed_in if config.input_usd_per_million is None else config.input_usd_per_million,
        listed_out if config.output_usd_per_million is None else config.output_usd_per_million,
    )


def cache_rates(config: ModelConfig) -> tuple[float, float]:
    """What a token read from the provider's cache costs, and one written to it, as shares of the input price."""
    facts = _facts(billed_as(config) or "")
    usual, read = facts.get("input_cost_per_token"), facts.get("cache_read_input_token_cost")
    written = facts.get("cache_creation_input_token_cost")
    return read / usual if usual and read else 1.0, written / usual if usual and written else _CACHE_WRITE_RATE


class Configured:
    """The part of a `Model` that its config alone decides."""

    def __init__(self, config: ModelConfig) -> None:
        self.config = config
        self.name = config.model

    @property
    def window(self) -> int:
        return window(self.config)
