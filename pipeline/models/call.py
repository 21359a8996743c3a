"""The record of one model call, and what a call costs before and after it is made."""

import json
import math
import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from pipeline.config import ModelConfig
from pipeline.models.base import Message, Phase, Reply, Request
from pipeline.models.catalog import cache_rates, prices
from pipeline.models.endpoint import caches_on_request, is_cli
from pipeline.text.tokens import count_tokens

_BATCH_DISCOUNT = 0.5
_MESSAGE_FRAME = 8
# Other tokenizers cut the same text finer than ours, and providers add instructions of their own.
_MARGIN = 1.5
_PROVIDER_PREAMBLE = 500
_CLI_PREAMBLE = 3000


@dataclass(frozen=True, slots=True)
class Call:
    """Until a call is settled, `ok` is false and the figures are the most that it can cost."""

    id: str
    at: datetime
    phase: Phase
    model: str
    input_tokens: int
    output_tokens: int
    usd: float
    ok: bool

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


def _message_tokens(message: Message) -> int:
    texts = [message.content, *(call.name + call.arguments for call in message.tool_calls)]
    returned = (message.provider_fields, *(call.extra_content for call in message.tool_calls))
    texts += [json.dumps(fields, ensure_ascii=False) for fields in returned if fields]
    return sum(count_tokens(text) + _MESSAGE_FRAME for text in texts)


def request_tokens(request: Request) -> int:
    """The input of a request by our own count, tools and schema included."""
    definitions = [request.schema, *((tool.name, tool.description, tool.parameters) for tool in request.tools)]
    return sum(map(_message_tokens, request.messages)) + sum(count_tokens(json.dumps(d)) for d in definitions if d)


def sized(call: Call, input_tokens: int, output_tokens: int, config: ModelConfig, batch: bool = False) -> Call:
    """The same call with other token counts, and the most that they can cost."""
    call = replace(call, input_tokens=input_tokens, output_tokens=output_tokens)
    return _priced(call, config, batch, 0, input_tokens if caches_on_request(config) else 0)


def _priced(call: Call, config: ModelConfig, batch: bool, cache_reads: int, cache_writes: int) -> Call:
    price_in, price_out = prices(config, call.input_tokens)
    read_rate, write_rate = cache_rates(config) if cache_reads or cache_writes else (1, 1)
    charged = (
        call.input_tokens + min(cache_reads, call.input_tokens) * (read_rate - 1) + cache_writes * (write_rate - 1)
    )
    usd = (charged * price_in + call.output_tokens * price_out) / 1e6
    return replace(call, usd=usd * _BATCH_DISCOUNT if batch else usd)


def estimate(request: Request, config: ModelConfig, batch: bool = False) -> Call:
    """The request's counted input, and a reply of the greatest length allowed."""
    call = Call(uuid.uuid4().hex, datetime.now(UTC), request.phase, config.model, 0, 0, 0.0, ok=False)
    return sized(call, request_tokens(request), request.max_output_tokens, config, batch)


def ceiling(call: Call, config: ModelConfig, batch: bool = False) -> Call:
    """An estimate, with room for the provider to count more input than we did."""
    preamble = _CLI_PREAMBLE if is_cli(config) else _PROVIDER_PREAMBLE
    return sized(call, math.ceil(call.input_tokens * _MARGIN) + preamble, call.output_tokens, config, batch)


def settled(call: Call, reply: Reply, config: ModelConfig, batch: bool = False) -> Call:
    """The call at the usage that the provider reported. Failing that, its own input and our count of the reply."""
    written = reply.output_tokens or (call.output_tokens if reply.incomplete else _message_tokens(reply.message))
    call = replace(call, input_tokens=reply.input_tokens or call.input_tokens, output_tokens=written, ok=True)
    return _priced(call, config, batch, reply.cache_reads, reply.cache_writes)
