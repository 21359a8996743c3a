"""Claude Code. The hooks import this module, so it imports almost nothing."""

import os

from pipeline.agents.hook_event import START, HookEvent, additional_context, text_field
from pipeline.agents.places import loaded_by_agent

TITLE = "Claude Code"
HOME_VARIABLES: tuple[str, ...] = ("CLAUDE_CONFIG_DIR",)
SHELL_VARIABLES: tuple[str, ...] = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT")
CITING = (
    "When a note shapes your reply, wrap that sentence in its id, or the note expires: "
    '<cc-memory filenames="m:ID">sentence</cc-memory>\n'
)
# Past 10,000 characters it shows only a preview.
MOST_BYTES = 9_600


def folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    cwd = os.path.abspath(text_field(payload, "cwd"))
    return HookEvent(
        START, cwd, text_field(payload, "session_id"), name="SessionStart", loaded=loaded_by_agent("claude", cwd)
    )


hook_answer = additional_context
