"""Plans and makes the changes that connect an agent, or that disconnect it."""

import shlex
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.agents.places import read
from pipeline.connect import claude, hermes
from pipeline.connect.copies import Edit, apply, make, tidy
from pipeline.connect.settings import Patch, Settings
from pipeline.connect.state import Connection, changing, flocked
from pipeline.errors import UsageError
from pipeline.home.paths import Home
from pipeline.home.program import program
from pipeline.home.state_files import is_another

SETTINGS = {"codex": "hooks.json", "claude": "settings.json", "hermes": "config.yaml"}
HOOKS = {"codex": ("hooks", "SessionStart"), "claude": ("hooks", "SessionStart"), "hermes": ("hooks", "pre_llm_call")}
ALLOWED = ("permissions", "allow")
TIMEOUT_SECONDS = 10


def settings_of(connection: Connection) -> Settings:
    path = Path(connection.folder, SETTINGS[connection.agent])
    return Settings(path, read(path) or "")


def hook_command(home: Home, agent: str) -> str:
    # The home is an argument because Hermes starts its hooks without a shell.
    return shlex.join([*program(), "context", "--hook", agent, "--home", str(home.root)])


def _hook(connection: Connection) -> dict[str, Any]:
    handler = {"command": connection.command, "timeout": TIMEOUT_SECONDS}
    # A resumed session has the text already.
    group = {"matcher": "startup|clear|compact", "hooks": [{"type": "command", **handler}]}
    return handler if connection.agent == "hermes" else group


def handlers(item: Any) -> list[dict[str, Any]]:
    """The commands in one item of an agent's list of hooks."""
    found = item.get("hooks", [item]) if isinstance(item, dict) else []
    return [handler for handler in found if isinstance(handler, dict)] if isinstance(found, list) else []


def _home_in(handler: dict[str, Any]) -> str | None:
    try:
        words = shlex.split(str(handler.get("command")))
    except ValueError:
        return None
    return words[-1] if words[-5:-3] == ["context", "--hook"] and words[-2] == "--home" else None


def read_rule(home: Home) -> str:
    """Lets Claude Code read the full `MEMORY.md` files, and nothing else in the home."""
    escaped = "".join(f"\\{character}" if character in "\\*?[]()" else character for character in str(home.memory))
    return f"Read(/{escaped}/**/MEMORY.md)"


def _our_roots(home: Home, connection: Connection, wanted: bool) -> set[str]:
    """The names under which the settings mention this home, or a home that is gone."""
    settings, roots = settings_of(connection), {str(home.root)}
    for item in settings.items(HOOKS[connection.agent]):
        for root in filter(None, map(_home_in, handlers(item))):
            if not is_another(home, root):
                roots.add(root)
                if len(handlers(item)) > 1:
                    raise UsageError(f"In {settings.path}, Nightcap's hook shares a group. Remove it by hand.")
            elif wanted:
                raise UsageError(
                    f"{settings.path} is connected to another home. First run "
                    f"`NIGHTCAP_HOME={shlex.quote(root)} nightcap connect {connection.agent} --remove`."
                )
    return roots


def _wiring(home: Home, connection: Connection, wanted: bool) -> tuple[Edit, list[Patch]]:
    settings, patches = settings_of(connection), list(connection.patches)
    roots = _our_roots(home, connection, wanted)
    items: list[tuple[tuple[str, ...], object, Callable[[Any], bool]]] = [
        (HOOKS[connection.agent], _hook(connection), lambda item: any(_home_in(h) in roots for h in handlers(item)))
    ]
    if connection.agent == "claude":
        items.append((ALLOWED, read_rule(home), [read_rule(Home(root)) for root in roots].__contains__))
    # Any change to a hook voids its approval, so one that is right stays as it is.
    if not wanted or any(list(filter(is_ours, settings.items(keys))) != [item] for keys, item, is_ours in items):
        for keys, _, is_ours in reversed(items):
            settings = settings.remove(keys, is_ours, patches)
        patches = []
        for keys, item, _ in items if wanted else ():
            settings, patch = settings.add(keys, item)
            patches.append(patch)
    return Edit(settings.path, read(settings.path), settings.text), patches


def copy_edits(home: Home, connection: Connection, wanted: bool) -> list[Edit]:
    folder = Path(connection.folder)
    if connection.agent == "hermes":
        return [edit for edit in hermes.edits(home, folder, wanted) if edit.changes]
    if connection.agent == "claude":
        return [edit for edit in claude.edits(home, folder, wanted and connection.native) if edit.changes]
    return []


def update_copies(home: Home, connection: Connection, wanted: bool = True) -> None:
    edits = copy_edits(home, connection, wanted)
    with ExitStack() as locks:
        if edits and connection.agent == "hermes":
            for name in hermes.FILES:
                make(connection, lock := Path(connection.folder, "memories", f"{name}.lock"))
                locks.enter_context(flocked(lock, 5))
            edits = copy_edits(home, connection, wanted)
        for edit in edits:
            apply(connection, edit)
    connection.made = [path for path in connection.made if Path(path).exists()]


def plan(home: Home, connection: Connection, wanted: bool) -> list[Edit]:
    """What `carry_out` would change now."""
    edit, _ = _wiring(home, connection, wanted)
    # Copies beside another home's hook are that home's.
    hooks = settings_of(connection).items(HOOKS[connection.agent])
    theirs = any((root := _home_in(h)) and is_another(home, root) for item in hooks for h in handlers(item))
    return [edit] * edit.changes + ([] if theirs else copy_edits(home, connection, wanted))


def carry_out(home: Home, asked: Connection, wanted: bool) -> None:
    """Reads the files afresh, since the agent may have written to them while the person was deciding."""
    with changing(home) as connections:
        known = next((c for c in connections if (c.agent, c.folder) == (asked.agent, asked.folder)), None)
        connection = replace(known or asked, home=asked.home, command=asked.command, native=asked.native)
        edit, connection.patches = _wiring(home, connection, wanted)
        apply(connection, edit)
        connections[:] = sorted([*(c for c in connections if c is not known), connection], key=lambda c: c.agent)
        update_copies(home, connection, wanted)
        if not wanted:
            tidy(connection)
            connections.remove(connection)
