"""Reads pi's sessions, each a tree of entries of which one branch is the conversation."""

import os
import re
from collections.abc import Iterable
from functools import partial
from typing import Any, TypedDict

import msgspec

from pipeline.agents import agent_folder
from pipeline.text.clean import encodable
from pipeline.transcripts.builder import SessionBuilder
from pipeline.transcripts.files import JSONL, File, stem, transcript_of, walk
from pipeline.transcripts.markup import COMMON, Markup, Wrapping
from pipeline.transcripts.records import Records, first_records
from pipeline.transcripts.session import Session, Transcript
from pipeline.transcripts.templates import template_markup
from pipeline.transcripts.values import Record, content_text, mapping, part_text, parts, string

MARKUP = COMMON | Markup(
    # The files named on the command line come first, or right after piped text. A file may hold the closing tag.
    wrappings=(Wrapping(r'(?>.*?(?<![\s>])<file name="(?:/|[A-Za-z]:\\)).*</file>(?=\n|\Z)', "output"),),
    summaries=("The conversation history before this point was compacted", "The following is a summary of a branch"),
)

_VERSION = 3
_SESSION_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+)")
_EXIT_CODE = re.compile(r"^Command exited with code (-?\d{1,9})$", re.M)
_SHELLS = ("bash", "powershell")


class _EntryFields(TypedDict, total=False):
    type: Any
    id: Any
    parentId: Any
    timestamp: Any
    version: Any
    cwd: Any
    content: Any
    message: Any


_FIELDS = msgspec.json.Decoder(_EntryFields)


def discover(home: str) -> list[Transcript]:
    folders = [os.path.join(home, "sessions")]
    if not os.path.isdir(folders[0]):
        folders = [home]
    moved = os.environ.get("PI_CODING_AGENT_SESSION_DIR")
    if moved and home == str(agent_folder("pi")):
        folders.append(os.path.abspath(os.path.expanduser(moved)))
    files = {file.path: file for folder in folders for file in walk(folder, JSONL)}
    return transcripts(file for file in files.values() if folders[0] != home or claims_file(file))


def is_home(folder: str) -> bool:
    sessions = (file.path for file in walk(os.path.join(folder, "sessions"), JSONL) if claims_file(file))
    return any(map(claims_record, first_records(sessions)))


def claims_record(record: Record) -> bool:
    if record.get("type") == "session":
        return "cwd" in record and "id" in record
    return record.get("type") == "message" and "parentId" in record and "message" in record


def claims_file(file: File) -> bool:
    return bool(_SESSION_NAME.match(file.name))


def transcripts(files: Iterable[File]) -> list[Transcript]:
    found = []
    for file in files:
        name = encodable(stem(file.name))
        id = named[1] if (named := _SESSION_NAME.match(name)) else name
        found.append(transcript_of("pi", file, id, partial(_read, file, id)))
    return found


def _read(file: File, id: str) -> Session:
    builder = SessionBuilder("pi", id, file.path, MARKUP)
    records = Records(file.path, builder.warn, _FIELDS)
    entries, recognised = [], False
    for record in records:
        recognised |= record.get("type") in ("session", "message")
        if record.get("type") == "session":
            builder.id, builder.cwd = string(record.get("id")) or id, string(record.get("cwd"))
            builder.version(record.get("version"), _VERSION)
        else:
            entries.append(record)
    home = os.path.dirname(os.path.dirname(os.path.dirname(file.path)))
    projects = [os.path.join(builder.cwd, ".pi")] if builder.cwd else []
    builder.markup |= template_markup(os.path.join(folder, "prompts") for folder in (home, *projects))
    for entry in _current_branch(entries):
        _add(builder, entry)
    builder.check(records, recognised)
    return builder.finish()


def _current_branch(entries: list[Record]) -> list[Record]:
    """The entries that lead to the last one. The others were undone."""
    parents: list[int] = []
    positions: dict[str, int] = {}
    for index, entry in enumerate(entries):
        # Where a parent's line is lost, or the format is the first and has no tree, the line before stands in.
        parent = entry.get("parentId", "")
        parents.append(-1 if parent is None else positions.get(string(parent), index - 1))
        if id := string(entry.get("id")):
            positions[id] = index
    branch, index = [], len(entries) - 1
    while index >= 0:
        branch.append(entries[index])
        index = parents[index]
    return branch[::-1]


def _add(builder: SessionBuilder, entry: Record) -> None:
    message = mapping(entry.get("message"))
    role, content = message.get("role"), message.get("content")
    # A fork copies both. The id alone is too short to be unique across sessions.
    id = string(entry.get("id")) and f"{entry['id']}:{string(entry.get('timestamp'))}"
    builder.clock(entry.get("timestamp"))
    if entry.get("type") == "custom_message":
        builder.load(content_text(entry.get("content")))
    elif role == "user":
        builder.prompt(content_text(content), id)
    elif role == "assistant":
        for part in parts(content):
            if part.get("type") == "toolCall":
                builder.call(part.get("id"), string(part.get("name")), part.get("arguments"))
            else:
                builder.assistant(part_text(part), id)
    elif role == "toolResult":
        _result(builder, message, id)
    elif role == "bashExecution" and not message.get("excludeFromContext"):
        builder.tool(string(message.get("output")), id)
    elif role in ("system", "custom", "hookMessage"):
        for text in (content, *mapping(message.get("sections")).values()):
            builder.load(content_text(text))


def _result(builder: SessionBuilder, message: Record, id: str) -> None:
    name, command, _ = builder.called(message.get("toolCallId"), string(message.get("toolName")))
    text, failed, code = content_text(message.get("content")), bool(message.get("isError")), None
    if name in _SHELLS and not failed:
        code = 0
    elif name in _SHELLS and (endings := list(_EXIT_CODE.finditer(text))):
        # What follows pi's last line was added by extensions.
        text, code = text[: endings[-1].start()].strip(), int(endings[-1][1])
    builder.tool(text, id, name, command, code, failed)
