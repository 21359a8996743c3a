"""The commands that set Nightcap up and take it out: `connect`, `schedule`, `doctor` and `leave`."""

from typing import Annotated

import typer

from pipeline.agents import agent_named, connector_of
from pipeline.agents.copies import Edit
from pipeline.app import App
from pipeline.cli.output import AgentName, Json, Now, Yes, confirm, emit, say, tell, warn
from pipeline.connect.plan import Outcome, diff
from pipeline.errors import UsageError
from pipeline.health.diagnosis import Diagnosis, together
from pipeline.schedule.timers import Kind
from pipeline.text.clean import plural
from pipeline.text.redact import redact

_COLORS = {"ok": None, "warning": "yellow", "broken": "red"}


def _show(edits: list[Edit]) -> None:
    for edit in edits:
        if edit.mtime is not None:
            continue
        say(f"{edit.path}{' (new)' * (edit.before is None)}", bold=True)
        lines = diff(edit)
        if edit.whole:
            # Of a file of our own, what matters is the command that it runs.
            sign, text = ("+", edit.after) if edit.after else ("-", edit.before or "")
            commands = dict.fromkeys(redact(sign + line) for line in text.splitlines() if "--home" in line)
            lines = [*commands, f"{sign}({plural(len(text.splitlines()), 'line')} in all, written by Nightcap)"]
        for line in lines:
            say(f"  {line}", color="green" if line.startswith("+") else "red")
    if topics := sum(edit.mtime is not None for edit in edits):
        say(f"…and {plural(topics, 'topic file')} named nightcap-*.md beside the indexes.")


def _sentence(done: Outcome) -> str:
    states = ("was connected already", "is connected") if done.connected else ("was not connected", "is disconnected")
    sentence = f"{agent_named(done.connection.agent).TITLE} {states[bool(done.edits)]}"
    sentence += f", but {fault.problem}. {fault.fix}" if (fault := done.fault) else "."
    return f"{sentence} {connector_of(done.connection.agent).ADVICE * bool(done.edits and done.connected)}".rstrip()


def connect(
    agent: Annotated[AgentName | None, typer.Argument(help="Default: every agent that is found.")] = None,
    yes: Yes = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take out what Nightcap added.")] = False,
    native: Annotated[
        bool | None,
        typer.Option("--native/--no-native", help="Also keep project entries in the agent's own memory folders."),
    ] = None,
    mcp: Annotated[
        bool | None,
        typer.Option("--mcp/--no-mcp", help="Also register `nightcap mcp`, so that the agent can search memory."),
    ] = None,
    json: Json = False,
) -> None:
    """Have an agent load memory when it starts, and recall more as it works. Shows the change and asks first."""

    def agree(edits: list[Edit], warnings: list[str]) -> None:
        _show([] if json else edits)
        warn(*warnings)
        if edits and not yes:
            confirm("Make these changes?", json)

    done = App().connect(agent.value if agent else None, remove=remove, native=native, mcp=mcp, agree=agree)
    tell(done, json, map(_sentence, done.outcomes) if done.outcomes else ["No agent is connected."])


def schedule(
    kind: Annotated[Kind | None, typer.Argument(help="Default: the one in use, else this machine's usual one.")] = None,
    print_only: Annotated[bool, typer.Option("--print", help="Print the files and install nothing.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove this home's timer.")] = False,
    json: Json = False,
) -> None:
    """Have a timer start `nightcap run` every five minutes. Most ticks find nothing due, and end at once."""
    app = App()
    if print_only and remove:
        raise UsageError("--print and --remove do not go together", "Give one of them.")
    if remove:
        kinds = " and the ".join((gone := app.unschedule(kind)).removed)
        told = f"Removed the {kinds} timer." if kinds else f"This home has no {f'{kind} ' * bool(kind)}timer."
        return tell(gone, json, [told])
    done = app.schedule(kind, install=not print_only)
    if print_only and not json:
        print("\n".join(f"# {path}\n" * (len(done.files) > 1) + text for path, text in done.files.items()), end="")
    else:
        places = "your crontab" if done.kind == "cron" else " and ".join(done.files)
        saved = [f"Saved {', '.join(done.saved)} in {app.home.env}, which only you can read."] * bool(done.saved)
        runs = f"Nightcap will run every five minutes, from {places}.\nWhat it does is added to {app.home.log}."
        tell(done, json, [runs, *saved])
    return warn(*done.warnings)


def _print_diagnoses(checks: list[Diagnosis]) -> None:
    for found in together(checks):
        say(f"{found.state:<8} {found.check:<10} {found.detail}", color=_COLORS[found.state])
        if found.fix:
            say(f"{'':<20}Fix: {found.fix}")


def doctor(
    call: Annotated[
        bool, typer.Option("--call/--no-call", help="Try the models with up to three tiny calls, which may be billed.")
    ] = True,
    now: Now = None,
    json: Json = False,
) -> None:
    """Check sources, models, sandbox, timer, hooks and citations, and say how to fix what is broken."""
    held: list[Diagnosis] = []

    def watch(found: Diagnosis) -> None:
        held.append(found)
        if found.state != "warning" and not json:
            _print_diagnoses(held)
            held.clear()

    found = App(clock=now).doctor(call=call, watch=watch)
    emit(found) if json else _print_diagnoses(held)
    raise typer.Exit(0 if found.ok else 1)


def leave(yes: Yes = False, json: Json = False) -> None:
    """Remove the hooks, the copies in the agents' files and the timer. Your memory stays."""

    def agree(places: list[str]) -> None:
        if not json:
            say("Nightcap will take what it added out of:", *(f"  {place}" for place in places))
        confirm("Go ahead?", json)

    left = App().leave(agree=None if yes else agree)
    lines = [f"{agent_named(agent).TITLE} is disconnected." for agent in left.agents]
    lines += [f"The {kind} timer is removed." for kind in left.timers]
    lines = lines or ["No agent was connected, and no timer was installed."]
    if left.home.exists():
        lines.append(f"Your memory is still in {left.memory}, as plain Markdown.")
        lines.append(f"To erase it, with the ledger and any saved keys, delete {left.home}.")
    tell(left, json, [*lines, "`uv tool uninstall nightcap` removes the program."])
