"""What a project is known by, wherever it is checked out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pipeline.home.checkout import COMMIT, REMOTE, of_kind


@dataclass(frozen=True, slots=True)
class Identity:
    keys: tuple[str, ...] = ()
    """Its remotes and first commits, past and present."""
    merged: tuple[str, ...] = ()
    """The scopes that were merged into it."""
    split: tuple[str, ...] = ()
    """The scopes that were set apart from it."""

    def adding(self, keys: Iterable[str] = (), merged: Iterable[str] = ()) -> "Identity":
        return replace(self, keys=tuple(sorted({*self.keys, *keys})), merged=tuple(sorted({*self.merged, *merged})))

    def matches(self, other: "Identity") -> bool:
        """Repositories made from one template share a first commit, so it counts only where neither has a remote."""
        shared = set(self.keys) & set(other.keys)
        return bool(of_kind(REMOTE, shared) if of_kind(REMOTE, self.keys + other.keys) else shared)

    def contradicts(self, other: "Identity") -> bool:
        for kind in (REMOTE, COMMIT):
            if (own := of_kind(kind, self.keys)) and (theirs := of_kind(kind, other.keys)):
                return own.isdisjoint(theirs)
        return False
