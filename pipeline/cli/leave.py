"""`nightcap leave`."""

from typing import Annotated

import typer

from pipeline.agents import agent_named
from pipeline.cli.consent import confirm
from pipeline.cli.output import Json, emit, say
from pipeline.connect.plan import disconnect_all, plan, to_disconnect
from pipeline.home.paths import Home
from pipeline.owner.changes import require_owner
from pipeline.schedule import install as schedule


def _ask(home: Home, json: bool) -> None:
    files = dict.fromkeys(edit.path for known in to_disconnect(home, None) for edit in plan(home, known, False))
    timer = schedule.installed(home)
    if not files and not timer:
        return
    places = [*map(str, files), *([f"the {timer.kind} timer"] if timer else [])]
    if not json:
        say("Nightcap will take what it added out of:\n" + "\n".join(f"  {place}" for place in places))
    confirm("Go ahead?", json)


def leave(yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False, json: Json = False) -> None:
    """Remove the hooks, the copies in the agents' files and the timer. Your memory stays."""
    require_owner("remove Nightcap")
    home = Home()
    home.check_format()
    if not yes:
        _ask(home, json)
    # The timer goes first, since a run would write the copies again.
    timers = schedule.remove_timer(home)
    agents = disconnect_all(home)
    if json:
        return emit({"agents": agents, "timers": timers, "home": home.root, "memory": home.memory})
    for agent in agents:
        say(f"{agent_named(agent).TITLE} is disconnected.")
    for kind in timers:
        say(f"The {kind} timer is removed.")
    if not agents and not timers:
        say("No agent was connected, and no timer was installed.")
    if home.root.exists():
        say(f"Your memory is still in {home.memory}, as plain Markdown.")
        say(f"To erase it, with the ledger and any saved keys, delete {home.root}.")
    return say("`uv tool uninstall nightcap` removes the program.")
