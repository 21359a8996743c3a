"""Tries a model on a tiny made-up task, to learn before a night's run whether it can do a phase's work."""

import json
from dataclasses import replace

from pipeline.config import BUILTIN, ModelConfig
from pipeline.models import open_model
from pipeline.models.base import Message, Model, ModelError, Phase, Reply, Request, Tool, strict_object
from pipeline.models.failures import excerpt

_TEXT = {"type": "string"}
_SCHEMA = strict_object(memories={"type": "array", "items": strict_object(text=_TEXT)})
_VIEW = Tool("view", "Read a file.", strict_object(path=_TEXT))
_MOST_OUTPUT = 2000


def _whole(model: Model, request: Request) -> Reply:
    reply = model.complete(request)
    if reply.incomplete:
        raise ModelError(f"{model.name}: {reply.incomplete}", "Try a lower effort, or another model.")
    return reply


def _json_object(text: str) -> dict[str, object] | None:
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _try_schema(model: Model, room: int) -> None:
    question = Message("user", 'Reply with the JSON {"memories": []} and nothing else.')
    text = _whole(model, Request("extract", (question,), room, schema=_SCHEMA)).message.content
    if not isinstance((_json_object(text) or {}).get("memories"), list):
        raise ModelError(
            f'{model.name} ignored the JSON schema and said "{excerpt(text)}"',
            "Phase 1 needs a model and a server with structured output.",
        )


def _try_tools(model: Model, room: int) -> None:
    question = Message("user", "Read MEMORY.md with the view tool, then say its first word.")
    request = Request("consolidate", (question,), room, tools=(_VIEW,))
    answer = _whole(model, request).message
    if not answer.tool_calls or any(_json_object(call.arguments) is None for call in answer.tool_calls):
        raise ModelError(
            f"{model.name} made no usable tool call when asked for one",
            "Phase 2 needs tool calling: turn it on in the server (llama.cpp: --jinja; "
            "vLLM: --enable-auto-tool-choice), or choose another model for it.",
        )
    # Some servers make a call, then refuse its result.
    results = (Message("tool", "Memory", tool_call_id=call.id) for call in answer.tool_calls)
    _whole(model, replace(request, messages=(question, answer, *results)))


def try_model(config: ModelConfig, phase: Phase) -> None:
    """Raises ModelError. Sends nothing of the person's, and its one or two small calls are outside the budget."""
    if config.model != BUILTIN:
        trial = _try_schema if phase == "extract" else _try_tools
        trial(open_model(config), min(config.max_output_tokens, _MOST_OUTPUT))
