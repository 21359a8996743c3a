"""Plans and makes the changes that connect an agent, or that disconnect it."""

import difflib
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from pipeline.agents import NAMES, agent_folder, connector_of, copier_of
from pipeline.agents.additions import MCP, READING, Addition, Launch, Obstacle
from pipeline.agents.copies import Edit
from pipeline.agents.hook_event import AT_WORK, FAILURE, START
from pipeline.connect.copies import copy_edits, update_copies
from pipeline.connect.state import Connection, changing, connections
from pipeline.connect.wiring import additions_of, is_needed, leftovers, present, rival, wire
from pipeline.connect.writing import apply, tidy
from pipeline.home.paths import Home
from pipeline.home.program import program
from pipeline.text.redact import redact


def is_installed(agent: str) -> bool:
    return agent_folder(agent).is_dir() or connector_of(agent).settings_folder().is_dir()


def has_native_form(agent: str) -> bool:
    return (copier := copier_of(agent)) is not None and copier.OPTIONAL


def _places(agent: str | None) -> Iterator[tuple[str, str]]:
    for name in (agent,) if agent else filter(is_installed, NAMES):
        yield name, str(connector_of(name).settings_folder())


def _renewed(home: Home, connection: Connection) -> Connection:
    command = Launch(program(), connection.agent, str(home.root)).hook
    return replace(connection, home=str(home.root), command=command)


def to_connect(home: Home, agent: str | None, native: bool | None, mcp: bool | None) -> list[Connection]:
    """One agent, or all that are installed. An option that is None stays as it was."""
    known, chosen = {(c.agent, c.folder): c for c in connections(home)}, []
    for place in (places := list(_places(agent))):
        connection = _renewed(home, known.get(place) or Connection(*place, str(home.root)))
        if native is not None:
            connection.native = native and has_native_form(connection.agent)
        if mcp is not None:
            connection.mcp = mcp
        chosen.append(connection)
    # An earlier release may have connected a profile that is not in use, which nothing else could bring up to date.
    others = (c for place, c in known.items() if place not in places and agent in (None, c.agent))
    return chosen + [_renewed(home, connection) for connection in others if leftovers(connection)]


def to_disconnect(home: Home, agent: str | None) -> list[Connection]:
    """Also where the agent was connected under other variables, or where our record of it is lost."""
    known = {(c.agent, c.folder): c for c in connections(home) if agent in (None, c.agent)}
    unrecorded = {place: Connection(*place, str(home.root), mcp=False) for place in _places(agent)}
    return [_renewed(home, connection) for connection in (unrecorded | known).values()]


def plan(home: Home, connection: Connection, wanted: bool) -> list[Edit]:
    """What `carry_out` would change now."""
    if complaint := rival(home, connection):
        if wanted:
            raise complaint
        return []
    return wire(connection, wanted)[0] + copy_edits(home, connection, wanted)


def carry_out(home: Home, asked: Connection, wanted: bool) -> list[Edit]:
    """Reads the files afresh, since the agent may have written to them while the person was deciding."""
    with changing(home) as recorded:
        known = next((c for c in recorded if (c.agent, c.folder) == (asked.agent, asked.folder)), None)
        earlier = known or asked
        connection = replace(asked, recalls=True, moments=True, patches=earlier.patches, made=earlier.made)
        planned = plan(home, connection, wanted)
        edits, patches = wire(connection, wanted) if planned else ([], connection.patches)
        # Until every file is written, the earlier patches may still be needed.
        connection.patches = list(dict.fromkeys([*connection.patches, *patches]))
        recorded[:] = sorted([*(c for c in recorded if c is not known), connection], key=lambda c: c.agent)
        for edit in edits:
            apply(connection, edit)
        connection.patches, connection.mcp = patches, connection.mcp or None
        if planned:
            update_copies(home, connection, wanted)
        if not wanted:
            tidy(connection)
            recorded.remove(connection)
    return planned


def is_recorded(home: Home, connection: Connection) -> bool:
    return any((c.agent, c.folder) == (connection.agent, connection.folder) for c in connections(home))


def disconnect_all(home: Home) -> list[str]:
    """Takes out all that `connect` added, and gives the agents that had any. A file that is damaged stops it first."""
    chosen = [c for c in to_disconnect(home, None) if plan(home, c, False) or is_recorded(home, c)]
    return list(dict.fromkeys([connection.agent for connection in chosen if carry_out(home, connection, False)]))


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
    known = connection.moments if addition.serves in AT_WORK else connection.recalls or addition.serves == START
    if is_hook and not known:
        return Obstacle("new in this version, and not added yet", again, grave=False)
    if there and not connection.moments and (addition.serves == FAILURE or not addition.place):
        lacking = Obstacle("from an earlier version, without the hooks for moments", again, grave=False)
        return (not addition.place and connector.obstacle(addition)) or lacking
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


def _pieces(edit: Edit, text: str) -> list[str]:
    """Settings hold keys, so they are compared value by value, and not even the rest of a changed line is shown."""
    return text.splitlines(keepends=True) if edit.path.suffix == ".md" else re.split(r"([][{},\r\n])", text)


def _changes(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    matcher = difflib.SequenceMatcher(None, old, new)
    return ((old[i:j], new[k:m]) for kind, i, j, k, m in matcher.get_opcodes() if kind != "equal")


def diff(edit: Edit) -> list[str]:
    lines = []
    for blocks in _changes((edit.before or "").splitlines(), edit.after.splitlines()):
        for change in _changes(*(_pieces(edit, "\n".join(block)) for block in blocks)):
            for sign, pieces in zip("-+", change, strict=True):
                lines += [redact(sign + line) for line in "".join(pieces).splitlines() if line.strip(", ")]
    return lines


@dataclass(frozen=True, slots=True)
class Outcome:
    connection: Connection
    edits: list[Edit]
    connected: bool

    @property
    def fault(self) -> Fault | None:
        return next(iter(faults(self.connection)), None) if self.connected else None

    def json(self) -> dict[str, object]:
        return {
            "agent": self.connection.agent,
            "folder": self.connection.folder,
            "native": self.connection.native and self.connected,
            "mcp": bool(self.connection.mcp) and self.connected,
            "connected": self.connected,
            "changes": [{"file": str(edit.path), "diff": diff(edit)} for edit in self.edits],
            "next_step": fault.fix if (fault := self.fault) else None,
        }
