"""What all commands share: their common options, and printing that can hold no secret and steer no terminal."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pipeline.agents import NAMES
from pipeline.errors import NightcapError, UsageError
from pipeline.home.project import root_of
from pipeline.plain import plain
from pipeline.text.clean import visible
from pipeline.text.redact import redact


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"'{text}' is not an ISO time such as 2026-03-02T09:00:00Z") from None
    if not 1971 <= moment.year <= 9000:
        raise typer.BadParameter(f"'{text}' is not between the years 1971 and 9000")
    return moment


def _ids(start: str) -> list[tuple[str, str]]:
    from pipeline.app import App

    # A shell ends a word at a colon, and commands take an id without its "m:".
    return [(e.id[2:], e.text) for e in App().entries(everything=True).entries if e.id[2:].startswith(start)]


AgentName = StrEnum("AgentName", NAMES)  # type: ignore[misc]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Now = Annotated[
    datetime | None,
    typer.Option(parser=_moment, metavar="ISO", help="Act as if it were this time (UTC unless it has a zone)."),
]
Id = Annotated[str, typer.Argument(metavar="ID", autocompletion=_ids, help="An entry's id, such as m:7f3k2a.")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", autocompletion=_ids)]
Cwd = Annotated[Path | None, typer.Option(metavar="DIR", help="For the project that this folder is in.")]
Everywhere = Annotated[bool, typer.Option("--global", help="For all projects.")]


def chosen_folder(cwd: Path | None, everywhere: bool = False) -> Path | None:
    """A project's folder, by default this one, or None for all projects."""
    if cwd and everywhere:
        raise UsageError("--cwd and --global each choose a scope", "Give --cwd or --global, not both.")
    # A project may be gone, or on another machine, so this is no error.
    if cwd and not cwd.expanduser().exists():
        warn(f"{os.path.abspath(cwd.expanduser())} does not exist. It is taken to mean the project at {root_of(cwd)}.")
    return None if everywhere else cwd or Path()


def say(*lines: str, color: str | None = None, bold: bool | None = None) -> None:
    typer.secho(redact(visible("\n".join(lines))), fg=color, bold=bold)


def warn(*lines: str) -> None:
    if lines:
        typer.secho(redact(visible("\n".join(lines))), fg="yellow", err=True)


def emit(result: object) -> None:
    """Print it as JSON, indented for a terminal."""
    print(json.dumps(plain(result), indent=2 if sys.stdout.isatty() else None))


def tell(result: object, as_json: bool, lines: Iterable[str]) -> None:
    """Print the result for a program, or the lines for a person."""
    return emit(result) if as_json else say(*lines)


def hanging(text: str, indent: int) -> str:
    """Wrapped for a terminal. For a pipe a line stays whole, so that it can be searched."""
    width = max(shutil.get_terminal_size().columns, 2 * indent) if sys.stdout.isatty() else sys.maxsize
    wrapper = textwrap.TextWrapper(width, "", " " * indent, break_on_hyphens=False, break_long_words=False)
    return "\n".join(map(wrapper.fill, text.replace("\n", "\n" + " " * indent).split("\n")))


def at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def confirm(question: str, as_json: bool) -> None:
    """Asks before a command changes files that are not Nightcap's."""
    if as_json or not sys.stdin.isatty():
        raise UsageError("Nothing was changed, because there is no terminal to ask in", "Add --yes to go ahead.")
    if not typer.confirm(question):
        raise NightcapError("Nothing was changed.")


def ask_line(prompt: str, text: str) -> str:
    """Lets the owner change `text` in place. An empty line keeps it."""
    import readline

    readline.set_startup_hook(lambda: readline.insert_text(text))
    try:
        return input(f"{prompt}: ").strip() or text
    except (KeyboardInterrupt, EOFError):
        say()
        raise
    finally:
        readline.set_startup_hook()
