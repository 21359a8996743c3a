"""Reads the sessions in Hermes's state.db."""

import glob
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from functools import partial

from pipeline.agents.hermes.compaction import Mark, copies
from pipeline.errors import NightcapError
from pipeline.text.clean import encodable
from pipeline.transcripts.answers import GivenAnswer, answer_to
from pipeline.transcripts.builder import SUBAGENT, SessionBuilder
from pipeline.transcripts.database import columns, has_table, opened, unreadable
from pipeline.transcripts.files import File
from pipeline.transcripts.markup import COMMON, Markup, Wrapping
from pipeline.transcripts.session import Session, Transcript
from pipeline.transcripts.values import (
    Record,
    content_text,
    embedded,
    integer,
    mapping,
    moment,
    sequence,
    string,
)

_SKILL = r"\[(?:IMPORTANT|SYSTEM): The user has invoked the "
# A note ends where a line ends in its bracket.
_NOTE = r".*?\](?=\r?\n|\Z)"

MARKUP = COMMON | Markup(
    tags={"memory-context": "loaded"},
    wrappings=(
        Wrapping(
            r"(?P<typed>.*?)(?m:^)--- (?:Attached Context|Context Warnings) ---\r?(?m:$)(?P<body>.*)",
            "pasted",
            in_key=True,
        ),
        # A quote has at most 500 characters, and may itself hold what looks like its end.
        Wrapping(r'\[Replying to(?: your previous message)?: "(?:.{0,500}"\]\n\n|.*?"\](?=\n|\Z))', "pasted"),
        Wrapping(r".*\n\[(?:New message|Current addressed message[^\]\n]{0,200})\](?=\n)", "pasted"),
        Wrapping(r"\[Thread context.*\[End of thread context\]", "pasted"),
        Wrapping(r"\[/learn\] (?:(?>.*?THE REQUEST:)(?P<typed>.*)The request is open-ended)?.*", "loaded"),
        Wrapping(
            rf"{_SKILL}.*alongside the skill invocation: (?P<typed>.*?)(?:\n\n\[Runtime note:.*|\Z)",
            "loaded",
        ),
        Wrapping(
            rf"{_SKILL}(?:(?!\[Loaded as part).)*?\nUser instruction: (?P<typed>.*?)(?:\[Loaded as part of the .*|\Z)",
            "loaded",
        ),
        Wrapping(rf"\[The user (?:sent|attached) an image{_NOTE}", "pasted"),
        # Nothing marks where an attached document ends and the message begins.
        Wrapping(r"\[Content of [^\n]*\]:\n.*", "pasted"),
        Wrapping(r"\[(?:Delivered from |Cron delivery: ).*", "output"),
        Wrapping(r"(?P<typed>.*?)\[Slack Block Kit payload for this message\].*", "pasted"),
        Wrapping(
            r"\[(?:Triggering message id: |System note: |Note: model was just switched|The user sent an? "
            r"|User sent an? |User attached |If you need a closer look|You can examine it with|Slack app context: "
            rf"|Voice channel now: |USER INITIATED SKILLS RELOAD:){_NOTE}",
            "notice",
        ),
        Wrapping(r"\[Voice input [^\]]*\]", "notice"),
    ),
    instructions=(
        "[IMPORTANT: The user has invoked the",
        "[SYSTEM: The user has invoked the",
        '[IMPORTANT: The "',
    ),
    notices=(
        "[ASYNC DELEGATION",
        "[Background process ",
        "[IMPORTANT: Background process",
        "[IMPORTANT: MCP servers have been reloaded",
        "[Continuing toward ",
        "[The work looks complete, but",
        "[Session was just handed off",
        "[Your active task list was preserved",
        "You've reached the maximum number of tool-calling iterations",
        "You just executed tool calls but returned an empty response",
    ),
    summaries=("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT"),
    automated=(r"\[IMPORTANT: You are running as a scheduled cron job",),
)

