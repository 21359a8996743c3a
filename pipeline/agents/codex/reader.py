"""Finds Codex's threads, and works out which parts of which files each consists of."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from pipeline.agents.codex.rollout import FIELDS, Rollout
from pipeline.errors import NightcapError
from pipeline.text.clean import encodable
from pipeline.transcripts.builder import SessionBuilder
from pipeline.transcripts.database import columns, opened
from pipeline.transcripts.files import JSONL, File, file_at, stem, walk
from pipeline.transcripts.markup import COMMON, Markup, Wrapping
from pipeline.transcripts.records import Records
from pipeline.transcripts.session import Session, Transcript
from pipeline.transcripts.values import Record, integer, mapping

MARKUP = COMMON | Markup(
    tags={
        "user_instructions": "loaded",
        "INSTRUCTIONS": "loaded",
        "subagent_notification": "output",
        "user_action": "output",
        "user_shell_command": "output",
        "environment_context": "notice",
        "turn_aborted": "notice",
        "codex_internal_context": "notice",
        "recommended_plugins": "notice",
    },
    # The apps send all of these as ordinary input, so Codex marks them as typed.
    wrappings=(
        Wrapping(
            r"(?P<body># (?:Context from my IDE setup|Files mentioned by the user):.*)## My request for Codex:",
            "pasted",
            in_key=True,
        ),
        Wrapping(r"(?:PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below).*", "pasted"),
        Wrapping(r"(?:.*\n)?## My request(?: for Codex)?:(?=\s|\Z)", "pasted"),
        Wrapping(
            r"(?:# (?:Context from my IDE setup|Files (?:mentioned|pasted) by the user|Response annotations"
            r"|Diff comments):|<in-app-browser-context).*",
            "pasted",
        ),
        Wrapping(r"Generate a file named AGENTS\.md that serves as a contributor guide.*", "loaded"),
        Wrapping(r"Continue working toward the active thread goal\..*", "loaded"),
        Wrapping(r"## Code review guidelines:\n.*", "loaded"),
        Wrapping(r"<(?:hook_prompt|agent_message_board_notification)[ >].*", "output"),
        Wrapping(r"</?image(?: name=[^<>\n]*)?>", "notice"),
    ),
    instructions=("# AGENTS.md instructions",),
    notices=("Warning: apply_patch was requested via", "Warning: The maximum number of unified exec processes"),
    summaries=("Another language model started to solve this problem",),
    automated=(r"Automation: [^\n]*\nAutomation ID: ", r"<heartbeat>.*<automation_id>", "<codex_delegation[ >]"),
)

FOLDERS = ("sessions", "archived_sessions")
_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_NAME = re.compile(r"rollout-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-([^_]+)(?:_([0-9a-f-]{36}))?")


def rollouts(home: str) -> Iterator[File]:
    return chain.from_iterable(walk(os.path.join(home, folder), JSONL) for folder in FOLDERS)


def home_of(path: str) -> str | None:
    """The Codex home that holds this file or folder, if it lies in one."""
    while (parent := os.path.dirname(path)) != path:
        if os.path.basename(path) in FOLDERS:
            return parent
        path = parent
    return None


def discover(home: str) -> list[Transcript]:
    if any(os.path.isdir(os.path.join(home, folder)) for folder in FOLDERS):
        return _threads(rollouts(home), home)
    return _threads((f for f in walk(home, JSONL) if f.name.startswith("rollout-")), home_of(home) or home)


def is_home(folder: str) -> bool:
    return any(map(claims_file, rollouts(folder)))


def claims_record(record: Record) -> bool:
    if "payload" in record and (record.get("type") in _TYPES or "timestamp" in record) and "role" not in record:
        return True
    return "record_type" in record or {"id", "timestamp", "instructions"} <= record.keys()


def claims_file(file: File) -> bool:
    return file.name.startswith("rollout-")


def opt_out_setting(home: str) -> str | None:
    path = os.path.join(home, "config.toml")
    try:
        with open(path, "rb") as file:
            memories = mapping(tomllib.load(file).get("memories"))
    except (OSError, ValueError):
        return None  # Codex has its defaults, or does not start.
    return f"generate_memories = false in {path}" if memories.get("generate_memories") is False else None


def transcripts(files: Sequence[File]) -> list[Transcript]:
    homes: dict[str, list[File]] = {}
    for file in files:
        homes.setdefault(home_of(file.path) or os.path.dirname(file.path), []).append(file)
    found = []
    for home, given in homes.items():
        # A thread's other files, which say what was undone, may lie in another day's folder or beside it.
        threads = {ids(file)[0] for file in given}
        beside = [] if home_of(given[0].path) else _files_in(home)
        found += _threads(given + [file for file in (*rollouts(home), *beside) if ids(file)[0] in threads], home)
    return found


def _files_in(folder: str) -> list[File]:
    paths = (os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(JSONL))
    return [file_at(path) for path in paths if os.path.isfile(path)]


def ids(file: File) -> tuple[str, str]:
    """The thread's id, and the id that an undo gave this file."""
    name = stem(file.name)
    match = _NAME.fullmatch(name)
    return (match[1], match[2] or "") if match else (file.path.removesuffix(".zst"), "")


