"""Lists the commands, loads only the one that is asked for, and turns errors into exit codes."""

import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer

from pipeline.cli.output import emit, warn
from pipeline.errors import NightcapError, explained

# Help panel -> command -> "module:attribute", a function or a typer.Typer.
DAILY = {
    "Every day": {
        "view": "looking:view",
        "list": "looking:list_",
        "show": "looking:show",
        "remember": "changing:remember",
        "forget": "changing:forget",
        "review": "review:app",
        "undo": "changing:undo",
        "status": "status:status",
    },
    "Set up": {
        "replay": "learning:replay",
        "init": "init:init",
        "connect": "setting_up:connect",
        "run": "learning:run",
        "schedule": "setting_up:schedule",
        "doctor": "setting_up:doctor",
    },
}
# These are only named in the help.
FOLDED = {
    "Change entries": {
        **{name: f"changing:{name}" for name in ("edit", "move", "pin", "restore")},
        "when": "moments:when",
        "tidy": "learning:tidy",
        "log": "looking:log",
    },
    "Take memory along": {
        **{name: f"sharing:{name}" for name in ("sync", "link", "export")},
        "import": "sharing:import_",
    },
    "Keep it true": {"verify": "checking:verify", "check": "checking:check_app", "audit": "checking:audit"},
    "See what is handed over": {name: f"handing:{name}" for name in ("recall", "context", "mcp", "digest")},
    "Compare, or stop": {"eval": "evals:eval_", "leave": "setting_up:leave"},
}
COMMANDS = DAILY | FOLDED
_MORE = "\n\n".join(
    ["More commands, each with its own --help:", *(f"{task}: {', '.join(names)}" for task, names in FOLDED.items())]
)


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
    app = typer.Typer(
        callback=_root, epilog=_MORE, no_args_is_help=True, add_completion=not known, pretty_exceptions_enable=False
    )
    table = [(panel, name, place) for panel, commands in COMMANDS.items() for name, place in commands.items()]
    for panel, name, place in [row for row in table if row[1] == only] or table:
        module, attribute = place.split(":")
        command = getattr(import_module(f"pipeline.cli.{module}"), attribute)
        # A shell completes only the commands that are not hidden.
        folded = panel in FOLDED and "_NIGHTCAP_COMPLETE" not in os.environ
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel, hidden=folded)
        else:
            settings = {"ignore_unknown_options": name == "when"}
            app.command(name, rich_help_panel=panel, hidden=folded, context_settings=settings)(command)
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
