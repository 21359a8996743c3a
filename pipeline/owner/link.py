"""Makes two projects one, or sets one folder apart, where Nightcap cannot tell or has guessed wrong."""

import os
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from pipeline.errors import UsageError
from pipeline.home.checkout import Checkout
from pipeline.home.paths import GLOBAL
from pipeline.home.project import project_root
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.memory.reconcile import reconcile
from pipeline.store import identities
from pipeline.store.memory import StoredMemory


def project_named(stored: StoredMemory, name: str) -> ScopeMemory:
    """By its scope, or by a folder, which may be gone if the project is known."""
    if name in stored.scopes and name != GLOBAL:
        memory = stored.scopes[name]
    else:
        root = project_root(os.path.abspath(os.path.expanduser(name)))
        if os.path.isdir(os.path.expanduser(name)):
            stored.projects.note_folder(root)
        elif os.path.exists(root) or stored.projects.scope_of(root) not in stored.scopes:
            raise UsageError(f"{name} is neither a folder nor a project", "`nightcap link` lists the projects.")
        memory = stored.project(root)
    if memory.scope in stored.lost:
        raise stored.lost[memory.scope]
    return memory


def link(stored: StoredMemory, gone: ScopeMemory, kept: ScopeMemory, now: datetime) -> ScopeMemory:
    if not kept.entries:
        kept, gone = gone, kept
    if not kept.entries:
        raise UsageError("Neither project has any memory yet", "Link them when one has.")
    stored.scopes[kept.scope] = joined(kept, identities.placed(stored.scopes.pop(gone.scope), stored.projects), now)
    return stored.scopes[kept.scope]


def joined(kept: ScopeMemory, gone: ScopeMemory, now: datetime) -> ScopeMemory:
    memory = identities.merged(kept, gone)
    moved = {id_: memory.entries[id_] for id_ in gone.entries}
    return replace(memory, entries=reconcile(memory.entries, kept.entries, moved, now))


def set_apart(stored: StoredMemory, root: str, sessions: Collection[str]) -> tuple[ScopeMemory, ScopeMemory]:
    """The folder's new project, with what was learned only in its `sessions`, and the project that it leaves."""
    old = stored.scopes.get(stored.projects.meet(root))
    if old is None:
        raise UsageError(
            f"{root} has no memory, so there is nothing to set it apart from", "`nightcap link` lists the projects."
        )
    if old.scope in stored.lost:
        raise stored.lost[old.scope]
    scope, keys = stored.projects.set_apart(Checkout(root))

    def is_its_own(entry: Entry) -> bool:
        sources = {item.source.partition(" ")[2] for item in entry.evidence if item.turn}
        return bool(sources) and sources <= set(sessions)

    taken = {id_: replace(entry, scope=scope) for id_, entry in old.entries.items() if is_its_own(entry)}
    left = tuple(key for key in old.identity.keys if key not in keys)
    stored.scopes[scope] = ScopeMemory(scope, root, taken)
    stored.scopes[old.scope] = replace(
        old,
        entries={id_: entry for id_, entry in old.entries.items() if id_ not in taken},
        identity=replace(old.identity, keys=left, split=(*old.identity.split, scope)),
    )
    return stored.scopes[scope], stored.scopes[old.scope]
