"""Taking memory along: to other machines, to other clones, to a team, and in from other tools."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.app.base import Base, Folder
from pipeline.errors import UsageError
from pipeline.home.checkout import REMOTE, of_kind
from pipeline.home.paths import GLOBAL
from pipeline.home.project import root_of
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.memory.review import score
from pipeline.store import identities
from pipeline.store.ledger import open_ledger
from pipeline.store.memory import StoredMemory
from pipeline.text.procedures import has_steps

if TYPE_CHECKING:
    from pipeline.sync.session import Synced
    from pipeline.team.export import Export
    from pipeline.team.skills import Skills


@dataclass(frozen=True, slots=True)
class Project:
    memory: ScopeMemory
    folders: list[str]
    other: ScopeMemory | None = None
    """The project that it was just joined with or set apart from; in a listing, an earlier clone of its repository."""

    @property
    def remotes(self) -> list[str]:
        return sorted(key.removeprefix(REMOTE) for key in of_kind(REMOTE, self.memory.identity.keys))

    def json(self) -> dict[str, Any]:
        counted = {"scope": self.memory.scope, "entries": len(self.memory.active())}
        return counted | {"remotes": self.remotes, "folders": self.folders}


@dataclass(frozen=True, slots=True)
class Imported:
    dry_run: bool
    found: int
    proposals: list[Entry]
    warnings: list[str]
    errors: list[str]

    def json(self) -> dict[str, Any]:
        listed = [e.json() | {"score": score(e).value, "source": e.evidence[-1].source} for e in self.proposals]
        problems = {"warnings": self.warnings, "errors": self.errors}
        return {"dry_run": self.dry_run, "found": self.found, "proposals": listed, **problems}


@dataclass(frozen=True, slots=True)
class Exported:
    file: Path | None
    export: "Export"
    warnings: list[str]

    def json(self) -> dict[str, Any]:
        listed, text = list(map(Entry.json, self.export.entries)), "\n".join(self.export.block()) + "\n"
        return {"file": self.file, "markdown": text, "entries": listed, "warnings": self.warnings}


def _project(stored: StoredMemory, memory: ScopeMemory, other: ScopeMemory | None = None) -> Project:
    return Project(memory, stored.projects.folders_of(memory.scope), other)


class Sharing(Base):
    def sync(
        self, remote: str | None = None, *, may_ask: bool = False, on_new: Callable[[str], None] = lambda remote: None
    ) -> "Synced":
        """Merge with a private git repository, which is remembered. `on_new` is told before one is first used."""
        from pipeline.sync import session, state
        from pipeline.sync.remote import address

        store, known = self.store, state.read(self.home).remote
        if not (remote := known if remote is None else address(remote)):
            fix = "Make an empty, private git repository, and run `nightcap sync REMOTE`."
            raise UsageError("This machine has no remote yet", fix)
        if remote != known:
            self.require_owner("choose where memory is sent")
            on_new(remote)
        synced = session.sync(store, remote, self.now, may_ask=may_ask)
        # A folder that this machine knows keeps its memory when its remote is renamed.
        identities.meet(self.home, [(root_of("."), None)])
        synced.warnings.extend(self.check_skills())
        return synced

    def stop_syncing(self) -> dict[str, str | None]:
        """Memory stays as it is, here and on the remote."""
        from pipeline.sync import session

        self.require_owner("stop syncing")
        return {"remote": None, "stopped": session.stop(self.home) or None}

    def projects(self) -> list[Project]:
        """Each project that has a memory, with its remotes and folders."""
        stored = self.read()
        memories = [memory for scope, memory in stored.scopes.items() if scope != GLOBAL]
        return [
            _project(stored, memory, next((m for m in memories[:n] if m.identity.matches(memory.identity)), None))
            for n, memory in enumerate(memories)
        ]

    def link(self, project: Folder, other: Folder = ".") -> Project:
        """Give two projects, each a folder or a scope, one memory."""
        from pipeline.owner import link

        with self.editing("link", "link projects") as (stored, now):
            kept, gone = (link.project_named(stored, os.fspath(name)) for name in (project, other))
            memory = kept if kept.scope == gone.scope else link.link(stored, gone, kept, now)
        return _project(self.read(), memory, None if kept.scope == gone.scope else gone)

    def set_apart(self, folder: Folder = ".") -> Project:
        """Give a folder a memory of its own, with what was learned only there."""
        from pipeline.owner import link

        self.require_owner("link projects")
        if not os.path.isdir(os.path.expanduser(folder)):
            raise UsageError(f"{folder} is not a folder", "Give the folder that should have a memory of its own.")
        root = root_of(folder)
        with open_ledger(self.home) as ledger:
            sessions = {row.id for row in ledger.sessions().values() if row.root == root}
        with self.editing("link --apart") as (stored, _):
            new, old = link.set_apart(stored, root, sessions)
        return _project(self.read(), new, old)

    def export(
        self,
        *ids: str,
        topics: Sequence[str] = (),
        cwd: Folder = ".",
        output: Folder | None = None,
        agents_md: bool = False,
    ) -> Exported:
        """A project's entries as Markdown for a team, written to a marked block if a file is named."""
        from pipeline.team import export

        if output and agents_md:
            raise UsageError("--output and --agents-md each name a file", "Give one, not both.")
        stored, root, top = self.read(), root_of(cwd), export.checkout_of(cwd)
        scope = stored.projects.scope_of(root)
        memory = stored.scopes.get(scope, ScopeMemory(scope))
        file = Path(top, "AGENTS.md") if agents_md else Path(output).expanduser() if output else None
        entries = export.chosen(memory, list(map(stored.find, ids)), topics)
        prepared = export.prepare(entries, folders := [top, root, *stored.projects.folders_of(scope)])
        prepared.changes = export.change_notes(prepared, memory, folders)
        warnings = [f"{entry.id} was left out: {reason}." for entry, reason in prepared.left_out]
        # A project that has forgotten its last entry still gets its block emptied.
        if not prepared.entries and not (file and file.exists() and memory.entries):
            cause = " ".join([f"{root} has no entry to export.", *warnings])
            raise UsageError(cause, "`nightcap list` shows the entries.")
        warnings += [f"No longer in {file.name}: {text}" for text in export.write(prepared, file)] if file else []
        return Exported(file, prepared, warnings)

    def export_skills(self, folder: Folder | None = None, *, cwd: Folder = ".") -> "Skills":
        """Write each procedure as a skill: into `folder`, or else where the connected agents look."""
        from pipeline.team import export, skills

        stored, root, top, done = self.read(), root_of(cwd), export.checkout_of(cwd), skills.Skills()
        if folder is None:
            own, shared = skills.folders(self.home, top, done.warnings)
        else:
            own = shared = {Path(folder).expanduser().resolve()}
        for scope, places in ((stored.projects.scope_of(root), own), (GLOBAL, shared)):
            active = stored.scopes[scope].active() if scope in stored.scopes else []
            entries = [entry for entry in active if has_steps(entry.text) and export.is_for_a_team(entry)]
            prepared = export.prepare(entries, [top, root, *stored.projects.folders_of(scope)])
            if scope == GLOBAL:
                # They are the owner's alone, so they stay out of the repository.
                barred = [(e, "it is global") for e in entries if folder and min(places).is_relative_to(top)]
                prepared = export.Export([] if barred else entries, barred)
            done.warnings += (f"{entry.id} was left out: {reason}." for entry, reason in prepared.left_out)
            for place in sorted(places):
                skills.write(self.home, place, scope, prepared.entries, done)
        return done

    def import_(
        self,
        path: Folder | None = None,
        *,
        cwd: Folder | None = None,
        everywhere: bool = False,
        git: bool = False,
        prs: Folder | None = None,
        dry_run: bool = False,
    ) -> Imported:
        """Propose entries from a memory folder or an export, by default the agents' own; with `git`, from a history."""
        from pipeline.imports.folders import Placement, harvest_folders
        from pipeline.imports.history import harvest_history
        from pipeline.team.following import take_in, watch

        if git:
            folder = Path(path or cwd or ".").expanduser().absolute()
            harvest = harvest_history(folder, root_of(folder), Path(prs) if prs else None, self.now)
        else:
            homes = [source.path for source in self.store.config.transcript_sources() if source.type != "messages"]
            placement = Placement(None if cwd is None else root_of(cwd), everywhere, root_of("."))
            harvest = harvest_folders(None if path is None else Path(path), homes, placement)
        if dry_run or not (harvest.found or harvest.exports):
            new = take_in(self.read(), harvest, self.now)
        else:
            with self.editing("import") as (stored, now):
                new = take_in(stored, harvest, now)
            watch(self.home, harvest)
        return Imported(dry_run, len(harvest.found), new, list(dict.fromkeys(harvest.warnings)), harvest.errors)
