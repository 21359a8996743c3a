"""The tool loop in which the larger model edits the staged files."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.config import ConsolidateConfig
from pipeline.consolidate.briefing import Edit, Task, briefing
from pipeline.consolidate.staging import TOOLS, stage
from pipeline.job import load_prompt
from pipeline.memory import markdown
from pipeline.models.base import Message, Model, ModelError, Request
from pipeline.redact import redact
from pipeline.sandbox import Sandbox
from pipeline.tokens import count_tokens

MOST_CALLS_A_STEP = 100


def _within(messages: list[Message], room: int) -> tuple[Message, ...]:
    """The conversation, with the oldest tool results given up if it has outgrown the window."""
    sizes = [count_tokens(m.content + "".join(call.arguments for call in m.tool_calls)) + 10 for m in messages]
    for index, message in enumerate(messages):
        if sum(sizes) > room and message.role == "tool" and sizes[index] > 50:
            messages[index], sizes[index] = replace(message, content="(too long to keep: search instead)"), 20
    return tuple(messages)


@dataclass(frozen=True, slots=True)
class ModelEditor:
    model: Model
    config: ConsolidateConfig
    sandbox: Sandbox
    folder: Path

    def __call__(self, task: Task) -> Edit:
        messages = [Message("system", load_prompt(self.config, "consolidate")), Message("user", briefing(task))]
        output = min(self.config.max_output_tokens, self.model.window // 4)
        deadline = time.monotonic() + self.config.max_seconds
        with stage(self.folder, self.sandbox, redact(markdown.render(task.book)), task.summary) as staging:
            for step in range(self.config.max_steps):
                sent = _within(messages, int((self.model.window - output) * 0.8))
                reply = self.model.complete(Request("consolidate", sent, output, tools=TOOLS))
                calls = reply.message.tool_calls
                if not calls and step == 0:
                    cause = f" ({reply.incomplete})" if reply.incomplete else ""
                    raise ModelError(f"{self.model.name} made no tool call{cause}; some servers drop tools silently")
                if reply.incomplete:
                    raise ModelError(f"the model's answer is not whole: {reply.incomplete}")
                if not calls:
                    return Edit(markdown.bullets(staging.read("MEMORY.md")), staging.read("memory_summary.md"))
                if time.monotonic() > deadline or len(calls) > MOST_CALLS_A_STEP:
                    raise ModelError("the model passed its limit of time (max_seconds) or of calls in one step")
                messages += [reply.message, *(Message("tool", staging.call(c), tool_call_id=c.id) for c in calls)]
        raise ModelError(f"the model had not finished after max_steps ({self.config.max_steps})")
