"""Asks the small model about each chunk of a session, and checks its replies."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from pydantic import ValidationError

from pipeline.config import Config, load_prompt
from pipeline.errors import UsageError
from pipeline.extract.candidates import SCHEMA, Answer, Candidate, UnreadSession
from pipeline.extract.digest import Chunk, chunks
from pipeline.extract.hints import with_hints
from pipeline.models.base import Message, Model, ModelError, Overflow, Reply, Request
from pipeline.models.chat_completions import CUT_OFF
from pipeline.models.meter import largest_input
from pipeline.text.clean import encodable
from pipeline.text.redact import redact
from pipeline.text.tokens import count_tokens

# Small models miss a lone sentence in more text than this, whatever their window.
LARGEST_CHUNK = 32_000
SMALLEST_CHUNK = 400
MOST_MEMORIES = 100
_THOUGHTS = r"[\w:]*(?:think|thought|reasoning)\w*"
_THOUGHTS_END = re.compile(rf"[<\[◁]/{_THOUGHTS}[>\]▷]", re.IGNORECASE)
_DOUBT = re.compile(rf'[<\[◁]/?{_THOUGHTS}[>\]▷]|"memories"\s*:', re.IGNORECASE)
_OTHER_MODEL = "If that goes on, choose a larger model, or a server with structured output."

Deferral = Callable[[dict[str, Request], UnreadSession], None]
"""Is offered a session's unanswered requests, and raises to have them answered some other time."""


def _final_answer(text: str) -> dict[str, Any] | None:
    """Thoughts may hold drafts, so the answer either ends the reply or is the only one outside them."""
    decoder, answer, before, end = json.JSONDecoder(strict=False), None, "", 0
    for opening in re.finditer(r'\{\s*"', text):
        with suppress(ValueError, RecursionError):
            value, value_end = decoder.raw_decode(text, opening.start())
            if "memories" in value and opening.start() >= end:
                # Only the key of an earlier answer stays, since its strings may quote a tag.
                before += ('"memories":' if answer else "") + text[end : opening.start()]
                answer, end = value, value_end
    ends_the_reply = not _THOUGHTS_END.sub("", text[end:]).strip("` \t\r\n")
    return answer if ends_the_reply or not _DOUBT.search(_THOUGHTS_END.split(before)[-1] + text[end:]) else None


def parse_answer(reply: Reply) -> Answer:
    """The reply, checked and without secrets. Anything else is a failure, never "nothing to keep"."""
    if reply.incomplete:
        fix = "Raise max_output_tokens under [extract], or lower the effort." if reply.incomplete == CUT_OFF else ""
        raise ModelError(f"the model's answer is not whole: {reply.incomplete}", fix)
    cause = "the model's answer is not the JSON asked for"
    if (value := _final_answer(reply.message.content)) is None:
        # Its words stay out of the message, which is logged: they may repeat what a purge has erased.
        raise ModelError(f"{cause}: it does not end in one whole object with `memories`", _OTHER_MODEL)
    try:
        answer = Answer.model_validate_json(encodable(json.dumps(value, ensure_ascii=False)))
    except ValidationError as error:
        problem = error.errors()[0]
        raise ModelError(f"{cause}: {'.'.join(map(str, problem['loc']))} {problem['msg']}", _OTHER_MODEL) from None
    memories = [m.model_copy(update={"text": redact(m.text), "quote": redact(m.quote)}) for m in answer.memories]
    return Answer(memories=memories[:MOST_MEMORIES])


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
        project = redact(os.path.basename(unread.root or "unknown"))
        return with_hints(unread, chunks(unread.earlier, unread.turns, project, self.room, unread.failures), self.room)

    def request(self, chunk: Chunk) -> Request:
        return Request("extract", (Message("system", self.prompt), Message("user", chunk.text)), self.output, SCHEMA)

    def key(self, chunk: Chunk, unread: UnreadSession) -> str:
        """Hints are no part of it, or an answer that was paid for could be lost while it waits."""
        parts = (unread.uid, self.model.name, self.prompt, Chunk(chunk.header, chunk.lines).text)
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:40]

    def ask(self, chunk: Chunk) -> list[Candidate]:
        size = len(chunk.text.encode())
        if size < self.too_long:
            try:
                return parse_answer(self.model.complete(self.request(chunk))).memories
            except Overflow:
                if len(chunk.text) < SMALLEST_CHUNK:
                    raise
                self.too_long = min(self.too_long, max(size * 0.9, 4 * SMALLEST_CHUNK))
        return [candidate for half in _halves(chunk) for candidate in self.ask(half)]

    def __call__(self, unread: UnreadSession) -> list[Candidate]:
        parts = {self.key(chunk, unread): chunk for chunk in self.chunks(unread)}
        missing = {key: chunk for key, chunk in parts.items() if key not in self.answers}
        if self.defer and missing:
            self.defer({key: self.request(chunk) for key, chunk in missing.items()}, unread)
        for key, chunk in missing.items():
            self.answers[key] = Answer(memories=self.ask(chunk)).model_dump_json()
            if len(parts) > 1:
                self.fresh.put((key, unread.uid, self.answers[key]))
        return [candidate for key in parts for candidate in Answer.model_validate_json(self.answers[key]).memories]
