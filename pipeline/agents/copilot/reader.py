"""Reads the event logs of GitHub Copilot CLI."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from pipeline.text.clean import decode, encodable
from pipeline.transcripts.answers import GivenAnswer, answer_to
from pipeline.transcripts.builder import REFUSED, SessionBuilder
from pipeline.transcripts.files import JSONL, File, file_at, stem
from pipeline.transcripts.markup import COMMON, Markup
from pipeline.transcripts.records import Records
from pipeline.transcripts.session import Session, Transcript
from pipeline.transcripts.values import Record, content_text, integer, mapping, sequence, string

MARKUP = COMMON | Markup(
    tags={
        "system_reminder": "loaded",
        "skill-context": "loaded",
        "system_notification": "output",
        "current_datetime": "notice",
        "tagged_files": "notice",
    },
    instructions=("Analyze this codebase and create a .github/copilot-instructions.md file",),
    notices=("You have not yet marked the task as complete", "Please create a detailed summary of the conversation"),
)

_VERSION = 1
_FOLDER, _EVENTS = "session-state", "events.jsonl"
_FAMILIES = ("session.", "user.", "assistant.", "tool.")
_CLIENT = re.compile(r"^client_name: *(\S+)", re.M)
_SHELL_ENDING = re.compile(r"^<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,9})>", re.M)
_HOOK_TEXT = re.compile(r'^(?:Tool "[^"\n]*" \w+\. )?Additional guidance from \w+ hooks:', re.M)
_REPLY = re.compile(r"User (?:responded|selected): ?(.*)", re.S)
_NOBODY_THERE = "The user is not available to respond"
_OPTION_KEYS = ("const", "title")
_REFUSAL = re.compile(
    r"(?:The user rejected this tool call|Plan not approved)"
    r"(?:\. User feedback:(.*?)(?:\n\nPlease update the plan based on this feedback|\Z))?",
    re.S,
)


class _EventData(TypedDict, total=False):
    sessionId: Any
    version: Any
    context: Any
    cwd: Any
    content: Any
    source: Any
    isAutopilotContinuation: Any
    parentToolCallId: Any
    toolCallId: Any
    toolName: Any
    arguments: Any
    success: Any
    shellExecution: Any
    result: Any
    error: Any


class _EventFields(TypedDict, total=False):
    type: Any
    id: Any
    timestamp: Any
    agentId: Any
    data: _EventData


_FIELDS = msgspec.json.Decoder(_EventFields)


def discover(home: str) -> list[Transcript]:
    state = os.path.join(home, _FOLDER)
    return transcripts(_logs(state if os.path.isdir(state) else home))


def is_home(folder: str) -> bool:
    return os.path.isdir(os.path.join(folder, _FOLDER))


def claims_record(record: Record) -> bool:
    return string(record.get("type")).startswith(_FAMILIES) and "data" in record


def claims_file(file: File) -> bool:
    return file.name == _EVENTS


def transcripts(files: Iterable[File]) -> list[Transcript]:
    found = []
    for file in files:
        path = encodable(file.path)
        id = os.path.basename(os.path.dirname(path)) if claims_file(file) else encodable(stem(file.name))
        found.append(Transcript(f"copilot:{path}", id, path, file.stamp, partial(_read, file, id)))
    return found


def _logs(state: str) -> Iterator[File]:
    """A session's folder also holds the agent's work files, so it is not searched. Early versions had no folder."""
    for name in sorted(os.listdir(state)):
        path = f"{state}/{name}" if name.endswith(JSONL) else f"{state}/{name}/{_EVENTS}"
        try:
            yield file_at(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            yield File(path, _EVENTS, "unreadable")


def _read(file: File, id: str) -> Session:
    builder = SessionBuilder("copilot", id, file.path, MARKUP)
    with suppress(OSError):
        client = _CLIENT.search(decode(Path(file.path).with_name("workspace.yaml").read_bytes()))
        builder.front_end = client[1] if client else ""
    records, log = Records(file.path, builder.warn, _FIELDS), _EventLog(builder)
    recognised = False
    for record in records:
        recognised |= claims_record(record)
        log.add(record)
    log.add_prompts()
    builder.check(records, recognised)
    return builder.finish()


class _EventLog:
    def __init__(self, builder: SessionBuilder) -> None:
        self.builder = builder
        self.headless = False
        self.prompts: list[Record] = []
        """They wait for their reply, since the system message that tells a headless run comes after the prompt."""

    def add(self, event: Record) -> None:
        builder, kind, data = self.builder, string(event.get("type")), mapping(event.get("data"))
        if event.get("agentId") or data.get("parentToolCallId"):
            return  # A subagent's work. Its report comes back as a tool's result.
        if kind.startswith(("assistant.message", "tool.")) or kind in ("session.resume", "session.context_changed"):
            self.add_prompts()
        if kind in ("session.start", "session.resume"):
            context = mapping(data.get("context"))
            builder.id = string(data.get("sessionId")) or builder.id
            builder.move(string(context.get("cwd")))
            builder.branch = builder.branch or string(context.get("branch"))
            builder.version(data.get("version"), _VERSION)
        elif kind == "session.context_changed":
            builder.move(string(data.get("cwd")))
        elif kind == "user.message":
            self.prompts.append(event)
        elif kind == "system.message":
            # The person's own instructions follow Copilot's, and may well speak of such a mode.
            text = content_text(data.get("content"))
            self.headless = "non-interactive mode" in text.partition("<custom_instruction")[0]
            builder.load(text)
        elif kind == "skill.invoked":
            builder.load(content_text(data.get("content")))
        elif kind == "assistant.message":
            builder.clock(event.get("timestamp"))
            builder.assistant(content_text(data.get("content")), string(event.get("id")))
        elif kind == "tool.execution_start":
            builder.call(data.get("toolCallId"), string(data.get("toolName")), data.get("arguments"))
        elif kind == "tool.execution_complete":
            builder.clock(event.get("timestamp"))
            self._result(data, string(event.get("id")))

    def add_prompts(self) -> None:
        for event in self.prompts:
            data = mapping(event.get("data"))
            text = content_text(data.get("content"))
            self.builder.clock(event.get("timestamp"))
            if data.get("source") in (None, "", "user") and not data.get("isAutopilotContinuation"):
                self.builder.prompt(text, string(event.get("id")), headless=self.headless)
            else:
                self.builder.load(text)
        self.prompts.clear()

    def _result(self, data: Record, id: str) -> None:
        builder = self.builder
        name, command, arguments = builder.called(data.get("toolCallId"))
        failed = data.get("success") is False
        text = content_text(mapping(data.get("result")).get("content")) or string(
            mapping(data.get("error")).get("message")
        )
        text = _HOOK_TEXT.split(text, maxsplit=1)[0].strip()
        if name == "ask_user" and (reply := _REPLY.match(text)):
            # Only the detailed form of the result gives each field of a form a line of its own.
            by_field = string(mapping(data.get("result")).get("detailedContent")).partition("User responded:\n")[2]
            builder.answer(_answer(arguments, by_field or reply[1]), id, headless=self.headless)
        # An outside server words its own errors, and could imitate a refusal. Its tools are named SERVER-TOOL.
        elif (failed or name == "exit_plan_mode") and "-" not in name and (refusal := _REFUSAL.match(text)):
            builder.tool(REFUSED, id, name, command, None, True)
            builder.prompt(refusal[1] or "", id, headless=self.headless)
        else:
            code = integer(mapping(data.get("shellExecution")).get("exitCode"))
            if name in ("bash", "powershell") and (endings := list(_SHELL_ENDING.finditer(text))):
                text, code = text[: endings[-1].start()].strip(), int(endings[-1][1]) if code is None else code
            builder.tool(text, id, name, command, code if command else None, failed)


def _answer(arguments: Record, reply: str) -> GivenAnswer:
    """The question comes with a list of choices, or as a form, whose reply has a line `FIELD: VALUE` for each."""
    fields = mapping(mapping(arguments.get("requestedSchema")).get("properties"))
    options = list(sequence(arguments.get("choices")))
    for field in map(mapping, fields.values()):
        listing = mapping(field.get("items")) or field
        titled = list(map(mapping, sequence(listing.get("oneOf") or listing.get("anyOf"))))
        options += [*sequence(listing.get("enum")), *(option.get(key) for option in titled for key in _OPTION_KEYS)]
        options += [field.get("default"), *(("true", "false") if field.get("type") == "boolean" else ())]
    question = {
        "question": arguments.get("question") or arguments.get("message"),
        "options": list(filter(None, options)),
        "multiSelect": any(mapping(field).get("type") == "array" for field in fields.values()),
    }
    replies = re.split(rf"(?m)^(?:{'|'.join(map(re.escape, fields))}): ", reply) if fields else [reply]
    return answer_to(question, (reply for reply in replies if not reply.startswith(_NOBODY_THERE)))
