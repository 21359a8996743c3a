"""Locks that die with their process."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from pipeline.errors import NightcapError
from pipeline.home.paths import Home


class Busy(NightcapError):
    """Another process holds the lock."""


@contextmanager
def _held(home: Home, name: str, wait: float, busy: str) -> Iterator[None]:
    home.prepare()
    lock = FileLock(home.root / f"{name}.lock", mode=0o600)
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        raise Busy(f"{busy} in {home.root}", "Try again when it has finished.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def running(home: Home) -> Iterator[None]:
    """Held for a whole run."""
    with _held(home, "run", 0.2, "Another run is in progress"):
        yield


@contextmanager
def writing(home: Home) -> Iterator[None]:
    """Held only while memory is being changed, so that the owner's commands work during a run."""
    with _held(home, "memory", 60, "Another command is changing memory"):
        yield
