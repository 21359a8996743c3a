"""Merges this machine's memory with a remote's, and gives what each should hold. Nothing is read or written here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from pipeline.home.checkout import REMOTE, of_kind
from pipeline.home.paths import GLOBAL
from pipeline.home.project import slug
from pipeline.memory import prose
from pipeline.memory.decay import Usage
from pipeline.memory.entry import Entry, Identity, ScopeMemory, make_id
from pipeline.memory.reconcile import reconcile, still_in_use
from pipeline.memory.sightings import without_promoted
from pipeline.owner.link import joined
from pipeline.store import identities, repair
from pipeline.sync import entries, records
from pipeline.sync.records import PURGED, Record
from pipeline.sync.snapshot import SCOPE, Snapshot, project_of
from pipeline.sync.state import Base


@dataclass(frozen=True, slots=True)
class Machine:
    scopes: Mapping[str, ScopeMemory]
    """With the projects that were seen here and have no memory yet."""
    base: Base = field(default_factory=Base)
    usage: Usage = field(default_factory=Usage)
    redated: frozenset[str] = frozenset()
    """The entries that the exchange found dated in the future."""


def exchange(machine: Machine, theirs: Snapshot, days: int, now: datetime) -> tuple[Machine, Snapshot]:
    """`days` is how long an unused entry is kept."""
    known = {id_ for entry in _entries_of(machine.scopes).values() for id_ in (entry.id, *entry.aliases)}
    if machine.base.entries and known.isdisjoint(machine.base.entries):
        # The memory's folder was deleted, which takes no paragraph or key from the other machines.
        machine = replace(machine, base=Base(scopes=machine.base.scopes))
    machine = replace(machine, scopes=_renamed(machine, theirs, now))
    names = _names(machine, theirs)
    machine = replace(machine, base=replace(machine.base, scopes=names))
    shared = _with_changes(theirs, machine)
    scopes = _linked(dict(machine.scopes), names, shared)
    here = _scopes_here(scopes, names)

    def placed(found: Mapping[str, Entry]) -> dict[str, Entry]:
        return {id_: replace(entry, scope=here[entry.scope]) for id_, entry in found.items()}

    own = _entries_of(scopes)
    active = {id_: entry for id_, entry in own.items() if entry.state == "active"}
    merged = {
        id_: entries.arrived(entry, own.get(id_), filter(None, map(active.get, entry.aliases)))
        for id_, entry in placed(_visible(shared)).items()
    }
    used = {id_: at for id_, record in shared.entries.items() if (at := entries.last_used(record))}
    usage = replace(machine.usage, cited={**machine.usage.cited, **used})
    redated = repair.redated(merged, now)
    one, other = (side | repair.redated(side, now) for side in (own, placed(_visible(theirs))))
    settled = reconcile(merged | redated, one, other, now)
    by_scope: dict[str, dict[str, Entry]] = {scope: {} for scope in (*scopes, *here.values())}
    # Entries keep their order here, and new ones follow in the order in which they were said.
    for id_ in [*own, *sorted(settled.keys() - own.keys(), key=lambda id_: (settled[id_].said, id_))]:
        if entry := settled.get(id_):
            entry = entry if entry is merged.get(id_) else entries.in_shared_order(entry, shared.entries.get(id_, {}))
            by_scope[entry.scope][id_] = still_in_use(entry, usage, days, now)
    for scope, found in by_scope.items():
        memory = without_promoted(replace(scopes.get(scope, ScopeMemory(scope)), entries=found))
        projects = [
            project_of(shared.projects[name]) for name in here if here[name] == scope and name in shared.projects
        ]
        if projects:
            keys = tuple(sorted({key for project in projects for key in project.keys}))
            memory = replace(memory, identity=replace(memory.identity, keys=keys))
            memory = prose.with_paragraphs(memory, (paragraph for project in projects for paragraph in project.prose))
        scopes[scope] = memory
    # What was settled here is this machine's own change.
    shared = _with_changes(shared, Machine(scopes, _base(shared, names), usage))
    return Machine(scopes, _base(shared, names), usage, frozenset(redated)), shared


def _entries_of(scopes: Mapping[str, ScopeMemory]) -> dict[str, Entry]:
    return {id_: entry for memory in scopes.values() for id_, entry in memory.entries.items()}


def _base(shared: Snapshot, names: dict[str, str]) -> Base:
    tables = (shared.entries, shared.projects)
    of_entries, of_projects = ({key: records.stamps_of(record) for key, record in table.items()} for table in tables)
    return Base(of_entries, of_projects, names)


def _renamed(machine: Machine, theirs: Snapshot, now: datetime) -> dict[str, ScopeMemory]:
    """A folder that got a project's new remote before this machine heard of it was taken for a project of its own."""
    scopes = dict(machine.scopes)
    for name in sorted(machine.base.projects.keys() & theirs.projects.keys()):
        if not (kept := scopes.get(_scopes_here(scopes, machine.base.scopes)[name])):
            continue
        keys = kept.identity.adding(project_of(theirs.projects[name]).keys).keys
        new = [key for key in keys if records.item_name("keys", key) not in machine.base.projects[name]]
        for other in [m for m in scopes.values() if m is not kept and m.scope not in kept.identity.split]:
            # Two memories that had the same remote all along are the owner's to link.
            if of_kind(REMOTE, new if other.entries else keys) & set(other.identity.keys):
                scopes[kept.scope] = joined(scopes[kept.scope], scopes.pop(other.scope), now)
    return scopes


