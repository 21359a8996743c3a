"""Keeps model answers in the OpenAI Batch format, answers requests from them, and lists those that have none."""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline import models
from pipeline.config import ModelConfig
from pipeline.consolidate.briefing import GLOBAL_OPENING
from pipeline.errors import UsageError
from pipeline.home.paths import write_file
from pipeline.models import catalog
from pipeline.models.base import Message, Model, ModelError, Reply, Request
from pipeline.models.chat_completions import CUT_OFF, chat_body, parse_completion
from pipeline.models.meter import Meter
from pipeline.text.clean import decode


def key_of(request: Request, config: ModelConfig) -> str:
    """The same for the same question to the same model, whatever the server or the room left for the reply."""
    body = {name: value for name, value in chat_body(request, config).items() if not name.startswith("max_")}
    return f"{request.phase}-{hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:20]}"


def _completion(reply: Reply) -> dict[str, Any]:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in reply.message.tool_calls
    ]
    message = {"role": "assistant", "content": reply.message.content, "tool_calls": calls}
    finish = {None: "stop", CUT_OFF: "length"}.get(reply.incomplete, "content_filter")
    return {
        "choices": [{"message": (reply.message.provider_fields or {}) | message, "finish_reason": finish}],
        "usage": {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens},
    }


def _answer(line: str) -> tuple[str, Reply | None]:
    """No reply for a request that the batch did not complete, so that it is asked again."""
    record = json.loads(line)
    if "response" not in record and "error" not in record:
        raise ValueError("it has no `response`")
    response = record.get("response") or {}
    done = response and response.get("status_code", 200) == 200
    return str(record["custom_id"]), parse_completion(response["body"]) if done else None


class Recording:
    """Thread-safe. Of two answers to one request, the one in the later file counts."""

    def __init__(self, path: Path, imported: Sequence[Path] = ()) -> None:
        self.path = path
        self.answers: dict[str, Reply] = {}
        self.wanted: dict[str, dict[str, Any]] = {}
        self._lock = threading.Lock()
        self._asking: dict[str, threading.Lock] = {}
        if path.exists():
            self._read(path)
        for file in imported:
            self._read(file)

    def _read(self, path: Path) -> None:
        try:
            lines = decode(path.read_bytes()).split("\n")
        except OSError as error:
            raise UsageError(f"The answers in {path} cannot be read: {error.strerror}.") from error
        for number, line in enumerate(lines, 1):
            try:
                key, reply = _answer(line) if line.strip() else ("", None)
            except (ValueError, LookupError, TypeError, AttributeError, ModelError) as error:
                # A killed run may leave a torn line in our own file.
                if path == self.path:
                    continue
                raise UsageError(
                    f"Line {number} of {path} is not OpenAI Batch output, which has `custom_id` and a chat completion "
                    f"in `response.body`: {error}",
                    "Mend or remove the line.",
                ) from error
            if reply:
                self.answers[key] = reply

    def record(self, key: str, ask: Callable[[], Reply]) -> Reply:
        """Variants that share a request share one call, and so one answer."""
        with self._asking.setdefault(key, threading.Lock()):
            if key not in self.answers:
                body = _completion(ask())
                line = json.dumps({"custom_id": key, "response": {"status_code": 200, "body": body}})
                with self._lock, open(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w") as file:
                    file.write(f"{line}\n")
                self.answers[key] = parse_completion(body)
            return self.answers[key]

    def want(self, request: Request, config: ModelConfig) -> None:
        if (key := key_of(request, config)) not in self.answers:
            self.wanted[key] = chat_body(request, config)

    def export(self, path: Path) -> None:
        """In the order of their ids, which says nothing about cases or labels."""
        lines = (
            json.dumps({"custom_id": id_, "method": "POST", "url": "/v1/chat/completions", "body": body}) + "\n"
            for id_, body in sorted(self.wanted.items())
        )
        write_file(path, "".join(lines).encode())


class Missing(ModelError):
    """No answer is recorded, and no call may be made."""

    free = True


def _has_just_written(request: Request) -> bool:
    last = max(index for index, message in enumerate(request.messages) if message.role != "tool")
    calls, results = request.messages[last].tool_calls, request.messages[last + 1 :]
    return bool(calls) and calls[-1].name in ("edit", "write") and not any(r.content[:5] == "error" for r in results)


@dataclass(slots=True)
class RecordedModels:
    recording: Recording
    meter: Meter | None
    """Holds real calls to the day's budget. None when no call may be made."""
    looking_ahead: bool = False
    """Suppose that Phase 2 stops once it has written, to learn what would be asked next. Never scored."""
    missing: set[str] = field(default_factory=set)
    unsettled: bool = False
    """A missing answer would change the Phase 2 requests from here on."""
    could_look_ahead: bool = False

    def open(self, config: ModelConfig, attempts: int) -> Model:
        return _RecordedModel(self, config.model_copy(update={"attempts": attempts}))

    def complete(self, request: Request, config: ModelConfig) -> Reply:
        key = key_of(request, config)
        if meter := self.meter:
            return self.recording.record(key, lambda: meter.wrap(models.open_model(config), config).complete(request))
        if key in self.recording.answers:
            return self.recording.answers[key]
        if request.phase == "extract" or not self.unsettled:
            self.recording.want(request, config)
            if _has_just_written(request):
                self.could_look_ahead = True
                if self.looking_ahead:
                    return Reply(Message("assistant", ""))
        self.missing.add(key)
        # A project's request shows the global entries; no scope's request shows another project's.
        self.unsettled |= request.phase == "extract" or request.messages[1].content.startswith(GLOBAL_OPENING)
        raise Missing("no answer is recorded for the request")

    def end_run(self) -> None:
        self.unsettled |= bool(self.missing)


class _RecordedModel(catalog.Configured):
    def __init__(self, recorded: RecordedModels, config: ModelConfig) -> None:
        super().__init__(config)
        self.recorded = recorded

    def complete(self, request: Request) -> Reply:
        return self.recorded.complete(request, self.config)
