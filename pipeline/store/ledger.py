"""The ledger: sessions, raw memories, citations and uses, clocks, and model calls with their costs."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import msgspec

from pipeline.home.checkout import names_in, text_of
from pipeline.home.paths import Home
from pipeline.memory.decay import Usage
from pipeline.memory.entry import Entry
from pipeline.store import database
from pipeline.store.database import insert


class SessionRow(NamedTuple):
    uid: str
    id: str
    stamp: str
    cwd: str | None = None
    root: str | None = None
    last_at: float = 0
    skip: str | None = None
    read_by: str | None = None
    """The model that has read all of it; None while any turn is unread."""
    failures: int = 0
    retry_at: float = 0
    error: str | None = None


class Citation(NamedTuple):
    """A turn that cited an entry, or that used it by running its command."""

    id: str
    turn: str
    session: str
    cited_at: float


class CallRow(NamedTuple):
    id: str
    called_at: float
    phase: str
    model: str
    input_tokens: int
    output_tokens: int
    usd: float
    ok: bool


@dataclass(frozen=True, slots=True)
class Raw:
    """A raw memory, and the project of the session that it came from."""

    entry: Entry
    root: str | None

    @property
    def key(self) -> str:
        return f"{self.entry.id} {self.entry.evidence[0].turn}"


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


@dataclass(frozen=True, slots=True)
class Ledger:
    """An open ledger. It shuts out other processes, so never hold one over a model call."""

    db: database.Connection
    home: Home

    def _rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.db.execute(query, list(parameters)).fetchall()

    def sessions(self) -> dict[str, SessionRow]:
        return {row[0]: SessionRow._make(row) for row in self._rows("FROM sessions")}

    def save_sessions(self, rows: Sequence[SessionRow]) -> None:
        insert(self.db, "sessions", rows, "uid")

    def seen(self, for_builtin: bool) -> set[int]:
        """What has been read. To a real model, what only the built-in rules have read is still new."""
        return {key for (key,) in self._rows("SELECT key FROM seen WHERE ? OR NOT by_builtin", for_builtin)}

    def add_seen(self, keys: Collection[int], by_builtin: bool) -> None:
        insert(self.db, "seen", [(key, by_builtin) for key in keys])

    def answers(self) -> dict[str, str]:
        """Phase 1's answers for parts of unfinished sessions, which need not be paid for twice."""
        return dict(self._rows("SELECT key, candidates FROM answers"))

    def save_answers(self, rows: Sequence[tuple[str, str, str]], finished: Sequence[str] = ()) -> None:
        insert(self.db, "answers", rows, "key")
        if finished:
            self._rows("DELETE FROM answers WHERE uid IN (SELECT unnest(?::TEXT[]))", finished)

    def pending(self) -> list[Raw]:
        rows = self._rows("SELECT entry, root FROM raw_memories WHERE pending ORDER BY key")
        return [Raw(msgspec.json.decode(entry, type=Entry), root) for entry, root in rows]

    def save_raws(self, raws: Sequence[Raw], *, pending: bool) -> None:
        rows = {r.key: (r.key, r.entry.id, r.root, msgspec.json.encode(r.entry).decode(), pending) for r in raws}
        insert(self.db, "raw_memories", list(rows.values()), "key")

    def purge(self, is_gone: Callable[[Entry], bool]) -> None:
        rows = self._rows("SELECT key, entry FROM raw_memories")
        keys = [key for key, entry in rows if is_gone(msgspec.json.decode(entry, type=Entry))]
        self._rows("DELETE FROM raw_memories WHERE key IN (SELECT unnest(?::TEXT[]))", keys)
        self._rows("DELETE FROM answers")

    def add_use(
        self, citations: Collection[Citation], activity: Collection[tuple[str, date]], uses: Collection[Citation] = ()
    ) -> None:
        """A turn cites once, when first seen: a copy, or a transcript dated by its file, would give it a later time."""
        for table, rows in (("citations", citations), ("uses", uses)):
            if rows:
                insert(self.db, table, list(rows))
                self._rows(
                    f"CREATE OR REPLACE TABLE {table} AS SELECT DISTINCT ON (id, turn) * FROM {table} ORDER BY 4"
                )
        if activity:
            insert(self.db, "activity", list(activity))
            self._rows("CREATE OR REPLACE TABLE activity AS SELECT DISTINCT * FROM activity")

    def usage(self, now: datetime) -> Usage:
        cited = self._rows("SELECT id, max(cited_at) FROM citations WHERE cited_at <= ? GROUP BY id", now.timestamp())
        ran = self._rows("SELECT id, max(used_at) FROM uses WHERE used_at <= ? GROUP BY id", now.timestamp())
        return Usage(
            {id_: _time(at) for id_, at in self._rows("FROM clocks")},
            {id_: _time(at) for id_, at in cited},
            {scope: frozenset(days) for scope, days in self._rows("SELECT scope, list(day) FROM activity GROUP BY 1")},
            {id_: _time(at) for id_, at in ran},
            {id_: at for id_, at, _ in self.spoken() if at <= now},
        )

    def spoken(self) -> list[tuple[str, datetime, str]]:
        """Each time that an entry spoke, in order, with the moment's kind. Hooks open no ledger, so files hold this."""
        folder = str(self.home.spoken)
        rows = (
            (name, *row)
            for name in names_in(folder)
            for row in re.findall(r"(?m)^(\d{10}) (\w+)", text_of(folder, name))
        )
        return [(f"m:{name}", _time(int(at)), kind) for name, at, kind in rows]

    def citations(self, ids: Sequence[str]) -> list[tuple[str, datetime]]:
        query = "SELECT session, cited_at FROM citations WHERE id IN (SELECT unnest(?)) ORDER BY cited_at"
        return [(session, _time(at)) for session, at in self._rows(query, ids)]

    def uses(self, ids: Sequence[str]) -> list[tuple[str, datetime]]:
        query = "SELECT session, used_at FROM uses WHERE id IN (SELECT unnest(?)) ORDER BY used_at"
        return [(session, _time(at)) for session, at in self._rows(query, ids)]

    def followed(self, since: datetime) -> list[tuple[str, datetime]]:
        """The id and time of each turn that cited an entry or ran its command, and of each moment that spoke."""
        query = (
            "SELECT id, min(cited_at) FROM (FROM citations UNION ALL FROM uses) WHERE cited_at >= ? GROUP BY id, turn"
        )
        spoken = [(id_, at) for id_, at, _ in self.spoken() if at >= since]
        return [(id_, _time(at)) for id_, at in self._rows(query, since.timestamp())] + spoken

    def set_clocks(self, start: Collection[str], stop: Collection[str], now: datetime) -> None:
        if stop:
            self._rows("DELETE FROM clocks WHERE id IN (SELECT unnest(?::TEXT[]))", list(stop))
        insert(self.db, "clocks", [(id_, now.timestamp()) for id_ in start], "id")

    def calls(self, since: datetime, until: datetime) -> list[CallRow]:
        query = "FROM calls WHERE called_at >= ? AND called_at < ? ORDER BY called_at"
        return [CallRow(*row) for row in self._rows(query, since.timestamp(), until.timestamp())]

    def save_calls(self, rows: Sequence[CallRow]) -> None:
        insert(self.db, "calls", rows, "id")

    def record_run(self, now: datetime, ok: bool, error: str | None) -> None:
        self.set_note("last_run", {"at": now, "ok": ok, "error": error})
        if ok:
            self.set_note("last_success", now)

    def note(self, key: str) -> Any:
        """A small fact kept between runs, such as how the last one ended."""
        return next((json.loads(value) for (value,) in self._rows("SELECT value FROM notes WHERE key = ?", key)), None)

    def set_note(self, key: str, value: object) -> None:
        insert(self.db, "notes", [(key, msgspec.json.encode(value).decode())], "key")


@contextmanager
def open_ledger(home: Home, *, write: bool = False) -> Iterator[Ledger]:
    with database.connect(home.ledger, write=write) as db:
        yield Ledger(db, home)
