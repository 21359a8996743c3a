"""Reads every scope's memory, and publishes changes to them."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from pipeline.config import Config
from pipeline.errors import NightcapError, UsageError
from pipeline.home.paths import GLOBAL, Home
from pipeline.home.projects import Projects
from pipeline.memory import changes
from pipeline.memory.changes import Change, across_scopes
from pipeline.memory.decay import Usage
from pipeline.memory.entry import ACCEPTED, TOMBSTONES, Entry, ScopeMemory
from pipeline.store import files, identities, locks, publish, repair
from pipeline.store.git import Files, GitError, Repository
from pipeline.store.ledger import open_ledger
from pipeline.text.clean import decode

RUN, HAND_EDIT, REFRESH = "run", "hand edit", "refresh"

_log = logging.getLogger("nightcap")


@dataclass
class StoredMemory:
    """The memories of all scopes. Inside `Store.edit`, whatever is put here is published."""

    scopes: dict[str, ScopeMemory]
    projects: Projects
    lost: dict[str, NightcapError] = field(default_factory=dict)
    """Scopes whose `MEMORY.md` is missing or damaged, each with what to tell the owner. They are left alone."""
    deleted: NightcapError | None = None
    """What to tell the owner if the whole folder was deleted. A new memory can grow meanwhile."""
    usage: Usage = field(default_factory=Usage)
    changes: list[Change] = field(default_factory=list)
    by_hand: int = 0
    """How many of the changes, at their start, are hand edits that were found on the way."""
    title: str = ""
    trailers: list[str] = field(default_factory=list)
    """The first and last lines of the commit's message."""

    def entries(self) -> Iterator[Entry]:
        return (entry for memory in self.scopes.values() for entry in memory.entries.values())

    def problems(self) -> list[NightcapError]:
        return [*self.lost.values(), *filter(None, [self.deleted])]

    def _known_as(self, id_: str) -> list[Entry]:
        wanted = "m:" + re.sub(r"^\[?(?:m:)?|\]$", "", id_.strip().lower())
        found = [entry for entry in self.entries() if wanted == entry.id or wanted in entry.aliases]
        if not found:
            raise UsageError(f"No entry has the id {id_}", "`nightcap list --all` shows the ids.")
        return sorted(found, key=lambda entry: (entry.id != wanted, entry.state in TOMBSTONES))

    def find_exact(self, id_: str) -> Entry:
        """The entry with this id, written with or without `m:`, or else the one that has it as an alias."""
        return self._known_as(id_)[0]

    def find(self, id_: str) -> Entry:
        """As `find_exact`, but an entry that was rewritten gives way to what it became."""
        first, *others = self._known_as(id_)
        heirs = [entry for entry in others if entry.state in ACCEPTED] if first.state == "superseded" else []
        if len(heirs) > 1:
            raise UsageError(f"{first.id} was split into {', '.join(heir.id for heir in heirs)}", "Name one of those.")
        return heirs[0] if heirs else first

    def project(self, root: str | None) -> ScopeMemory:
        """A project's memory, which is stored only once it has an entry."""
        scope = self.projects.meet(root)
        return self.scopes.setdefault(scope, ScopeMemory(scope, root))

    def put(self, *entries: Entry) -> None:
        for scope in {entry.scope for entry in entries}:
            if scope in self.lost:
                raise self.lost[scope]
            self.scopes[scope] = self.scopes[scope].with_entries(e for e in entries if e.scope == scope)

    def remove(self, entry: Entry) -> None:
        """Take an entry out of its scope without a trace, to put it in another."""
        if entry.scope in self.lost:
            raise self.lost[entry.scope]
        memory = self.scopes[entry.scope]
        self.scopes[entry.scope] = replace(memory, entries={i: e for i, e in memory.entries.items() if i != entry.id})


