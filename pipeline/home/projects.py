"""Finds the scope that holds a project's memory. The hooks import this module, so it imports almost nothing.

A project's keys (its remotes and first commits) are in its `project.json`, and travel with its memory. The folders in
which this machine has seen it are in `folders.json`.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from pipeline.home.checkout import COMMIT, REMOTE, Checkout, modified, names_in, of_kind, remote_key, text_of, upward
from pipeline.home.paths import Home, write_file
from pipeline.home.project import NO_PROJECT, enclosing, project_root, refusal, slug

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Seen:
    """A folder in which a project was seen. `folder` is "" once something else has taken its place."""

    def __init__(self, scope: str, folder: str, keys: list[str], mark: str = "", apart: bool = False) -> None:
        self.scope, self.folder, self.keys, self.mark = str(scope), str(folder), [str(key) for key in keys], mark
        self.apart = apart
        """The owner has set it apart from another project, which may have the same keys."""


def _json(*parts: str) -> "dict[str, Any]":
    """Nothing for a damaged file: a run finds the folders again, and mends a `project.json` from history."""
    try:
        found = json.loads(text_of(*parts))
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


class Projects:
    def __init__(self, home: Home) -> None:
        self.home, self._file = home, home.root / "folders.json"

    @cached_property
    def _stored(self) -> "dict[str, dict[str, Any]]":
        folder = str(self.home.memory / "projects")
        return {scope: project for scope in names_in(folder) if (project := _json(folder, scope, "project.json"))}

    @cached_property
    def _saved(self) -> list[Seen]:
        try:
            return [Seen(**seen) for seen in _json(str(self._file)).get("folders", ())]
        except TypeError:
            return []

    @cached_property
    def _seen(self) -> list[Seen]:
        """With the projects that no run has looked at yet, such as an earlier release's or another machine's."""
        saved = {seen.scope for seen in self._saved}
        return self._saved + [
            Seen(scope, project.get("root") or "", project.get("keys", []))
            for scope, project in self._stored.items()
            if scope not in saved
        ]

    @cached_property
    def _merged(self) -> dict[str, str]:
        return {old: scope for scope, project in self._stored.items() for old in project.get("merged", ())}

    def current(self, scope: str) -> str:
        """The scope itself, or the one that it was merged into."""
        return scope if (self.home.folder(scope) / "project.json").exists() else self._merged.get(scope, scope)

    def scope_of(self, root: str | None, remote: str | None = None) -> str:
        """`root` is a project's folder, which may be gone, and `remote` what a transcript says of it."""
        return self.current(self._find(*self._checkout(root, remote))) if root else NO_PROJECT

    def _checkout(self, root: str, remote: str | None = None) -> tuple[Checkout, str]:
        """A submodule is part of the repository around it, unless it has a memory of its own already."""
        outer = os.path.isabs(root) and enclosing(root)
        if outer and all(seen.folder != root for seen in self._seen):
            return self._checkout(outer)
        return Checkout(root), remote_key(remote or "")

    def _find(self, here: Checkout, said: str) -> str:
        # Nearly every call ends here, with one file read.
        for seen in self._saved:
            if seen.folder == here.root and here.remote in seen.keys and said in ("", here.remote):
                return seen.scope
        return next(self._guesses(here, said), None) or self.unused_scope(here.root)

    def _guesses(self, here: Checkout, said: str, follow: bool = True) -> Iterator[str]:
        """The scopes that a folder may belong to, surest first."""
        at_folder = [seen for seen in self._seen if seen.folder == here.root]
        if said and said != here.remote:
            # The session took place in whatever was at this path then.
            yield from (seen.scope for seen in at_folder + self._seen if said in seen.keys)
        renamed = [seen for seen in self._seen if here.mark and seen.mark == here.mark]
        yield from (seen.scope for seen in at_folder + renamed if self._is_still(seen, here))
        if not here.git:
            gone = {folder for folder in upward(here.root) if not os.path.exists(folder)}
            yield from (seen.scope for seen in self._seen if seen.folder in gone and seen.keys)
            return
        shared = [seen for seen in self._seen if not seen.apart]
        for remote in filter(None, (here.remote, here.expanded)):
            yield from (scope for scope, project in self._stored.items() if remote in project.get("keys", ()))
            yield from (seen.scope for seen in shared if remote in seen.keys)
        if here.remote:
            # A known folder may have been given this remote since the last run.
            saved = modified(str(self._file), 0)
            changed = (
                seen for seen in shared if seen.folder and modified(f"{seen.folder}/.git/config", saved) >= saved
            )
            others = ((seen, Checkout(seen.folder)) for seen in changed)
            yield from (
                seen.scope for seen, there in others if there.remote == here.remote and self._is_still(seen, there)
            )
        elif here.source and follow:
            yield from self._guesses(Checkout(project_root(here.source)), "", follow=False)
        # Repositories made from one template share a first commit, so it counts only where no remote can.
        begun = (seen.scope for seen in shared if not of_kind(REMOTE, seen.keys) and here.holds(seen.keys))
        yield from (scope for scope in begun if not here.remote or not self.folder_of(self.current(scope)))

    def _is_still(self, seen: Seen, here: Checkout) -> bool:
        """Whether this is the repository that was seen. What cannot be looked at is taken to be."""
        if not seen.keys or here.remote in seen.keys:
            return True
        if not here.git:
            return not os.path.exists(here.root) or bool(refusal(here.root))
        same_copy = bool(here.mark) and here.mark == seen.mark
        if here.remote and of_kind(REMOTE, seen.keys) and here.mark and seen.mark:
            return same_copy and not self._has_branched_off(seen, here)
        return same_copy or here.holds(seen.keys)

    def _has_branched_off(self, seen: Seen, here: Checkout) -> bool:
        """A later clone that is pointed at a repository of another name has used the project as a template."""
        first = next((other for other in self._seen if other.scope == seen.scope and os.path.isdir(other.folder)), seen)
        if first is seen or self._seen.index(first) > self._seen.index(seen):
            return False
        names = {key.rpartition("/")[2] for key in (*first.keys, Checkout(first.folder).remote)}
        return here.remote.rpartition("/")[2] not in names

    def unused_scope(self, root: str) -> str:
        taken = {seen.scope for seen in self._seen if seen.keys or seen.folder}
        while slug(root) in taken:
            root += "/"
        return slug(root)

    def _of(self, scope: str) -> list[Seen]:
        return [seen for seen in self._seen if scope in (seen.scope, self._merged.get(seen.scope))]

    def scopes(self) -> list[str]:
        """Of every project that was seen, with or without a memory."""
        return list(dict.fromkeys(self.current(seen.scope) for seen in self._seen))

    def keys_of(self, scope: str) -> set[str]:
        return {key for seen in self._of(scope) if not seen.apart for key in seen.keys}

    def folders_of(self, scope: str) -> list[str]:
        """Where the project was seen, less the folders that hold something else now. Some may be gone."""
        return [seen.folder for seen in self._of(scope) if seen.folder and self._is_still(seen, Checkout(seen.folder))]

    def folder_of(self, scope: str) -> str | None:
        """A folder on this machine that holds the project's files."""
        return next(filter(None, (Checkout(folder).workplace() for folder in self.folders_of(scope))), None)

    def meet(self, root: str | None, remote: str | None = None) -> str:
        """As `scope_of`, and the folder is noted, so that its clones are known from now on. This may start git."""
        if not root:
            return NO_PROJECT
        here, said = self._checkout(root, remote)
        here.expand_alias()
        scope = self._find(here, "")
        if said and (then := self._find(here, said)) != scope:
            return self.current(then)
        if here.git or said or self.current(scope) in self._stored:
            self._note(here, scope, "" if here.git else said)
        return self.current(scope)

    def note_folder(self, root: str) -> None:
        """As `meet`, also for a folder that is no repository and has no memory."""
        here, _ = self._checkout(root)
        self._note(here, self._find(here, ""))

    def _note(self, here: Checkout, scope: str, said: str = "") -> Seen:
        """From now on, this folder belongs to this scope."""
        known = [seen for seen in self._seen if seen.folder == here.root or (here.mark and seen.mark == here.mark)]
        for other in known:
            if other.scope != scope:
                other.folder, other.mark = "", "" if other.mark == here.mark else other.mark
        seen = next((seen for seen in known if seen.folder == here.root), None)
        if seen is None:
            apart = any(other.apart for other in known if other.scope == scope)
            self._seen.append(seen := Seen(scope, here.root, [], apart=apart))
        first = "" if here.holds(of_kind(COMMIT, seen.keys)) else here.first_commit()
        seen.keys, seen.mark = (
            sorted({*seen.keys, here.remote, here.expanded, said, first} - {""}),
            here.mark or seen.mark,
        )
        return seen

    def set_apart(self, here: Checkout) -> tuple[str, set[str]]:
        """Give a folder a scope of its own. Gives that scope, and the keys that only this folder brought."""
        old, root = self.scope_of(here.root), here.root
        own = [seen for seen in self._of(old) if seen.folder == root or (here.mark and seen.mark == here.mark)]
        others = {key for seen in self._of(old) if seen not in own for key in seen.keys}
        new = self._note(here, self.unused_scope(root))
        for seen in own:
            seen.keys = []
        new.apart = (here.remote or min(new.keys, default="")) in others
        return new.scope, set(new.keys) - others

    def rejoin(self, apart: str, scope: str) -> None:
        for seen in self._of(apart):
            seen.scope, seen.apart = scope, False

    def look_again(self) -> None:
        """Note what has changed in the known folders, such as a remote."""
        for folder in [seen.folder for seen in self._seen if os.path.isabs(seen.folder)]:
            if os.path.isdir(folder):
                self.meet(project_root(folder))

    def save(self) -> None:
        """Hold the memory's write lock from the first use of this object until here."""
        data = json.dumps({"folders": [vars(seen) for seen in self._seen]}, indent=1) + "\n"
        if self._seen and data != text_of(str(self._file)):
            write_file(self._file, data.encode())


def known_folders() -> Iterator[str]:
    """Where an agent may have worked, for the readers whose files do not say: here, and wherever a project was seen."""
    with suppress(OSError):
        yield os.getcwd()
    yield from (seen.folder for seen in Projects(Home())._seen if os.path.isabs(seen.folder))
