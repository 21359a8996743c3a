"""`nightcap schedule`."""

from typing import Annotated

import typer

from pipeline.cli.output import Json, emit, say, warn
from pipeline.config import load_config
from pipeline.errors import UsageError
from pipeline.home.paths import Home
from pipeline.home.program import throwaway_warnings
from pipeline.schedule import install as scheduling
from pipeline.schedule.timers import Kind, render, timer_for


def schedule(
    kind: Annotated[Kind | None, typer.Argument(help="Default: the one in use, else this machine's usual one.")] = None,
    print_only: Annotated[bool, typer.Option("--print", help="Print the files and install nothing.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove this home's timer.")] = False,
    json: Json = False,
) -> None:
    """Have a timer start `nightcap run` every hour."""
    if print_only and remove:
        raise UsageError("Give --print or --remove, not both.")
    home = Home()
    home.check_format()
    old = scheduling.installed(home)
    timer = timer_for(home, kind or (old.kind if old else scheduling.usual_kind()))
    if remove:
        found = scheduling.uninstall(home, old if old and old.kind == timer.kind else timer)
        said = f"Removed the {timer.kind} timer." if found else f"This home has no {timer.kind} timer."
        return emit({"kind": timer.kind, "removed": found}) if json else say(said)
    files = render(timer)
    warnings = throwaway_warnings(timer.command[0])
    warnings += [f"Runs will fail: {gap}. {fix}" for gap, fix in scheduling.gaps(home, load_config(home), timer)]
    if not print_only:
        scheduling.install(home, timer)
    if json:
        emit({"kind": timer.kind, "installed": not print_only, "files": files, "warnings": warnings})
    elif print_only:
        print("\n".join(f"# {path}\n" * (len(files) > 1) + text for path, text in files.items()), end="")
    else:
        places = "your crontab" if timer.kind == "cron" else " and ".join(files)
        say(f"Nightcap will run every hour, from {places}.\nEach run adds its report to {home.log}.")
    for warning in warnings:
        warn(warning)
    return None
