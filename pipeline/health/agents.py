"""Checks that each connected agent gets memory."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from pipeline.agents import NAMES, agent_named, connector_of
from pipeline.agents.additions import TIMEOUT_SECONDS
from pipeline.agents.hook_event import FAILURE, PROMPT, SUBAGENT
from pipeline.config import load_config
from pipeline.connect.copies import copy_edits
from pipeline.connect.plan import faults, is_installed
from pipeline.connect.state import Connection, connections
from pipeline.health.diagnosis import Diagnosis, guarded
from pipeline.home.paths import Home
from pipeline.home.program import throwaway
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
    cwd = earlier[1] if earlier else os.getcwd()
    try:
        for call in ({"cwd": cwd}, connector_of(agent).prompt_call(cwd, "Check that recall works.")):
            stdin = json.dumps(call).encode()
            subprocess.run(words, input=stdin, capture_output=True, timeout=TIMEOUT_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        yield Diagnosis(agent, "broken", f"the hook starts {words[0]}, which does not run", again)
        return
    if trace_file(home, agent).exists():
        error = json.loads(trace_file(home, agent).read_bytes())["error"]
        yield Diagnosis(agent, "broken", f"the hook fails: {error}", "Mend that, then run `nightcap doctor` again.")
    elif earlier:
        detail = f"the hook works now, but failed on {earlier[0]:%Y-%m-%d} in {earlier[1]}: {earlier[2]}"
        yield Diagnosis(agent, "warning", detail, "Nothing to do, unless this comes back.")
    if complaint := throwaway(words[0]):
        yield Diagnosis(agent, "warning", complaint.cause, f"Install Nightcap for good. {again}")


def _connection(home: Home, connection: Connection, off: set[str], try_hook: bool) -> Iterator[Diagnosis]:
    agent, again = connection.agent, f"Run `nightcap connect {connection.agent}`."
    findings = [
        Diagnosis(agent, "broken" if fault.grave else "warning", fault.problem, fault.fix)
        for fault in faults(connection, off)
    ]
    if not os.path.exists(connection.home):
        findings.append(Diagnosis(agent, "broken", f"the hook reads {connection.home}, which is gone", again))
    if try_hook:
        findings += _try_hook(home, connection)
    elif trace_file(home, agent).exists():
        findings.append(Diagnosis(agent, "warning", "the hook has failed lately", "Run `nightcap doctor` to try it."))
    yield from findings
    if stale := copy_edits(home, connection, wanted=True):
        yield Diagnosis(agent, "warning", f"{stale[0].path} is out of date", "Run `nightcap run`.")
    elif not findings:
        yield Diagnosis(agent, "ok", f"connected in {connection.folder}")


def check_agents(home: Home, try_hooks: bool = True) -> Iterator[Diagnosis]:
    known, recall = connections(home), load_config(home).recall
    switches = {PROMPT: recall.prompt, FAILURE: recall.failure, SUBAGENT: recall.subagent}
    off = {moment for moment, on in switches.items() if not on}
    for connection in known:
        yield from guarded(connection.agent, partial(_connection, home, connection, off, try_hooks))
    if not known:
        yield Diagnosis("hooks", "broken", "no agent is connected, so none loads memory", "Run `nightcap connect`.")
        return
    for agent in filter(is_installed, NAMES):
        folders = {os.path.realpath(connection.folder) for connection in known if connection.agent == agent}
        if os.path.realpath(in_use := connector_of(agent).settings_folder()) not in folders:
            detail = f"{agent_named(agent).TITLE} is not connected" + f" in {in_use}, which it uses now" * bool(folders)
            yield Diagnosis(agent, "warning", detail, f"Run `nightcap connect {agent}`.")
