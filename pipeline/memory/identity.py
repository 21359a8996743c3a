"""What a project is known by, wherever it is checked out."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Identity:
    keys: tuple[str, ...] = ()
