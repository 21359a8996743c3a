"""Brings the copies of memory in the agents' own files up to date."""

from pathlib import Path

from pipeline.errors import NightcapError
from pipeline.home.paths import Home


def refresh(home: Home) -> list[str]:
    """Never raises: memory is published already, and the next call tries again. Gives warnings."""
    if not (home.root / "connections.json").exists():
        return []
    from pipeline.connect.copies import keeps_copies, update_copies
    from pipeline.connect.state import changing

    warnings = []
    try:
        with changing(home) as connections:
            for connection in connections:
                try:
                    # An agent that was uninstalled does not get its folder back.
                    if keeps_copies(connection) and Path(connection.folder).is_dir():
                        update_copies(home, connection)
                except (NightcapError, OSError, ValueError) as error:
                    warnings.append(f"The copies in {connection.folder} are out of date: {error}")
    except Exception as error:
        warnings.append(f"The copies in the agents' own files are out of date: {error}")
    return warnings
