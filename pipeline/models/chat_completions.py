"""Turns requests into OpenAI chat-completion bodies, and completions into replies."""

import json
import re
from typing import Any

from pipeline.config import ModelConfig
from pipeline.models.base import Message, ModelError, Reply, Request, ToolCall
from pipeline.models.endpoint import is_at_openai
from pipeline.models.failures import excerpt, refusal
from pipeline.text.clean import encodable

_REASONING_FIELDS = ("thinking_blocks", "reasoning_items", "reasoning_content", "reasoning_details")
_INCOMPLETE = {
    "length": "the reply was cut off at the output limit",
    "content_filter": "the provider's content filter stopped the reply",
}
CUT_OFF = _INCOMPLETE["length"]


def _call_body(call: ToolCall) -> dict[str, Any]:
    body = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": encodable(call.arguments)}}
    return body | ({"extra_content": call.extra_content} if call.extra_content else {})


def _message(message: Message) -> dict[str, Any]:
    body: dict[str, Any] = {"role": message.role, "content": encodable(message.content)}
    if message.tool_calls:
        body["content"] = body["content"] or None
        body["tool_calls"] = list(map(_call_body, message.tool_calls))
    if message.tool_call_id:
        body["tool_call_id"] = message.tool_call_id
    return (message.provider_fields or {}) | body


def chat_body(request: Request, config: ModelConfig) -> dict[str, Any]:
    name = config.model.removeprefix("openai/")
    # OpenAI's newer models refuse the old name of the limit, and some other servers ignore the new one.
    newer = re.match(r"gpt-[5-9]|o\d", config.base_model.rpartition("/")[2] if config.base_model else name)
    limit = "max_completion_tokens" if is_at_openai(config) or newer else "max_tokens"
    body = {"model": name, "messages": list(map(_message, request.messages)), limit: request.max_output_tokens}
    if request.schema:
        schema = {"name": request.phase, "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.tools:
        body["tools"] = [
            {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.parameters}}
            for t in request.tools
        ]
    if config.effort:
        body["reasoning_effort"] = config.effort
    return body


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    if not isinstance(content, str | None):
        raise TypeError
    return content or ""


def _tool_call(number: int, call: Any) -> ToolCall:
    # Local servers may leave out the id, and send the arguments as an object.
    arguments = call["function"].get("arguments") or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    id_ = str(call.get("id") or f"call_{number}")
    return ToolCall(id_, _text(call["function"]["name"]), text, call.get("extra_content"))


def token_count(usage: Any, key: str) -> int | None:
    """A server that does not count reports zero, or nothing."""
    count = usage.get(key) if isinstance(usage, dict) else None
    return count if type(count) is int and 0 < count < 2**31 else None


def parse_completion(body: Any) -> Reply:
    """Raises ModelError for anything that is not a completion."""
    if isinstance(body, dict) and body.get("error") and not body.get("choices"):
        # Some gateways report a failure with status 200.
        code = body["error"].get("code") if isinstance(body["error"], dict) else None
        raise refusal(code if isinstance(code, int) else 200, json.dumps(body))
    try:
        choice = body["choices"][0]
        message = choice["message"]
        calls = tuple(_tool_call(*numbered) for numbered in enumerate(message.get("tool_calls") or ()))
        # litellm moves the fields that it does not know aside, and the provider wants them back at the top.
        fields = (message.get("provider_specific_fields") or {}) | {k: v for k, v in message.items() if v}
        reasoning = {key: fields[key] for key in _REASONING_FIELDS if fields.get(key)}
        refused, usage = fields.get("refusal"), body.get("usage")
        return Reply(
            Message("assistant", _text(message.get("content")), calls, provider_fields=reasoning or None),
            token_count(usage, "prompt_tokens"),
            token_count(usage, "completion_tokens"),
            f"the model refused: {excerpt(refused)}" if refused else _INCOMPLETE.get(choice.get("finish_reason")),
            token_count(isinstance(usage, dict) and usage.get("prompt_tokens_details"), "cached_tokens") or 0,
            token_count(usage, "cache_creation_input_tokens") or 0,
        )
    except (LookupError, TypeError, AttributeError):
        raise ModelError(f"the server's answer is not a chat completion: {excerpt(body)}", "Check api_base.") from None
