"""Reads Claude Code's transcripts."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, TypedDict

import msgspec

from pipeline.agents.claude.queue import PromptQueue
from pipeline.text.clean import encodable
from pipeline.transcripts.answers import GivenAnswer, answer_to
from pipeline.transcripts.builder import REFUSED, SUBAGENT, SessionBuilder
from pipeline.transcripts.files import JSONL, File, stem, transcript_of, walk
from pipeline.transcripts.markup import COMMON, Markup, Wrapping
from pipeline.transcripts.records import Records, first_records
from pipeline.transcripts.session import Session, Transcript
from pipeline.transcripts.values import (
    Record,
    content_text,
    embedded,
    mapping,
    part_text,
    parts,
    sequence,
    string,
)

PLAN = "Implement the following plan:"

MARKUP = COMMON | Markup(
    tags={
        "ide_selection": "pasted",
        "bash-stdout": "output",
        "bash-stderr": "output",
        "local-command-stdout": "output",
        "local-command-stderr": "output",
        "task-notification": "output",
        "teammate-message": "output",
        "command-name": "command",
        "command-args": "arguments",
        "bash-input": "notice",
        "command-message": "notice",
        "ide_diagnostics": "notice",
        "ide_opened_file": "notice",
        "local-command-caveat": "notice",
        "session-start-hook": "notice",
        "user-prompt-submit-hook": "notice",
    },
    wrappings=(
        Wrapping(r"\[Request interrupted[^\]\n]*\]?", "notice", in_key=True),
        # Approving a plan sends the assistant's own text back as a prompt.
        Wrapping(rf"{PLAN}(?=[ \r]*\n| # )(?:.*\nUser feedback on this plan: (?P<typed>.*)|.*)", "pasted"),
        # The line after a task's notification, which may be a part of its own.
        Wrapping(r"(?:Read the output file to retrieve the result|Full transcript available at): [^\n]*\Z", "notice"),
        Wrapping(r"<user-memory-input>(?P<typed>.*)</user-memory-input>", "notice"),
    ),
    instructions=("Base directory for this skill:",),
    notices=(
        "Caveat: The messages below were generated",
        "Stop hook feedback:",
        "Please analyze this codebase and create a CLAUDE.md file",
        "Your response was cut off because it exceeded the output token limit",
    ),
    summaries=("This session is being continued from a previous conversation",),
    reports=("<task-notification>", "<agent-notification>", "<bash-notification>", "<channel source="),
    automated=("<scheduled-task ",),
)

_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")

_SESSION_NAME = re.compile(r"agent-|[0-9a-f]{8}-[0-9a-f]{4}-")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,9})\s*")
_REFUSALS = ("The user doesn't want to proceed", "The user doesn't want to take", "Permission for this tool use was")
_FEEDBACK = re.compile(r"(?:the user said|reason for the rejection):(.*?)(?:\n\nNote: The user's next|\Z)", re.S | re.I)
_ANSWER = re.compile(r'"([^"]*)"="(.{0,4000}?)"(?=, "|\.\s|\.?\Z)', re.S)
_NO_ANSWERS = ("[No preference]", "(notes only)")
# These front ends drive Claude Code through its SDK, with a person at the keyboard.
_INTERACTIVE = ("claude-vscode", "claude-desktop")


class _Message(TypedDict, total=False):
    content: Any


class _Fields(TypedDict, total=False):
    type: Any
    uuid: Any
    sessionId: Any
    timestamp: Any
    cwd: Any
    gitBranch: Any
    message: _Message
    attachment: Any
    origin: Any
    promptSource: Any
    entrypoint: Any
    isMeta: Any
    isSidechain: Any
    isCompactSummary: Any
    isApiErrorMessage: Any
    planContent: Any
    userFeedback: Any
    toolUseResult: msgspec.Raw
    operation: Any
    content: Any
    reason: Any


_FIELDS = msgspec.json.Decoder(_Fields)


def discover(home: str) -> list[Transcript]:
    projects = os.path.join(home, "projects")
    if os.path.isdir(projects):
        return transcripts(walk(projects, JSONL))
    return transcripts(file for file in walk(home, JSONL) if _SESSION_NAME.match(file.name))


def is_home(folder: str) -> bool:
    return any(map(claims_record, first_records(file.path for file in walk(os.path.join(folder, "projects"), JSONL))))


def claims_record(record: Record) -> bool:
    kind = record.get("type")
    if record.keys() & {"role", "messages"}:
        return False
    if kind in _BOOKKEEPING and record.keys() & {"leafUuid", "messageId"}:
        return True
    return bool(kind and "sessionId" in record) or (kind in ("user", "assistant") and "message" in record)


def claims_file(file: File) -> bool:
    return False


def transcripts(files: Iterable[File]) -> list[Transcript]:
    return [transcript_of("claude", file, encodable(stem(file.name)), partial(read, file)) for file in files]


def read(file: File) -> Session:
    builder = SessionBuilder("claude", stem(file.name), file.path, MARKUP)
    records = Records(file.path, builder.warn, _FIELDS)
    subagent = file.name.startswith("agent-") or os.path.basename(os.path.dirname(file.path)) == "subagents"
    queue = PromptQueue(builder)
    recognised = sidechain = main = headless = False
    for record in records:
        kind = record.get("type")
        if kind == "queue-operation":
            queue.apply(record, headless)
        if kind not in ("user", "assistant", "attachment"):
            recognised |= "sessionId" in record or kind in _BOOKKEEPING or (subagent and kind is not None)
            builder.understood |= kind in _BOOKKEEPING
            continue
        recognised = True
        builder.cwd = builder.cwd or string(record.get("cwd"))
        if not subagent:
            if record.get("isSidechain"):
                sidechain = builder.understood = True
                continue
            main = True
            builder.id = string(record.get("sessionId")) or builder.id
        builder.branch = builder.branch or string(record.get("gitBranch"))
        if not builder.front_end or _is_headless(record):
            builder.front_end = string(record.get("entrypoint")) or builder.front_end
        builder.clock(record.get("timestamp"))
        id, content = string(record.get("uuid")), mapping(record.get("message")).get("content")
        if kind == "attachment":
            _attachment(builder, queue, record, id)
        elif not isinstance(content, str | list | dict):
            builder.warn(f"the message at line {records.line} has no content and was left out")
        elif kind == "user":
            if texts := _user(builder, record, parts(content), id):
                queue.sent(texts)
                headless = _is_headless(record)
        else:
            _assistant(builder, record, parts(content), id)
    queue.drop_copies()
    builder.check(records, recognised)
    if subagent or (sidechain and not main):
        builder.skip = builder.skip or SUBAGENT
    return builder.finish()


def _is_headless(record: Record) -> bool:
    entrypoint = string(record.get("entrypoint"))
    if mapping(record.get("origin")).get("kind") == "human" or entrypoint in _INTERACTIVE:
        return False
    return record.get("promptSource") == "sdk" or entrypoint.startswith("sdk")


def _is_from_person(record: Record) -> bool:
    return mapping(record.get("origin")).get("kind") in (None, "human") and record.get("promptSource") != "system"


def _user(builder: SessionBuilder, record: Record, content: list[Record], id: str) -> list[str]:
    """Add the record's turns, and give its texts if it is a prompt."""
    texts = []
    for part in content:
        if part.get("type") == "tool_result":
            _result(builder, record, part, id)
        elif text := part_text(part):
            texts.append(text)
    if not texts or record.get("isCompactSummary"):
        return []
    if record.get("isMeta"):
        builder.load("\n".join(texts))
    elif not _is_from_person(record):
        builder.tool("\n".join(texts), id)
    elif record.get("planContent") and not texts[0].startswith(f"{PLAN}\n"):
        builder.pasted("\n".join(texts), id)
    else:
        builder.prompt_parts(texts, id, headless=_is_headless(record))
        return texts
    return []


