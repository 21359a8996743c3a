"""Reads Gemini CLI's sessions."""

import hashlib
import html
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

from pipeline.home.checkout import text_of
from pipeline.home.projects import known_folders
from pipeline.text.clean import decode, encodable
from pipeline.transcripts.answers import answer_to
from pipeline.transcripts.builder import REFUSED, SUBAGENT, SessionBuilder
from pipeline.transcripts.files import ANY_JSON, File, file_at, stem, transcript_of, walk
from pipeline.transcripts.markup import COMMON, Markup, Wrapping
from pipeline.transcripts.prompt import split_prompt
from pipeline.transcripts.records import Records
from pipeline.transcripts.session import Session, Transcript
from pipeline.transcripts.values import (
    Record,
    content_text,
    embedded,
    integer,
    main_argument,
    mapping,
    part_text,
    parts,
    sequence,
    string,
)

MARKUP = COMMON | Markup(
    tags={"session_context": "loaded", "hook_context": "loaded", "loaded_context": "loaded"},
    inline=("hook_context",),
    wrappings=(
        Wrapping(
            r"(?P<typed>.*?)(?m:^)--- Content from referenced files ---\r?(?m:$)(?P<body>.*)", "pasted", in_key=True
        ),
        # Typed while the agent was busy.
        Wrapping(r"User (?:steering update|hints):\n<user_input>(?P<typed>.*)</user_input>.*", "notice"),
    ),
    instructions=("You are an AI agent that brings the power of Gemini",),
    notices=(
        "Here is the user's editor context as a JSON object",
        "Here is a summary of changes in the user's editor context",
        "System: Potential loop detected",
        "System: Please continue.",
    ),
    summaries=("<state_snapshot>", "### [System Note: Conversation History Truncated]"),
    reports=("I ran the following shell command:\n```", "Background execution update:\n<background_output>"),
)

_CHATS = "chats"
_SESSION_NAME = re.compile(r"session-\d{4}-\d\d-\d\dT")
_FINISHED = ("success", "error", "cancelled")
_NUDGE = "Please continue."
_PLAN_FEEDBACK = re.compile(r"Plan rejected\. User feedback: (.*?)(?:\n\nThe plan is stored at|\Z)", re.S)
# The lines that Gemini CLI puts after a command's output.
_TRAILER = re.compile(r"(Exit Code|Signal|Background PIDs|Process Group PGID): ([-\w, ()]{1,100})")


def discover(home: str) -> list[Transcript]:
    return transcripts(file for folder in _chat_folders(home) for file in walk(folder, ANY_JSON))


def is_home(folder: str) -> bool:
    return any(claims_file(file) for chats in _chat_folders(folder) for file in walk(chats, ANY_JSON))


def claims_record(record: Record) -> bool:
    return {"sessionId", "projectHash"} <= record.keys() or "$set" in record or record.get("type") == "gemini"


def claims_file(file: File) -> bool:
    return bool(_SESSION_NAME.match(file.name))


def transcripts(files: Iterable[File]) -> list[Transcript]:
    return [transcript_of("gemini", file, encodable(stem(file.name)), partial(_read, file)) for file in files]


def _chat_folders(home: str) -> Iterator[str]:
    """Those of a home's projects, or that of one project's folder."""
    yield os.path.join(home, _CHATS)
    # Its sandbox on macOS may not write to the home.
    for runtime in (Path(home), Path(home).parent / ".cache" / Path(home).name):
        yield from map(str, sorted(runtime.glob(f"tmp/*/{_CHATS}")))


def _read(file: File) -> Session:
    builder = SessionBuilder("gemini", stem(file.name), file.path, MARKUP)
    records = Records(file.path, builder.warn)
    history = ChatHistory(records)
    messages = history.messages()
    builder.id = builder.scope = string(history.header.get("sessionId")) or builder.id
    project = next((folder.parent for folder in Path(file.path).parents[:2] if folder.name == _CHATS), None)
    builder.cwd = _project_root(project) if project else ""
    if history.header.get("kind") == "subagent" or (project and Path(file.path).parent.name != _CHATS):
        builder.skip = SUBAGENT
    # Only the terminal logs its prompts. Away from its project's folder, a file cannot be checked against them.
    logged = _terminal_log(project) if project else frozenset([builder.id])
    headless = False
    for message in messages:
        id = string(message.get("id"))
        builder.clock(message.get("timestamp"))
        if message.get("type") == "user":
            if typed := _typed(builder, message, id):
                headless = typed.startswith("<hook_context>") or not (builder.id in logged or typed.strip() in logged)
                builder.prompt(typed, id, headless=headless)
        elif message.get("type") == "gemini":
            builder.assistant(content_text(message.get("content")), id)
            for call in map(mapping, sequence(message.get("toolCalls"))):
                _result(builder, call, id and f"{id}:{string(call.get('id'))}", headless)
    builder.check(records, bool(history.header) or any(m.get("type") in ("user", "gemini") for m in messages))
    return builder.finish()


def _project_root(project: Path) -> str:
    with suppress(OSError):
        return decode((project / ".project_root").read_bytes()).strip()
    listed = (record.get("projects") for record in _records_if_any(project.parent.parent / "projects.json"))
    names = {root: name for roots in listed for root, name in mapping(roots).items()}
    # An older folder is named by the hash of its project's path, and stays when Gemini copies it to its new name.
    marked = (text_of(str(path)).strip() for path in project.parent.glob("*/.project_root"))
    for root in chain(names, marked, known_folders()):
        if project.name in (names.get(root), hashlib.sha256(root.encode("utf-8", "replace")).hexdigest()):
            return root
    return ""