def _threads(files: Iterable[File], home: str) -> list[Transcript]:
    threads: dict[str, dict[str, File]] = {}
    for file in files:
        thread, part = ids(file)
        known = threads.setdefault(thread, {})
        if part not in known or known[part].name.endswith(".zst"):
            known[part] = file
    try:
        private, problem = _opted_out(home), None
    except NightcapError as error:
        private = set()
        problem = NightcapError(f"cannot tell which Codex threads opted out of memory: {error.cause}", error.fix)
    found = []
    for thread, known in threads.items():
        group = [known[part] for part in sorted(known, key=lambda part: (bool(part), known[part].name))]
        id = encodable(stem(group[0].name) if os.sep in thread else thread)
        stamp = "+".join(file.stamp for file in group) + ("+private" if thread in private else "+?" if problem else "")
        read = partial(_read, id, group, private, problem)
        found.append(Transcript(encodable(f"codex:{home}:{thread}"), id, encodable(group[-1].path), stamp, read))
    return found


def _opted_out(home: str) -> set[str]:
    try:
        names = [name for name in os.listdir(home) if name.startswith("state_") and name.endswith(".sqlite")]
    except OSError as error:
        raise NightcapError(f"cannot list {home}: {error.strerror}", "Check the folder's permissions.") from error
    threads: set[str] = set()
    for name in names:
        with opened(os.path.join(home, name)) as database:
            if "memory_mode" in columns(database, "threads"):
                threads.update(r[0] for r in database.execute("SELECT id FROM threads WHERE memory_mode = 'disabled'"))
    return threads


def _read(id: str, files: list[File], private: set[str], problem: NightcapError | None) -> Session:
    if problem:
        raise NightcapError(problem.cause, problem.fix)
    builder = SessionBuilder("codex", id, files[-1].path, MARKUP)
    rollout = Rollout(builder)
    for file, base in _history(files):
        builder.path = file.path
        records = Records(file.path, builder.warn, FIELDS)
        offset, ordinal = _cut(file, base)
        recognised = False
        for record in records:
            if (offset is not None and records.offset > offset) or (
                ordinal is not None and (integer(record.get("ordinal")) or 0) >= ordinal
            ):
                rollout.undone(record)
                recognised = True
            else:
                recognised |= rollout.add(record)
        builder.check(records, recognised)
    builder.opted_out |= id in private or builder.id in private
    return builder.finish()


def _history(files: list[File]) -> list[tuple[File, Record]]:
    """The files that the newest one builds on, oldest first, each with the `history_base` that says where it ends."""
    history: list[tuple[File, Record]] = [(files[-1], {})]
    earlier = files[:-1]
    while earlier:
        first = next(iter(Records(history[0][0].path, lambda _: None)), {})
        base = mapping(mapping(first.get("payload")).get("history_base"))
        if first.get("type") != "session_meta":
            index = len(earlier) - 1  # The line that gave the cut is lost; better an undone turn than none at all.
        else:
            names = [part or thread for thread, part in map(ids, earlier)]
            if (named := base.get("thread_id", names[-1] if base else None)) not in names:
                break
            index = names.index(named)
        history.insert(0, (earlier[index], base))
        earlier = earlier[:index]
    return history


def _cut(file: File, base: Record) -> tuple[int | None, int | None]:
    """The byte offset at which the file ends, or the ordinal if saving it another way has moved its bytes."""
    offset, ordinal = integer(base.get("end_byte_offset")), integer(base.get("end_ordinal_exclusive"))
    if ordinal is None:
        return offset, None
    records = Records(file.path, lambda _: None, FIELDS)
    numbered = False
    for record in records:
        if records.offset == offset:
            return offset, None
        numbered |= "ordinal" in record
    return (None, ordinal) if numbered else (offset, None)
