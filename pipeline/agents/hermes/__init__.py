"""Hermes. The hooks import this module, so it imports almost nothing."""

import os

from pipeline.agents import agent_folder
from pipeline.agents.files import read
from pipeline.agents.hook_event import (
    OPENING,
    PLAIN_CITING,
    PROMPT,
    START,
    SUBAGENT,
    SUMMARY_OPENING,
    HookEvent,
    cwd_of,
    field,
    plain_context,
    plugin_event,
    text_field,
)

TITLE = "Hermes"
HOME_VARIABLES: tuple[str, ...] = ("HERMES_HOME",)
SHELL_VARIABLES: tuple[str, ...] = ("HERMES_SESSION_ID", "HERMES_SESSION_KEY", "HERMES_INTERACTIVE")
CITING, CITATION = PLAIN_CITING, ""
# Past 10,000 characters it shows only a preview.
MOST_BYTES = 9_600

# Nobody types on these platforms, and Hermes starts them without its memory files.
_UNATTENDED = {"subagent": SUBAGENT, "cron": START}
_NOT_TYPED = ("[SYSTEM: ", "[System: ", "[IMPORTANT: Background process", "[ASYNC DELEGATION", "[Continuing toward ")


def folder() -> str:
    return os.environ.get("HERMES_HOME") or "~/.hermes"


def _given(history: object) -> str:
    """What the hook has added to the turns that are still in the conversation."""
    sent = (text_field(message, "api_content") for message in (history if isinstance(history, list) else ()))
    return "".join(text[text.index(OPENING) :] for text in sent if OPENING in text)


def _prompt(message: object) -> str:
    """A message with an image is a list of parts."""
    text = "\n".join(text_field(part, "text") for part in message) if isinstance(message, list) else message
    return text if isinstance(text, str) and not text.lstrip().startswith(_NOT_TYPED) else ""


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    """One hook runs on every turn, and Hermes resends what it added until a compaction drops it."""
    if "moment" in payload:
        return plugin_event(payload)
    cwd, conversation = cwd_of(payload), text_field(payload, "session_id")
    given = _given(field(payload, "extra", "conversation_history"))
    lacks_summary = SUMMARY_OPENING not in given
    if moment := _UNATTENDED.get(text_field(payload, "extra", "platform")):
        return HookEvent(moment, cwd, conversation) if lacks_summary else None
    prompt = _prompt(field(payload, "extra", "user_message"))
    if not (prompt or lacks_summary):
        return None
    files = (read(agent_folder("hermes") / "memories" / name) or "" for name in ("MEMORY.md", "USER.md"))
    loaded = "\n".join([*files, given])
    moment = PROMPT if prompt else START
    return HookEvent(moment, cwd, conversation, text=prompt, lacks_summary=lacks_summary, loaded=loaded)


hook_answer = plain_context
