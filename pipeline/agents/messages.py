"""Reads the plain `messages` format: one object a line, with a role and content."""

import json
import os
from collections.abc import Iterable
from functools import cache, partial, reduce
from operator import or_

from pipeline.agents import NAMES, reader_of
from pipeline.text.clean import encodable
from pipeline.transcripts.builder import NotATranscript, SessionBuilder
from pipeline.transcripts.files import ANY_JSON, File, stem, transcript_of, walk
from pipeline.transcripts.markup import Markup
from pipeline.transcripts.records import Records
from pipeline.transcripts.session import Session, Transcript
from pipeline.transcripts.values import (
    Record,
    command_line,
    content_text,
    integer,
    mapping,
    parts,
    sequence,
    string,
)

NAME = "messages"
_ROLES = {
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
        id = stem(encodable(file.path)[start:])
        found.append(transcript_of("messages", file, id, partial(read, file, id)))
    return found


def claims_record(record: Record) -> bool:
    listed = record.get("messages")
    return bool(_role(record)) or listed == [] or any(_role(mapping(message)) for message in sequence(listed))


@cache
def _markup() -> Markup:
    """These files are often converted from an agent's own, and may hold what any of them writes."""
    return reduce(or_, (reader_of(name).MARKUP for name in NAMES))


def _role(record: Record) -> str | None:
    return _ROLES.get(string(record.get("role")).strip().lower())


def read(file: File, id: str) -> Session:
    builder = SessionBuilder(NAME, id, file.path, _markup())
    records = Records(file.path, builder.warn)
    recognised = False
    for record in records:
        listed = record.get("messages")
        recognised |= listed == []
        for message in [record, *map(mapping, listed)] if isinstance(listed, list) else [record]:
            recognised |= _message(builder, message, records.line)
    try:
        builder.check(records, recognised)
    except NotATranscript:
        if not file.name.lower().endswith(".json"):
            raise
        # Labels and settings often lie beside transcripts, and should not fail every run.
        builder = SessionBuilder(NAME, id, file.path, _markup())
        builder.skip = "not a transcript"
        builder.warn(builder.skip)
    return builder.finish()


def _message(builder: SessionBuilder, message: Record, line: int) -> bool:
    """Add a record's turns, and say whether it was a message."""
    role, content, kind = _role(message), message.get("content"), message.get("type")
    builder.clock(message.get("timestamp"))
    if not builder.cwd and (cwd := string(message.get("cwd"))):
        builder.cwd, builder.scope = cwd, f"{builder.id}\0{cwd}"
    if role == "tool":
        _result(builder, message, message.get("tool_call_id"), content)
    elif role:
        if not isinstance(content, str | list | dict) and (content is not None or role == "user"):
            builder.warn(f"the message at line {line} has no text in `content` and was left out")
        _speech(builder, role, message)
    elif kind == "function_call":
        _call(builder, message.get("call_id"), message)
    elif kind == "function_call_output":
        _result(builder, message, message.get("call_id"), message.get("output"))
    else:
        if content is not None:
            builder.warn(f"the message at line {line} has no `role` of user, assistant or tool and was left out")
        return False
    return True


def _speech(builder: SessionBuilder, role: str, message: Record) -> None:
    content = message.get("content")
    said = [content] if isinstance(content, str) else []
    for part in () if said else parts(content):
        if part.get("type") == "tool_use":
            _call(builder, part.get("id"), part)
        elif part.get("type") == "tool_result":
            _result(builder, part, part.get("tool_use_id"), part.get("content"))
        elif part.get("type") in ("document", "file", "input_file"):
            builder.pasted(content_text(part))
        else:
            said.append(content_text(part))
    if role == "user":
        builder.prompt_parts(said)
    elif role == "system":
        builder.load("\n".join(filter(None, said)))
    elif not (text := "\n".join(filter(None, said))).startswith(builder.markup.summaries):
        builder.assistant(text)
    for call in map(mapping, sequence(message.get("tool_calls"))):
        _call(builder, call.get("id"), mapping(call.get("function")) or call)


def _call(builder: SessionBuilder, id: object, call: Record) -> None:
    builder.call(id, string(call.get("name")), call.get("arguments", call.get("input")))


def _result(builder: SessionBuilder, message: Record, id: object, content: object) -> None:
    name, command, _ = builder.called(id)
    command = command_line(message.get("command")) or command
    output = content_text(content)
    if not output and isinstance(content, dict):
        output = json.dumps({k: v for k, v in content.items() if not isinstance(v, list | dict)}, ensure_ascii=False)
    code = integer(message.get("exit_code"))
    failed = bool(code) or message.get("is_error") is True
    builder.tool(output, "", string(message.get("name")) or name, command, code if command else None, failed)
