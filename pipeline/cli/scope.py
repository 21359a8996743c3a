"""The two options that choose a scope, and what a mistyped folder leads to."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pipeline.api import root_of
from pipeline.cli.output import warn
from pipeline.errors import UsageError

Cwd = Annotated[Path | None, typer.Option(metavar="DIR", help="For the project that this folder is in.")]
Everywhere = Annotated[bool, typer.Option("--global", help="For all projects.")]


def _absolute(folder: Path) -> str:
    return os.path.abspath(os.path.expanduser(folder))


def _refuse_both(cwd: Path | None, everywhere: bool) -> None:
    if cwd and everywhere:
        raise UsageError("--cwd and --global each choose a scope", "Give --cwd or --global, not both.")


def chosen_root(cwd: Path | None, everywhere: bool = False) -> str | None:
    """A project's folder, by default this one's, or None for all projects."""
    _refuse_both(cwd, everywhere)
    if everywhere:
        return None
    root = root_of(cwd or ".")
    # A project may be gone, or on another machine, so this is no error.
    if cwd and not os.path.exists(_absolute(cwd)):
        warn(f"{_absolute(cwd)} does not exist. It is taken to mean the project at {root}.")
    return root


def destination(cwd: Path | None, everywhere: bool = False) -> str | None:
    """Where an entry is to move. A mistyped name would otherwise stand for the repository around it."""
    _refuse_both(cwd, everywhere)
    if not cwd:
        return None
    folder, root = _absolute(cwd), root_of(cwd)
    if folder != root and not os.path.exists(folder):
        raise UsageError(f"{folder} does not exist", "Give a folder of the project.")
    return root
