"""What this machine remembers of syncing. It holds versions and digests, and none of memory's words."""

from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from pipeline.errors import NewerFormat, NightcapError
from pipeline.home.paths import Home, write_file
from pipeline.sync.records import Stamps

_VERSION = 1


@dataclass(frozen=True, slots=True)
class Base:
    """Memory as it was last synced, by which this machine tells what it has changed since."""

    entries: dict[str, Stamps] = field(default_factory=dict)
    projects: dict[str, Stamps] = field(default_factory=dict)
    scopes: dict[str, str] = field(default_factory=dict)
    """The scope here for each project's shared name."""


@dataclass(frozen=True, slots=True)
class State:
    remote: str = ""
    """Empty once syncing was stopped."""
    last_success: datetime | None = None
    error: str = ""
    """Why the last attempt failed."""
    base: Base = field(default_factory=Base)
    cleaned: int = 0
    """How many entries were purged when the remote last held none of their words. With more, that is owed again."""
    unerased: str = ""
    """Where the remote may still hold purged words, and what to do about it."""
    old_refs: tuple[str, ...] = ()
    """The remote's other branches and tags that are from before a purge."""
    version: int = _VERSION


def read(home: Home) -> State:
    path = home.root / "sync.json"
    try:
        state = msgspec.json.decode(path.read_bytes(), type=State)
    except FileNotFoundError:
        return State()
    except msgspec.DecodeError as error:
        raise NightcapError(f"{path} is damaged ({error})", "Delete it, and run `nightcap sync REMOTE`.") from error
    if state.version > _VERSION:
        raise NewerFormat(f"{path} was written by a newer Nightcap", "Nothing was changed. Upgrade Nightcap.")
    return state


def load(home: Home) -> State | None:
    """None unless this machine syncs."""
    return state if (state := read(home)).remote else None


def save(home: Home, state: State) -> None:
    write_file(home.root / "sync.json", msgspec.json.encode(state))
