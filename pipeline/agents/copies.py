"""What the copies of entries in the agents' own files share: their shape, and their seal."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.memory.entry import Entry


@dataclass(frozen=True, slots=True)
class Copy:
    entry: Entry
    topic: str
    text: str
    """As the summary has it, with its tag."""


@dataclass(frozen=True, slots=True)
class ScopeCopies:
    root: str
    """The project's folder, or "" for the global scope."""
    copies: Sequence[Copy]
    """Best claim first."""


@dataclass(frozen=True, slots=True)
class Edit:
    """A change to one of an agent's files. `before` is None when there was no such file."""

    path: Path
    before: str | None
    after: str
    whole: bool = False
    """Whether the whole file is ours, and so goes when it is emptied."""
    mtime: float | None = None

    @property
    def changes(self) -> bool:
        return (self.before or "") != self.after


def seal(text: str) -> str:
    """With a checksum. A copy that anyone has edited fails it, and from then on counts as their own writing."""
    return f"{text} (nightcap {zlib.crc32(text.encode('utf-8', 'replace')) >> 16:04x})"


def is_sealed(text: str) -> bool:
    return seal(re.sub(r" \(nightcap \w{4}\)\Z", "", text := text.strip())) == text
