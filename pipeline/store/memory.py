"""Reads every scope's book, and publishes changes to them."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from pipeline.config import Config
from pipeline.errors import NightcapError, UsageError
from pipeline.home import GLOBAL, Home
from pipeline.memory import changes, hand_edits
from pipeline.memory.changes import Change
from pipeline.memory.decay import Usage
from pipeline.memory.entry import Book, Entry
from pipeline.project import slug
from pipeline.store import files, locks, publish
from pipeline.store.git import Repository
from pipeline.store.ledger import open_ledger

RUN, HAND_EDIT = "run", "hand edit"


@dataclass
class Shelf:
    """The books of all scopes. Inside `Store.edit`, whatever is put here is published."""

    books: dict[str, Book]
    lost: dict[str, str] = field(default_factory=dict)
    """Scopes whose `MEMORY.md` is missing or emptied, each with what to tell the owner. They are left alone."""
    usage: Usage = field(default_factory=Usage)
    changes: list[Change] = field(default_factory=list)
    trailers: list[str] = field(default_factory=list)

    def entries(self) -> Iterator[Entry]:
        return (entry for book in self.books.values() for entry in book.entries.values())

    def find(self, id_: str) -> Entry:
        """The entry with this id or alias, written with or without `m:`."""
        wanted = "m:" + re.sub(r"^\[?(?:m:)?|\]$", "", id_.strip().lower())
        for entry in self.entries():
            if wanted == entry.id or wanted in entry.aliases:
                return entry
        raise UsageError(f"No entry has the id {id_}. `nightcap list --all` shows the ids.")

    def project(self, root: str | None) -> Book:
        """A project's book, which is stored only once it has an entry."""
        return self.books.setdefault(slug(root), Book(slug(root), root))

    def put(self, *entries: Entry) -> None:
        for scope in {entry.scope for entry in entries}:
            if scope in self.lost:
                raise NightcapError(self.lost[scope])
            self.books[scope] = self.books[scope].with_entries(e for e in entries if e.scope == scope)


class Store:
    def __init__(self, home: Home, config: Config, after_edit: Callable[[Home], None] = lambda home: None) -> None:
        self.home, self.config, self.after_edit = home, config, after_edit
        self.repository = Repository(home.memory)

    def committed(self, scope: str, commit: str = "HEAD") -> dict[str, bytes]:
        if not self.repository.exists:
            return {}
        found = self.repository.read(commit, [files.path_of(scope, name) for name in files.NAMES])
        return {path.rpartition("/")[2]: content for path, content in found.items()}

    def _load(self, scope: str) -> tuple[Book, dict[str, bytes]]:
        folder = self.home.folder(scope)
        present = {name: (folder / name).read_bytes() for name in files.NAMES if (folder / name).exists()}
        # Only MEMORY.md is the owner's to edit. The rest come back from history when they are missing or damaged.
        mended = {} if files.intact(present) else self.committed(scope) | {files.MEMORY: present.get(files.MEMORY, b"")}
        try:
            return files.load(scope, present | mended), present
        except ValueError as error:
            raise NightcapError(f"{folder / files.ENTRIES} is damaged, in git too: {error}. Mend it.") from error

    def _shelf(self) -> tuple[Shelf, dict[str, dict[str, bytes]]]:
        self.home.check_format()
        scopes = {path.parent.name for path in self.home.memory.glob(f"projects/*/{files.PROJECT}")}
        scopes |= set(map(files.scope_of, self.repository.tracked()))
        shelf, on_disk = Shelf({}), {}
        for scope in [GLOBAL, *sorted(scopes - {GLOBAL})]:
            book, on_disk[scope] = self._load(scope)
            shelf.books[scope] = book
            if not book.document.strip() and book.active():
                path = self.home.folder(scope) / files.MEMORY
                shelf.lost[scope] = f"{path} is missing or empty. Nothing was forgotten: run `nightcap restore`."
        return shelf, on_disk

    def _absorb(self, shelf: Shelf, on_disk: Mapping[str, Mapping[str, bytes]], now: datetime) -> list[str]:
        """Take in hand edits, and name the scopes whose files are out of step."""
        outdated = []
        for scope, book in shelf.books.items():
            if book.document.strip() and not files.in_step(on_disk[scope], book.document, self.config.summary):
                shelf.books[scope] = hand_edits.absorb(book, now)
                outdated.append(scope)
        return outdated

    def read(self, now: datetime) -> Shelf:
        """Memory as it stands, hand edits included. Takes no lock and writes nothing."""
        shelf, on_disk = self._shelf()
        if not publish.interrupted(self.repository):
            self._absorb(shelf, on_disk, now)
        return shelf

    @contextmanager
    def edit(self, title: str, now: datetime) -> Iterator[Shelf]:
        """Finish an interrupted publish, record hand edits, and then publish the caller's changes as one commit."""
        with locks.writing(self.home):
            with open_ledger(self.home) as ledger:
                usage = ledger.usage(now)
            publish.finish(self.repository)
            shelf, on_disk = self._shelf()
            shelf.usage = usage
            before = dict(shelf.books)
            self._publish(shelf, before, self._absorb(shelf, on_disk, now), HAND_EDIT, now)
            before, by_hand, shelf.changes = dict(shelf.books), shelf.changes, []
            yield shelf
            changed = [
                scope
                for scope, book in shelf.books.items()
                if book != before.get(scope, Book(scope, book.root)) and scope not in shelf.lost
            ]
            self._publish(shelf, before, changed, title, now)
            shelf.changes[:0] = by_hand
            active = {entry.id for entry in shelf.entries() if entry.state == "active"}
            if active != usage.started.keys():
                with open_ledger(self.home, write=True) as ledger:
                    # After a run on a simulated clock, the owner's changes are no older than that run.
                    last_run = None if title == RUN else ledger.note("last_run")
                    start = max(now, datetime.fromisoformat(last_run["at"])) if last_run else now
                    ledger.set_clocks(active - usage.started.keys(), usage.started.keys() - active, start)
        self.after_edit(self.home)

    def _publish(self, shelf: Shelf, before: Mapping[str, Book], scopes: list[str], title: str, now: datetime) -> None:
        if not scopes:
            return
        if not shelf.books[GLOBAL].document and GLOBAL not in (*scopes, *shelf.lost):
            scopes = [GLOBAL, *scopes]
        contents: dict[str, bytes] = {}
        bases = {}
        for scope in scopes:
            old, book = before.get(scope, Book(scope)), shelf.books[scope]
            dumped = files.dump(book, shelf.usage, self.config.summary)
            contents |= {files.path_of(scope, name): content for name, content in dumped.items()}
            bases[files.path_of(scope, files.MEMORY)] = old.document
            shelf.changes += changes.between(old, book)
            shelf.books[scope] = files.load(scope, dumped)
        body = changes.by_scope(shelf.changes)
        message = "\n\n".join(filter(None, [title, "\n".join(body), "\n".join(shelf.trailers)])) + "\n"
        publish.publish(self.repository, contents, bases, message, now)