_COLUMNS = ("role", "content", "tool_calls", "tool_call_id", "tool_name", "timestamp", "active", "compacted")
_UNATTENDED = ("cron", "webhook", "batch", "tool")
_NO_ANSWERS = (
    "The user did not provide a response",
    "[user did not respond",
    "[oneshot mode:",
    "[clarify prompt could not",
)
_STEERING_STARTS, _STEERING_ENDS = "\n\n[OUT-OF-BAND USER MESSAGE", "[/OUT-OF-BAND USER MESSAGE]"
_FOLDER_LINE = re.compile(r"^Current working directory: (/.*)", re.M)
_SUMMARY_END = re.compile(r"^--- END OF CONTEXT SUMMARY.*", re.M)


def discover(home: str) -> list[Transcript]:
    paths = [os.path.join(home, "state.db"), *sorted(glob.glob(f"{glob.escape(home)}/profiles/*/state.db"))]
    return [transcript for path in paths if os.path.isfile(path) for transcript in _sessions(path)]


def transcripts(files: Sequence[File]) -> list[Transcript]:
    return [transcript for file in files for transcript in _sessions(file.path)]


def is_home(folder: str) -> bool:
    beside = (os.path.join(folder, name) for name in ("config.yaml", "memories", "sessions", "profiles"))
    return os.path.isfile(os.path.join(folder, "state.db")) and any(map(os.path.exists, beside))


def claims_record(record: Record) -> bool:
    return False


def claims_file(file: File) -> bool:
    return file.name == "state.db" or has_table(file.path, "messages", "session_id", "role", "content")


def _sessions(path: str) -> list[Transcript]:
    shown = encodable(path)
    try:
        rows = _stamps(path)
    except NightcapError as error:
        return [unreadable("hermes", path, error)]
    return [Transcript(f"hermes:{shown}:{id}", id, shown, stamp, partial(_read, path, id)) for id, stamp in rows]


def _stamps(path: str) -> list[tuple[str, str]]:
    with opened(path) as database:
        present = columns(database, "messages")
        if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return []
        if not {"session_id", "role", "content"} <= present:
            raise NightcapError(f"{path} is not a Hermes database: it has no table of messages", "Check the path.")
        active = "total(active)" if "active" in present else "0"
        query = f"SELECT session_id, count(*), max(rowid), {active} FROM messages GROUP BY session_id"
        return [(str(id), f"{count}:{last}:{live}") for id, count, last, live in database.execute(query)]


def _read(path: str, id: str) -> Session:
    builder = SessionBuilder("hermes", id, path, MARKUP)
    with opened(path) as database:
        database.execute("BEGIN")  # Both passes must see the same rows while Hermes writes.
        lineage = _lineage(database, id)
        session = lineage[-1]
        builder.scope = str(lineage[0]["id"])
        builder.cwd = next(filter(None, map(_folder, reversed(lineage))), "")
        builder.branch = string(session.get("git_branch"))
        builder.front_end = string(session.get("source"))
        builder.load(string(session.get("system_prompt")))
        builder.clock(session.get("started_at"))
        if session.get("source") == "subagent" or "_delegate_from" in string(session.get("model_config")):
            builder.skip = SUBAGENT
        # In a shared chat the writer may be anyone, which deserves no more trust than a program's prompt.
        headless = session.get("source") in _UNATTENDED or session.get("chat_type") not in (None, "", "dm")
        # Older versions continue in a new session after compaction; a branch holds its own copy of the history.
        ids = [id]
        for parent in reversed(lineage[:-1]):
            if parent.get("end_reason") != "compression":
                break
            ids.insert(0, parent["id"])
        repeated = copies([_mark(row) for each in ids for row in _rows(database, each)])
        index = 0
        for each in ids:
            builder.turns.clear()
            for row in _rows(database, each):
                if index not in repeated:
                    _add(builder, row, headless)
                index += 1
    return builder.finish()


def _folder(session: Record) -> str:
    """Only the classic terminal fills `cwd`. A chat or a timer has a folder too, but is about no project for that."""
    if session.get("cwd") or session.get("source") not in ("acp", "tui", "desktop"):
        return string(session.get("cwd"))
    chosen = string(mapping(embedded(session.get("model_config"))).get("cwd"))
    # An editor's system prompt names the folder of the process, which may serve any project.
    told = _FOLDER_LINE.search(string(session.get("system_prompt"))) if session["source"] != "acp" else None
    return chosen if os.path.isabs(chosen) else told[1].strip() if told else ""


