"""`nightcap edit` and `nightcap move`."""

import sys
from typing import Annotated

import typer

from pipeline.api import clock, editing, open_store
from pipeline.cli.options import Id
from pipeline.cli.output import Json, say
from pipeline.cli.owner import print_result
from pipeline.cli.scope import Cwd, Everywhere, destination
from pipeline.errors import UsageError
from pipeline.owner import changes as owner


def at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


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


def edit(
    id_: Id,
    text: Annotated[str | None, typer.Argument(help="The new wording. Without it, edit the present one.")] = None,
    json: Json = False,
) -> None:
    """Reword an entry. It gets a new id, and keeps its place, pin and checks."""
    if text is None:
        entry = owner.changeable(open_store().read(clock()), id_)
        if json or not at_a_terminal():
            raise UsageError(
                "There is no terminal to edit in", f'Give the new wording: nightcap edit {entry.id} "TEXT"'
            )
        text = ask_line("Wording", entry.text)
    with editing("edit", now := clock()) as stored:
        entry = owner.reword(stored, id_, text, now)
    print_result(entry, stored.changes, json)


def move(id_: Id, cwd: Cwd = None, everywhere: Everywhere = False, json: Json = False) -> None:
    """Move an entry to another project, or make it apply to all."""
    if not (cwd or everywhere):
        raise UsageError("No place to move it to was given", "Add --global, or --cwd DIR.")
    root = destination(cwd, everywhere)
    with editing("move", now := clock()) as stored:
        entry = owner.move(stored, id_, root, now)
    print_result(entry, stored.changes, json)
