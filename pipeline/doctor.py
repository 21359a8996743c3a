"""Checks each link from transcripts to agents and back, and names the fix for each one that is broken."""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Literal

from pipeline.config import BUILTIN, Config, load_config, load_keys
from pipeline.deliver import connect, schedule
from pipeline.deliver.approval import obstacle
from pipeline.deliver.hook import trace_file
from pipeline.deliver.places import TITLES
from pipeline.deliver.program import throwaway_warnings
from pipeline.deliver.state import Connection, connections
from pipeline.errors import NightcapError
from pipeline.home import Home, agent_folder
from pipeline.models.base import Phase
from pipeline.models.trial import try_model
from pipeline.sandbox import open_sandbox
from pipeline.sources import default_sources, discover
from pipeline.status import status
from pipeline.store.memory import Store
from pipeline.text import plural

# Long enough for a machine that was off over a weekend.
OVERDUE = timedelta(days=3)


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    state: Literal["ok", "warning", "broken"]
    detail: str
    fix: str = ""


def _guarded(check: str, look: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    """One failing check does not hide the others."""
    try:
        yield from look()
    except (NightcapError, OSError) as error:
        # Our errors end with their next step.
        cause, _, step = str(error).rpartition(". ")
        yield Finding(check, "broken", cause or step, step if cause else "Mend that, then run `nightcap doctor` again.")


def _sources(home: Home, config: Config) -> Iterator[Finding]:
    sources = config.sources or default_sources()
    if not sources:
        yield Finding("sources", "broken", "no agent's home was found", f"Add a [[sources]] table to {home.config}.")
    for source in sources:
        try:
            count = len(discover(source))
        except (NightcapError, OSError) as error:
            yield Finding(
                "sources", "broken", str(error).partition(". Correct")[0], f"Check the path in {home.config}."
            )
            continue
        detail = f"{source.type}: {plural(count, 'session')} in {source.path}"
        fix = "" if count else f"Use that agent once, or correct the path in {home.config}."
        yield Finding("sources", "warning" if fix else "ok", detail, fix)


def _model(config: Config, phase: Phase, call: bool) -> Iterator[Finding]:
    model = config.extract if phase == "extract" else config.consolidate
    if model.model == BUILTIN:
        yield Finding("model", "ok", f"{phase}: built-in rules (`nightcap init` chooses a real model)")
        return
    if call:
        try_model(model, phase)
    yield Finding("model", "ok", f"{phase}: {model.model} {'answered' if call else 'was not tried'}")


def _sandbox(config: Config) -> Iterator[Finding]:
    sandbox = open_sandbox(required=False)
    if sandbox.kind != "none":
        yield Finding("sandbox", "ok", sandbox.kind)
    else:
        fix = "On Linux, install bubblewrap. Without a sandbox, Phase 2's tools are confined by path only."
        yield Finding("sandbox", "broken" if config.sandbox == "required" else "warning", sandbox.diagnosis, fix)


def _schedule(home: Home, config: Config) -> Iterator[Finding]:
    timer, again = schedule.installed(home), "Run `nightcap schedule`."
    if timer is None:
        yield Finding("schedule", "warning", "no timer is installed, so memory grows only when you run it", again)
        return
    problems = schedule.gaps(home, config, timer)
    if not schedule.is_active(timer):
        problems.append((f"the {timer.kind} timer is gone or switched off", again))
    paths = (timer.command[0], timer.env["NIGHTCAP_HOME"])
    problems += [(f"the timer uses {path}, which is gone", again) for path in paths if not os.path.exists(path)]
    yield from (Finding("schedule", "broken", *problem) for problem in problems)
    if not problems:
        yield Finding("schedule", "ok", f"hourly, by {timer.kind}")
    for warning in throwaway_warnings(timer.command[0]):
        yield Finding("schedule", "warning", warning.partition(". Install")[0], f"Install Nightcap for good. {again}")


def _runs(home: Home, config: Config, now: datetime) -> Iterator[Finding]:
    found = status(Store(home, config), now)
    success = datetime.fromisoformat(found.last_success) if found.last_success else None
    since = f"last success {success:%Y-%m-%d %H:%M} UTC" if success else "no run has succeeded yet"
    if found.last_run and not found.last_run["ok"]:
        fix = f"Mend that and try `nightcap run`. {home.log} has more."
        yield Finding("last run", "broken", f"failed ({since}): {found.last_run['error']}", fix)
    elif success and now - success <= OVERDUE:
        yield Finding("last run", "ok", since)
    elif success and schedule.installed(home):
        fix = f"Read {home.log}. If it has no newer run, check that the scheduler's daemon is running."
        yield Finding("last run", "broken", f"{since}, though a timer is installed", fix)
    else:
        yield Finding("last run", "warning", since, "Run `nightcap run`.")
    for problem in found.problems:
        yield Finding("memory", "broken", problem.partition(". Nothing")[0], "Run `nightcap restore`.")

    soon = f", and {plural(len(found.expiring), 'entry')} will expire soon" * bool(found.expiring)
    if found.last_cited and now - found.last_cited <= timedelta(days=config.decay.days):
        yield Finding("citations", "ok", f"last seen {found.last_cited:%Y-%m-%d}")
    elif not any(counts.get("active") for counts in found.entries.values()):
        yield Finding("citations", "ok", "there is no entry to cite yet")
    else:
        seen = f"none since {found.last_cited:%Y-%m-%d}" if found.last_cited else "none has been seen yet"
        fix = (
            "Check the hooks, use an agent, then `nightcap run`. If your model does not cite, "
            f"set keep_stated = true under [decay] in {home.config}."
        )
        yield Finding("citations", "broken" if soon else "warning", seen + soon, fix)


def _take_trace(home: Home, agent: str) -> tuple[datetime, str, str] | None:
    path = trace_file(home, agent)
    try:
        trace = json.loads(path.read_bytes())
        return datetime.fromtimestamp(trace["at"], UTC), trace["cwd"], trace["error"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    finally:
        path.unlink(missing_ok=True)


def _try_hook(home: Home, connection: Connection) -> Iterator[Finding]:
    """Runs the installed command, in the folder where it last failed if it has."""
    agent, again = connection.agent, f"Run `nightcap connect {connection.agent}`."
    earlier, words = _take_trace(home, agent), shlex.split(connection.command)
    event = json.dumps({"cwd": earlier[1] if earlier else os.getcwd()}).encode()
    try:
        subprocess.run(words, input=event, capture_output=True, timeout=connect.TIMEOUT_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        yield Finding(agent, "broken", f"the hook starts {words[0]}, which does not run", again)
        return
    if trace_file(home, agent).exists():
        error = json.loads(trace_file(home, agent).read_bytes())["error"]
        yield Finding(agent, "broken", f"the hook fails: {error}", "Mend that, then run `nightcap doctor` again.")
    elif earlier:
        detail = f"the hook works now, but failed on {earlier[0]:%Y-%m-%d} in {earlier[1]}: {earlier[2]}"
        yield Finding(agent, "warning", detail, "Nothing to do, unless this comes back.")
    for warning in throwaway_warnings(words[0]):
        yield Finding(agent, "warning", warning.partition(". Install")[0], f"Install Nightcap for good. {again}")


def _connection(home: Home, connection: Connection) -> Iterator[Finding]:
    agent, again = connection.agent, f"Run `nightcap connect {connection.agent}`."
    findings = [Finding(agent, "broken", *step)] if (step := obstacle(connection)) else []
    if not os.path.exists(connection.home):
        findings.append(Finding(agent, "broken", f"the hook reads {connection.home}, which is gone", again))
    findings += _try_hook(home, connection)
    yield from findings
    if agent == "claude" and connect.read_rule(home) not in connect.settings_of(connection).items(connect.ALLOWED):
        yield Finding(agent, "warning", "it must ask before it reads the full MEMORY.md", again)
    elif stale := connect.copy_edits(home, connection, wanted=True):
        yield Finding(agent, "warning", f"{stale[0].path} is out of date", "Run `nightcap run`.")
    elif not findings:
        yield Finding(agent, "ok", f"connected in {connection.folder}")


def _agents(home: Home) -> Iterator[Finding]:
    known = connections(home)
    for connection in known:
        yield from _guarded(connection.agent, partial(_connection, home, connection))
    if not known:
        yield Finding("hooks", "broken", "no agent is connected, so none loads memory", "Run `nightcap connect`.")
        return
    for agent, title in TITLES.items():
        if agent_folder(agent).is_dir() and all(connection.agent != agent for connection in known):
            yield Finding(agent, "warning", f"{title} is not connected", f"Run `nightcap connect {agent}`.")


def examine(home: Home, now: datetime, call_models: bool) -> Iterator[Finding]:
    """Raises UsageError for a config that cannot be read, since every check depends on it."""
    config = load_config(home)
    load_keys(home)
    if not shutil.which("git"):
        yield Finding("memory", "broken", "git is not on the PATH", "Install git.")
    yield from _sources(home, config)
    yield from _guarded("model", partial(_model, config, "extract", call_models))
    yield from _guarded("model", partial(_model, config, "consolidate", call_models))
    yield from _sandbox(config)
    yield from _guarded("schedule", partial(_schedule, home, config))
    yield from _guarded("hooks", partial(_agents, home))
    yield from _guarded("last run", partial(_runs, home, config, now))
