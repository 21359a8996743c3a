"""`nightcap mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.home.paths import Home


def mcp(
    home: Annotated[Path | None, typer.Option(metavar="DIR", help="In place of $NIGHTCAP_HOME.")] = None,
) -> None:
    """Serve `recall` to an agent as a read-only MCP tool, over stdin and stdout."""
    # The SDK is slow to import, and `nightcap --help` loads every command.
    from pipeline.recall.server import server

    server(Home(home)).run()
