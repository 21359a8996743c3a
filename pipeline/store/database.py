"""Opens the DuckDB file for a moment at a time, and keeps its schema current."""

import os
import shutil
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import duckdb

from pipeline.errors import NewerFormat, NightcapError

Connection = duckdb.DuckDBPyConnection

# Append only: a released step never changes. Times are seconds since the epoch.
MIGRATIONS = (
    """
    CREATE TABLE sessions (uid TEXT, id TEXT, stamp TEXT, cwd TEXT, root TEXT, last_at DOUBLE, skip TEXT,
                           read_by TEXT, failures INTEGER, retry_at DOUBLE, error TEXT);
    CREATE TABLE seen (key BIGINT, by_builtin BOOLEAN);
    CREATE TABLE answers (key TEXT, uid TEXT, candidates TEXT);
    CREATE TABLE raw_memories (key TEXT, id TEXT, root TEXT, entry TEXT, pending BOOLEAN);
    CREATE TABLE citations (id TEXT, turn TEXT, session TEXT, cited_at DOUBLE);
    CREATE TABLE clocks (id TEXT, started_at DOUBLE);
    CREATE TABLE activity (scope TEXT, day DATE);
    CREATE TABLE calls (id TEXT, called_at DOUBLE, phase TEXT, model TEXT, input_tokens BIGINT, output_tokens BIGINT,
                        usd DOUBLE, ok BOOLEAN);
    CREATE TABLE notes (key TEXT, value TEXT);
    """,
    "CREATE TABLE uses (id TEXT, turn TEXT, session TEXT, used_at DOUBLE)",
)

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "storage_compatibility_version": "v1.4.0",
    "threads": 1,
}
_in_use = threading.RLock()
_attached: set[str] = set()


def _patiently(opening: Callable[[], Connection]) -> Connection:
    """A writer in another process shuts everyone else out, but only for a moment."""
    try:
        return opening()
    except duckdb.IOException:
        from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random

    locked = retry_if_exception(lambda error: isinstance(error, duckdb.IOException) and "lock" in str(error))
    return Retrying(retry=locked, stop=stop_after_delay(60), wait=wait_random(0.01, 0.1), reraise=True)(opening)


def _open(path: Path) -> Connection:
    return _patiently(lambda: duckdb.connect(str(path), config=_SETTINGS))


def _quoted(path: Path | str) -> str:
    return "'" + str(path).replace("'", "''") + "'"


@cache
def _engine() -> Connection:
    """Starting DuckDB takes some fifteen times as long as attaching a file to one that is running."""
    return duckdb.connect(":memory:", config=_SETTINGS | {"temp_directory": ""})


def _name(path: Path | str) -> str:
    return f"ledger_{zlib.crc32(os.fsencode(path))}"


@contextmanager
def _attach(path: Path | str, read_only: bool = False) -> Iterator[Connection]:
    name = _name(path)
    attach = f"ATTACH {_quoted(path)} AS {name} (TYPE duckdb{', READ_ONLY' if read_only else ''})"
    with _in_use:
        engine, outermost = _engine(), name not in _attached
        if outermost:
            _patiently(lambda: engine.execute(attach))
        try:
            _attached.add(name)
            with engine.cursor() as db:
                yield db.execute(f"USE {name}")
        finally:
            if outermost:
                _attached.remove(name)
                engine.execute(f"DETACH {name}")


@contextmanager
def _empty() -> Iterator[Connection]:
    """The engine's own database stands in for a ledger that does not exist."""
    with _in_use, _engine().cursor() as db:
        _migrate(db, _version(db, Path()))
        yield db


def _version(db: Connection, path: Path) -> int:
    try:
        ((version,),) = db.execute("SELECT version FROM schema_version").fetchall()
    except duckdb.CatalogException:
        return 0
    if version > len(MIGRATIONS):
        raise NewerFormat(f"{path} was written by a newer Nightcap", "Nothing was changed. Upgrade Nightcap.")
    return int(version)


def _migrate(db: Connection, version: int) -> None:
    if steps := MIGRATIONS[version:]:
        record = f"CREATE OR REPLACE TABLE schema_version AS SELECT {len(MIGRATIONS)} AS version"
        db.execute(";".join(["BEGIN", *steps, record, "COMMIT"]))


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    """A database file that takes its place only once it is whole."""
    draft = path.with_name(f".draft{os.getpid()}.duckdb")
    try:
        yield draft
        draft.chmod(0o600)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _create(path: Path) -> None:
    with _draft(path) as draft, _attach(draft) as db:
        _migrate(db, 0)
    # The log of a ledger that was deleted must not be replayed into this one.
    path.with_name(path.name + ".wal").unlink(missing_ok=True)
    draft.replace(path)


@contextmanager
def connect(path: Path, *, write: bool = False) -> Iterator[Connection]:
    """One transaction. Reading a ledger that does not exist gives an empty one, and creates nothing."""
    try:
        with _in_use:
            if write and not path.exists():
                _create(path)
        with ExitStack() as stack:
            db = stack.enter_context(_attach(path, read_only=not write) if write or path.exists() else _empty())
            if (version := _version(db, path)) < len(MIGRATIONS) and not write:
                # Reading changes nothing, so an older ledger is brought up to date in a copy.
                db = stack.enter_context(_attach(":memory:"))
                db.execute(f"COPY FROM DATABASE {_name(path)} TO {_name(':memory:')}")
            _migrate(db, version)
            db.begin()
            yield db
            if write:
                db.commit()
    except duckdb.Error as error:
        # Some errors, such as a full disk, leave the engine unusable.
        _engine.cache_clear()
        if path.parent.exists() and shutil.disk_usage(path.parent).free < 4_000_000:
            raise NightcapError(f"The disk that holds {path} is full", "Make room, and try again.") from error
        raise NightcapError(
            f"The ledger {path} cannot be used: {str(error).splitlines()[0]}",
            "If it is damaged, move it away: no entry is lost, but clocks restart and sessions are read again.",
        ) from error


def insert(db: Connection, table: str, rows: Sequence[Sequence[object]], key: str | None = None) -> None:
    """Add rows in bulk. With `key`, the name of the first column, they replace the rows that have the same key."""
    if columns := [list(column) for column in zip(*rows, strict=True)]:
        if key:
            db.execute(f"DELETE FROM {table} WHERE {key} IN (SELECT unnest(?))", columns[:1])
        db.execute(f"INSERT INTO {table} SELECT {', '.join(['unnest(?)'] * len(columns))}", columns)


def compact(path: Path) -> None:
    """Rewrite the file, since deleted rows linger in its free blocks."""
    with _in_use, _open(path) as db:
        with _draft(path) as draft:
            db.execute(
                f"CHECKPOINT; ATTACH {_quoted(draft)} AS fresh; COPY FROM DATABASE ledger TO fresh; DETACH fresh"
            )
        draft.replace(path)
