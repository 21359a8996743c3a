"""Works out which project one of Claude Code's memory folders is about."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pipeline.agents.notes import present_folder
from pipeline.home.project import project_root


def project_of(folder: Path) -> Path | None:
    if folder.parent.name == ".claude" and (folder.parent.parent / ".git").exists():
        return folder.parent.parent
    for transcript in sorted(folder.parent.glob("*.jsonl")) if folder.name == "memory" else ():
        with suppress(OSError), transcript.open("rb") as file:
            for line in islice(file, 50):
                with suppress(ValueError, LookupError, TypeError, RecursionError):
                    if root := present_folder(json.loads(line)["cwd"]):
                        return Path(project_root(str(root)))
    # Transcripts are deleted sooner than memory, which leaves the folder's name.
    named = list(_spelled(Path("/"), folder.parent.name)) if folder.name == "memory" else []
    return Path(project_root(str(named[0]))) if len(named) == 1 else None


def _spelled(parent: Path, name: str) -> Iterator[Path]:
    """The folders whose path gives `name` when all but letters and digits become dashes."""
    with suppress(OSError):
        for child in os.listdir(parent) if name.startswith("-") else ():
            part = "-" + re.sub("[^A-Za-z0-9]", "-", child)
            if f"{name}-".startswith(f"{part}-") and os.path.isdir(parent / child):
                yield from _spelled(parent / child, name[len(part) :]) if name != part else [parent / child]
