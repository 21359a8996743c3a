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


def _message(message: Message) -> dict[str, Any]:
    body: dict[str, Any] = {"role": message.role, "content": encodable(message.content)}
    if message.tool_calls:
        body["content"] = body["content"] or None
        body["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": encodable(call.arguments)}}
            for call in message.tool_calls
        ]
    if message.tool_call_id:
        body["tool_call_id"] = message.tool_call_id
    return (message.provider_fields or {}) | body


def chat_body(request: Request, config: ModelConfig) -> dict[str, Any]:
    name = config.model.removeprefix("openai/")
    # OpenAI's newer models refuse the old name of the limit, and some other servers ignore the new one.
    limit = "max_completion_tokens" if is_at_openai(config) or re.match(r"gpt-[5-9]|o\d", name) else "max_tokens"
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
    return ToolCall(str(call.get("id") or f"call_{number}"), _text(call["function"]["name"]), text)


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
        reasoning = {key: message[key] for key in _REASONING_FIELDS if message.get(key)}
        refused = message.get("refusal") or (message.get("provider_specific_fields") or {}).get("refusal")
        return Reply(
            Message("assistant", _text(message.get("content")), calls, provider_fields=reasoning or None),
            token_count(body.get("usage"), "prompt_tokens"),
            token_count(body.get("usage"), "completion_tokens"),
            f"the model refused: {excerpt(refused)}" if refused else _INCOMPLETE.get(choice.get("finish_reason")),
        )
    except (LookupError, TypeError, AttributeError):
        raise ModelError(f"the server's answer is not a chat completion (check api_base): {excerpt(body)}") from None
