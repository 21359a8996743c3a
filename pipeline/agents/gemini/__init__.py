"""Gemini CLI. The hooks import this module, so it imports almost nothing."""

import os
import re

from pipeline.agents.files import record
from pipeline.agents.hook_event import (
    AFTER,
    AT_WORK,
    BEFORE,
    FAILURE,
    FINISHING,
    OPENING,
    PLAIN_CITING,
    PROMPT,
    START,
    HookEvent,
    conversation_of,
    cwd_of,
    field,
    shared_answer,
    text_field,
    work_event,
)

TITLE = "Gemini CLI"
HOME_VARIABLES: tuple[str, ...] = ("GEMINI_CLI_HOME",)
SHELL_VARIABLES: tuple[str, ...] = ("GEMINI_CLI",)
CITING, CITATION = PLAIN_CITING, ""
MOST_BYTES = 120_000
SHELL_TOOLS: tuple[str, ...] = ("run_shell_command",)
EDIT_TOOLS: tuple[str, ...] = ("write_file", "replace")
READS_ANYWHERE = False

EVENTS = {"SessionStart": START, "BeforeAgent": PROMPT, "AfterTool": FAILURE}
EVENTS |= {"BeforeTool": BEFORE, "AfterAgent": FINISHING}
_FAILED = r"(?m)^Exit Code: -?[1-9]"
# As the transcript has it: Gemini escapes a hook's angle brackets.
_OURS, _SUMMARY = f"&lt;{OPENING[1:]}".encode(), f"&lt;{OPENING[1:]}&gt;\\n"


def folder() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or "~", ".gemini")


def _given(transcript: str) -> str:
    """The messages with text of ours that are left after every undo and compaction."""
    messages: dict[str, bytes] = {}
    with open(transcript, "rb") as lines:
        for line in lines:
            if line.startswith(b'{"id":"'):
                id_ = line[7 : line.find(b'"', 7)].decode(errors="replace")
                messages[id_] = line if _OURS in line and b'"type":"user"' in line else b""
            elif line.startswith(b'{"$rewindTo"'):
                first_undone = text_field(record(line), "$rewindTo")
                while first_undone in messages:
                    messages.popitem()
            elif b'"removeIds"' in line and isinstance(ids := field(record(line), "$patch", "removeIds"), list):
                for id_ in ids:
                    messages.pop(str(id_), None)
    return b"".join(messages.values()).decode(errors="replace")


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    name = text_field(payload, "hook_event_name") or "SessionStart"
    moment, cwd, conversation = EVENTS.get(name), cwd_of(payload), conversation_of(payload)
    transcript = text_field(payload, "transcript_path")
    # A headless run puts the start hook's text before the prompt, and resuming it then drops that prompt. So the
    # summary waits for the first prompt wherever there is a transcript that shows whether it has been given.
    recorded = os.path.isfile(transcript)
    if moment == START and not recorded:
        return HookEvent(START, cwd, conversation, name=name)
    if moment == PROMPT:
        prompt = text_field(payload, "prompt").rpartition("</hook_context>")[2]
        event = HookEvent(PROMPT, cwd, conversation, name=name, text=prompt)
        return event.holding(_given(transcript), _SUMMARY) if recorded else event
    if moment == FAILURE and re.search(_FAILED, output := text_field(payload, "tool_response", "llmContent")):
        command = text_field(payload, "tool_input", "command")
        return HookEvent(FAILURE, cwd, conversation, name=name, text=output, command=command)
    if moment == FAILURE and not field(payload, "tool_response", "error"):
        return work_event(AFTER, payload)
    return work_event(moment, payload) if moment in AT_WORK else None


def hook_answer(event: HookEvent, text: str) -> dict[str, object]:
    return {"decision": "deny", "reason": text} if event.moment == BEFORE else shared_answer(event, text)
