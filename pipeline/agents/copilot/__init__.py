"""GitHub Copilot CLI. The hooks import this module, so it imports almost nothing."""

import os
import re

from pipeline.agents import agent_folder
from pipeline.agents.files import record, tail
from pipeline.agents.hook_event import (
    AFTER,
    BEFORE,
    FAILURE,
    FINISHING,
    OPENING,
    PLAIN_CITING,
    PROMPT,
    START,
    SUBAGENT,
    HookEvent,
    cwd_of,
    field,
    text_field,
)
from pipeline.home.project import project_root

TITLE = "Copilot CLI"
HOME_VARIABLES: tuple[str, ...] = ("COPILOT_HOME",)
SHELL_VARIABLES: tuple[str, ...] = ("COPILOT_CLI",)
CITING, CITATION = PLAIN_CITING, ""
MOST_BYTES = 120_000
SHELL_TOOLS: tuple[str, ...] = ("bash",)
EDIT_TOOLS: tuple[str, ...] = ("create", "edit", "apply_patch")
READS_ANYWHERE = False

_FAILED = r"exit code -?[1-9]\d*>\s*\Z"
_NOT_TYPED = ("The user explicitly invoked the ", "<system_notification>")
_SUMMARY = f"{OPENING}>\\n"
_COMPACTED = b'{"type":"session.compaction_complete","data":{"success":true'
_PLACED = tuple(f'{{"type":"session.{name}"'.encode() for name in ("start", "resume", "context_changed"))
_WITH_CONTEXT = (b'{"type":"user.message"', b'{"type":"tool.execution_complete"')
_LONGEST_CONTEXT = 50_000_000


def folder() -> str:
    return os.environ.get("COPILOT_HOME") or "~/.copilot"


def _given(session: str) -> str:
    """The events with text of ours since the last compaction or change of project. An undo takes them out."""
    given: list[bytes] = []
    project = ""
    for line in tail(os.path.join(session, "events.jsonl"), _LONGEST_CONTEXT).splitlines():
        if not line.startswith((_COMPACTED, *_PLACED, *_WITH_CONTEXT)) or b'"agentId":' in line:
            continue
        if line.startswith(_PLACED):
            # A change of branch is such an event too.
            data, before = field(record(line), "data"), project
            project = project_root(text_field(data, "cwd") or text_field(data, "context", "cwd") or before)
            given = given if before in ("", project) else []
        elif line.startswith(_COMPACTED):
            given = []
        elif OPENING.encode() in line:
            given.append(line)
    return b"".join(given).decode(errors="replace")


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    """Its calls name no event, so each is told by its fields."""
    cwd, id_, subagent = cwd_of(payload), text_field(payload, "sessionId"), text_field(payload, "agentId")
    if "toolName" in payload:
        output = text_field(payload, "toolResult", "textResultForLlm")
        tool, arguments = text_field(payload, "toolName"), payload.get("toolArgs")
        if tool in SHELL_TOOLS and re.search(_FAILED, output):
            return HookEvent(FAILURE, cwd, id_, text=output, command=text_field(arguments, "command"))
        return HookEvent(AFTER if "toolResult" in payload else BEFORE, cwd, id_, tool=tool, arguments=arguments)
    if "stopReason" in payload or "stop_hook_active" in payload:
        return None if subagent or payload.get("stop_hook_active") else HookEvent(FINISHING, cwd, id_)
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
    event = HookEvent(PROMPT, cwd, id_, text=typed)
    return event.holding(_given(session), _SUMMARY) if recorded else event


def hook_answer(event: HookEvent, text: str) -> dict[str, object]:
    if event.moment == BEFORE:
        return {"permissionDecision": "deny", "permissionDecisionReason": text}
    return {"decision": "block", "reason": text} if event.moment == FINISHING else {"additionalContext": text}
