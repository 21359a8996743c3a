"""Reads every scope's memory, and publishes changes to them."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from pipeline.config import Config
from pipeline.errors import NightcapError, UsageError
from pipeline.home.paths import GLOBAL, Home
from pipeline.home.projects import Projects
from pipeline.memory import changes, hand_edits
from pipeline.memory.changes import Change
from pipeline.memory.decay import Usage
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.store import files, locks, publish
from pipeline.store.git import Repository
from pipeline.store.ledger import open_ledger

RUN, HAND_EDIT = "run", "hand edit"


@dataclass
class StoredMemory:
    """The memories of all scopes. Inside `Store.edit`, whatever is put here is published."""

    scopes: dict[str, ScopeMemory]
    projects: Projects
    lost: dict[str, str] = field(default_factory=dict)
    """Scopes whose `MEMORY.md` is missing or emptied, each with what to tell the owner. They are left alone."""
    usage: Usage = field(default_factory=Usage)
    changes: list[Change] = field(default_factory=list)
    trailers: list[str] = field(default_factory=list)

    def entries(self) -> Iterator[Entry]:
        return (entry for memory in self.scopes.values() for entry in memory.entries.values())

    def find(self, id_: str) -> Entry:
        """The entry with this id or alias, written with or without `m:`."""
        wanted = "m:" + re.sub(r"^\[?(?:m:)?|\]$", "", id_.strip().lower())
        for entry in self.entries():
            if wanted == entry.id or wanted in entry.aliases:
                return entry
        raise UsageError(f"No entry has the id {id_}. `nightcap list --all` shows the ids.")

    def project(self, root: str | None) -> ScopeMemory:
        """A project's memory, which is stored only once it has an entry."""
        scope = self.projects.scope_of(root)
        return self.scopes.setdefault(scope, ScopeMemory(scope, root))

    def put(self, *entries: Entry) -> None:
        for scope in {entry.scope for entry in entries}:
            if scope in self.lost:
                raise NightcapError(self.lost[scope])
            self.scopes[scope] = self.scopes[scope].with_entries(e for e in entries if e.scope == scope)


class Store:
    def __init__(self, home: Home, config: Config, after_edit: Callable[[Home], None] = lambda home: None) -> None:
        self.home, self.config, self.after_edit = home, config, after_edit
        self.repository = Repository(home.memory)

    def committed(self, scope: str, commit: str = "HEAD") -> dict[str, bytes]:
        if not self.repository.exists:
            return {}
        found = self.repository.read(commit, [files.path_of(scope, name) for name in files.NAMES])
        return {path.rpartition("/")[2]: content for path, content in found.items()}

    def _load(self, scope: str) -> tuple[ScopeMemory, dict[str, bytes]]:
        folder = self.home.folder(scope)
        present = {name: (folder / name).read_bytes() for name in files.NAMES if (folder / name).exists()}
        # Only MEMORY.md is the owner's to edit. The rest come back from history when they are missing or damaged.
        mended = {} if files.intact(present) else self.committed(scope) | {files.MEMORY: present.get(files.MEMORY, b"")}
        try:
            return files.load(scope, present | mended), present
        except ValueError as error:
            raise NightcapError(f"{folder / files.ENTRIES} is damaged, in git too: {error}. Mend it.") from error

    def _stored(self) -> tuple[StoredMemory, dict[str, dict[str, bytes]]]:
        self.home.check_format()
        scopes = {path.parent.name for path in self.home.memory.glob(f"projects/*/{files.PROJECT}")}
        scopes |= set(map(files.scope_of, self.repository.tracked()))
        stored, on_disk = StoredMemory({}, Projects(self.home)), {}
        for scope in [GLOBAL, *sorted(scopes - {GLOBAL})]:
            memory, on_disk[scope] = self._load(scope)
            stored.scopes[scope] = memory
            if not memory.document.strip() and memory.active():
                path = self.home.folder(scope) / files.MEMORY
                stored.lost[scope] = f"{path} is missing or empty. Nothing was forgotten: run `nightcap restore`."
        return stored, on_disk

    def _absorb(self, stored: StoredMemory, on_disk: Mapping[str, Mapping[str, bytes]], now: datetime) -> list[str]:
        """Take in hand edits, and name the scopes whose files are out of step."""
        outdated = []
        for scope, memory in stored.scopes.items():
            if memory.document.strip() and not files.in_step(on_disk[scope], memory.document, self.config.summary):
                stored.scopes[scope] = hand_edits.absorb(memory, now)
                outdated.append(scope)
        return outdated

    def read(self, now: datetime) -> StoredMemory:
        """Memory as it stands, hand edits included. Takes no lock and writes nothing."""
        stored, on_disk = self._stored()
        if not publish.interrupted(self.repository):
            self._absorb(stored, on_disk, now)
        return stored

    @contextmanager
    def edit(self, title: str, now: datetime) -> Iterator[StoredMemory]:
        """Finish an interrupted publish, record hand edits, and then publish the caller's changes as one commit."""
        with locks.writing(self.home):
            with open_ledger(self.home) as ledger:
                usage = ledger.usage(now)
            publish.finish(self.repository)
            stored, on_disk = self._stored()
            stored.usage = usage
            before = dict(stored.scopes)
            self._publish(stored, before, self._absorb(stored, on_disk, now), HAND_EDIT, now)
            before, by_hand, stored.changes = dict(stored.scopes), stored.changes, []
            yield stored
            changed = [
                scope
                for scope, memory in stored.scopes.items()
                if memory != before.get(scope, ScopeMemory(scope, memory.root)) and scope not in stored.lost
            ]
            self._publish(stored, before, [*changed, *sorted(before.keys() - stored.scopes.keys())], title, now)
            stored.changes[:0] = by_hand
            active = {entry.id for entry in stored.entries() if entry.state == "active"}
            if active != usage.started.keys():
                with open_ledger(self.home, write=True) as ledger:
                    # After a run on a simulated clock, the owner's changes are no older than that run.
                    last_run = None if title == RUN else ledger.note("last_run")
                    start = max(now, datetime.fromisoformat(last_run["at"])) if last_run else now
                    ledger.set_clocks(active - usage.started.keys(), usage.started.keys() - active, start)
        self.after_edit(self.home)

    def _publish(
        self, stored: StoredMemory, before: Mapping[str, ScopeMemory], scopes: list[str], title: str, now: datetime
    ) -> None:
        if not scopes:
            return
        if not stored.scopes[GLOBAL].document and GLOBAL not in (*scopes, *stored.lost):
            scopes = [GLOBAL, *scopes]
        contents: dict[str, bytes | None] = {}
        bases = {}
        for scope in scopes:
            if scope not in stored.scopes:
                contents |= {files.path_of(scope, name): None for name in files.NAMES}
                continue
            old, memory = before.get(scope, ScopeMemory(scope)), stored.scopes[scope]
            dumped = files.dump(memory, stored.usage, self.config.summary)
            contents |= {files.path_of(scope, name): content for name, content in dumped.items()}
            bases[files.path_of(scope, files.MEMORY)] = old.document
            stored.changes += changes.between(old, memory)
            stored.scopes[scope] = files.load(scope, dumped)
        body = changes.by_scope(stored.changes)
        message = "\n\n".join(filter(None, [title, "\n".join(body), "\n".join(stored.trailers)])) + "\n"
        publish.publish(self.repository, contents, bases, message, now)
