"""Notices that an agent goes on writing conversations which no reader yields, as after a change of its format.

It knows no format. It looks at what was written last in the agent's store, and asks whether any turn is as late.
"""

import os
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pipeline.errors import NightcapError
from pipeline.home.checkout import modified, names_in
from pipeline.transcripts.database import opened
from pipeline.transcripts.files import ANY_JSON, is_hidden
from pipeline.transcripts.session import Transcript
from pipeline.transcripts.values import moment

# The folders and tables worth a look. The rest of a home may be huge, and other tables hold credentials.
_STORE = re.compile(r"(?!.*share).*(?:session|message|thread|conversation|chat|turn|transcript|projects|storage|^tmp$)")
# A session's own file has an id or a date in its name, unlike an index or a database's side files.
_SESSION_NAME = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-|\d{4}-\d\d-\d\dT")
# Agents also write when they are only opened and closed. A reply is written only in a conversation.
_REPLY = re.compile(
    r'"(?:role|type|kind|speaker|author|sender)":\s*"(?:assistant|model|gemini|agent|ai)(?:\.message)?"'
)
_TIME = re.compile(r'"(?:time|timestamp|ts|at|created|created_at|createdAt|time_created)":\s*"?(\d[\d.:TZ +-]{8,34})')
_NO_STORE = (".md", "-wal", "-shm", "-journal")
_SLACK_SECONDS = 3600
_NEWEST_FILES, _LAST_ROWS, _LAST_BYTES, _LEAST_BYTES = 20, 20, 200_000, 2000


def missed(
    place: Path, transcripts: Sequence[Transcript], last_turns: Mapping[str, float], now: datetime, days: float
) -> NightcapError | None:
    """`last_turns` has the time of the last turn of those transcripts that were read already, by their uids."""
    read_until = max((last_turns.get(transcript.uid, 0) for transcript in transcripts), default=0)
    since = max(read_until, now.timestamp() - days * 86400) + _SLACK_SECONDS
    if since > now.timestamp():
        return None
    # A file that is one session, and gave turns, hides nothing. Most files are such, and need not be looked at again.
    settled = {t.path for t in transcripts if last_turns.get(t.uid) and t.path.endswith(ANY_JSON)}
    files = ((_written(path), path) for path in _files(os.path.abspath(place)) if path not in settled)
    newest = sorted((file for file in files if file[0] > since), reverse=True)[:_NEWEST_FILES]
    traces = [(at, path) for written, path in newest for at in _reply_times(path, written, transcripts)]
    at, path = max((trace for trace in traces if since < trace[0] <= now.timestamp()), default=(0, ""))
    others = (transcript for transcript in reversed(transcripts) if transcript.uid not in last_turns)
    if not path or any(_last_turn(t) > at - _SLACK_SECONDS for t in sorted(others, key=lambda t: t.path != path)):
        return None
    return NightcapError(
        f"{path} seems to hold a conversation of {datetime.fromtimestamp(at, UTC):%Y-%m-%d}, but no session that late "
        "could be read",
        "The agent may have a newer format. Check the source's type and path, or try a newer Nightcap.",
    )


def _files(place: str) -> Iterator[str]:
    for name in names_in(place) if os.path.isdir(place) else [place]:
        if os.path.isfile(path := os.path.join(place, name)):
            is_store = name.endswith((".db", ".sqlite", ".sqlite3")) or _STORE.match(name)
            yield from [path] if is_store and not name.endswith(_NO_STORE) else []
        elif name == "profiles":
            yield from (file for profile in names_in(path) for file in _files(os.path.join(path, profile)))
        elif _STORE.match(name):
            for folder, inner, names in os.walk(path):
                inner[:] = [name for name in inner if not is_hidden(name)]
                yield from (f"{folder}/{name}" for name in names if not name.endswith(_NO_STORE))


def _written(path: str) -> float:
    return max(modified(path, 0), modified(f"{path}-wal", 0)) if os.path.isfile(path) else 0


def _reply_times(path: str, written: float, transcripts: Sequence[Transcript]) -> list[float]:
    """When the last replies in a file or a database were given."""
    try:
        with open(path, "rb") as file:
            is_database, size = file.read(16) == b"SQLite format 3\0", file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _LAST_BYTES))
            records = list(_last_rows(path)) if is_database else file.read().decode(errors="replace").split("\n")
    except (OSError, NightcapError):
        return []
    replies = list(filter(_REPLY.search, records))
    times = [found.timestamp() for reply in replies for text in _TIME.findall(reply) if (found := moment(text))]
    is_like_session = not is_database and size > _LEAST_BYTES and _SESSION_NAME.search(os.path.basename(path))
    if times or not (replies or is_like_session):
        return [min(at, written) for at in times]
    # With only the file's own time to go by, it is compared with those of the others, which a copy changes alike.
    paths = {transcript.path for transcript in transcripts}
    return (
        [written] if all(modified(other, 0) < written - _SLACK_SECONDS for other in paths) and path not in paths else []
    )


def _last_rows(path: str) -> Iterator[str]:
    """Each as text in which a column looks like a key of the JSON that other columns hold."""
    with opened(path) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            with suppress(sqlite3.Error):
                query = f'SELECT * FROM "{table}" ORDER BY rowid DESC LIMIT {_LAST_ROWS}'
                for row in database.execute(query) if table.isidentifier() and _STORE.match(table) else ():
                    yield ",".join(f'"{name}":"{value}"' for name, value in dict(row).items())


def _last_turn(transcript: Transcript) -> float:
    try:
        return max((turn.at.timestamp() for turn in transcript.read().turns), default=0)
    except (NightcapError, OSError):
        return 0