def _records_if_any(path: Path) -> Iterable[Record]:
    return Records(str(path), lambda _: None) if path.is_file() else ()


def _terminal_log(project: Path) -> frozenset[str]:
    """The ids of the project's terminal sessions, and their prompts: a resumed one logs them under a new id."""
    path = project / "logs.json"
    return _logged(file_at(str(path))) if path.is_file() else frozenset()


@lru_cache(maxsize=8)
def _logged(file: File) -> frozenset[str]:
    records = _records_if_any(Path(file.path))
    return frozenset(string(record.get(key)).strip() for record in records for key in ("sessionId", "message"))


def _typed(builder: SessionBuilder, message: Record, id: str) -> str:
    """What was entered, with any hook's text before it. The rest of the message is added as what it is."""
    sent = parts(message.get("content"))
    texts = list(filter(None, map(part_text, sent)))
    if shown := content_text(message.get("displayContent")):
        # Files and slash commands are expanded only in what was sent.
        rest = split_prompt("\n".join(text for text in texts if text != shown), MARKUP)
        builder.tool("\n".join(rest.texts("pasted")), id)
        for loaded in (rest.typed, *rest.texts("loaded")):
            builder.load(html.unescape(loaded))
        return shown
    if any("functionResponse" in part for part in sent):
        return "\n".join(text for text in texts if text.startswith("User steering update:"))
    return "" if texts == [_NUDGE] else "\n".join(texts)


def _result(builder: SessionBuilder, call: Record, id: str, headless: bool) -> None:
    name, status, arguments = string(call.get("name")), call.get("status"), mapping(call.get("args"))
    if status not in _FINISHED:
        return
    responses = (mapping(mapping(part.get("functionResponse")).get("response")) for part in parts(call.get("result")))
    response = next(filter(None, responses), {})
    # A hook's text is escaped, so the first such tag is where the tool's own ends.
    text = string(response.get("output") or response.get("error")).partition("\n<hook_context>")[0].strip()
    text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    if name == "ask_user":
        replies = mapping(mapping(embedded(text)).get("answers"))
        for index, question in enumerate(map(mapping, sequence(arguments.get("questions")))):
            offered = {"options": ["Yes", "No"]} if question.get("type") == "yesno" else {}
            builder.answer(answer_to(question | offered, [replies.get(str(index))]), id, headless=headless)
    elif name == "exit_plan_mode" and (feedback := _PLAN_FEEDBACK.match(text)):
        builder.tool(REFUSED, id, name, "", None, True)
        builder.prompt(feedback[1], id, headless=headless)
    else:
        text, code = _outcome(text) if name == "run_shell_command" else (text, None)
        failed = status != "success"
        builder.tool(text, id, name, main_argument(arguments), None if failed and not code else code, failed)


def _outcome(text: str) -> tuple[str, int | None]:
    """A command's output and exit code. One that is cancelled, killed or still running has no code."""
    lines = text.split("\n")
    trailer: dict[str, str] = {}
    while lines and (found := _TRAILER.fullmatch(lines[-1])) and found[1] not in trailer:
        trailer[found[1]] = found[2]
        lines.pop()
    ended = text.startswith(("Output: ", "Command: ")) and trailer.get("Signal", "(none)") == "(none)"
    code = integer(trailer.get("Exit Code", 0 if ended else None))
    return "\n".join(lines).removeprefix("Output: ").removeprefix("(empty)"), code


class ChatHistory:
    """Replays the changes in a session file, to get each message once and none that was undone."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.header: Record = {}
        self._messages: dict[str, Record] = {}
        self._copies: set[str] = set()
        """The messages that a compaction wrote: its summary, and the turns that it kept, under new ids."""
        self._unconfirmed: list[str] = []
        """The new messages since the last change of another kind."""
        for record in records:
            self._apply(record)

    def messages(self) -> list[Record]:
        return [message for id, message in self._messages.items() if id not in self._copies]

    def _apply(self, record: Record) -> None:
        if "type" in record:
            self._put(record)
            return
        if "$rewindTo" in record:
            self._rewind(string(record["$rewindTo"]))
        elif mapping(record.get("$patch")).get("removeIds"):
            # What is removed was not undone, only dropped from the model's context.
            self._copies.update(self._unconfirmed)
        elif "sessionId" in record:
            self.header = self.header or record
        # Earlier versions write the whole list: as the file itself, or again after a compaction.
        rewritten = bool(self._messages) and "$set" in record
        self._unconfirmed.clear()
        for message in sequence(mapping(record.get("$set", record)).get("messages")):
            if not (rewritten and string(mapping(message).get("id")) in self._messages):
                self._put(mapping(message))
        if rewritten:
            self._copies.update(self._unconfirmed)
        self._unconfirmed.clear()

    def _put(self, message: Record) -> None:
        id = string(message.get("id")) or f"line {len(self._messages)}"
        if id not in self._messages:
            self._unconfirmed.append(id)
        self._messages[id] = message

    def _rewind(self, id: str) -> None:
        while id in self._messages:
            self._messages.popitem()
