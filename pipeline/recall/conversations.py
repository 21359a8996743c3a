"""Notes what each conversation was given: so that nothing is given twice, and for `status`.

A conversation has one small file, with no words in it. The hooks import this module, and several may run at once.
"""

import fcntl
import json
import os
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline.agents.hook_event import FAILURE, PROMPT
from pipeline.home.paths import Home
from pipeline.memory.summary_cap import Line

KEPT_DAYS = 30
_LEFT = "left"
"""In place of a moment: these entries were not given now, and are what an undo or a withdrawal has left."""
_LOCK_TRIES, _LOCK_PAUSE = 100, 0.005
_IN_A_ROW_SECONDS = 600


class HookDelivery:
    def __init__(
        self, at: float, conversation: str, moment: str, fresh: bool, ids: Sequence[str], sums: Sequence[int] = ()
    ) -> None:
        self.at, self.conversation, self.moment, self.ids = at, conversation, moment, ids
        self.fresh = fresh
        """Whether the context was new or compacted, so that what came before no longer counts as held."""
        self.sums = sums
        """The checksum of each entry's wording. Format 2 kept none."""


class Seen:
    """The state of memory that a conversation was last brought up to."""

    def __init__(self, scopes: Sequence[str], edition: list[int], ids: Sequence[str]) -> None:
        self.scopes, self.edition = scopes, edition
        self.ids = ids
        """The person's entries that are no news to it, whether or not the summary had room for them."""


def checksum(line: Line) -> int:
    return zlib.crc32(line.text.encode("utf-8", "replace"))


def _folder(home: Home) -> Path:
    return home.root / "conversations"


def path_of(home: Home, agent: str, name: str) -> Path:
    data = name.encode("utf-8", "surrogatepass")
    return _folder(home) / f"{agent}-{zlib.crc32(data):08x}{zlib.adler32(data):08x}.jsonl"


def _parse(data: bytes) -> list[HookDelivery | Seen]:
    found: list[HookDelivery | Seen] = []
    for row in data.splitlines():
        # A hook that was killed may have left half a line.
        with suppress(ValueError, TypeError):
            fields = json.loads(row)
            found.append(Seen(**fields) if "edition" in fields else HookDelivery(**fields))
    return found


class ConversationRecord:
    """With no file it holds nothing, and remembers nothing."""

    def __init__(self, name: str, file: int | None = None) -> None:
        self._name, self._file = name, file
        self.held: dict[str, int | None] = {}
        """The ids of the entries in its context, each with the checksum of the wording given."""
        self.just_warned: set[str] = set()
        """The lessons that a failure has brought since the last prompt, and only minutes ago."""
        self.seen: Seen | None = None
        for row in _parse(b"" if file is None else os.read(file, os.fstat(file).st_size)):
            self._apply(row)

    def _apply(self, row: HookDelivery | Seen) -> None:
        if isinstance(row, Seen):
            self.seen = row
            return
        kept = {id_: self.held.get(id_) for id_ in row.ids} | dict(zip(row.ids, row.sums, strict=False))
        self.held = kept if row.fresh else self.held | kept
        if row.fresh or row.moment == PROMPT:
            self.just_warned.clear()
        elif row.moment == FAILURE and time.time() - row.at < _IN_A_ROW_SECONDS:
            self.just_warned.update(row.ids)
        if row.moment == _LEFT and self.seen:
            # What went may have been news.
            self.seen.edition = [-abs(part) for part in self.seen.edition]

    def _add(self, row: HookDelivery | Seen) -> None:
        # On a full disk, memory that arrives twice is better than none.
        with suppress(OSError):
            if self._file is not None:
                os.write(self._file, b"\n" + json.dumps(vars(row), separators=(",", ":")).encode())
        self._apply(row)

    def note(self, moment: str, lines: Sequence[Line], *, fresh: bool = False) -> None:
        if lines or (fresh and self.held) or (moment == PROMPT and self.just_warned):
            ids, sums = [line.id for line in lines], [checksum(line) for line in lines]
            self._add(HookDelivery(round(time.time(), 1), self._name, moment, fresh, ids, sums))

    def see(self, scopes: Sequence[str], edition: list[int], ids: Iterable[str]) -> None:
        self._add(Seen(scopes, edition, sorted(ids)))

    def forget(self, is_gone: Callable[[str], bool]) -> None:
        if len(left := [id_ for id_ in self.held if not is_gone(id_)]) < len(self.held):
            self._add(HookDelivery(round(time.time(), 1), self._name, _LEFT, True, left))


def _lock(file: int) -> None:
    """Waits only for a moment: the worst that comes of going on is an entry given twice."""
    for _ in range(_LOCK_TRIES):
        with suppress(BlockingIOError):
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(_LOCK_PAUSE)
    return None


@contextmanager
def open_conversation(home: Home, agent: str, name: str) -> Iterator[ConversationRecord]:
    """Shuts out the conversation's other hooks until it is closed."""
    file = None
    with suppress(OSError):
        if name:
            _folder(home).mkdir(mode=0o700, exist_ok=True)
            file = os.open(path_of(home, agent, name), os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
            _lock(file)
    try:
        yield ConversationRecord(name[:200], file)
    finally:
        if file is not None:
            os.close(file)


def clean_up(home: Home) -> None:
    """Delete the files of conversations long over. It looks once a day, since a hook waits for it."""
    marker, now = _folder(home) / "cleaned", time.time()
    with suppress(OSError):
        if not marker.exists() or abs(now - marker.stat().st_mtime) > 86_400:
            marker.touch(0o600)
            for path in (*_folder(home).glob("*.jsonl"), *_folder(home).glob("*.marks")):
                if now - path.stat().st_mtime > KEPT_DAYS * 86_400:
                    path.unlink(missing_ok=True)


def times_delivered(home: Home, ids: Sequence[str]) -> list[float]:
    """When an entry, known by these ids, was given in the last `KEPT_DAYS`."""
    return sorted(given.at for record in deliveries(home) for given in record if not set(ids).isdisjoint(given.ids))


def deliveries(home: Home) -> Iterator[list[HookDelivery]]:
    """For each conversation, what it was given, in order."""
    for path in _folder(home).glob("*.jsonl"):
        with suppress(FileNotFoundError):
            yield [row for row in _parse(path.read_bytes()) if isinstance(row, HookDelivery) and row.moment != _LEFT]
