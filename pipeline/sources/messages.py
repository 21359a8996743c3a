"""Reads the plain `messages` format: one object a line, with a role and content."""

import json
import os
from collections.abc import Iterable
from functools import partial

from pipeline.session import Session, Transcript
from pipeline.sources.draft import Draft, NotATranscript
from pipeline.sources.files import ANY_JSON, File, stem, walk
from pipeline.sources.prompt import SUMMARIES
from pipeline.sources.records import Records
from pipeline.sources.values import (
    Record,
    command_line,
    content_text,
    integer,
    main_argument,
    mapping,
    parts,
    sequence,
    string,
)
from pipeline.text import encodable

ROLES = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
    "system": "system",
    "developer": "system",
}


def discover(folder: str) -> list[Transcript]:
    return transcripts(walk(folder, ANY_JSON), folder)


def transcripts(files: Iterable[File], folder: str) -> list[Transcript]:
    start = len(os.path.join(folder, ""))
    found = []
    for file in files:
        path = encodable(file.path)
        id = stem(path[start:])
        found.append(Transcript(f"messages:{path.removesuffix('.zst')}", id, path, file.stamp, partial(read, file, id)))
    return found


def role_of(record: Record) -> str | None:
    return ROLES.get(string(record.get("role")).strip().lower())


def read(file: File, id: str) -> Session:
    draft = Draft("messages", id, file.path)
    records = Records(file.path, draft.warn)
    recognised = False
    for record in records:
        listed = record.get("messages")
        recognised |= listed == []
        for message in [record, *map(mapping, listed)] if isinstance(listed, list) else [record]:
            recognised |= _message(draft, message, records.line)
    try:
        draft.check(records, recognised)
    except NotATranscript:
        if not file.name.lower().endswith(".json"):
            raise
        # Labels and settings often lie beside transcripts, and should not fail every run.
        draft = Draft("messages", id, file.path)
        draft.skip = "not a transcript: it holds no message with a role"
        draft.warn(draft.skip)
    return draft.finish()


def _message(draft: Draft, message: Record, line: int) -> bool:
    """Add a record's turns, and say whether it was a message."""
    role, content, kind = role_of(message), message.get("content"), message.get("type")
    draft.clock(message.get("timestamp"))
    if not draft.cwd and (cwd := string(message.get("cwd"))):
        draft.cwd, draft.scope = cwd, f"{draft.id}\0{cwd}"
    if role == "tool":
        _result(draft, message, message.get("tool_call_id"), content)
    elif role:
        if not isinstance(content, str | list | dict) and (content is not None or role == "user"):
            draft.warn(f"the message at line {line} has no text in `content` and was left out")
        _speech(draft, role, message)
    elif kind == "function_call":
        _call(draft, message.get("call_id"), message)
    elif kind == "function_call_output":
        _result(draft, message, message.get("call_id"), message.get("output"))
    else:
        if content is not None:
            draft.warn(f"the message at line {line} has no `role` of user, assistant or tool and was left out")
        return False
    return True


def _speech(draft: Draft, role: str, message: Record) -> None:
    said = []
    for part in parts(message.get("content")):
        if part.get("type") == "tool_use":
            _call(draft, part.get("id"), part)
        elif part.get("type") == "tool_result":
            _result(draft, part, part.get("tool_use_id"), part.get("content"))
        elif part.get("type") in ("document", "file", "input_file"):
            draft.pasted(content_text(part))
        else:
            said.append(part)
    if role == "user":
        draft.prompt_parts([content_text(part) for part in said])
    elif role == "system":
        draft.load(content_text(said))
    elif not (text := content_text(said)).startswith(SUMMARIES):
        draft.assistant(text)
    for call in map(mapping, sequence(message.get("tool_calls"))):
        _call(draft, call.get("id"), mapping(call.get("function")) or call)


def _call(draft: Draft, id: object, call: Record) -> None:
    draft.calls[string(id)] = string(call.get("name")), main_argument(call.get("arguments", call.get("input")))


def _result(draft: Draft, message: Record, id: object, content: object) -> None:
    name, command = draft.calls.pop(string(id), ("", ""))
    command = command_line(message.get("command")) or command
    output = content_text(content)
    if not output and isinstance(content, dict):
        output = json.dumps({k: v for k, v in content.items() if not isinstance(v, list | dict)}, ensure_ascii=False)
    code = integer(message.get("exit_code"))
    failed = bool(code) or message.get("is_error") is True
    draft.tool(output, "", string(message.get("name")) or name, command, code if command else None, failed)
