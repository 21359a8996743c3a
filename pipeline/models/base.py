"""The one small interface behind which every model back end sits."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pipeline.errors import NightcapError

Phase = Literal["extract", "consolidate"]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text, unchecked."""
    extra_content: dict[str, Any] | None = None
    """What a provider wants back with its own call, such as a signature."""


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    provider_fields: dict[str, Any] | None = None
    """What a provider wants back with its own message, such as signed reasoning."""


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Request:
    phase: Phase
    messages: tuple[Message, ...]
    max_output_tokens: int
    schema: dict[str, Any] | None = None
    """A strict JSON schema for the reply."""
    tools: tuple[Tool, ...] = ()


@dataclass(frozen=True, slots=True)
class Reply:
    message: Message
    input_tokens: int | None = None
    output_tokens: int | None = None
    incomplete: str | None = None
    """Why the answer is not whole: it was cut off, filtered or refused."""
    cache_reads: int = 0
    cache_writes: int = 0
    """Both are part of `input_tokens`, and have prices of their own."""


def strict_object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def window(self) -> int:
        """Tokens that one request and its reply may hold together."""

    def complete(self, request: Request) -> Reply:
        """Thread-safe. Raises only ModelError."""


class ModelError(NightcapError):
    """The call failed, and the same call would fail again now."""

    free = False
    """Whether the call is known to have cost nothing, as when the server refused it."""


class Transient(ModelError):
    """A timeout, a rate limit or a server fault: worth another attempt."""

    def __init__(self, cause: str, fix: str = "", retry_after: float | None = None) -> None:
        super().__init__(cause, fix)
        self.retry_after = retry_after


class Overflow(ModelError):
    """The request is larger than the model's window."""


class FormatRefused(ModelError):
    """The server does not take the `response_format` that was sent."""


class Fatal(ModelError):
    """A bad key, spent quota or unknown model: no call will work until the person acts."""


class OverBudget(ModelError):
    """The call was not made, because it could pass today's budget."""
