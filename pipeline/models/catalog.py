"""Knows a model's window and prices: from the config, else from the list that litellm ships."""

import importlib.util
import re
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from pipeline.config import ModelConfig
from pipeline.models.endpoint import is_cli, is_local, is_ollama

DEFAULT_WINDOW = 32_000
CLI_WINDOW = 100_000
# Dollars a million tokens in and out. High, so that a model of unknown price stops early and not late.
UNKNOWN_PRICES = (15.0, 75.0)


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


def window(config: ModelConfig) -> int:
    if config.context_tokens:
        return config.context_tokens
    if is_cli(config):
        return CLI_WINDOW
    known = int(_facts(config.model).get("max_input_tokens") or DEFAULT_WINDOW)
    # Ollama sets aside memory for the whole window that it is asked for.
    return min(known, DEFAULT_WINDOW) if is_ollama(config) else known


def _price(config: ModelConfig, side: str, input_tokens: int) -> float | None:
    if is_cli(config):
        return 0.0
    facts = _facts(config.model)
    if f"{side}_cost_per_token" not in facts:
        return 0.0 if is_local(config) else None
    # Some models charge more for the whole of a long request.
    tiers = (re.fullmatch(rf"{side}_cost_per_token(?:_above_(\d+)k_tokens)?", key) for key in facts)
    return 1e6 * max(float(facts[tier[0]]) for tier in tiers if tier and input_tokens >= 1000 * int(tier[1] or 0))


def prices(config: ModelConfig, input_tokens: int = 0) -> tuple[float, float]:
    """Dollars a million tokens, in and out, for a request of this size."""

    def first_known(configured: float | None, side: str, unknown: float) -> float:
        price = _price(config, side, input_tokens) if configured is None else configured
        return unknown if price is None else price

    return (
        first_known(config.input_usd_per_million, "input", UNKNOWN_PRICES[0]),
        first_known(config.output_usd_per_million, "output", UNKNOWN_PRICES[1]),
    )


class Configured:
    """The part of a `Model` that its config alone decides."""

    def __init__(self, config: ModelConfig) -> None:
        self.config = config
        self.name = config.model

    @property
    def window(self) -> int:
        return window(self.config)
