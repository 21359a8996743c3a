"""GitHub Copilot CLI. The hooks import this module, so it imports almost nothing."""

import os
import re

from pipeline.agents import agent_folder
from pipeline.agents.files import tail
from pipeline.agents.hook_event import (
    FAILURE,
    OPENING,
    PLAIN_CITING,
    PROMPT,
    START,
    SUBAGENT,
    HookEvent,
    cwd_of,
    text_field,
)

TITLE = "Copilot CLI"
HOME_VARIABLES: tuple[str, ...] = ("COPILOT_HOME",)
SHELL_VARIABLES: tuple[str, ...] = ("COPILOT_CLI",)
CITING, CITATION = PLAIN_CITING, ""
MOST_BYTES = 120_000

_FAILED = r"exit code -?[1-9]\d*>\s*\Z"
_NOT_TYPED = ("The user explicitly invoked the ", "<system_notification>")
_SUMMARY = f"{OPENING}>\\n".encode()
_LONGEST_CONTEXT = 50_000_000


def folder() -> str:
    return os.environ.get("COPILOT_HOME") or "~/.copilot"


def _holds_summary(session: str) -> bool:
    """Whether a prompt since the last compaction came with the summary. An undo takes prompts out of the file."""
    for line in reversed(tail(os.path.join(session, "events.jsonl"), _LONGEST_CONTEXT).splitlines()):
        if b'"agentId":' in line:
            continue
        if line.startswith(b'{"type":"session.compaction_complete","data":{"success":true'):
            return False
        if line.startswith(b'{"type":"user.message"') and _SUMMARY in line:
            return True
    return False


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    """Its calls name no event, so each is told by its fields."""
    cwd, id_, subagent = cwd_of(payload), text_field(payload, "sessionId"), text_field(payload, "agentId")
    if "toolName" in payload:
        output = text_field(payload, "toolResult", "textResultForLlm")
        if payload["toolName"] != "bash" or not re.search(_FAILED, output):
            return None
        return HookEvent(FAILURE, cwd, id_, text=output, command=text_field(payload, "toolArgs", "command"))
    if subagent or "agentName" in payload:
        # A subagent's prompt is its parent's writing.
        return None if "prompt" in payload else HookEvent(SUBAGENT, cwd, subagent)
    # An undo or a compaction drops what the start hook gave, unseen. What came with a prompt can be looked up, so
    # the summary waits for the first prompt wherever there is a transcript to look in.
    session = str(agent_folder("copilot") / "session-state" / id_)
    recorded = bool(id_) and os.path.isdir(session)
    if "prompt" not in payload:
        return None if recorded else HookEvent(START, cwd, id_)
    prompt = text_field(payload, "prompt")
    typed = "" if prompt.startswith(_NOT_TYPED) else prompt
    return HookEvent(PROMPT, cwd, id_, text=typed, lacks_summary=recorded and not _holds_summary(session))


def hook_answer(event: HookEvent, text: str) -> dict[str, object]:
    return {"additionalContext": text}