class Store:
    """`after_edit` passes a change on to the agents, and `warn` tells the owner what was mended."""

    def __init__(
        self,
        home: Home,
        config: Config,
        after_edit: Callable[[Home], None] = lambda home: None,
        warn: Callable[[str], None] = _log.warning,
    ) -> None:
        self.home, self.config, self.after_edit, self.warn = home, config, after_edit, warn
        self.repository = Repository(home.memory)

    def committed(self, scope: str, commit: str = "HEAD") -> dict[str, bytes]:
        """A scope's files in one commit, by name."""
        if not self.repository.head():
            return {}
        names = {files.path_of(scope, name): name for name in files.NAMES}
        return {names[path]: content for path, content in self.repository.read(commit, names.__contains__).items()}

    def _published(self, scope: str) -> dict[str, bytes]:
        try:
            return self.committed(scope)
        except GitError:
            # The working files are enough to go on.
            return {}

    def _load(self, scope: str) -> tuple[ScopeMemory, dict[str, bytes]]:
        folder = self.home.folder(scope)
        present = {name: (folder / name).read_bytes() for name in files.NAMES if (folder / name).exists()}
        # Only MEMORY.md is the owner's to edit. The rest come back from history when they are missing or damaged.
        mended = (
            {} if files.intact(present) else self._published(scope) | {files.MEMORY: present.get(files.MEMORY, b"")}
        )
        try:
            return files.load(scope, present | mended), present
        except ValueError as error:
            raise NightcapError(
                f"A file in {folder} is damaged, and the history has no whole copy: {error}",
                f"Delete the damaged line from {files.ENTRIES}, or put the folder back from a backup.",
            ) from error

    def _accident(self, memory: ScopeMemory) -> str | None:
        """What has happened to a `MEMORY.md` that no edit would explain."""
        if files.is_binary(memory.document):
            return "is not text"
        if not memory.active():
            return None
        if not memory.document.strip():
            return "is missing or empty"
        if files.is_junk(memory.document):
            return "has no heading and no entry left"
        published = b"" if memory.document.endswith("\n") else self._published(memory.scope).get(files.MEMORY, b"")
        return "was cut short" if files.is_cut_short(memory.document, decode(published)) else None

    def _stored(self) -> tuple[StoredMemory, list[str]]:
        """Memory as its files hold it, and the scopes whose files are out of step with each other."""
        self.home.check_format()
        scopes = {path.parent.name for path in self.home.memory.glob(f"projects/*/{files.PROJECT}")}
        with suppress(GitError):
            scopes |= {files.scope_of(path) for path in self.repository.tip().paths if path.endswith(files.ENTRIES)}
        stored, outdated = StoredMemory({}, Projects(self.home)), []
        for scope in [GLOBAL, *sorted(scopes - {GLOBAL})]:
            memory, present = self._load(scope)
            stored.scopes[scope] = memory = identities.placed(memory, stored.projects)
            if files.in_step(present, memory.document, self.config.summary):
                continue
            if accident := self._accident(memory):
                path = self.home.folder(scope) / files.MEMORY
                stored.lost[scope] = NightcapError(
                    f"{path} {accident}", "Nothing was forgotten: run `nightcap restore`."
                )
                stored.scopes[scope] = replace(memory, document="")
            elif memory.document.strip():
                outdated.append(scope)
        return stored, outdated

    def read(self, now: datetime) -> StoredMemory:
        """Memory as it stands, hand edits included. Takes no lock and writes nothing."""
        stored, outdated = self._stored()
        if not publish.interrupted(self.repository):
            _absorb(stored, outdated, now)
        stored.deleted = self._deletion(stored, repair.deleted_ids(self.home, now))
        return stored

    def _deletion(self, stored: StoredMemory, ids: list[str]) -> NightcapError | None:
        gone = ids and set(ids).isdisjoint(entry.id for entry in stored.entries())
        return repair.deletion(self.home, len(ids)) if gone else None

    def mend(self, now: datetime) -> bool:
        """Replace the history if it is damaged, and say whether it was. Needs the lock for writing."""
        if not (damage := repair.diagnose(self.repository)):
            return False
        self._start_afresh(damage.cause, now)
        return True

    def _start_afresh(self, cause: str, now: datetime) -> None:
        aside = repair.start_afresh(self.home, self.repository, now)
        self.warn(
            f"The memory's history was damaged ({cause}). A new one starts from the present files, so every entry is "
            "kept, but earlier changes cannot be undone." + (f" The damaged history is in {aside}." if aside else "")
        )

    def _make_ready(self, now: datetime) -> None:
        """Whatever would stop a commit is mended or named here, which a run reaches before it pays any model."""
        repair.require_writable(self.repository)
        try:
            publish.finish(self.repository)
        except GitError as error:
            self._start_afresh(error.cause, now)
        if not self.repository.head() and (self.home.memory / files.ENTRIES).exists():
            self._start_afresh(f"{self.repository.path} is missing or empty", now)

    @contextmanager
    def edit(self, title: str, now: datetime) -> Iterator[StoredMemory]:
        """Finish an interrupted publish, record hand edits, and then publish the caller's changes as one commit."""
        with locks.writing(self.home):
            with open_ledger(self.home) as ledger:
                usage = ledger.usage(now)
            if deleted := repair.deleted_ids(self.home, now):
                repair.note_deletion(self.home, deleted)
            self._make_ready(now)
            stored, outdated = self._stored()
            stored.usage = usage
            by_hand = self._record_hand_edits(stored, outdated, now)
            before, stored.title = dict(stored.scopes), title
            # The owner's commands compare no dates, so this can wait for a run.
            if title == RUN and (redated := repair.redated({e.id: e for e in stored.entries()}, now)):
                stored.put(*(entry for entry in redated.values() if entry.scope not in stored.lost))
                self.warn(repair.redating(redated))
            yield stored
            identities.settle(stored.scopes, before, stored.projects)
            changed = [
                scope
                for scope in before | stored.scopes
                if _differs(before.get(scope), stored.scopes.get(scope)) and scope not in stored.lost
            ]
            self._publish(stored, before, changed, now)
            stored.changes[:0], stored.by_hand = by_hand, len(by_hand)
            self._set_clocks(stored, now)
            if problem := self._deletion(stored, deleted):
                self.warn(str(problem))
            elif deleted:
                repair.deletion_note(self.home).unlink()
                self.warn(f"{self.home.memory} had been deleted, and has its entries again.")
        self.after_edit(self.home)

    def _record_hand_edits(self, stored: StoredMemory, outdated: list[str], now: datetime) -> list[Change]:
        before = dict(stored.scopes)
        _absorb(stored, outdated, now)
        # New settings and a damaged generated file also put a scope out of step.
        published = (decode(self._published(scope).get(files.MEMORY, b"")) for scope in outdated)
        edited = any(text != before[scope].document for scope, text in zip(outdated, published, strict=True))
        stored.title = HAND_EDIT if edited else REFRESH
        self._publish(stored, before, outdated, now)
        by_hand, stored.changes = stored.changes, []
        return by_hand

    def _set_clocks(self, stored: StoredMemory, now: datetime) -> None:
        active, started = {entry.id for entry in stored.entries() if entry.state == "active"}, stored.usage.started
        if active != started.keys():
            with open_ledger(self.home, write=True) as ledger:
                # After a run on a simulated clock, the owner's changes are no older than that run.
                last_run = None if stored.title == RUN else ledger.note("last_run")
                start = max(now, datetime.fromisoformat(last_run["at"])) if last_run else now
                ledger.set_clocks(active - started.keys(), started.keys() - active, start)

    def _publish(
        self, stored: StoredMemory, before: Mapping[str, ScopeMemory], scopes: list[str], now: datetime
    ) -> None:
        if not scopes:
            return
        if not stored.scopes[GLOBAL].document and GLOBAL not in (*scopes, *stored.lost):
            scopes = [GLOBAL, *scopes]
        olds = [before[scope] for scope in scopes if scope in before]
        stored.changes += across_scopes(olds, [stored.scopes[scope] for scope in scopes if scope in stored.scopes])
        contents: dict[str, bytes | None] = {}
        for scope in scopes:
            if scope in stored.scopes:
                dumped = files.dump(stored.scopes[scope], stored.usage, self.config.summary)
                stored.scopes[scope] = files.load(scope, dumped)
                contents |= {files.path_of(scope, name): content for name, content in dumped.items()}
            else:
                contents |= {files.path_of(scope, name): None for name in files.NAMES}
        bases = {files.path_of(s, files.MEMORY): before[s].document if s in before else "" for s in scopes}
        parts = [stored.title, "\n".join(changes.by_scope(stored.changes)), "\n".join(stored.trailers)]
        self._commit(contents, bases, "\n\n".join(filter(None, parts)) + "\n", now)

    def _commit(self, contents: Files, bases: Mapping[str, str], message: str, now: datetime) -> None:
        try:
            publish.publish(self.repository, contents, bases, message, now)
        except GitError:
            if not self.mend(now):
                raise
            publish.publish(self.repository, contents, bases, message, now)
        try:
            self.repository.pack_if_grown()
        except NightcapError as error:
            # The change is published, so this must not look like its failure.
            if not (isinstance(error, GitError) and self.mend(now)):
                self.warn(f"The memory's history could not be packed: {error}")


def _absorb(stored: StoredMemory, outdated: list[str], now: datetime) -> None:
    for scope in outdated:
        # It needs the stemmer, which most commands need not wait for.
        from pipeline.memory.hand_edits import absorb

        stored.scopes[scope] = absorb(stored.scopes[scope], now)


def _differs(old: ScopeMemory | None, new: ScopeMemory | None) -> bool:
    if old is None and new is not None:
        return bool(new.entries or new.document)
    return old != new
