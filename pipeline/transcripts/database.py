"""Opens an agent's SQLite database for reading only."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pipeline.errors import NightcapError
from pipeline.text.clean import encodable
from pipeline.transcripts.session import Session, Transcript


@contextmanager
def opened(path: str) -> Iterator[sqlite3.Connection]:
    # A reader of a WAL database needs to create an index file beside it, unless nobody can be writing.
    frozen = not os.access(os.path.dirname(path), os.W_OK) and not os.path.exists(f"{path}-wal")
    uri = f"{Path(path).absolute().as_uri()}?mode=ro{'&immutable=1' if frozen else ''}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=10)) as database:
            database.text_factory = lambda data: data.decode("utf-8", "replace")
            database.row_factory = sqlite3.Row
            yield database
    except sqlite3.Error as error:
        raise NightcapError(
            f"cannot read {path}: {error}", "Check that its agent can open it, and run again."
        ) from error


def columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {row[1] for row in database.execute(f"PRAGMA table_info({table})")}


def has_table(path: str, table: str, *wanted: str) -> bool:
    """Whether the file is a database whose table has these columns."""
    try:
        with opened(path) as database:
            return columns(database, table).issuperset(wanted)
    except NightcapError:
        return False


def unreadable(agent: str, path: str, error: NightcapError) -> Transcript:
    """Stands for a database whose sessions cannot be listed, so that it is reported and hides no other."""

    def fail() -> Session:
        raise error

    shown = encodable(path)
    return Transcript(f"{agent}:{shown}", os.path.basename(shown), shown, f"damaged:{os.stat(path).st_mtime_ns}", fail)
