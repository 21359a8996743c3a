"""Claude Code. The hooks import this module, so it imports almost nothing."""

import os

from pipeline.agents import agent_folder
from pipeline.agents.claude.auto_memory import loaded_index
from pipeline.agents.hook_event import (
    FAILURE,
    PROMPT,
    START,
    SUBAGENT,
    HookEvent,
    additional_context,
    conversation_of,
    cwd_of,
    text_field,
)

TITLE = "Claude Code"
HOME_VARIABLES: tuple[str, ...] = ("CLAUDE_CONFIG_DIR",)
SHELL_VARIABLES: tuple[str, ...] = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT")
CITING = (
    "When a note shapes your reply, wrap that sentence in its id, or the note expires: "
    '<cc-memory filenames="m:ID">sentence</cc-memory>\n'
)
CITATION = r"<cc-memory\b(?:(?!</?cc-memory).){0,4000}</cc-memory>"
# Past 10,000 characters it shows only a preview.
MOST_BYTES = 9_600

EVENTS = {"SessionStart": START, "UserPromptSubmit": PROMPT, "PostToolUseFailure": FAILURE, "SubagentStart": SUBAGENT}
_NOT_TYPED = ("<task-notification", "<teammate-message", "<scheduled-task")


def folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    name, prompt = text_field(payload, "hook_event_name") or "SessionStart", text_field(payload, "prompt")
    if name not in EVENTS or prompt.lstrip().startswith(_NOT_TYPED) or payload.get("is_interrupt"):
        return None
    # A fork starts with a copy of its parent's context.
    if EVENTS[name] == SUBAGENT and payload.get("agent_type") == "fork":
        return None
    cwd = cwd_of(payload)
    return HookEvent(
        EVENTS[name],
        cwd,
        conversation_of(payload),
        name=name,
        text=prompt or text_field(payload, "error"),
        command=text_field(payload, "tool_input", "command"),
        loaded=loaded_index(agent_folder("claude"), cwd),
    )


hook_answer = additional_context
