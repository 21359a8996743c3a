"""Each real agent is refused a call, is reminded after one and at the end of a turn, and learns nothing from that."""

import json
import time

import pytest

from pipeline.agents import NAMES
from pipeline.agents.sources import discover
from tests.interop.programs import interop
from tests.interop.terminals import wait_until
from tests.interop.test_interop_recall import calling, connected, shell_call, turns
from tests.moments.conftest import rule
from tests.server import ScriptedServer

PROMPT = "Write the note."
RULES = {
    "Leave the tapir alone.": ("never touch tapir", "never editing gen/*"),
    "Feed the gecko first.": ("before touch cage",),
    "Then water the fern.": ("after touch cage",),
    "Count the lemurs.": ("finishing",),
}
HOMES = {"opencode": ".local/share/opencode", "pi": ".pi/agent"}


def write_call(name, path):
    if name == "codex":
        return shell_call(name, f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\nEOF")
    tool, key, text = {
        "claude": ("Write", "file_path", "content"),
        "hermes": ("write_file", "path", "content"),
        "opencode": ("write", "filePath", "content"),
        "copilot": ("create", "path", "file_text"),
        "gemini": ("write_file", "file_path", "content"),
    }.get(name, ("write", "path", "content"))
    return tool, {key: str(path), text: "x"}


@pytest.mark.parametrize("name", [*NAMES, "opencode2"])
@interop
def test_every_kind_of_moment_speaks_and_none_is_read_back(nightcap, name):
    shop, agent = nightcap.project, name.removesuffix("2")
    commands = [shell_call(name, command) for command in ("touch tapir", "touch cage", "touch cage")]
    writes = [write_call(name, shop / path) for path in ("gen/api.txt", "note.txt")]
    with ScriptedServer(calling(*commands, *writes)) as server:
        agents, ask = connected(nightcap, server, name)
        agents.configure_codex(model="gpt-5.5")
        (shop / "gen").mkdir()
        ids = [rule(nightcap, text, *moments) for text, moments in RULES.items()]
        if name == "opencode":
            # Its headless run ends as the session falls idle.
            with agents.terminal(name, shop) as terminal:
                terminal.ask(PROMPT, "Done-1.")
                wait_until(lambda: len(turns(server)) > 6, terminal.screen)
                time.sleep(3)
        else:
            ask(PROMPT, *(["Write"] if name == "claude" else []))
    asked = turns(server)
    refused, held, reminded, unwritten, _ = asked[5].tool_results
    assert all(f"nightcap when {ids[0]} none" in text and "tapir alone" in text for text in (refused, unwritten))
    assert "gecko" in held and "fern" in json.dumps(asked[3].messages[-2:]) + reminded
    assert [(shop / path).exists() for path in ("tapir", "gen/api.txt", "cage", "note.txt")] == [
        False,
        False,
        True,
        True,
    ]
    assert "kept this turn going" in json.dumps(asked[-1].body) and "kept this turn" not in json.dumps(asked[5].body)
    assert [nightcap.json("show", id_)["spoke"] for id_ in ids] == [2, 1, 1, 1]
    assert not list(nightcap.home.glob("*.error"))

    read = [
        turn for found in discover(agent, nightcap.user / HOMES.get(agent, f".{agent}")) for turn in found.read().turns
    ]
    assert [turn.text for turn in read if turn.speaker == "user"] == [PROMPT]
    assert not [turn for turn in read if turn.failed or "Nightcap" in turn.text or "lemurs" in turn.text]
    assert sum(turn.command == "touch cage" for turn in read) == 1
