"""Says how a hook or a timer starts this installation of Nightcap."""

import os
import re
import sys
from pathlib import Path

from pipeline.errors import NightcapError

_THROWAWAY = re.compile(r"/archive-v\d+/|/environments-v\d+/|/pipx/\.cache/|/(?:\.cache|Caches)/pipx/")


def program() -> list[str]:
    """Links are not followed: the one in `~/.local/bin` outlives an upgrade, and its target may not."""
    for path in (Path(os.path.abspath(sys.argv[0])), Path(sys.executable).with_name("nightcap")):
        if path.name == "nightcap" and path.is_file() and os.access(path, os.X_OK):
            return [str(path)]
    # Without -P, a project's own `pipeline` folder would be run in our place.
    return [sys.executable, "-P", "-m", "pipeline"]


def throwaway(path: str) -> NightcapError | None:
    """The complaint, if the program at `path` may vanish."""
    if not _THROWAWAY.search(path):
        return None
    return NightcapError(
        f"{path} lies in a cache that uvx or pipx may empty at any time",
        "Install Nightcap with `uv tool install` or `pipx install`, then run this command again.",
    )
