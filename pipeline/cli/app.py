"""Lists the commands, loads only the one that is asked for, and turns errors into exit codes."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from pipeline.cli.output import emit, warn
from pipeline.errors import NightcapError

# Help panel -> command -> "module:attribute", a function or a typer.Typer.
COMMANDS = {
    "Set up": {
        "init": "init:init",
        "connect": "connect:connect",
        "schedule": "schedule:schedule",
        "import": "imports:import_",
        "doctor": "doctor:doctor",
    },
    "Share": {"sync": "sync:sync", "export": "export:export", "link": "link:link"},
    "Learn": {"run": "run:run", "replay": "replay:replay", "digest": "digest:digest", "eval": "evals:eval_"},
    "Look": {
        "list": "entries:list_",
        "show": "entries:show",
        "recall": "recall:recall",
        "mcp": "mcp:mcp",
        "status": "status:status",
        "context": "context:context",
        "log": "history:log",
    },
    "Decide": {
        "remember": "owner:remember",
        "forget": "owner:forget",
        "edit": "edit:edit",
        "move": "edit:move",
        "tidy": "tidy:tidy",
        "pin": "owner:pin",
        "restore": "owner:restore",
        "review": "review:app",
        "undo": "history:undo",
    },
    "Keep true": {"verify": "verify:verify", "check": "verify:check_app", "audit": "audit:audit"},
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"nightcap {version('nightcap')}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Give Codex, Claude Code and Hermes one memory, learned offline from your idle sessions."""


def build(only: str | None = None) -> typer.Typer:
    app = typer.Typer(callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    table = [(panel, name, place) for panel, commands in COMMANDS.items() for name, place in commands.items()]
    for panel, name, place in [row for row in table if row[1] == only] or table:
        module, attribute = place.split(":")
        if not find_spec(f"pipeline.cli.{module}"):
            continue
        command = getattr(import_module(f"pipeline.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)
    return app


def start(arguments: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        # cron sets no locale.
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    # Bytes that the locale could not decode are UTF-8 far more often than not.
    arguments = [os.fsencode(argument).decode("utf-8", "surrogateescape") for argument in arguments]
    try:
        build(arguments[0] if arguments else None)(arguments, prog_name="nightcap")
    except SystemExit as exit_:
        if exit_.code == 2 and "--json" in arguments:
            emit({"error": "bad usage; the cause is on stderr"})
        raise
    except Exception as error:
        if os.environ.get("NIGHTCAP_DEBUG"):
            raise
        message = str(error)
        if not isinstance(error, NightcapError | OSError):
            message = f"unexpected {type(error).__name__}: {error}. Set NIGHTCAP_DEBUG=1 for a traceback."
        warn(f"nightcap: {message}")
        if "--json" in arguments:
            emit({"error": message})
        sys.exit(error.exit_code if isinstance(error, NightcapError) else 1)
