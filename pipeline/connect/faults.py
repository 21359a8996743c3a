"""Finds the parts of a connection that are gone, or that the agent will not run."""

from collections.abc import Collection
from dataclasses import dataclass

from pipeline.agents import connector_of
from pipeline.agents.additions import MCP, READING, Addition, Obstacle
from pipeline.agents.hook_event import START
from pipeline.connect.state import Connection
from pipeline.connect.wiring import additions_of, present


@dataclass(frozen=True, slots=True)
class Fault:
    problem: str
    fix: str
    grave: bool
    """Whether memory fails to arrive where the person has asked for it."""


def _obstacle(connection: Connection, addition: Addition) -> tuple[Obstacle | None, bool]:
    """What is wrong with one addition, if anything, and whether that is grave."""
    is_hook, there = addition.serves not in (MCP, READING), present(addition)
    if addition.value in there:
        return connector_of(connection.agent).obstacle(addition) if is_hook else None, True
    again = f"Run `nightcap connect {connection.agent}`."
    if is_hook and addition.serves != START and not connection.recalls:
        return Obstacle("new in this version, and not added yet", again), False
    if there and not addition.place:
        return Obstacle(f"edited, or from another version, in {addition.path}", again), False
    return Obstacle(f"gone from {addition.path if addition.place else addition.path.parent}", again), is_hook


def faults(connection: Connection, off: Collection[str] = ()) -> list[Fault]:
    """Additions with the same fault are named together. Those that serve a moment in `off` are not needed."""
    titles: dict[tuple[Obstacle, bool], list[str]] = {}
    for addition in additions_of(connection):
        if addition.serves not in off and (addition.serves != MCP or connection.mcp):
            obstacle, grave = _obstacle(connection, addition)
            if obstacle:
                titles.setdefault((obstacle, grave), []).append(addition.title)
    found = []
    for (obstacle, grave), (*others, last) in titles.items():
        subject = f"{', '.join(others)} and {last} are" if others else f"{last} is"
        found.append(Fault(f"{subject} {obstacle.state}", obstacle.fix, grave))
    return found
