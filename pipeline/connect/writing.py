"""Writes to the agents' files with care, and notes what is new so that it can go again."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from pipeline.agents.copies import Edit
from pipeline.agents.files import read
from pipeline.connect.state import Connection
from pipeline.errors import NightcapError
from pipeline.home.paths import write_file


def make(connection: Connection, path: Path) -> None:
    """Create the folders above a file, and note what is new."""
    for place in (*reversed(path.parents), path):
        if not os.path.lexists(place):
            connection.made += [str(place)] * (str(place) not in connection.made)
            if place != path:
                place.mkdir(mode=0o700, exist_ok=True)


def apply(connection: Connection, edit: Edit) -> None:
    if not edit.changes:
        return
    if read(edit.path) != edit.before:
        raise NightcapError(f"Another program wrote to {edit.path} just now, so it was left alone", "Try again.")
    make(connection, edit.path)
    if not edit.after and (edit.whole or str(edit.path) in connection.made):
        edit.path.unlink()
        if edit.path.suffix == ".py":
            shutil.rmtree(edit.path.with_name("__pycache__"), ignore_errors=True)
        return
    # Dotfiles are often links into a repository.
    target = edit.path.resolve()
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
    write_file(target, edit.after.encode("utf-8", "surrogateescape"), mode)
    target.chmod(mode)
    if edit.mtime is not None:
        os.utime(target, (edit.mtime, edit.mtime))


def tidy(connection: Connection) -> None:
    """Remove what Nightcap made and nobody has filled."""
    for path in map(Path, sorted(connection.made, reverse=True)):
        with suppress(OSError):
            if path.is_dir():
                path.rmdir()
            elif not path.stat().st_size:
                path.unlink()
