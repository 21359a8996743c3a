"""Where Nightcap and the agents keep their files, and which format ours are in.

The session-start hook imports this module, so it imports almost nothing.
"""

import os
from pathlib import Path

from pipeline.errors import NewerFormat, UsageError

FORMAT = 3
RECURRENCES = "recurrences"
GLOBAL = "global"


class Home:
    """A Nightcap home: `root`, else `$NIGHTCAP_HOME`, else `~/.nightcap`."""

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        self.root = Path(root or os.environ.get("NIGHTCAP_HOME") or "~/.nightcap").expanduser().absolute()
        self.config = self.root / "config.toml"
        self.env = self.root / "env"
        self.ledger = self.root / "ledger.duckdb"
        self.memory = self.root / "memory"
        self.log = self.root / "run.log"

    def folder(self, scope: str) -> Path:
        return self.memory if scope == GLOBAL else self.memory / "projects" / scope

    def check_format(self) -> None:
        marker = self.root / "format"
        if self.root.exists() and not self.root.is_dir():
            raise UsageError(f"{self.root} is not a folder", "Point NIGHTCAP_HOME at one.")
        found = marker.read_text("ascii", "replace").strip() if marker.exists() else str(FORMAT)
        if not found.isdecimal():
            raise UsageError(f"{marker} should hold the home's format number", f"This version writes {FORMAT}.")
        if int(found) > FORMAT:
            raise NewerFormat(
                f"{self.root} was written by a newer Nightcap (format {found}; this one reads {FORMAT})",
                "Nothing was changed. Upgrade Nightcap.",
            )

    def prepare(self) -> None:
        """Create the home if need be, private to its owner."""
        self.check_format()
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.chmod(0o700)
        # Earlier formats are read as they are. The new number keeps an older release away from what it cannot read.
        if not (marker := self.root / "format").exists() or int(marker.read_bytes()) < FORMAT:
            write_file(marker, f"{FORMAT}\n".encode())


def write_file(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the old bytes or the new."""
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir(mode=0o700, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        # A failed write names no file, and the draft's name would mean nothing to the reader.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def bundled(*parts: str) -> Path:
    """For example `bundled("prompts", "extract.md")`."""
    package = Path(__file__).parent.parent
    root = package / "bundled"
    return (root if root.is_dir() else package.parent).joinpath(*parts)
