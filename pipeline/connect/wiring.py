"""Works out the edits that put an agent's additions into its settings, or that take ours out."""

import json
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pipeline.agents import connector_of
from pipeline.agents.additions import MCP, RETIRED, Addition, Launch, handlers
from pipeline.agents.copies import Edit
from pipeline.agents.files import read
from pipeline.connect import editing
from pipeline.connect.editing import Patch
from pipeline.connect.state import Connection
from pipeline.errors import UsageError
from pipeline.home.paths import Home
from pipeline.home.state_files import is_another

_QUOTED = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')


def launch_of(connection: Connection) -> Launch:
    bare = Launch([], connection.agent, connection.home)
    return replace(bare, program=shlex.split(connection.command)[: -len(bare.hook_words)])


def additions_of(connection: Connection, home: str | None = None) -> list[Addition]:
    """What this connection manages, as it is written for `home` if that is not its own."""
    launch = replace(launch_of(connection), home=home or connection.home)
    every = connector_of(connection.agent).additions(Path(connection.folder), launch)
    return [addition for addition in every if addition.serves != MCP or connection.mcp is not None]


def is_needed(connection: Connection, addition: Addition) -> bool:
    return addition.serves != RETIRED and (addition.serves != MCP or bool(connection.mcp))


def leftovers(connection: Connection) -> list[Addition]:
    """What an earlier release added, and `connect` would take out."""
    retired = (addition for addition in additions_of(connection) if addition.serves == RETIRED)
    return [addition for addition in retired if _may_be_there(addition) and addition.value in present(addition)]


def present(addition: Addition) -> list[object]:
    """All that stands where the addition belongs."""
    if addition.place:
        return addition.settings().items(addition.place)
    return [text] if (text := read(addition.path)) else []


def _home_in(value: object) -> str | None:
    """The home in a command of ours, which is one string for a shell or a list of words."""
    strings: list[str] = []
    for quoted in _QUOTED.findall(value if isinstance(value, str) else json.dumps(value, default=str, skipkeys=True)):
        with suppress(ValueError):
            strings.append(json.loads(quoted))
    for index, word in enumerate(strings[:-2]):
        if (word, strings[index + 1]) == ("mcp", "--home"):
            return strings[index + 2]
    commands = [strings]
    for string in strings:
        with suppress(ValueError):
            commands += [shlex.split(string)] if " --home " in string else []
    for words in commands:
        for index, word in enumerate(words[:-4]):
            if (word, words[index + 1], words[index + 3]) == ("context", "--hook", "--home"):
                return words[index + 4]
    return None


def _may_be_there(addition: Addition) -> bool:
    """Told without parsing, so that a damaged file with nothing of ours in it is not in the way."""
    text = read(addition.path) or ""
    if addition.place and isinstance(addition.value, str):
        return json.dumps(addition.value, ensure_ascii=False)[1:-1] in text
    return "--home" in text or addition.value == text


def _homes_named(connection: Connection) -> dict[str, Path]:
    """Each home that the agent's settings start Nightcap with, and the file that names it."""
    additions = filter(_may_be_there, additions_of(connection))
    found = ((_home_in(item), addition.path) for addition in additions for item in present(addition))
    return {root: path for root, path in found if root}


def rival(home: Home, connection: Connection) -> UsageError | None:
    """The complaint, if the agent is connected to another home that still exists."""
    for root, path in _homes_named(connection).items():
        if is_another(home, root):
            remove = f"NIGHTCAP_HOME={shlex.quote(root)} nightcap connect {connection.agent} --remove"
            return UsageError(f"{path} is connected to another home", f"First run `{remove}`.")
    return None


def _is_ours(forms: Sequence[object], item: object) -> bool:
    """`forms` is how one addition is written for each name of this home. A permission holds no command to go by."""
    return item in forms or bool(_home_in(forms[0]) and _home_in(item))


def _own_file(addition: Addition, forms: Sequence[object], wanted: bool) -> Edit:
    before = read(addition.path)
    if before and not _is_ours(forms, before):
        if wanted:
            raise UsageError(f"{addition.path} exists, and Nightcap did not write it", "Move it away and try again.")
        return Edit(addition.path, before, before)
    return Edit(addition.path, before, addition.value if wanted else "", whole=True)


def _settings_file(
    managed: Sequence[tuple[Addition, Sequence[object]]], wanted: Sequence[Addition], patches: Sequence[Patch]
) -> tuple[Edit, list[Patch]]:
    settings = managed[0][0].settings()
    claims: list[editing.Claim] = []
    stale = False
    for addition, forms in managed:
        assert addition.place
        claims.append((addition.place, is_ours := partial(_is_ours, forms)))
        ours = list(filter(is_ours, settings.items(addition.place)))
        if any(len(handlers(item)) > 1 for item in ours):
            raise UsageError(f"In {settings.path}, Nightcap's hook shares a group", "Remove it by hand.")
        stale |= bool(ours) and (ours != [addition.value] or addition not in wanted)
    # Any change to a hook voids its approval, so while all that is there is right, it stays as it is.
    kept = [] if stale or not wanted else list(patches)
    if stale:
        settings = editing.remove(settings, claims, patches)
    for addition in wanted:
        if addition.place and addition.value not in settings.items(addition.place):
            settings, patch = editing.add(settings, addition.place, addition.value)
            kept.append(patch)
    return Edit(settings.path, read(settings.path), settings.text), kept


def wire(connection: Connection, wanted: bool) -> tuple[list[Edit], list[Patch]]:
    """The edits, and the patches that would undo all of our additions afterwards. There must be no `rival`."""
    additions = additions_of(connection)
    # A home may have been moved, or be reached through a link.
    versions = [additions, *(additions_of(connection, root) for root in _homes_named(connection))]
    by_file: dict[Path, list[tuple[Addition, Sequence[object]]]] = {}
    for addition, *others in zip(*versions, strict=True):
        by_file.setdefault(addition.path, []).append((addition, [addition.value, *(other.value for other in others)]))
    edits, patches = [], []
    for path, managed in by_file.items():
        keep = [addition for addition, _ in managed if wanted and is_needed(connection, addition)]
        if not keep and not any(_may_be_there(addition) for addition, _ in managed):
            continue
        if managed[0][0].place is None:
            edits.append(_own_file(*managed[0], bool(keep)))
            continue
        earlier = [patch for patch in connection.patches if Path(patch.file or additions[0].path) == path]
        edit, kept = _settings_file(managed, keep, earlier)
        edits.append(edit)
        patches += kept
    return [edit for edit in edits if edit.changes], patches
