"""Reads the sessions in OpenCode's database. It also holds credentials, in tables that are never opened here."""

import glob
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from functools import partial

from pipeline.agents import agent_folder
from pipeline.agents.opencode import usual_settings
from pipeline.agents.opencode.conversation import MARKUP as MARKUP
from pipeline.agents.opencode.conversation import Conversation
from pipeline.agents.settings import settings_in
from pipeline.errors import NightcapError
from pipeline.home.checkout import upward
from pipeline.text.clean import encodable
from pipeline.transcripts.builder import SUBAGENT, SessionBuilder
from pipeline.transcripts.database import columns, has_table, opened, unreadable
from pipeline.transcripts.files import File
from pipeline.transcripts.markup import template_markup, templates_at
from pipeline.transcripts.session import Session, Transcript
from pipeline.transcripts.values import Record, embedded, integer, mapping, sequence, string

# The tables of OpenCode 1 and of OpenCode 2, each with its sessions first. An upgraded database has both.
_OLDER = {
    "session": {"id", "directory", "parent_id", "revert", "time_created", "time_updated"},
    "message": {"id", "session_id", "time_created", "time_updated", "data"},
    "part": {"id", "message_id", "data"},
}
_NEWER = {
    "session_v2": {"id", "directory", "parent_id", "time_created", "time_updated"},
    "session_message": {"id", "session_id", "type", "seq", "time_updated", "data"},
}
# A session's own time does not move while a reply is being written, so its last message's is taken too.
_STAMPS = """
    SELECT id, time_updated, {undone}, (
        SELECT id || ':' || time_updated FROM {messages} WHERE session_id = {sessions}.id ORDER BY {latest} LIMIT 1
    ) FROM {sessions} {wanted} ORDER BY time_created, id
"""
# The upgrade copies each session and message under its old id. The copies have lost what tells a headless prompt.
_NOT_ONLY_A_COPY = """
    WHERE NOT EXISTS (SELECT 1 FROM session WHERE id = session_v2.id AND time_updated = session_v2.time_updated)
"""
_NO_COPY = "AND NOT EXISTS (SELECT 1 FROM message WHERE id = session_message.id)"
_INCLUDED = re.compile(r"\{file:([^{}\0]+)\}")


def discover(home: str) -> list[Transcript]:
    paths = databases(home)
    if not paths and os.path.isdir(old := os.path.join(home, "storage", "session")):
        cause = f"{old} holds sessions in the format of an early OpenCode, which Nightcap does not read"
        return [unreadable("opencode", old, NightcapError(cause, "Update OpenCode and start it once."))]
    return [transcript for path in paths for transcript in _sessions(path)]


def transcripts(files: Sequence[File]) -> list[Transcript]:
    return [transcript for file in files for transcript in _sessions(file.path)]


def is_home(folder: str) -> bool:
    return bool(databases(folder))


def claims_record(record: Record) -> bool:
    return False


def claims_file(file: File) -> bool:
    return file.name == "opencode.db" or has_table(file.path, "part", *_OLDER["part"]) or is_upgraded(file.path)


def is_upgraded(path: str) -> bool:
    """Whether OpenCode 2 has opened this database."""
    return has_table(path, "session_v2", "id")


def databases(home: str) -> list[str]:
    """Each release channel has its own, and a variable may name another."""
    paths = set(glob.glob(f"{glob.escape(home)}/opencode*.db"))
    if (name := os.environ.get("OPENCODE_DB")) and home == str(agent_folder("opencode")):
        paths.add(os.path.normpath(os.path.join(home, name)))
    return sorted(filter(os.path.exists, paths))


def _sessions(path: str) -> list[Transcript]:
    found, shown = [], encodable(path)
    try:
        with opened(path) as database:
            if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                return []
            newer = bool(columns(database, "session_v2"))
            older = _lacking(database, _OLDER) is None
            if lacking := _lacking(database, _NEWER if newer else _OLDER):
                cause = f"{path} is not from a version of OpenCode that Nightcap knows: it has no {lacking}"
                raise NightcapError(cause, "Check the path, or try a newer Nightcap.")
            for id, stamp in _stamps(database, "session", "message", "time_created DESC, id DESC") if older else ():
                found.append(
                    Transcript(f"opencode:{shown}:{id}", id, shown, stamp, partial(_read, path, "session", id))
                )
            wanted = _NOT_ONLY_A_COPY if older else ""
            for id, stamp in _stamps(database, "session_v2", "session_message", "seq DESC", wanted) if newer else ():
                read = partial(_read, path, "session_v2", id)
                found.append(Transcript(f"opencode:{shown}:v2:{id}", id, shown, stamp, read))
    except NightcapError as error:
        found.append(unreadable("opencode", path, error))
    return found


