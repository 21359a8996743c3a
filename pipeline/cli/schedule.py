"""`nightcap schedule`."""

from typing import Annotated

import typer

from pipeline.cli.output import Json, emit, say, warn
from pipeline.config import load_config
from pipeline.errors import UsageError
from pipeline.home.paths import Home
from pipeline.home.program import throwaway
from pipeline.schedule import install as scheduling
from pipeline.schedule.environment import network_variables, save_private
from pipeline.schedule.timers import Kind, render, timer_for


def _remove(home: Home, kind: Kind | None, json: bool) -> None:
    if kind:
        old = scheduling.installed(home)
        removed = (
            [kind] if scheduling.uninstall(home, old if old and old.kind == kind else timer_for(home, kind)) else []
        )
    else:
        removed = scheduling.remove_timer(home)
    if json:
        emit({"kind": removed[0] if removed else kind or scheduling.usual_kind(), "removed": bool(removed)})
    elif removed:
        say(f"Removed the {' and the '.join(removed)} timer.")
    else:
        say(f"This home has no {kind} timer." if kind else "This home has no timer.")


def schedule(
    kind: Annotated[Kind | None, typer.Argument(help="Default: the one in use, else this machine's usual one.")] = None,
    print_only: Annotated[bool, typer.Option("--print", help="Print the files and install nothing.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove this home's timer.")] = False,
    json: Json = False,
) -> None:
    """Have a timer start `nightcap run` every hour."""
    if print_only and remove:
        raise UsageError("--print and --remove do not go together", "Give one of them.")
    home = Home()
    home.check_format()
    if remove:
        _remove(home, kind, json)
        return
    old = scheduling.installed(home)
    timer = timer_for(home, kind or (old.kind if old else scheduling.usual_kind()))
    files, saved = render(timer), {} if print_only else network_variables()
    warnings = [str(complaint)] if (complaint := throwaway(timer.command[0])) else []
    warnings += [f"Runs will fail: {gap}" for gap in scheduling.gaps(home, load_config(home), timer)]
    if not print_only:
        scheduling.install(home, timer)
        save_private(home, saved)
    if json:
        installed = not print_only
        emit({"kind": timer.kind, "installed": installed, "files": files, "warnings": warnings, "saved": list(saved)})
    elif print_only:
        print("\n".join(f"# {path}\n" * (len(files) > 1) + text for path, text in files.items()), end="")
    else:
        places = "your crontab" if timer.kind == "cron" else " and ".join(files)
        say(f"Nightcap will run every hour, from {places}.\nEach run adds its report to {home.log}.")
        if saved:
            say(f"Saved {', '.join(saved)} in {home.env}, which only you can read.")
    for warning in warnings:
        warn(warning)
