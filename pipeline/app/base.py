"""What all use cases share: the home, who is acting, the clock, a transaction, and results as plain data."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pipeline.agents import calling_agent
from pipeline.config import load_config
from pipeline.connect.refresh import refresh
from pipeline.errors import NightcapError, UsageError
from pipeline.home.paths import Home
from pipeline.memory.changes import Change
from pipeline.memory.entry import Entry, make_id
from pipeline.recall import index
from pipeline.store.memory import Store, StoredMemory

Folder = str | os.PathLike[str]


class Outdated(NightcapError):
    """An entry is no longer as the caller saw it."""


def version_of(entry: Entry) -> str:
    """Differs once anything that the owner can change about the entry has changed."""
    standing = (entry.state, entry.pinned, entry.rivals, entry.moments)
    return make_id(repr((entry.id, entry.text, entry.scope, entry.topic, *standing)))[2:]


@dataclass(frozen=True, slots=True)
class Changed:
    entries: list[Entry]
    """Those that were asked for, as they are now."""
    changes: list[Change]
    one: bool = True
    """Whether the caller named just one."""

    def json(self) -> dict[str, Any]:
        listed = list(map(Entry.json, self.entries))
        return (listed[0] if self.one else {"entries": listed}) | {"changes": self.changes}


def deliver(home: Home) -> list[str]:
    """Passes a change on to the agents, and gives warnings."""
    index.refresh(home)
    return refresh(home)


def _deliver_and_warn(home: Home) -> None:
    for warning in deliver(home):
        logging.getLogger("nightcap").warning("warning: %s", warning)


@dataclass(frozen=True)
class Base:
    home: Home = field(default_factory=Home)
    agent: str | None = field(default_factory=calling_agent)
    """The agent whose shell this is. None is the owner."""
    clock: datetime | None = None
    """In place of the real time. Without a zone, it is in UTC."""
    seen: Mapping[str, str] = field(default_factory=dict)
    """The `version_of` each entry that the caller was shown. If one has changed since, nothing is changed."""

    @property
    def now(self) -> datetime:
        now = self.clock or datetime.now(UTC)
        return now.astimezone(UTC) if now.tzinfo else now.replace(tzinfo=UTC)

    @property
    def store(self) -> Store:
        return Store(self.home, load_config(self.home), after_edit=_deliver_and_warn)

    def read(self) -> StoredMemory:
        return self.store.read(self.now)

    def check_skills(self) -> list[str]:
        """Takes purged entries out of the exported skills, and says which of those are gone or out of date."""
        if not (self.home.root / "skills.json").exists():
            return []
        from pipeline.team import skills

        return list(skills.check(self.home, list(self.read().entries())))

    def require_owner(self, action: str) -> None:
        if self.agent:
            cause = f"This is {self.agent}'s shell, and only the owner may {action}"
            raise UsageError(cause, "Run it in your own terminal.")

    def require_as_seen(self, stored: StoredMemory) -> None:
        for id_, version in self.seen.items():
            if version_of(stored.find_exact(id_)) != version:
                raise Outdated(f"{id_} has changed since it was shown", "Nothing was changed. Look at it again.")

    @contextmanager
    def editing(self, title: str, owners: str = "") -> Iterator[tuple[StoredMemory, datetime]]:
        """One commit, with that title in the log. `owners` names the action, if only the owner may take it."""
        if owners:
            self.require_owner(owners)
        with self.store.edit(title, now := self.now) as stored:
            self.require_as_seen(stored)
            yield stored, now
