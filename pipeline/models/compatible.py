"""Calls any server that speaks OpenAI's chat completions, through the openai SDK."""

import json
import threading
from functools import cache
from typing import TYPE_CHECKING, Any

from pipeline.config import ModelConfig
from pipeline.models.base import Request
from pipeline.models.chat_completions import ChatModel
from pipeline.models.endpoint import is_at_openai, is_local, openai_key
from pipeline.models.failures import within

if TYPE_CHECKING:
    from openai import OpenAI

# Two threads that import the same large package at once can each see half of it.
importing = threading.Lock()


@cache
def _client(config: ModelConfig, key: str) -> "OpenAI":
    import openai

    unsent = [] if is_at_openai(config) else ["OpenAI-Organization", "OpenAI-Project"]
    return openai.OpenAI(
        api_key=key,
        base_url=config.api_base,
        timeout=config.timeout_seconds,
        max_retries=0,
        default_headers=dict.fromkeys(unsent, openai.omit),  # type: ignore[arg-type]
        # A proxy named in the environment must not see what is meant for a local server.
        http_client=openai.DefaultHttpxClient(trust_env=not is_local(config), follow_redirects=False),
    )


def openai_client(config: ModelConfig) -> "OpenAI":
    key = openai_key(config)
    with importing:
        return _client(config, key)


class CompatibleModel(ChatModel):
    def send(self, request: Request, body: dict[str, Any]) -> Any:
        client = openai_client(self.config)
        # Raw bytes, because the SDK's typed replies accept any shape and fail later.
        answer = within(self.config.timeout_seconds, lambda: client.post("/chat/completions", body=body, cast_to=bytes))
        text = answer.decode("utf-8-sig", "replace")
        return json.loads(text) if text.lstrip().startswith("{") else text
