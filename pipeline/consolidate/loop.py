"""The tool loop in which the larger model edits the staged files."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.config import ConsolidateConfig, load_prompt
from pipeline.consolidate.briefing import EditRequest, StagedEdit, briefing
from pipeline.consolidate.staging import TOOLS, Staging, stage
from pipeline.memory import markdown
from pipeline.memory.entry import Entry
from pipeline.models.base import Message, Model, ModelError, OverBudget, Request
from pipeline.models.call import request_tokens
from pipeline.sandbox.launch import Sandbox
from pipeline.text.redact import redact
from pipeline.text.tokens import count_tokens

RAWS_A_REQUEST, USUAL_STEPS, MOST_CALLS_A_STEP, MOST_REFUSALS = 25, 3, 100, 25


def _within(messages: list[Message], room: int) -> tuple[Message, ...]:
    """The conversation, with the oldest tool results given up if it has outgrown the window."""
    sizes = [count_tokens(m.content + "".join(call.arguments for call in m.tool_calls)) + 10 for m in messages]
    for index, message in enumerate(messages):
        if sum(sizes) > room and message.role == "tool" and sizes[index] > 50:
            messages[index], sizes[index] = replace(message, content="(too long to keep: search instead)"), 20
    return tuple(messages)


def _first_request(task: EditRequest, config: ConsolidateConfig) -> Request:
    """Its output is what is expected: the model copies each raw memory out, and reads its copy in the next step."""
    prompt, brief = task.opening or (load_prompt(config, "consolidate"), briefing(task))
    messages = (Message("system", prompt), Message("user", brief))
    return Request("consolidate", messages, count_tokens("\n".join(map(markdown.line, task.raws))), tools=TOOLS)


def expected_requests(task: EditRequest, config: ConsolidateConfig) -> Iterator[Request]:
    """For an estimate: each batch takes one edit and one closing word."""
    for start in range(0, len(task.raws), RAWS_A_REQUEST):
        request = _first_request(replace(task, raws=task.raws[start : start + RAWS_A_REQUEST]), config)
        yield from (request, replace(request, max_output_tokens=10))


def _staged(raws: Sequence[Entry], staging: Staging) -> StagedEdit:
    return StagedEdit(raws, markdown.bullets(staging.read("MEMORY.md")), staging.read("memory_summary.md"))


def _with_refusals(result: str, refusals: Sequence[str]) -> str:
    if not refusals:
        return result
    listed = [f"- {text}." for text in refusals[:MOST_REFUSALS]]
    return "\n".join(["error: the rest is accepted, but not these. Mend their lines with edit.", *listed, result])


@dataclass(frozen=True, slots=True)
class ModelEditor:
    model: Model
    config: ConsolidateConfig
    sandbox: Sandbox
    folder: Path
    affords: Callable[[Request, int], bool]
    """Whether today's budget covers so many requests of this size."""

    @property
    def _output(self) -> int:
        return min(self.config.max_output_tokens, self.model.window // 4)

    @property
    def _room(self) -> int:
        return int((self.model.window - self._output) * 0.8)

    def _opening(self, task: EditRequest) -> tuple[EditRequest, list[Message]]:
        """As many raw memories as the window and the budget leave room to finish."""
        count = RAWS_A_REQUEST
        while True:
            request = _first_request(part := replace(task, raws=task.raws[:count]), self.config)
            copied = request.max_output_tokens
            fits = copied <= self._output / 2 and request_tokens(request) + copied <= self._room
            if len(part.raws) <= 1 or (fits and self.affords(request, USUAL_STEPS)):
                return part, list(request.messages)
            count = len(part.raws) // 2

    def _converse(self, task: EditRequest, messages: list[Message], staging: Staging) -> None:
        told: set[str] = set()
        deadline = time.monotonic() + self.config.max_seconds
        for step in range(self.config.max_steps):
            reply = self.model.complete(
                Request("consolidate", _within(messages, self._room), self._output, tools=TOOLS)
            )
            calls = reply.message.tool_calls
            if not calls and step == 0:
                cause = f" ({reply.incomplete})" if reply.incomplete else ""
                raise ModelError(f"{self.model.name} made no tool call{cause}; some servers drop tools silently")
            if reply.incomplete:
                raise ModelError(f"the model's answer is not whole: {reply.incomplete}")
            if not calls:
                return
            if time.monotonic() > deadline or len(calls) > MOST_CALLS_A_STEP:
                raise ModelError("the model passed its limit of time (max_seconds) or of calls in one step")
            results = [staging.call(call) for call in calls]
            if any(call.name in ("edit", "write") for call in calls):
                # Each refusal is told once, so that a model that cannot mend it does not go round in circles.
                refusals = [text for text in task.judge(_staged(task.raws, staging)).refusals if text not in told]
                told.update(refusals)
                results[-1] = _with_refusals(results[-1], refusals)
            messages.append(reply.message)
            messages += (Message("tool", text, tool_call_id=c.id) for c, text in zip(calls, results, strict=True))
        raise ModelError(f"the model had not finished after max_steps ({self.config.max_steps})")

    def __call__(self, task: EditRequest) -> StagedEdit:
        task, messages = self._opening(task)
        raws, document = task.raws, redact(markdown.render(task.memory))
        with stage(self.folder, self.sandbox, document, task.summary) as staging:
            try:
                self._converse(task, messages, staging)
            except OverBudget:
                # What it has filed so far is paid for, and passes the same gate.
                filed = {id_ for bullet in _staged(raws, staging).bullets for id_ in (bullet.id, *bullet.sources)}
                untouched = staging.read("MEMORY.md") == document
                if untouched or not (raws := [raw for raw in raws if raw.id in filed]):
                    raise
            return _staged(raws, staging)
