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
SHELL_TOOLS: tuple[str, ...] = ("terminal",)
EDIT_TOOLS: tuple[str, ...] = ("write_file", "patch")
READS_ANYWHERE = True
SKILLS = ""

# Nobody types on these platforms, and Hermes starts them without its memory files.
_UNATTENDED = {"subagent": SUBAGENT, "cron": START}
_NOT_TYPED = ("[SYSTEM: ", "[System: ", "[IMPORTANT: Background process", "[ASYNC DELEGATION", "[Continuing toward ")


def folder() -> str:
    return os.environ.get("HERMES_HOME") or "~/.hermes"


def _given(history: list[object]) -> str:
    """What we have added to the turns and the failed commands that are still in the conversation."""
    sent = (text_field(m, "content" if field(m, "role") == "tool" else "api_content") for m in history)
    return "".join(text[text.index(OPENING) :] for text in sent if OPENING in text)


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    """One call is made on every turn, and Hermes resends what it added until a compaction or an undo drops it."""
    if "moment" in payload:
        return plugin_event(payload)
    cwd, conversation = cwd_of(payload), text_field(payload, "session_id")
    history = found if isinstance(found := field(payload, "extra", "conversation_history"), list) else []
    message, last = field(payload, "extra", "user_message"), history[-1] if history else None
    # A message with an image is a list of parts, and Hermes drops what is added to it.
    if isinstance(message, list) or isinstance(field(last, "content"), list):
        return None
    given = _given(history)
    lacks_summary = SUMMARY_OPENING not in given
    if moment := _UNATTENDED.get(text_field(payload, "extra", "platform")):
        return HookEvent(moment, cwd, conversation) if lacks_summary else None
    prompt = message if isinstance(message, str) and not message.lstrip().startswith(_NOT_TYPED) else ""
    if not (prompt or lacks_summary):
        return None
    files = (read(agent_folder("hermes") / "memories" / name) or "" for name in ("MEMORY.md", "USER.md"))
    loaded = "\n".join([*files, given])
    event = HookEvent(
        PROMPT if prompt else START, cwd, conversation, text=prompt, lacks_summary=lacks_summary, loaded=loaded
    )
    # A history that ends in this prompt is the whole of it.
    return event.holding(loaded) if field(last, "role") == "user" else event


hook_answer = plain_context
