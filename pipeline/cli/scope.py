"""The two options that choose a scope."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.api import root_of
from pipeline.errors import UsageError

Cwd = Annotated[Path | None, typer.Option(metavar="DIR", help="For the project that this folder is in.")]
Everywhere = Annotated[bool, typer.Option("--global", help="For all projects.")]


def chosen_root(cwd: Path | None, everywhere: bool) -> str | None:
    """A project's folder, by default this one's, or None for all projects."""
    if cwd and everywhere:
        raise UsageError("Give --cwd or --global, not both.")
    return None if everywhere else root_of(cwd or ".")
