"""Separates what a person typed from what was pasted, attached or injected into the same message."""

import re
from dataclasses import dataclass, field

MEMORY_TAG = "nightcap-memory"
SUMMARIES = (
    "[CONTEXT COMPACTION",
    "[CONTEXT SUMMARY]",
    "[PRIOR CONTEXT",
    "Another language model started to solve this problem",
    "This session is being continued from a previous conversation",
)
_INSTRUCTIONS = (
    "# AGENTS.md instructions",
    "Base directory for this skill:",
    "[IMPORTANT: The user has invoked the",
    "[SYSTEM: The user has invoked the",
)
_NOTICES = (
    *SUMMARIES,
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    "[ASYNC DELEGATION",
    "[IMPORTANT: Background process",
    "[SYSTEM: ",
    "[System: ",
    "[Your active task list was preserved",
    "You've reached the maximum number of tool-calling iterations",
)
_INTERRUPTED = re.compile(r"\A\[Request interrupted[^\]\n]*\]?")

_PASTED_TAGS = ("pasted_content", "ide_selection", "attached_files", "file_contents")
_LOADED_TAGS = (MEMORY_TAG, "system-reminder", "user_instructions", "INSTRUCTIONS", "skill", "memory-context")
_OUTPUT_TAGS = (
    "bash-stdout",
    "bash-stderr",
    "local-command-stdout",
    "local-command-stderr",
    "subagent_notification",
    "task-notification",
    "teammate-message",
    "user_action",
    "user_shell_command",
)
_OTHER_TAGS = (
    "bash-input",
    "command-args",
    "command-message",
    "command-name",
    "environment_context",
    "environment_details",
    "ide_diagnostics",
    "ide_opened_file",
    "local-command-caveat",
    "session-start-hook",
    "system_instruction",
    "turn_aborted",
    "user-prompt-submit-hook",
)
# These count in the middle of a line too. The others there are more likely a person writing about them.
_ANYWHERE = (MEMORY_TAG, "pasted_content", "system-reminder")


def _opening(*tags: str) -> re.Pattern[str]:
    return re.compile(f"<({'|'.join(tags)})( [^<>\n]{{0,300}})?>")


_EVERY_TAG = _opening(*_PASTED_TAGS, *_LOADED_TAGS, *_OUTPUT_TAGS, *_OTHER_TAGS)
_INSIDE_TYPED = _opening(MEMORY_TAG, "pasted_content")
_MEMORY = _opening(MEMORY_TAG)
_MAX_TAGS = 200
_APPENDED = re.compile(r"^--- (?:Content from referenced files|Attached Context|Context Warnings) ---\r?$", re.M)
_IDE_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_IDE_REQUEST = "## My request for Codex:"


@dataclass(slots=True)
class Prompt:
    typed: str = ""
    pasted: list[str] = field(default_factory=list)
    loaded: list[str] = field(default_factory=list)
    output: list[str] = field(default_factory=list)
    """What a command, a subagent or a review reported."""


def split_prompt(text: str, *, vouched: bool = False) -> Prompt:
    """`vouched` means that the agent marked the message as typed, which beats what it looks like."""
    text, blocks = _take_blocks(text, _INSIDE_TYPED if vouched else _EVERY_TAG)
    prompt = Prompt(
        pasted=[body for tag, body in blocks if tag in _PASTED_TAGS],
        loaded=[body for tag, body in blocks if tag in _LOADED_TAGS],
        output=[body for tag, body in blocks if tag in _OUTPUT_TAGS],
    )
    if not vouched:
        text = _INTERRUPTED.sub("", text)
        if text.startswith(_INSTRUCTIONS):
            prompt.loaded.append(text)
        if text.startswith(_INSTRUCTIONS + _NOTICES):
            return Prompt(loaded=prompt.loaded)
    if text.startswith(_IDE_CONTEXT) and _IDE_REQUEST in text:
        context, _, text = text.rpartition(_IDE_REQUEST)
        prompt.pasted.append(context)
    if appended := _APPENDED.search(text):
        prompt.pasted.append(text[appended.end() :])
        text = text[: appended.start()]
    named = dict(blocks)
    if not text and (arguments := named.get("command-args", "").strip()):
        text = f"{named.get('command-name', '')} {arguments}"
    prompt.typed = text.strip()
    return prompt


def without_memory(text: str) -> str:
    """An agent that prints our summary has neither said nor cited it."""
    return _take_blocks(text, _MEMORY)[0] if MEMORY_TAG in text else text


def _take_blocks(text: str, opening: re.Pattern[str]) -> tuple[str, list[tuple[str, str]]]:
    """The text outside the tagged blocks, and each block's tag and body."""
    outside, blocks = [], []
    done = 0
    for count, match in enumerate(opening.finditer(text)):
        if match.start() < done:
            continue
        tag, before = match[1], text[done : match.start()]
        if count >= _MAX_TAGS:
            # Searching on would take quadratic time, and nobody types this many.
            outside.append(before)
            blocks.append(("pasted_content", text[match.start() :]))
            done = len(text)
            break
        starts_line = before.rstrip(" \t")[-1:] in ("", "\n", "\r")
        closers = (f"</{tag}{match[2] or ''}>", f"</{tag}>")
        end, closer = next(((at, c) for c in closers if (at := text.find(c, match.end())) >= 0), (len(text), ""))
        opens_message = not (before.strip() or outside)
        if (starts_line or tag in _ANYWHERE) if closer else (opens_message or (starts_line and tag in _ANYWHERE)):
            outside.append(before)
            blocks.append((tag, text[match.end() : end]))
            done = end + len(closer)
    outside.append(text[done:])
    return "\n".join(filter(None, map(str.strip, outside))), blocks
