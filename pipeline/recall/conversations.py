"""Notes what each conversation was given: so that nothing is given twice, and for `status`.

A conversation has one small file, of ids only. The hooks import this module, and several may run at once.
"""

import fcntl
import json
import os
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline.home.paths import Home

KEPT_DAYS = 30
_LEFT = "left"
"""In place of a moment: these entries were not given now, and are what an undo has left."""
_LOCK_TRIES, _LOCK_PAUSE = 100, 0.005


class HookDelivery:
    def __init__(self, at: float, conversation: str, moment: str, fresh: bool, ids: Sequence[str]) -> None:
        self.at, self.conversation, self.moment, self.ids = at, conversation, moment, ids
        self.fresh = fresh
        """Whether the context was new or compacted, so that what came before no longer counts as held."""


def _folder(home: Home) -> Path:
    return home.root / "conversations"


def path_of(home: Home, agent: str, name: str) -> Path:
    data = name.encode("utf-8", "surrogatepass")
    return _folder(home) / f"{agent}-{zlib.crc32(data):08x}{zlib.adler32(data):08x}.jsonl"


def _parse(data: bytes) -> list[HookDelivery]:
    found = []
    for row in data.splitlines():
        # A hook that was killed may have left half a line.
        with suppress(ValueError, TypeError):
            found.append(HookDelivery(**json.loads(row)))
    return found


class ConversationRecord:
    """With no file it holds nothing, and remembers nothing."""

    def __init__(self, name: str, file: int | None = None) -> None:
        self._name, self._file = name, file
        self.held: set[str] = set()
        for delivery in _parse(b"" if file is None else os.read(file, os.fstat(file).st_size)):
            self.held = {*delivery.ids, *(() if delivery.fresh else self.held)}

    def note(self, moment: str, ids: Sequence[str], *, fresh: bool = False) -> None:
        if self._file is not None and (ids or (fresh and self.held)):
            delivery = HookDelivery(round(time.time(), 1), self._name, moment, fresh, ids)
            # On a full disk, memory that arrives twice is better than none.
            with suppress(OSError):
                os.write(self._file, b"\n" + json.dumps(vars(delivery), separators=(",", ":")).encode())

    def forget(self, is_gone: Callable[[str], bool]) -> None:
        if gone := set(filter(is_gone, self.held)):
            self.note(_LEFT, sorted(self.held - gone), fresh=True)
            self.held -= gone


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
            yield [given for given in _parse(path.read_bytes()) if given.moment != _LEFT]
