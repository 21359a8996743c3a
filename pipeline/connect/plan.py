"""Plans and makes the changes that connect an agent, or that disconnect it."""

from collections.abc import Iterator
from dataclasses import replace

from pipeline.agents import NAMES, agent_folder, connector_of, copier_of
from pipeline.agents.additions import Launch
from pipeline.agents.copies import Edit
from pipeline.connect.copies import copy_edits, update_copies
from pipeline.connect.state import Connection, changing, connections
from pipeline.connect.wiring import leftovers, rival, wire
from pipeline.connect.writing import apply, tidy
from pipeline.home.paths import Home
from pipeline.home.program import program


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
        connection = replace(asked, recalls=True, patches=(known or asked).patches, made=(known or asked).made)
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
