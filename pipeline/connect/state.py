"""Records which agents are connected, and which files Nightcap made for them."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pipeline.connect.settings import Patch
from pipeline.errors import NightcapError
from pipeline.home.paths import Home
from pipeline.home.state_files import is_another, load, save

Agent = Literal["codex", "claude", "hermes"]


@dataclass(slots=True)
class Connection:
    agent: Agent
    folder: str
    home: str
    command: str = ""
    native: bool = False
    patches: list[Patch] = field(default_factory=list)
    made: list[str] = field(default_factory=list)
    """Files and folders that did not exist before. Each goes again when it is empty."""


def connections(home: Home) -> list[Connection]:
    """A copy of a home does not inherit the original's agents."""
    found = load(home.root / "connections.json", list[Connection], "connect") or []
    return [connection for connection in found if not is_another(home, connection.home)]


@contextmanager
def flocked(path: Path, seconds: float) -> Iterator[None]:
    """Hermes's kind of lock: `flock` on a file that is neither truncated nor removed."""
    deadline = time.monotonic() + seconds
    with path.open("ab") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise NightcapError(f"Another program holds {path}. Try again when it has finished.") from None
                time.sleep(0.05)
        yield


@contextmanager
def changing(home: Home) -> Iterator[list[Connection]]:
    """The connections, under a lock. Changes to them are saved, also after an error, since files may have changed."""
    home.prepare()
    (lock := home.root / "connections.lock").touch(0o600)
    with flocked(lock, 30):
        found = connections(home)
        try:
            yield found
        finally:
            save(home.root / "connections.json", found)
