"""Follows the prompts that were typed while Claude Code was busy. Older versions keep them nowhere else."""

from collections import deque
from contextlib import suppress

from pipeline.transcripts.builder import SessionBuilder
from pipeline.transcripts.prompt import split_prompt
from pipeline.transcripts.values import Record, part_text, parts, string

_LONGEST = 200


class PromptQueue:
    def __init__(self, builder: SessionBuilder) -> None:
        self._builder = builder
        self._waiting: deque[list[str]] = deque(maxlen=_LONGEST)
        self._dequeued: list[str] = []
        self._added: dict[str, str] = {}
        """The key of each turn that came from the queue, and what was typed in its prompt."""
        self._attached: set[str] = set()

    def apply(self, record: Record, headless: bool) -> None:
        operation = record.get("operation")
        texts = [text for part in parts(record.get("content")) if (text := part_text(part))]
        if operation == "enqueue":
            self._waiting.append(texts)
        elif operation == "popAll":
            # The person takes back all that they typed, whatever the record lists. Notifications stay.
            self._waiting = deque((left for left in self._waiting if self._is_notification(left)), _LONGEST)
        else:
            if texts:
                self._leave(texts)
            elif self._waiting:
                texts = self._waiting.popleft()
            if operation == "dequeue":
                self._dequeued = texts
            elif operation == "remove" and record.get("reason") in (None, "absorbed_mid_turn"):
                self._add(texts, record, headless)

    def sent(self, texts: list[str]) -> None:
        """A prompt has a record of its own. This also puts right a queue that a crash left something in."""
        if texts != self._dequeued:
            self._leave(texts)
        self._dequeued = []

    def attached(self, texts: list[str]) -> None:
        """Newer versions save the prompt again, with its origin, and that copy is the one to keep."""
        self._attached.add(self._typed(texts))

    def drop_copies(self) -> None:
        turns = self._builder.turns
        turns[:] = [turn for turn in turns if self._added.get(turn.key) not in self._attached]

    def _add(self, texts: list[str], record: Record, headless: bool) -> None:
        builder, start = self._builder, len(self._builder.turns)
        builder.clock(record.get("timestamp"))
        builder.prompt_parts(texts, f"queued:{string(record.get('timestamp')) or builder.id}", headless=headless)
        self._added |= dict.fromkeys((turn.key for turn in builder.turns[start:]), self._typed(texts))

    def _leave(self, texts: list[str]) -> None:
        with suppress(ValueError):
            self._waiting.remove(texts)

    def _is_notification(self, texts: list[str]) -> bool:
        return bool(texts) and texts[0].lstrip().startswith(self._builder.markup.reports)

    def _typed(self, texts: list[str]) -> str:
        return split_prompt("\n".join(texts), self._builder.markup).typed
