"""Finds out whether entries are still true."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Verdict:
    passed: bool | None
    """None when the check could not tell."""
    detail: str = ""
