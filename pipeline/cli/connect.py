"""`nightcap connect`."""

import difflib
import sys
from dataclasses import replace
from typing import Annotated

import typer

from pipeline.agents import NAMES, agent_folder
from pipeline.agents.places import TITLES
from pipeline.cli.output import Json, emit, say, warn
from pipeline.connect import plan as wiring
from pipeline.connect.approval import obstacle
from pipeline.connect.copies import Edit
from pipeline.connect.state import Agent, Connection, connections
from pipeline.errors import NightcapError, UsageError
from pipeline.home.paths import Home
from pipeline.home.program import program, throwaway_warnings
from pipeline.text.clean import plural
from pipeline.text.redact import redact

AGENTS: tuple[Agent, ...] = ("codex", "claude", "hermes")


def _chosen(home: Home, agent: Agent | None, remove: bool, native: bool | None) -> list[Connection]:
    known = {(c.agent, c.folder): c for c in connections(home) if agent in (None, c.agent)}
    here = [
        (name, str(agent_folder(name)))
        for name in AGENTS
        if name == agent or (not agent and agent_folder(name).is_dir())
    ]
    chosen = []
    for name, folder in dict.fromkeys([*here, *(known if remove else ())]):
        old = known.get((name, folder), Connection(name, folder, str(home.root)))
        wants_native = name == "claude" and (old.native if native is None else native)
        chosen.append(replace(old, home=str(home.root), command=wiring.hook_command(home, name), native=wants_native))
    if not chosen and not remove:
        places = ", ".join(str(agent_folder(name)) for name in NAMES)
        raise UsageError(f"No agent was found in {places}. Start one once, or name it: `nightcap connect codex`.")
    return chosen


def _shared(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _changed(old: str, new: str) -> tuple[str, str]:
    """Two versions of some lines, without the beginning and the end that they share."""
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    return old[start : len(old) - end], new[start : len(new) - end]


def _diff(edit: Edit) -> list[str]:
    before, after, lines = (edit.before or "").splitlines(), edit.after.splitlines(), []
    for kind, i, j, k, m in difflib.SequenceMatcher(None, before, after).get_opcodes():
        texts = "\n".join(before[i:j]), "\n".join(after[k:m])
        # Settings hold keys, so not even the rest of a changed line is shown.
        old, new = texts if edit.path.suffix == ".md" and kind != "equal" else _changed(*texts)
        for sign, text in (("-", old), ("+", new)):
            lines += [redact(sign + line) for line in text.splitlines() if line.strip(", ")]
    return lines


def _show(edits: list[Edit]) -> None:
    for edit in edits:
        if edit.mtime is None:
            say(f"{edit.path}{' (new)' * (edit.before is None)}", bold=True)
            for line in _diff(edit):
                say(f"  {line}", color="green" if line.startswith("+") else "red")
    if topics := sum(edit.mtime is not None for edit in edits):
        say(f"…and {plural(topics, 'topic file')} named nightcap-*.md beside the indexes.")


def connect(
    agent: Annotated[Agent | None, typer.Argument(help="Default: every agent that is found.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take out what Nightcap added.")] = False,
    native: Annotated[
        bool | None,
        typer.Option("--native/--no-native", help="Also keep project entries in Claude Code's own memory folders."),
    ] = None,
    json: Json = False,
) -> None:
    """Have an agent load memory when it starts. Shows the change and asks first."""
    home = Home()
    home.check_format()
    if native and agent not in (None, "claude"):
        raise UsageError("--native is for Claude Code only. Leave it out.")
    plans = [(c, wiring.plan(home, c, not remove)) for c in _chosen(home, agent, remove, native)]
    edits = [edit for _, planned in plans for edit in planned]
    warnings = [] if remove else throwaway_warnings(program()[0])
    if not json:
        _show(edits)
    for warning in warnings:
        warn(warning)
    if edits and not yes:
        if json or not sys.stdin.isatty():
            raise UsageError("Nothing was changed, because there is no terminal to ask in. Add --yes to go ahead.")
        if not typer.confirm("Make these changes?"):
            raise NightcapError("Nothing was changed.")
    results = []
    for connection, planned in plans:
        if not remove or planned or any(c.folder == connection.folder for c in connections(home)):
            wiring.carry_out(home, connection, not remove)
        step = None if remove else obstacle(connection)
        changes = [{"file": str(edit.path), "diff": _diff(edit)} for edit in planned]
        about = {"agent": connection.agent, "folder": connection.folder, "native": connection.native and not remove}
        results.append(about | {"connected": not remove, "changes": changes, "next_step": step and step[1]})
        if not json:
            states = ("was not connected", "is disconnected") if remove else ("was connected already", "is connected")
            say(
                f"{TITLES[connection.agent]} {states[bool(planned)]}" + (f", but {step[0]}. {step[1]}" if step else ".")
            )
            if connection.agent == "claude" and planned and not (remove or connection.native):
                say("To reach its subagents too, add --native: project entries then go into its own memory folders.")
    if json:
        emit({"agents": results, "warnings": warnings})
    elif not plans:
        say("No agent is connected.")
