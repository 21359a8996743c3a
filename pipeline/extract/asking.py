"""Asks the small model about each chunk of a session, and checks its replies."""

import hashlib
import os
import re
from collections.abc import Callable
from queue import SimpleQueue

from pydantic import ValidationError

from pipeline.config import Config
from pipeline.errors import UsageError
from pipeline.extract.candidates import SCHEMA, Answer, Candidate, UnreadSession
from pipeline.extract.digest import Chunk, chunks
from pipeline.models.base import Message, Model, ModelError, Overflow, Reply, Request
from pipeline.models.meter import largest_input
from pipeline.run.state import load_prompt
from pipeline.text.redact import redact
from pipeline.text.tokens import count_tokens

# Small models miss a lone sentence in more text than this, whatever their window.
LARGEST_CHUNK = 32_000
SMALLEST_CHUNK = 400
MOST_MEMORIES = 100

Deferral = Callable[[dict[str, Request], UnreadSession], None]
"""Is offered a session's unanswered requests, and raises to have them answered some other time."""


def _unwrapped(content: str) -> str:
    """The JSON of a reply that may have thoughts or a sentence before it, and a fence around it."""
    text = content.strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    fence = None if text.startswith("{") else re.search(r"```\w*", text)
    return text[fence.end() :].rsplit("```", 1)[0] if fence else text


def parse_answer(reply: Reply) -> str:
    """The reply as checked JSON without secrets. Anything else is a failure, never "nothing to keep"."""
    if reply.incomplete:
        raise ModelError(f"the model's answer is not whole: {reply.incomplete}")
    text = _unwrapped(reply.message.content)
    try:
        answer = Answer.model_validate_json(text.encode("utf-8", "replace"))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise ModelError(f"the model's answer is not the JSON asked for: {where} {problem['msg']}") from None
    memories = [m.model_copy(update={"text": redact(m.text), "quote": redact(m.quote)}) for m in answer.memories]
    return Answer(memories=memories[:MOST_MEMORIES]).model_dump_json()


def _halves(chunk: Chunk) -> tuple[Chunk, Chunk]:
    text = "\n".join(chunk.lines)
    middle = len(text) // 2
    cut = text.rfind("\n[", middle // 2, middle + middle // 2)
    first, second = (text[:cut], text[cut + 1 :]) if cut > 0 else (text[: middle + 80], f"[…] {text[middle - 80 :]}")
    return Chunk(chunk.header, (first,)), Chunk(chunk.header, (second,))


class Asker:
    """An Extractor that may be called from several threads."""

    def __init__(self, model: Model, settings: Config, answers: dict[str, str], defer: Deferral | None = None) -> None:
        config = settings.extract
        self.model, self.answers, self.defer = model, answers, defer
        self.prompt = load_prompt(config, "extract")
        self.fresh: SimpleQueue[tuple[str, str, str]] = SimpleQueue()
        """Answers to be stored, so that a long session can go on where it stopped."""
        self.output = min(config.max_output_tokens, model.window // 4)
        # Other models' tokenizers can count a fifth more than ours.
        self.room = min(LARGEST_CHUNK, int((model.window - self.output) * 0.8) - count_tokens(self.prompt) - 150)
        self.too_long = float("inf")
        if self.room < SMALLEST_CHUNK // 2:
            raise UsageError(f"The Phase 1 prompt leaves no room in {model.name}'s window", "Raise context_tokens.")
        self.room = min(self.room, max(largest_input(settings.budget, config), 2 * SMALLEST_CHUNK))

    def chunks(self, unread: UnreadSession) -> list[Chunk]:
        return chunks(unread.earlier, unread.turns, redact(os.path.basename(unread.root or "unknown")), self.room)

    def request(self, chunk: Chunk) -> Request:
        return Request("extract", (Message("system", self.prompt), Message("user", chunk.text)), self.output, SCHEMA)

    def key(self, chunk: Chunk, unread: UnreadSession) -> str:
        return hashlib.sha256("\0".join((unread.uid, self.model.name, self.prompt, chunk.text)).encode()).hexdigest()[
            :40
        ]

    def _ask(self, chunk: Chunk) -> list[Candidate]:
        size = len(chunk.text.encode())
        if size < self.too_long:
            try:
                return Answer.model_validate_json(parse_answer(self.model.complete(self.request(chunk)))).memories
            except Overflow:
                if len(chunk.text) < SMALLEST_CHUNK:
                    raise
                self.too_long = min(self.too_long, max(size * 0.9, 4 * SMALLEST_CHUNK))
        return [candidate for half in _halves(chunk) for candidate in self._ask(half)]

    def __call__(self, unread: UnreadSession) -> list[Candidate]:
        parts = {self.key(chunk, unread): chunk for chunk in self.chunks(unread)}
        missing = {key: chunk for key, chunk in parts.items() if key not in self.answers}
        if self.defer and missing:
            self.defer({key: self.request(chunk) for key, chunk in missing.items()}, unread)
        for key, chunk in missing.items():
            self.answers[key] = Answer(memories=self._ask(chunk)).model_dump_json()
            if len(parts) > 1:
                self.fresh.put((key, unread.uid, self.answers[key]))
        return [candidate for key in parts for candidate in Answer.model_validate_json(self.answers[key]).memories]