def _assistant(builder: SessionBuilder, record: Record, content: list[Record], id: str) -> None:
    if record.get("isApiErrorMessage"):
        return
    for part in content:
        if part.get("type") == "tool_use":
            name, given = string(part.get("name")), mapping(part.get("input"))
            # Starting a command in the background succeeds whatever becomes of it.
            name += " (background)" if given.get("run_in_background") else ""
            builder.call(part.get("id"), name, given)
        else:
            builder.assistant(part_text(part), id)


def _result(builder: SessionBuilder, record: Record, part: Record, record_id: str) -> None:
    call = string(part.get("tool_use_id"))
    name, command, arguments = builder.called(call)
    text, failed = content_text(part.get("content")), bool(part.get("is_error"))
    id = record_id and f"{record_id}:{call}"
    if failed and (record.get("userFeedback") or text.startswith(_REFUSALS)):
        builder.tool(REFUSED, id, name, command, None, True)
        # An outside server words its own errors, and could imitate a refusal.
        quoted = None if name.startswith(("mcp__", "Web")) else _FEEDBACK.search(text)
        feedback = string(record.get("userFeedback")) or (quoted[1] if quoted else "")
        builder.prompt(feedback, id, headless=_is_headless(record))
    elif name == "AskUserQuestion" and not failed:
        for answer in _answers(arguments, record.get("toolUseResult"), text):
            builder.answer(answer, id, headless=_is_headless(record))
    elif name == "Bash" and not failed:
        builder.tool(text, id, name, command, None if text.startswith("Command running in background") else 0)
    elif name == "Bash" and (code := _EXIT_CODE.match(text)):
        builder.tool(text[code.end() :], id, name, command, int(code[1]))
    else:
        builder.tool(text, id, name, command, None, failed)


