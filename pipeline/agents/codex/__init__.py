"""Codex. The hooks import this module, so it imports almost nothing."""

import json
import os

from pipeline.agents.files import record, tail
from pipeline.agents.hook_event import (
    AFTER,
    AT_WORK,
    BEFORE,
    FAILURE,
    FINISHING,
    OPENING,
    PROMPT,
    START,
    SUBAGENT,
    HookEvent,
    conversation_of,
    cwd_of,
    field,
    shared_answer,
    text_field,
    work_event,
)

TITLE = "Codex"
HOME_VARIABLES: tuple[str, ...] = ("CODEX_HOME",)
SHELL_VARIABLES: tuple[str, ...] = ("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")
CITING = (
    "When a note shapes your reply, end the reply with its id, or the note expires: "
    "<oai-mem-citation><citation_entries>\nMEMORY.md:1-1|note=[m:ID]\n</citation_entries></oai-mem-citation>\n"
)
CITATION = r"<oai-mem-citation>(?:(?!</?oai-mem-citation>).){0,8000}"
# Past about 10,000 bytes it cuts the middle out.
MOST_BYTES = 9_600
SHELL_TOOLS: tuple[str, ...] = ("Bash",)
EDIT_TOOLS: tuple[str, ...] = ("apply_patch",)
READS_ANYWHERE = True

EVENTS = {"SessionStart": START, "UserPromptSubmit": PROMPT, "PostToolUse": FAILURE, "SubagentStart": SUBAGENT}
EVENTS |= {"PreToolUse": BEFORE, "Stop": FINISHING}
_NOT_TYPED = ("<heartbeat>", "<codex_delegation>", "<subagent_notification>", "Automation: ")
# An editor or the desktop app puts what it has open before the request.
_REQUEST_HEADINGS = ("## My request for Codex:", "## My request:")
_RECENT_BYTES, _LONGEST_CONTEXT = 2_000_000, 50_000_000


def folder() -> str:
    return os.environ.get("CODEX_HOME") or "~/.codex"


def _succeeded(payload: dict[str, object]) -> bool:
    """The call has no exit code, but the rollout has it by now. With none there, the output alone has to match."""
    id_ = text_field(payload, "tool_use_id")
    for line in reversed(tail(text_field(payload, "transcript_path"), _RECENT_BYTES).splitlines()):
        if b'"CommandExecution"' in line and json.dumps(id_).encode() in line and (item := record(line)):
            return field(item, "payload", "item", "exit_code") == 0
    return False


def _inherits_summary(payload: dict[str, object]) -> bool:
    """A subagent may start with a copy of its parent's turns, which its own rollout then holds."""
    return f'"text":"{OPENING}>\\n'.encode() in tail(text_field(payload, "transcript_path"), _LONGEST_CONTEXT)


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    name, prompt = text_field(payload, "hook_event_name") or "SessionStart", text_field(payload, "prompt")
    moment = EVENTS.get(name)
    if not moment or (moment == SUBAGENT and _inherits_summary(payload)):
        return None
    if moment in AT_WORK or (moment == FAILURE and (payload.get("tool_name") in EDIT_TOOLS or _succeeded(payload))):
        return work_event(AFTER if moment == FAILURE else moment, payload)
    # A subagent's prompt is its parent's writing.
    if moment == PROMPT and (payload.get("agent_id") or prompt.lstrip().startswith(_NOT_TYPED)):
        return None
    for heading in _REQUEST_HEADINGS:
        prompt = prompt.rpartition(f"\n{heading}")[2]
    return HookEvent(
        moment,
        cwd_of(payload),
        conversation_of(payload),
        name=name,
        text=prompt or text_field(payload, "tool_response"),
        command=text_field(payload, "tool_input", "command"),
    )


hook_answer = shared_answer
