"""Speaks OpenAI's chat completions: turns requests into bodies, and completions into replies."""

import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pipeline.config import ModelConfig
from pipeline.models.base import FormatRefused, Message, ModelError, Reply, Request, ToolCall
from pipeline.models.catalog import Configured
from pipeline.models.endpoint import is_at_openai
from pipeline.models.failures import excerpt, failure_in, translated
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
    if failure := failure_in(body):
        raise failure
    try:
        choice = body["choices"][0]
        message = choice["message"]
        calls = tuple(_tool_call(*numbered) for numbered in enumerate(message.get("tool_calls") or ()))
        # litellm moves the fields that it does not know aside, and the provider wants them back at the top.
        fields = (message.get("provider_specific_fields") or {}) | {k: v for k, v in message.items() if v}
        reasoning = {key: fields[key] for key in _REASONING_FIELDS if fields.get(key)}
        refused, usage = fields.get("refusal"), body.get("usage")
        text, thoughts = _text(message.get("content")), fields.get("reasoning_content") or fields.get("reasoning")
        if isinstance(thoughts, str) and not text.strip() and not calls:
            # A schema can keep a model from closing its thoughts, and the server then files the answer among them.
            text = f"<think>{thoughts}"
        return Reply(
            Message("assistant", text, calls, provider_fields=reasoning or None),
            token_count(usage, "prompt_tokens"),
            token_count(usage, "completion_tokens"),
            f"the model refused: {excerpt(refused)}" if refused else _INCOMPLETE.get(choice.get("finish_reason")),
            token_count(isinstance(usage, dict) and usage.get("prompt_tokens_details"), "cached_tokens") or 0,
            token_count(usage, "cache_creation_input_tokens") or 0,
        )
    except (LookupError, TypeError, AttributeError):
        raise ModelError(f"the server's answer is not a chat completion: {excerpt(body)}", "Check api_base.") from None


def _schema_in_words(request: Request) -> Request:
    """The request with its schema added to the instructions, for a server that cannot enforce one."""
    first, *rest = request.messages
    told = f"{first.content}\n\nThe answer must fit this JSON schema: {json.dumps(request.schema)}"
    return replace(request, messages=(replace(first, content=told), *rest), schema=None)


class ChatModel(Configured, ABC):
    """A `Model` that asks for a schema in the strictest way that its server takes."""

    _refused_forms = 0

    @abstractmethod
    def send(self, request: Request, body: dict[str, Any]) -> Any:
        """The server's answer to this body, as a chat completion."""

    def _bodies(self, request: Request) -> list[dict[str, Any]]:
        bodies = [chat_body(request, self.config)]
        if request.schema:
            plain = chat_body(_schema_in_words(request), self.config)
            bodies += [plain | {"response_format": {"type": "json_object"}}, plain]
        return bodies

    def _reply(self, request: Request, body: dict[str, Any]) -> Reply:
        with translated(self.config):
            return parse_completion(self.send(request, body))

    def complete(self, request: Request) -> Reply:
        bodies = self._bodies(request)
        for form in range(self._refused_forms, len(bodies) - 1):
            # A refusal costs nothing, so the next form is sent within the same attempt.
            with suppress(FormatRefused):
                return self._reply(request, bodies[form])
            self._refused_forms = form + 1
        return self._reply(request, bodies[-1])
