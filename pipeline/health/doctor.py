"""Checks each link from transcripts to agents and back, and names the fix for each one that is broken."""

import os
import shutil
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import combinations

from pipeline.config import Config, load_config, load_keys
from pipeline.health.agents import check_agents
from pipeline.health.diagnosis import Diagnosis, guarded
from pipeline.health.sources import check_sources
from pipeline.health.status import status
from pipeline.health.timer import check_timer
from pipeline.health.trial import check_model, check_sandbox
from pipeline.home.paths import Home
from pipeline.schedule import install as schedule
from pipeline.store import repair
from pipeline.store.git import Repository
from pipeline.store.memory import Store
from pipeline.sync import state as sync_state
from pipeline.text.clean import plural

# Long enough for a machine that was off over a weekend.
OVERDUE = timedelta(days=3)
_LEAST_FREE_BYTES = 1_000_000


def _runs(home: Home, config: Config, now: datetime) -> Iterator[Diagnosis]:
    found = status(Store(home, config), now, suggest=False)
    success = datetime.fromisoformat(found.last_success) if found.last_success else None
    since = f"last success {success:%Y-%m-%d %H:%M} UTC" if success else "no run has succeeded yet"
    if found.last_run and not found.last_run["ok"]:
        fix = f"Mend that and try `nightcap run`. {home.log} has more."
        yield Diagnosis("last run", "broken", f"failed ({since}): {found.last_run['error']}", fix)
    elif success and now - success <= OVERDUE:
        yield Diagnosis("last run", "ok", since)
    elif success and schedule.installed(home):
        fix = f"Read {home.log}. If it has no newer run, check that the scheduler's daemon is running."
        yield Diagnosis("last run", "broken", f"{since}, though a timer is installed", fix)
    else:
        yield Diagnosis("last run", "warning", since, "Run `nightcap run`.")

    soon = f", and {plural(len(found.expiring), 'entry')} will expire soon" * bool(found.expiring)
    if found.last_cited and now - found.last_cited <= timedelta(days=config.decay.days):
        yield Diagnosis("citations", "ok", f"last seen {found.last_cited:%Y-%m-%d}")
    elif not any(counts.get("active") for counts in found.entries.values()):
        yield Diagnosis("citations", "ok", "there is no entry to cite yet")
    else:
        seen = f"none since {found.last_cited:%Y-%m-%d}" if found.last_cited else "none has been seen yet"
        fix = (
            "Check the hooks, use an agent, then `nightcap run`. If your model does not cite, "
            f"set keep_stated = true under [decay] in {home.config}."
        )
        yield Diagnosis("citations", "broken" if soon else "warning", seen + soon, fix)


def _history(home: Home) -> Iterator[Diagnosis]:
    if damage := repair.diagnose(Repository(home.memory)):
        yield Diagnosis("memory", "broken", damage.cause, damage.fix)


def _memory(home: Home, config: Config, now: datetime) -> Iterator[Diagnosis]:
    stored = Store(home, config).read(now)
    for lost in stored.problems():
        yield Diagnosis("memory", "broken", lost.cause, lost.fix)
    for one, other in combinations(stored.scopes.values(), 2):
        if one.identity.matches(other.identity):
            fix = f"To give them one memory, run `nightcap link {one.scope} {other.scope}`."
            yield Diagnosis("memory", "warning", f"{one.root} and {other.root} are clones with separate memories", fix)
    if (sync := sync_state.load(home)) and sync.remote:
        if sync.error:
            yield Diagnosis("sync", "warning", sync.error, "Mend that and try `nightcap sync`.")
        elif sync.unerased:
            yield Diagnosis("sync", "warning", sync.unerased, "Then run `nightcap sync`.")
        else:
            yield Diagnosis("sync", "ok", f"with {sync.remote}")


def _disk(home: Home) -> Iterator[Diagnosis]:
    """A run that cannot write cannot record its failure either."""
    if not home.root.is_dir():
        return
    if not os.access(home.root, os.W_OK):
        yield Diagnosis("memory", "broken", f"{home.root} cannot be written", "Check its owner, and its disk.")
    elif shutil.disk_usage(home.root).free < _LEAST_FREE_BYTES:
        yield Diagnosis("memory", "broken", f"the disk that holds {home.root} is full", "Free some space on it.")


def glance(home: Home, now: datetime, *, try_hooks: bool = False) -> Iterator[Diagnosis]:
    """The checks that are quick. They only read, unless the hooks are tried."""
    config = load_config(home)
    yield from _disk(home)
    yield from guarded("schedule", partial(check_timer, home, config))
    yield from guarded("hooks", partial(check_agents, home, try_hooks))
    yield from guarded("memory", partial(_memory, home, config, now))
    yield from guarded("last run", partial(_runs, home, config, now))


def examine(home: Home, now: datetime, call_models: bool) -> Iterator[Diagnosis]:
    """Raises UsageError for a config that cannot be read, since every check depends on it."""
    config = load_config(home)
    load_keys(home)
    if not shutil.which("git"):
        yield Diagnosis("memory", "broken", "git is not on the PATH", "Install git.")
    yield from check_sources(home, config, now)
    yield from guarded("model", partial(check_model, config, "extract", call_models, home))
    yield from guarded("model", partial(check_model, config, "consolidate", call_models, home))
    yield from check_sandbox(config)
    yield from guarded("memory", partial(_history, home))
    yield from glance(home, now, try_hooks=True)
