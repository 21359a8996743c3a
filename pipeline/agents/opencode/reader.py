"""Reads the sessions in OpenCode's database. It also holds credentials, in tables that are never opened here."""

import glob
import os
import sqlite3
from collections.abc import Iterator, Sequence
from functools import partial

from pipeline.agents.opencode.conversation import MARKUP as MARKUP
from pipeline.agents.opencode.conversation import Conversation
from pipeline.errors import NightcapError
from pipeline.text.clean import encodable
from pipeline.transcripts.builder import SUBAGENT, SessionBuilder
from pipeline.transcripts.database import columns, has_table, opened, unreadable
from pipeline.transcripts.files import File
from pipeline.transcripts.session import Session, Transcript
from pipeline.transcripts.templates import template_markup
from pipeline.transcripts.values import Record, embedded, integer, mapping, sequence, string

_TABLES = {
    "session": {"id", "directory", "parent_id", "revert", "time_created", "time_updated"},
    "message": {"id", "session_id", "time_created", "time_updated", "data"},
    "part": {"id", "message_id", "data"},
}
# A session's own time does not move while a reply is being written, so its last message's is taken too.
_STAMPS = """
    SELECT id, time_updated, length(revert), (
        SELECT id || ':' || time_updated FROM message WHERE session_id = session.id
        ORDER BY time_created DESC, id DESC LIMIT 1
    ) FROM session ORDER BY time_created, id
"""


def discover(home: str) -> list[Transcript]:
    paths = _databases(home)
    if not paths and os.path.isdir(old := os.path.join(home, "storage", "session")):
        cause = f"{old} holds sessions in the format of an early OpenCode, which Nightcap does not read"
        return [unreadable("opencode", old, NightcapError(cause, "Update OpenCode and start it once."))]
    return [transcript for path in paths for transcript in _sessions(path)]


def transcripts(files: Sequence[File]) -> list[Transcript]:
    return [transcript for file in files for transcript in _sessions(file.path)]


def is_home(folder: str) -> bool:
    return bool(_databases(folder))


def claims_record(record: Record) -> bool:
    return False


def claims_file(file: File) -> bool:
    return file.name == "opencode.db" or has_table(file.path, "part", *_TABLES["part"])


def _databases(home: str) -> list[str]:
    """Each release channel has its own."""
    return sorted(glob.glob(f"{glob.escape(home)}/opencode*.db"))


def _sessions(path: str) -> list[Transcript]:
    try:
        stamps = _stamps(path)
    except NightcapError as error:
        return [unreadable("opencode", path, error)]
    shown = encodable(path)
    return [Transcript(f"opencode:{shown}:{id}", id, shown, stamp, partial(_read, path, id)) for id, stamp in stamps]


def _stamps(path: str) -> list[tuple[str, str]]:
    with opened(path) as database:
        if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return []
        for table, wanted in _TABLES.items():
            if missing := wanted - columns(database, table):
                raise NightcapError(
                    f"{path} is not from a version of OpenCode that Nightcap knows: it has no {table}.{min(missing)}",
                    "Check the path, or try a newer Nightcap.",
                )
        return [(str(id), f"{at}:{undone}:{last}") for id, at, undone, last in database.execute(_STAMPS)]


def _read(path: str, id: str) -> Session:
    builder = SessionBuilder("opencode", id, path, MARKUP)
    with opened(path) as database:
        database.execute("BEGIN")  # Every query must see the same rows while OpenCode writes.
        session = dict(database.execute("SELECT * FROM session WHERE id = ?", (id,)).fetchone() or {})
        builder.cwd = string(session.get("directory"))
        builder.markup |= template_markup(_command_folders(builder.cwd))
        if session.get("parent_id"):
            builder.skip = SUBAGENT
        conversation = Conversation(builder, _is_headless(session), integer(session.get("time_created")) or 0)
        for at, message, parts in _messages(database, builder, mapping(embedded(session.get("revert")))):
            conversation.add(at, message, parts)
        if not builder.understood and _has_newer_messages(database, id):
            builder.warn(f"session {id} is stored in a newer format, and was not read; try a newer Nightcap")
    return builder.finish()


def _command_folders(cwd: str) -> list[str]:
    settings = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "opencode")
    folders = [settings, os.path.join(cwd, ".opencode")] if cwd else [settings]
    return [os.path.join(folder, name) for folder in folders for name in ("command", "commands")]


def _is_headless(session: Record) -> bool:
    rules = map(mapping, sequence(embedded(session.get("permission"))))
    return any(rule.get("permission") == "question" and rule.get("action") == "deny" for rule in rules)


def _messages(
    database: sqlite3.Connection, builder: SessionBuilder, undone: Record
) -> Iterator[tuple[int, Record, list[Record]]]:
    """Each message's time, data and parts, up to the first that was undone."""

    def decoded(row: sqlite3.Row) -> Record:
        data = row["data"]
        if not (found := mapping(embedded(data.decode("utf-8", "replace") if isinstance(data, bytes) else data))):
            builder.warn(f"the row {row['id']} is damaged and was left out")
        return found

    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for row in database.execute(query, (builder.id,)):
        parts = database.execute("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", (row["id"],)).fetchall()
        last = row["id"] == undone.get("messageID")
        if last:
            parts = [part for part in parts if str(part["id"]) < string(undone.get("partID"))]
        yield integer(row["time_created"]) or 0, decoded(row), [decoded(part) for part in parts]
        if last:
            return


def _has_newer_messages(database: sqlite3.Connection, id: str) -> bool:
    query = "SELECT 1 FROM session_message WHERE session_id = ? AND type = 'user'"
    return {"session_id", "type"} <= columns(database, "session_message") and bool(
        database.execute(query, (id,)).fetchone()
    )
