"""The small versioned files in which a home records what it has installed."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from pipeline.errors import NewerFormat, NightcapError
from pipeline.home.paths import Home, write_file

VERSION = 1
State = TypeVar("State")


@dataclass(frozen=True, slots=True)
class _Envelope:
    version: int
    state: msgspec.Raw


def load(path: Path, kind: type[State], command: str) -> State | None:
    """A small versioned file's content. `command` is what writes it."""
    try:
        envelope = msgspec.json.decode(path.read_bytes(), type=_Envelope)
        if envelope.version > VERSION:
            raise NewerFormat(f"{path} was written by a newer Nightcap", "Nothing was changed. Upgrade Nightcap.")
        return msgspec.json.decode(envelope.state, type=kind)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise NightcapError(f"{path} is damaged ({error})", f"Delete it and run `nightcap {command}` again.") from error


def save(path: Path, state: object) -> None:
    if not state:
        return path.unlink(missing_ok=True)
    data = msgspec.json.format(msgspec.json.encode({"version": VERSION, "state": state})) + b"\n"
    return None if path.exists() and path.read_bytes() == data else write_file(path, data)


def is_another(home: Home, root: str) -> bool:
    """Whether `root` is a second home, and not this one under another name or before a move."""
    return Path(root).exists() and Path(root).resolve() != home.root.resolve()
