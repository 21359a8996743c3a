"""Records which agents are connected, and which files Nightcap made for them."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from pipeline.deliver.settings import Patch
from pipeline.errors import NewerFormat, NightcapError
from pipeline.home import Home, write_file

VERSION = 1
Agent = Literal["codex", "claude", "hermes"]
State = TypeVar("State")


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


@dataclass(frozen=True, slots=True)
class _Envelope:
    version: int
    state: msgspec.Raw


def load(path: Path, kind: type[State], command: str) -> State | None:
    """A small versioned file's content. `command` is what writes it."""
    try:
        envelope = msgspec.json.decode(path.read_bytes(), type=_Envelope)
        if envelope.version > VERSION:
            raise NewerFormat(f"{path} was written by a newer Nightcap. Nothing was changed. Upgrade Nightcap.")
        return msgspec.json.decode(envelope.state, type=kind)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise NightcapError(f"{path} is damaged ({error}). Delete it and run `nightcap {command}` again.") from error


def save(path: Path, state: object) -> None:
    if not state:
        return path.unlink(missing_ok=True)
    data = msgspec.json.format(msgspec.json.encode({"version": VERSION, "state": state})) + b"\n"
    return None if path.exists() and path.read_bytes() == data else write_file(path, data)


def is_another(home: Home, root: str) -> bool:
    """Whether `root` is a second home, and not this one under another name or before a move."""
    return Path(root).exists() and Path(root).resolve() != home.root.resolve()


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