def _answers(arguments: Record, saved: object, text: str) -> Iterator[GivenAnswer]:
    result = mapping(embedded(bytes(saved).decode("utf-8", "replace")) if isinstance(saved, msgspec.Raw) else saved)
    if result.get("afkTimeoutMs") is not None:
        return  # Nobody was there, and Claude Code answered itself.
    asked = map(mapping, sequence(result.get("questions") or arguments.get("questions")))
    questions = {string(question.get("question")): question for question in asked}
    replies = mapping(result["answers"]) if "answers" in result else dict(_ANSWER.findall(text[:20_000]))
    notes = mapping(result.get("annotations"))
    for name in replies | notes:
        given = [*map(part_text, parts(replies.get(name))), mapping(notes.get(name)).get("notes")]
        yield answer_to(questions.get(name) or {"question": name}, (g for g in given if g not in _NO_ANSWERS))
    if response := string(result.get("response")):
        yield GivenAnswer("" if replies else "\n".join(questions), [], [response])


def _attachment(builder: SessionBuilder, queue: PromptQueue, record: Record, id: str) -> None:
    attachment = mapping(record.get("attachment"))
    kind, content = attachment.get("type"), attachment.get("content")
    if kind == "queued_command":
        typed = attachment.get("commandMode") in (None, "prompt") and not attachment.get("isMeta")
        texts = [part_text(part) for part in parts(attachment.get("prompt"))]
        queue.attached(texts)
        if typed and _is_from_person(attachment):
            builder.prompt_parts(texts, id, headless=_is_headless(record | attachment))
    elif kind == "file":
        builder.pasted(string(mapping(mapping(content).get("file")).get("content")), id)
    elif kind in ("hook_success", "hook_additional_context"):
        builder.load(content_text(content))
    elif kind in ("instructions", "nested_memory", "relevant_memories"):
        for file in [*sequence(attachment.get("files")), *sequence(attachment.get("memories")), content]:
            builder.load(string(mapping(file).get("content")))
