"""Finds the parts of a connection that are gone, or that the agent will not run."""

from collections.abc import Collection
from dataclasses import dataclass

from pipeline.agents import connector_of
from pipeline.agents.additions import MCP, READING, Addition, Obstacle
from pipeline.agents.hook_event import START
from pipeline.connect.state import Connection
from pipeline.connect.wiring import additions_of, is_needed, leftovers, present


@dataclass(frozen=True, slots=True)
class Fault:
    problem: str
    fix: str
    grave: bool
    """Whether memory fails to arrive where the person has asked for it."""


def _obstacle(connection: Connection, addition: Addition) -> Obstacle | None:
    is_hook, there = addition.serves not in (MCP, READING), present(addition)
    connector, again = connector_of(connection.agent), f"Run `nightcap connect {connection.agent}`."
    if addition.value in there:
        return connector.obstacle(addition) if is_hook else None
    if is_hook and addition.serves != START and not connection.recalls:
        return Obstacle("new in this version, and not added yet", again, grave=False)
    if there and not addition.place:
        differs = Obstacle(f"edited, or from another version, in {addition.path}", again, grave=False)
        return connector.obstacle(addition) or differs
    return Obstacle(f"gone from {addition.path if addition.place else addition.path.parent}", again, is_hook)


def faults(connection: Connection, off: Collection[str] = ()) -> list[Fault]:
    """Additions with the same fault are named together. Those that serve a moment in `off` are not needed."""
    titles: dict[Obstacle, list[str]] = {}
    needed = (each for each in additions_of(connection) if each.serves not in off and is_needed(connection, each))
    # A connection of an earlier kind works without the parts that have replaced it.
    for addition in leftovers(connection) or needed:
        if obstacle := _obstacle(connection, addition):
            titles.setdefault(obstacle, []).append(addition.title)
    found = []
    for obstacle, (*others, last) in titles.items():
        subject = f"{', '.join(others)} and {last} are" if others else f"{last} is"
        found.append(Fault(f"{subject} {obstacle.state}", obstacle.fix, obstacle.grave))
    return found