def _names(machine: Machine, theirs: Snapshot) -> dict[str, str]:
    """The scope here for each shared name. Machines name a project after their own folders, so the two can differ."""
    names = {GLOBAL: GLOBAL} | machine.base.scopes
    known = {scope: memory.identity for scope, memory in machine.scopes.items()}
    gone = {old for identity in known.values() for old in identity.merged}
    for name in sorted(theirs.projects.keys() - names.keys()):
        identity = Identity(project_of(theirs.projects[name]).keys)
        same = [name] if name in known and not identity.contradicts(known[name]) else []
        same += [scope for scope in known if identity.matches(known[scope])]
        names[name] = same[0] if same else _unused(name, {*known, *gone, *names.values()})
        known.setdefault(names[name], identity)
    named = set(_scopes_here(machine.scopes, names).values())
    for scope, memory in machine.scopes.items():
        if scope not in named and memory.entries:
            names[_unused(scope if SCOPE.fullmatch(scope) else slug(scope), set(names))] = scope
    return names


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name = f"{name.rpartition('-')[0] or name}-{make_id(name)[2:]}"
    return name


def _scopes_here(scopes: Mapping[str, ScopeMemory], names: Mapping[str, str]) -> dict[str, str]:
    merged = {old: scope for scope, memory in scopes.items() for old in memory.identity.merged if old not in scopes}
    return {name: merged.get(scope, scope) for name, scope in names.items()}


def _linked(scopes: dict[str, ScopeMemory], names: Mapping[str, str], shared: Snapshot) -> dict[str, ScopeMemory]:
    """Projects that the owner linked on any machine are one here too."""
    for name, record in sorted(shared.projects.items()):
        for other in project_of(record).linked:
            here = _scopes_here(scopes, names)
            kept, gone = here[name], here.get(other, GLOBAL)
            if kept != gone and GLOBAL not in (kept, gone):
                scopes[kept] = identities.merged(
                    scopes.get(kept, ScopeMemory(kept)), scopes.pop(gone, ScopeMemory(gone))
                )
    return scopes


def _with_changes(shared: Snapshot, machine: Machine) -> Snapshot:
    """`shared`, with all that the machine holds, stamped by what it has changed since its base."""
    here = _scopes_here(machine.scopes, machine.base.scopes)
    return shared.joined(
        Snapshot(dict(_entry_records(machine, here, shared)), dict(_project_records(machine, here, shared)))
    )


def _entry_records(machine: Machine, here: Mapping[str, str], shared: Snapshot) -> Iterator[tuple[str, Record]]:
    own, base = _entries_of(machine.scopes), machine.base.entries
    names: dict[str, list[str]] = {}
    for name, scope in sorted(here.items()):
        names.setdefault(scope, []).append(name)

    def record_of(entry: Entry) -> Record:
        stamps, choices = base.get(entry.id, {}), names[entry.scope]
        name = next((name for name in choices if records.is_unchanged(stamps, "scope", name)), choices[0])
        usage = machine.usage
        used = max(
            filter(None, (usage.last_cited(entry), usage.last_run(entry), usage.last_spoke(entry))), default=None
        )
        return entries.record_of(replace(entry, scope=name), stamps, used)

    holders: dict[str, list[str]] = {}
    for entry in own.values():
        yield entry.id, record_of(entry)
        for alias in entry.aliases:
            holders.setdefault(alias, []).append(entry.id)
    # An entry that is merely absent, as after a home was restored from a backup, is not taken for removed.
    for alias in (holders.keys() & base.keys() & shared.entries.keys()) - own.keys():
        purged = [own[id_] for id_ in holders[alias] if not own[id_].text]
        if purged and PURGED not in shared.entries[alias]:
            yield alias, record_of(replace(purged[0], id=alias, aliases=()))
        elif not purged:
            yield alias, entries.absorbed_record(holders[alias], base[alias])


def _project_records(machine: Machine, here: Mapping[str, str], shared: Snapshot) -> Iterator[tuple[str, Record]]:
    names = machine.base.scopes
    for name, scope in here.items():
        memory, values = machine.scopes.get(scope), {}
        if memory and (memory.document or memory.entries):
            told = project_of(shared.projects.get(name, {})).linked
            together = (other for other in sorted(here) if here[other] == scope)
            linked = [other for other in together if other in told or scope == names[name] != names[other]]
            values = {"keys": memory.identity.keys, "linked": linked, "prose": prose.paragraphs(memory.document)}
        yield name, records.record_of(values, machine.base.projects.get(name, {}))


def _visible(snapshot: Snapshot) -> dict[str, Entry]:
    """The entries, less those that went into another and were not forgotten, corrected, pinned or said meanwhile."""
    found = {id_: entries.entry_of(id_, record) for id_, record in snapshot.entries.items()}
    holders = {id_: into for id_, record in snapshot.entries.items() if (into := entries.holder_of(record))}

    absorbed = set()
    for entry in [found[id_] for id_ in sorted(holders) if found[id_].text]:
        id_, passed = entry.id, set()
        while id_ in holders and id_ not in passed:
            passed.add(id_)
            id_ = holders[id_]
        # Where two went each into the other, both come back, to be merged one way.
        if id_ in passed or not (holder := found.get(id_)):
            continue
        aliases = dict.fromkeys(alias for alias in (*holder.aliases, entry.id, *entry.aliases) if alias != id_)
        found[id_] = replace(holder, aliases=tuple(aliases))
        said_since = _last_heard(entry) > _last_heard(holder)
        if holder.text and not (entry.pinned or said_since or entry.state in ("forgotten", "superseded")):
            absorbed.add(entry.id)
    return {id_: entry for id_, entry in found.items() if id_ not in absorbed}


def _last_heard(entry: Entry) -> float:
    return max((item.at.timestamp() for item in entry.evidence), default=0)
