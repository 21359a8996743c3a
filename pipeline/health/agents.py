"""Checks that each connected agent gets memory."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from pipeline.agents import agent_folder
from pipeline.agents.places import TITLES
from pipeline.connect import plan as connect
from pipeline.connect.approval import obstacle
from pipeline.connect.state import Connection, connections
from pipeline.health.diagnosis import Diagnosis, guarded
from pipeline.home.paths import Home
from pipeline.home.program import throwaway_warnings
from pipeline.recall.hook import trace_file


def _take_trace(home: Home, agent: str) -> tuple[datetime, str, str] | None:
    path = trace_file(home, agent)
    try:
        trace = json.loads(path.read_bytes())
        return datetime.fromtimestamp(trace["at"], UTC), trace["cwd"], trace["error"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    finally:
        path.unlink(missing_ok=True)


def _try_hook(home: Home, connection: Connection) -> Iterator[Diagnosis]:
    """Runs the installed command, in the folder where it last failed if it has."""
    agent, again = connection.agent, f"Run `nightcap connect {connection.agent}`."
    earlier, words = _take_trace(home, agent), shlex.split(connection.command)
    event = json.dumps({"cwd": earlier[1] if earlier else os.getcwd()}).encode()
    try:
        subprocess.run(words, input=event, capture_output=True, timeout=connect.TIMEOUT_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        yield Diagnosis(agent, "broken", f"the hook starts {words[0]}, which does not run", again)
        return
    if trace_file(home, agent).exists():
        error = json.loads(trace_file(home, agent).read_bytes())["error"]
        yield Diagnosis(agent, "broken", f"the hook fails: {error}", "Mend that, then run `nightcap doctor` again.")
    elif earlier:
        detail = f"the hook works now, but failed on {earlier[0]:%Y-%m-%d} in {earlier[1]}: {earlier[2]}"
        yield Diagnosis(agent, "warning", detail, "Nothing to do, unless this comes back.")
    for warning in throwaway_warnings(words[0]):
        yield Diagnosis(agent, "warning", warning.partition(". Install")[0], f"Install Nightcap for good. {again}")


def _connection(home: Home, connection: Connection) -> Iterator[Diagnosis]:
    agent, again = connection.agent, f"Run `nightcap connect {connection.agent}`."
    findings = [Diagnosis(agent, "broken", *step)] if (step := obstacle(connection)) else []
    if not os.path.exists(connection.home):
        findings.append(Diagnosis(agent, "broken", f"the hook reads {connection.home}, which is gone", again))
    findings += _try_hook(home, connection)
    yield from findings
    if agent == "claude" and connect.read_rule(home) not in connect.settings_of(connection).items(connect.ALLOWED):
        yield Diagnosis(agent, "warning", "it must ask before it reads the full MEMORY.md", again)
    elif stale := connect.copy_edits(home, connection, wanted=True):
        yield Diagnosis(agent, "warning", f"{stale[0].path} is out of date", "Run `nightcap run`.")
    elif not findings:
        yield Diagnosis(agent, "ok", f"connected in {connection.folder}")


def check_agents(home: Home) -> Iterator[Diagnosis]:
    known = connections(home)
    for connection in known:
        yield from guarded(connection.agent, partial(_connection, home, connection))
    if not known:
        yield Diagnosis("hooks", "broken", "no agent is connected, so none loads memory", "Run `nightcap connect`.")
        return
    for agent, title in TITLES.items():
        if agent_folder(agent).is_dir() and all(connection.agent != agent for connection in known):
            yield Diagnosis(agent, "warning", f"{title} is not connected", f"Run `nightcap connect {agent}`.")
