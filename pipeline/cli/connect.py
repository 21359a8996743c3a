"""`nightcap connect`."""

import difflib
import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Annotated

import typer

from pipeline.agents import NAMES, agent_folder, agent_named, connector_of
from pipeline.agents.copies import Edit
from pipeline.cli.consent import confirm
from pipeline.cli.output import Json, emit, say, warn
from pipeline.connect import plan
from pipeline.connect.faults import faults
from pipeline.connect.state import Connection
from pipeline.errors import UsageError
from pipeline.home.paths import Home
from pipeline.home.program import program, throwaway
from pipeline.text.clean import plural
from pipeline.text.redact import redact

AgentName = StrEnum("AgentName", NAMES)  # type: ignore[misc]


def _pieces(edit: Edit, text: str) -> list[str]:
    """Settings hold keys, so they are compared value by value, and not even the rest of a changed line is shown."""
    return text.splitlines(keepends=True) if edit.path.suffix == ".md" else re.split(r"([][{},\r\n])", text)


def _changes(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    matcher = difflib.SequenceMatcher(None, old, new)
    return ((old[i:j], new[k:m]) for kind, i, j, k, m in matcher.get_opcodes() if kind != "equal")


def _diff(edit: Edit) -> list[str]:
    lines = []
    for blocks in _changes((edit.before or "").splitlines(), edit.after.splitlines()):
        for change in _changes(*(_pieces(edit, "\n".join(block)) for block in blocks)):
            for sign, pieces in zip("-+", change, strict=True):
                lines += [redact(sign + line) for line in "".join(pieces).splitlines() if line.strip(", ")]
    return lines


def _show(edits: list[Edit]) -> None:
    for edit in edits:
        if edit.mtime is not None:
            continue
        say(f"{edit.path}{' (new)' * (edit.before is None)}", bold=True)
        lines = _diff(edit)
        if edit.whole:
            # Of a file of our own, what matters is the command that it runs.
            sign, text = ("+", edit.after) if edit.after else ("-", edit.before or "")
            commands = dict.fromkeys(redact(sign + line) for line in text.splitlines() if "--home" in line)
            lines = [*commands, f"{sign}({plural(len(text.splitlines()), 'line')} in all, written by Nightcap)"]
        for line in lines:
            say(f"  {line}", color="green" if line.startswith("+") else "red")
    if topics := sum(edit.mtime is not None for edit in edits):
        say(f"…and {plural(topics, 'topic file')} named nightcap-*.md beside the indexes.")


def _chosen(home: Home, agent: str | None, remove: bool, native: bool | None, mcp: bool | None) -> list[Connection]:
    if native and agent and not plan.has_native_form(agent):
        titles = " and ".join(agent_named(name).TITLE for name in NAMES if plan.has_native_form(name))
        raise UsageError(f"--native is for {titles} only", "Leave it out.")
    if remove:
        return plan.to_disconnect(home, agent)
    if chosen := plan.to_connect(home, agent, native, mcp):
        return chosen
    places = ", ".join(str(agent_folder(name)) for name in NAMES)
    raise UsageError(f"No agent was found in {places}", f"Start one once, or name it: `nightcap connect {NAMES[0]}`.")


def _outcome(connection: Connection, edits: list[Edit], remove: bool) -> tuple[str, dict[str, object]]:
    """As a sentence, and as JSON."""
    fault = None if remove else next(iter(faults(connection)), None)
    states = ("was not connected", "is disconnected") if remove else ("was connected already", "is connected")
    sentence = f"{agent_named(connection.agent).TITLE} {states[bool(edits)]}"
    sentence += f", but {fault.problem}. {fault.fix}" if fault else "."
    if edits and not remove:
        sentence = f"{sentence} {connector_of(connection.agent).ADVICE}".rstrip()
    return sentence, {
        "agent": connection.agent,
        "folder": connection.folder,
        "native": connection.native and not remove,
        "mcp": bool(connection.mcp) and not remove,
        "connected": not remove,
        "changes": [{"file": str(edit.path), "diff": _diff(edit)} for edit in edits],
        "next_step": fault and fault.fix,
    }


def connect(
    agent: Annotated[AgentName | None, typer.Argument(help="Default: every agent that is found.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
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
    home = Home()
    home.check_format()
    chosen = _chosen(home, agent.value if agent else None, remove, native, mcp)
    plans = [(connection, plan.plan(home, connection, not remove)) for connection in chosen]
    edits = [edit for _, planned in plans for edit in planned]
    warnings = [str(complaint)] if not remove and (complaint := throwaway(program()[0])) else []
    if not json:
        _show(edits)
    for warning in warnings:
        warn(warning)
    if edits and not yes:
        confirm("Make these changes?", json)
    results = []
    for connection, planned in plans:
        if not remove or planned or plan.is_recorded(home, connection):
            plan.carry_out(home, connection, not remove)
        sentence, result = _outcome(connection, planned, remove)
        results.append(result)
        if not json:
            say(sentence)
    if json:
        emit({"agents": results, "warnings": warnings})
    elif not plans:
        say("No agent is connected.")
