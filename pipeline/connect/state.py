"""Records which agents are connected, and which files Nightcap made for them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.agents import NAMES
from pipeline.connect.editing import Patch
from pipeline.errors import NewerFormat, NightcapError
from pipeline.home.paths import Home
from pipeline.home.state_files import is_another, load, save


@dataclass(slots=True)
class Connection:
    agent: str
    folder: str
    home: str
    command: str = ""
    native: bool = False
    mcp: bool | None = None
    """False while the server is to be taken out. None leaves the agent's MCP settings alone."""
    recalls: bool = False
    """False for a connection from when there was only a start hook."""
    moments: bool = False
    """False for a connection from before there were hooks for moments."""
    patches: list[Patch] = field(default_factory=list)
    made: list[str] = field(default_factory=list)
    """Files and folders that did not exist before. Each goes again when it is empty."""


def connections(home: Home) -> list[Connection]:
    """A copy of a home does not inherit the original's agents."""
    found = load(path := home.root / "connections.json", list[Connection], "connect") or []
    if unknown := [connection.agent for connection in found if connection.agent not in NAMES]:
        raise NewerFormat(f"{path} names the agent {unknown[0]}, which this version lacks", "Upgrade Nightcap.")
    return [connection for connection in found if not is_another(home, connection.home)]


@contextmanager
def locked(path: Path, seconds: float) -> Iterator[None]:
    """An `flock` on a file that stays in place, which is also how the agents lock their memory files."""
    try:
        lock = FileLock(path, preserve_lock_file=True).acquire(timeout=seconds)
    except Timeout:
        raise NightcapError(f"Another program holds {path}", "Try again when it has finished.") from None
    with lock:
        yield


@contextmanager
def changing(home: Home) -> Iterator[list[Connection]]:
    """The connections, under a lock. Changes to them are saved, also after an error, since files may have changed."""
    home.prepare()
    (lock := home.root / "connections.lock").touch(0o600)
    with locked(lock, 30):
        found = connections(home)
        try:
            yield found
        finally:
            save(home.root / "connections.json", found)
