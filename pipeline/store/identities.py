"""Keeps each project's memory in step with where the project is and what it is known by, and merges two into one."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from pipeline.home.paths import GLOBAL, Home
from pipeline.home.project import project_root
from pipeline.home.projects import Projects
from pipeline.memory import prose
from pipeline.memory.entry import ScopeMemory
from pipeline.store import locks


def placed(memory: ScopeMemory, projects: Projects) -> ScopeMemory:
    """With all its keys, and with a `root` that holds its files if this machine has one."""
    if memory.scope == GLOBAL:
        return memory
    root = projects.folder_of(memory.scope) or next(iter(projects.folders_of(memory.scope)), None)
    if root is None and memory.scope not in projects.scopes():
        root = memory.root
    return replace(memory, root=root, identity=memory.identity.adding(projects.keys_of(memory.scope)))


def merged(kept: ScopeMemory, gone: ScopeMemory) -> ScopeMemory:
    """`kept`, with the entries, keys and prose of `gone`."""
    moved = (replace(entry, scope=kept.scope) for entry in gone.entries.values() if entry.id not in kept.entries)
    memory = replace(
        kept.with_entries(moved),
        root=kept.root or gone.root,
        outline=kept.outline + gone.outline,
        identity=kept.identity.adding(gone.identity.keys, (gone.scope, *gone.identity.merged)),
    )
    return prose.with_paragraphs(memory, [*prose.paragraphs(kept.document), *prose.paragraphs(gone.document)])


def settle(scopes: dict[str, ScopeMemory], before: Mapping[str, ScopeMemory], projects: Projects) -> None:
    """The last step of an edit. What is learned of an unchanged scope waits for its next change, to spare a commit."""
    for scope in scopes.keys() - before.keys():
        # Raw memories may have been waiting for a scope while it was merged into another.
        if into := next((other for other in scopes.values() if scope in other.identity.merged), None):
            scopes[into.scope] = merged(into, scopes.pop(scope))
        elif root := scopes[scope].root:
            projects.meet(project_root(root))
    for scope in scopes.keys() & before.keys():
        # Folders are not in history, so they follow here when `link --apart` is undone.
        for undone in set(before[scope].identity.split) - set(scopes[scope].identity.split):
            projects.rejoin(undone, scope)
    projects.look_again()
    for scope, memory in scopes.items():
        if memory.entries and memory != before.get(scope):
            scopes[scope] = placed(memory, projects)
    projects.save()


def meet(home: Home, places: Iterable[tuple[str | None, str | None]]) -> Projects:
    """Note the roots and remotes of sessions, so that all steps of a run give two new clones one scope."""
    with locks.writing(home):
        projects = Projects(home)
        projects.look_again()
        for root, remote in dict.fromkeys(places):
            projects.meet(root, remote)
        projects.save()
    return projects
