"""Lists the commands, loads only the one that is asked for, and turns errors into exit codes."""

import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer

from pipeline.cli.output import emit, warn
from pipeline.errors import NightcapError
from pipeline.home.disk import explained

# Help panel -> command -> "module:attribute", a function or a typer.Typer.
COMMANDS = {
    "Set up": {
        "init": "init:init",
        "connect": "connect:connect",
        "schedule": "schedule:schedule",
        "doctor": "doctor:doctor",
        "leave": "leave:leave",
    },
    "Learn": {"run": "run:run", "import": "imports:import_", "tidy": "tidy:tidy"},
    "Look at memory": {
        "list": "entries:list_",
        "show": "entries:show",
        "recall": "recall:recall",
        "status": "status:status",
        "log": "history:log",
    },
    "Change it": {
        "remember": "owner:remember",
        "edit": "edit:edit",
        "move": "edit:move",
        "pin": "owner:pin",
        "forget": "owner:forget",
        "restore": "owner:restore",
        "undo": "history:undo",
        "review": "review:app",
    },
    "Take it along": {"sync": "sync:sync", "export": "export:export", "link": "link:link"},
    "Keep it true": {"verify": "verify:verify", "audit": "audit:audit", "check": "verify:check_app"},
    "Try things out": {"replay": "replay:replay", "digest": "digest:digest", "eval": "evals:eval_"},
    "For agents": {"context": "context:context", "mcp": "mcp:mcp"},
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"nightcap {version('nightcap')}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Give your coding agents one memory, learned offline from your idle sessions.

    New here? `nightcap replay` shows it at work, and `nightcap run` learns from your own sessions.
    """


def _without_types_on_flags(command: Any) -> Any:
    for option in command.get_params(typer.Context(command)):
        if getattr(option, "is_flag", False):
            option.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _without_types_on_flags(subcommand)
    return command


def build(only: str | None = None) -> Any:
    """The command group. With `only`, the name of a command, the others are not imported."""
    known = any(only in commands for commands in COMMANDS.values())
    app = typer.Typer(callback=_root, no_args_is_help=True, add_completion=not known, pretty_exceptions_enable=False)
    table = [(panel, name, place) for panel, commands in COMMANDS.items() for name, place in commands.items()]
    for panel, name, place in [row for row in table if row[1] == only] or table:
        module, attribute = place.split(":")
        command = getattr(import_module(f"pipeline.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)
    return _without_types_on_flags(typer.main.get_command(app))


def _as_problem(error: Exception) -> NightcapError:
    if isinstance(error, NightcapError):
        return error
    if isinstance(error, OSError):
        return explained(error)
    return NightcapError(f"unexpected {type(error).__name__}: {error}", "Set NIGHTCAP_DEBUG=1 for a traceback.")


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
        problem = _as_problem(error)
        warn(f"nightcap: {problem}")
        if "--json" in arguments:
            emit({"error": str(problem)})
        sys.exit(problem.exit_code)