def _lineage(database: sqlite3.Connection, id: str) -> list[Record]:
    """The session, after those whose history it carries on."""

    def fetch(id: object) -> Record:
        return dict(database.execute("SELECT * FROM sessions WHERE id = ?", (id,)).fetchone() or {})

    lineage = [fetch(id) or {"id": id}]
    while lineage[0].get("source") != "subagent":
        parent = fetch(lineage[0].get("parent_session_id"))
        branched = "_branched_from" in string(lineage[0].get("model_config"))
        if not parent or parent in lineage or not (branched or parent.get("end_reason") in ("compression", "branched")):
            break
        lineage.insert(0, parent)
    return lineage


def _rows(database: sqlite3.Connection, id: str) -> Iterator[Record]:
    names = ", ".join(sorted(columns(database, "messages") & {*_COLUMNS, "api_content"}))
    for found in database.execute(f"SELECT {names} FROM messages WHERE session_id = ? ORDER BY rowid", (id,)):
        row = dict(found)
        if row.get("active") == 0 and not row.get("compacted"):
            continue  # Undone.
        content = row["content"]
        text = content.decode("utf-8", "replace") if isinstance(content, bytes) else string(content)
        if text.startswith("\0json:"):
            text = content_text(embedded(text.removeprefix("\0json:")))
        if row["role"] != "tool" and text.lstrip().startswith(MARKUP.summaries):
            yield row | {"role": "summary", "content": ""}
            # The summary may share a row with the message that follows it.
            end = _SUMMARY_END.search(text)
            if not (text := text[end.end() :].strip() if end else ""):
                continue
        yield row | {"content": text}


def _mark(row: Record) -> Mark:
    # Compaction shortens tool output and arguments, so a call is known by its id.
    calls = tuple(string(mapping(call).get("id")) for call in sequence(embedded(row.get("tool_calls"))))
    content = hash((row["role"], row.get("tool_call_id") or calls or row["content"].strip()))
    at = moment(row.get("timestamp"))
    return Mark(content, at.timestamp() if at else 0, row["role"] == "summary", bool(row.get("compacted")))


def _add(builder: SessionBuilder, row: Record, headless: bool) -> None:
    role, text = row["role"], row["content"]
    builder.clock(row.get("timestamp"))
    if role == "user":
        builder.prompt(text, headless=headless)
        if text in (sent := string(row.get("api_content"))):
            builder.load(sent.replace(text, "", 1))
    elif role == "assistant":
        builder.assistant(text)
        for call in map(mapping, sequence(embedded(row.get("tool_calls")))):
            function = mapping(call.get("function")) or call
            builder.call(call.get("id"), string(function.get("name")), function.get("arguments"))
    elif role == "tool":
        name, command, _ = builder.called(row.get("tool_call_id"), string(row.get("tool_name")))
        own, *steering = text.split(_STEERING_STARTS)
        result = mapping(embedded(own)) if own.startswith("{") else {}
        keyed = f"{command}\0{text[:200]}" if steering else ""
        failed, code = bool(result.get("error")) or result.get("success") is False, None
        if name == "terminal" and "output" in result:
            # A background command comes back at once with a process id and a code of 0.
            code = integer(result.get("exit_code")) if command and "pid" not in result else None
            text = string(result["output"]) or string(result.get("error"))
        builder.tool(text, "", name, command, code, failed, keyed=keyed)
        for answer in _answers(result) if name == "clarify" else ():
            builder.answer(answer, headless=headless)
        # What is typed while Hermes is busy follows a tool's result. Only after whole JSON can no tool have forged it.
        for block in steering if result else ():
            builder.prompt(block.partition("\n")[2].partition(_STEERING_ENDS)[0], headless=headless)


def _answers(result: Record) -> Iterator[GivenAnswer]:
    for item in map(mapping, sequence(result.get("responses")) or [result]):
        given = item.get("user_response")
        replies = (reply for reply in map(string, sequence(given) or [given]) if not reply.startswith(_NO_ANSWERS))
        yield answer_to({"question": item.get("question"), "options": item.get("choices_offered")}, replies)
