"""What the copies of entries in the agents' own files share: their seal, and careful writing."""

import os
import re
import stat
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.connect.state import Connection
from pipeline.errors import NightcapError
from pipeline.home.paths import Home, write_file
from pipeline.memory.entry import ScopeMemory
from pipeline.store import files


def seal(text: str) -> str:
    """With a checksum. A copy that anyone has edited fails it, and from then on counts as their own writing."""
    return f"{text} (nightcap {zlib.crc32(text.encode('utf-8', 'replace')) >> 16:04x})"


def is_sealed(text: str) -> bool:
    return seal(re.sub(r" \(nightcap \w{4}\)\Z", "", text := text.strip())) == text


def memory_of(home: Home, scope: str) -> ScopeMemory:
    paths = (home.folder(scope) / name for name in (files.ENTRIES, files.PROJECT))
    try:
        return files.load(scope, {path.name: path.read_bytes() for path in paths if path.exists()})
    except ValueError as error:
        raise NightcapError(f"{home.folder(scope) / files.ENTRIES} is damaged: {error}. Run `nightcap run`.") from error


@dataclass(frozen=True, slots=True)
class Edit:
    """A change to one of an agent's files. `before` is None when there was no such file."""

    path: Path
    before: str | None
    after: str
    mtime: float | None = None

    @property
    def changes(self) -> bool:
        return (self.before or "") != self.after


def make(connection: Connection, path: Path) -> None:
    """Create the folders above a file, and note what is new."""
    for place in (*reversed(path.parents), path):
        if not os.path.lexists(place):
            connection.made += [str(place)] * (str(place) not in connection.made)
            if place != path:
                place.mkdir(mode=0o700, exist_ok=True)


def apply(connection: Connection, edit: Edit) -> None:
    if edit.changes:
        make(connection, edit.path)
        # Dotfiles are often links into a repository.
        target = edit.path.resolve()
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
        if not edit.after and (edit.mtime is not None or str(edit.path) in connection.made):
            return edit.path.unlink()
        write_file(target, edit.after.encode("utf-8", "surrogateescape"), mode)
        target.chmod(mode)
        if edit.mtime is not None:
            os.utime(target, (edit.mtime, edit.mtime))
    return None


def tidy(connection: Connection) -> None:
    """Remove what Nightcap made and nobody has filled."""
    for path in map(Path, sorted(connection.made, reverse=True)):
        with suppress(OSError):
            if path.is_dir():
                path.rmdir()
            elif not path.stat().st_size:
                path.unlink()