def _lacking(database: sqlite3.Connection, tables: dict[str, set[str]]) -> str | None:
    missing = (f"{table}.{name}" for table in tables for name in sorted(tables[table] - columns(database, table)))
    return next(missing, None)


def _stamps(
    database: sqlite3.Connection, sessions: str, messages: str, latest: str, wanted: str = ""
) -> list[tuple[str, str]]:
    undone = "length(revert)" if "revert" in columns(database, sessions) else "NULL"
    query = _STAMPS.format(sessions=sessions, messages=messages, latest=latest, wanted=wanted, undone=undone)
    return [(str(id), f"{at}:{undone}:{last}") for id, at, undone, last in database.execute(query)]


def _read(path: str, table: str, id: str) -> Session:
    builder = SessionBuilder("opencode", id, path, MARKUP)
    with opened(path) as database:
        database.execute("BEGIN")  # Every query must see the same rows while OpenCode writes.
        session = dict(database.execute(f"SELECT * FROM {table} WHERE id = ?", (id,)).fetchone() or {})
        builder.cwd = string(session.get("directory"))
        builder.markup |= template_markup(_commands(builder.cwd))
        if session.get("parent_id"):
            builder.skip = SUBAGENT
        conversation = Conversation(builder, _is_headless(session), integer(session.get("time_created")) or 0)
        undone = mapping(embedded(session.get("revert")))
        for at, message, parts in _messages(database, builder, undone) if table == "session" else ():
            conversation.add(at, message, parts)
        # Previews of OpenCode 2 kept their sessions in the older table.
        if not builder.understood and _NEWER["session_message"] <= columns(database, "session_message"):
            conversation.add_newer(_newer_messages(database, builder, undone), has_agent=bool(session.get("agent")))
    return builder.finish()


def _commands(cwd: str) -> Iterator[str]:
    """The template of each command that may have been at hand in this folder."""
    above = list(upward(cwd)) if os.path.isabs(cwd) and "\0" not in cwd else []
    own = [os.path.join(folder, ".opencode") for folder in (os.path.expanduser("~"), *above)]
    folders = list(filter(os.path.isdir, (usual_settings(), os.environ.get("OPENCODE_CONFIG_DIR", ""), *own)))
    yield from templates_at(os.path.join(folder, name) for folder in folders for name in ("command", "commands"))
    configs = [os.path.join(folder, f"opencode.{kind}") for folder in folders + above for kind in ("json", "jsonc")]
    for path in filter(os.path.isfile, (*configs, os.environ.get("OPENCODE_CONFIG", ""))):
        settings = settings_in(path)
        for command in (mapping(settings.get("command")) | mapping(settings.get("commands"))).values():
            yield (template := string(mapping(command).get("template")))
            included = map(os.path.expanduser, _INCLUDED.findall(template))
            yield from templates_at(os.path.join(os.path.dirname(path), name) for name in included)


def _is_headless(session: Record) -> bool:
    rules = map(mapping, sequence(embedded(session.get("permission"))))
    return any(rule.get("permission") == "question" and rule.get("action") == "deny" for rule in rules)


def _decoded(builder: SessionBuilder, row: sqlite3.Row) -> Record:
    data = row["data"]
    if not (found := mapping(embedded(data.decode("utf-8", "replace") if isinstance(data, bytes) else data))):
        builder.warn(f"the row {row['id']} is damaged and was left out")
    return found


def _messages(
    database: sqlite3.Connection, builder: SessionBuilder, undone: Record
) -> Iterator[tuple[int, Record, list[Record]]]:
    """Each message's time, data and parts, up to the first that was undone."""
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for row in database.execute(query, (builder.id,)):
        parts = database.execute("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", (row["id"],)).fetchall()
        last = row["id"] == undone.get("messageID")
        if last:
            parts = [part for part in parts if str(part["id"]) < string(undone.get("partID"))]
        yield integer(row["time_created"]) or 0, _decoded(builder, row), [_decoded(builder, part) for part in parts]
        if last:
            return


def _newer_messages(database: sqlite3.Connection, builder: SessionBuilder, undone: Record) -> list[Record]:
    """Each message, with its type, up to the first that was undone."""
    wanted, apart = _NO_COPY if columns(database, "message") else "", bool(columns(database, "session_part"))
    query = f"SELECT * FROM session_message WHERE session_id = ? {wanted} ORDER BY seq"
    messages = []
    for row in database.execute(query, (builder.id,)):
        if row["id"] == undone.get("messageID"):
            break
        message = {"time": {"created": row["time_updated"]}} | _decoded(builder, row) | {"type": row["type"]}
        if apart and message.get("content") == []:
            parts = "SELECT message_id AS id, data FROM session_part WHERE message_id = ? ORDER BY ordinal"
            message["content"] = [_decoded(builder, part) for part in database.execute(parts, (row["id"],))]
        messages.append(message)
    return messages
