"""Claude Code. The hooks import this module, so it imports almost nothing."""

import os
from collections.abc import Callable

from pipeline.agents import agent_folder
from pipeline.agents.claude.auto_memory import loaded_index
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

TITLE = "Claude Code"
HOME_VARIABLES: tuple[str, ...] = ("CLAUDE_CONFIG_DIR",)
# Not CLAUDECODE, which its editor extensions set in the person's own terminals too.
SHELL_VARIABLES: tuple[str, ...] = ("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT")
CITING = (
    "When a note shapes your reply, wrap that sentence in its id, or the note expires: "
    '<cc-memory filenames="m:ID">sentence</cc-memory>\n'
)
CITATION = r"<cc-memory\b(?:(?!</?cc-memory).){0,4000}</cc-memory>"
# Past 10,000 characters it shows only a preview.
MOST_BYTES = 9_600
SHELL_TOOLS: tuple[str, ...] = ("Bash",)
EDIT_TOOLS: tuple[str, ...] = ("Edit", "Write", "MultiEdit", "NotebookEdit")
READS_ANYWHERE = True
SKILLS = ".claude"

EVENTS = {"SessionStart": START, "UserPromptSubmit": PROMPT, "PostToolUseFailure": FAILURE, "SubagentStart": SUBAGENT}
EVENTS |= {"PreToolUse": BEFORE, "PostToolUse": AFTER, "Stop": FINISHING}
_NOT_TYPED = ("<task-notification", "<teammate-message", "<scheduled-task")
_RECENT_BYTES = 2_000_000
_SAME_SHARE = 0.8


def folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"


def _is_reworded(old: str, new: str) -> bool:
    """Whether one edit of `old` may have made `new`, and left most of it."""
    start, end = (len(os.path.commonprefix([old[::step], new[::step]])) for step in (1, -1))  # noqa: RUF071
    return start + end >= _SAME_SHARE * len(old) > 0


def _undone(transcript: str, prompt: str) -> Callable[[str], bool]:
    """Tells the entries that were given only in turns that a rewind has taken back.

    A rewind shows in the transcript only once the next prompt is saved, which is after this hook. But it puts the old
    prompt back to be edited, so what came with a prompt that is much like this one counts as taken back too.
    """
    recent = tail(transcript, _RECENT_BYTES)
    # The summary comes before any prompt, and the introduction of recalled entries follows its tag at once.
    lines = recent.splitlines() if f"{OPENING}>Notes".encode() in recent else []
    kept: list[str] = []
    kept_at: dict[object, int] = {None: 0}
    ever, doubted = [], False
    for entry in (record(line) for line in lines if b'"parentUuid"' in line):
        if field(entry, "type") == "user" and (typed := text_field(entry, "message", "content")):
            del kept[kept_at.get(text_field(entry, "parentUuid") or None, len(kept)) :]
            doubted = field(entry, "entrypoint") == "cli" and _is_reworded(typed, prompt)
        elif field(entry, "attachment", "type") == "hook_additional_context":
            ever.append(text := str(field(entry, "attachment", "content")))
            kept += [] if doubted else [text]
        kept_at[text_field(entry, "uuid")] = len(kept)
    given, left = "".join(ever), "".join(kept)
    return lambda id_: id_ in given and id_ not in left


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    name, prompt = text_field(payload, "hook_event_name") or "SessionStart", text_field(payload, "prompt")
    if name not in EVENTS or prompt.lstrip().startswith(_NOT_TYPED) or payload.get("is_interrupt"):
        return None
    if EVENTS[name] in AT_WORK:
        return work_event(EVENTS[name], payload)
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
        is_gone=_undone(text_field(payload, "transcript_path"), prompt) if prompt else None,
    )


hook_answer = shared_answer
