"""Hermes. The hooks import this module, so it imports almost nothing."""

import os

from pipeline.agents.hook_event import START, HookEvent, field, text_field
from pipeline.agents.places import loaded_by_agent

TITLE = "Hermes"
HOME_VARIABLES: tuple[str, ...] = ("HERMES_HOME",)
SHELL_VARIABLES: tuple[str, ...] = ("HERMES_SESSION_ID", "HERMES_SESSION_KEY", "HERMES_INTERACTIVE")
CITING = "When a note shapes your reply, cite its id as [m:ID], or the note expires.\n"
# Past 10,000 characters it shows only a preview.
MOST_BYTES = 9_600


def folder() -> str:
    return os.environ.get("HERMES_HOME") or "~/.hermes"


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    """Hermes calls on every turn, and resends what a hook added until a compaction drops it."""
    history = field(payload, "extra", "conversation_history")
    if isinstance(history, list) and any("<nightcap-memory>\n" in text_field(m, "api_content") for m in history):
        return None
    cwd = os.path.abspath(text_field(payload, "cwd"))
    # Hermes starts these without its memory files.
    unaided = field(payload, "extra", "platform") in ("subagent", "cron")
    return HookEvent(
        START, cwd, text_field(payload, "session_id"), loaded="" if unaided else loaded_by_agent("hermes", cwd)
    )


def hook_answer(event: HookEvent, text: str) -> dict[str, object]:
    return {"context": text}
