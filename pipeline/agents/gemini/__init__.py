"""Gemini CLI. The hooks import this module, so it imports almost nothing."""

import json
import os
import re

from pipeline.agents.hook_event import (
    FAILURE,
    OPENING,
    PLAIN_CITING,
    PROMPT,
    START,
    HookEvent,
    additional_context,
    conversation_of,
    cwd_of,
    field,
    text_field,
)

TITLE = "Gemini CLI"
HOME_VARIABLES: tuple[str, ...] = ("GEMINI_CLI_HOME",)
SHELL_VARIABLES: tuple[str, ...] = ("GEMINI_CLI",)
CITING, CITATION = PLAIN_CITING, ""
MOST_BYTES = 120_000

EVENTS = {"SessionStart": START, "BeforeAgent": PROMPT, "AfterTool": FAILURE}
_FAILED = r"(?m)^Exit Code: -?[1-9]"
# As the transcript has it: Gemini escapes a hook's angle brackets.
_SUMMARY = f"&lt;{OPENING[1:]}&gt;\\n".encode()


def folder() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or "~", ".gemini")


def _record(line: bytes) -> object:
    try:
        return json.loads(line)
    except ValueError:
        return None


def _holds_summary(transcript: str) -> bool:
    """Whether a message with the summary is left after every undo and compaction."""
    messages: dict[str, bool] = {}
    with open(transcript, "rb") as lines:
        for line in lines:
            if line.startswith(b'{"id":"'):
                id_ = line[7 : line.find(b'"', 7)].decode(errors="replace")
                messages[id_] = _SUMMARY in line and b'"type":"user"' in line
            elif line.startswith(b'{"$rewindTo"'):
                first_undone = text_field(_record(line), "$rewindTo")
                while first_undone in messages:
                    messages.popitem()
            elif b'"removeIds"' in line and isinstance(ids := field(_record(line), "$patch", "removeIds"), list):
                for id_ in ids:
                    messages.pop(str(id_), None)
    return any(messages.values())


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
        lacks_summary = recorded and not _holds_summary(transcript)
        return HookEvent(PROMPT, cwd, conversation, name=name, text=prompt, lacks_summary=lacks_summary)
    if moment == FAILURE and re.search(_FAILED, output := text_field(payload, "tool_response", "llmContent")):
        command = text_field(payload, "tool_input", "command")
        return HookEvent(FAILURE, cwd, conversation, name=name, text=output, command=command)
    return None


hook_answer = additional_context
