"""Starts the real `nightcap view`, and fills a home with something of each sort."""

import subprocess
from contextlib import ExitStack

import pytest

from tests.conftest import PROGRAM, day
from tests.scripted import said

AGENTS_SHELL = {"CODEX_THREAD_ID": "1"}
VIEWS = ("overview", "entries", "repeats", "review", "moments", "agent?prompt=pnpm", "history", "health", "add")
MARKUP = 'Always wrap prices in <b id="price">tags</b> & `<img src=x>`.'


@pytest.fixture
def serve(nightcap, tmp_path):
    """Gives the address that the command prints. Whatever else it prints goes to `view.log`."""

    def start(*options, env=None, cwd=None):
        log = stack.enter_context((tmp_path / "view.log").open("a"))
        command, env = [PROGRAM, "view", "--no-open", *options], nightcap.env | (env or {})
        start.process = stack.enter_context(
            subprocess.Popen(command, env=env, cwd=cwd or nightcap.project, stdout=subprocess.PIPE, stderr=log)
        )
        stack.callback(start.process.terminate)
        return start.process.stdout.readline().decode().strip()

    with ExitStack() as stack:
        yield start
    assert "Traceback" not in (tmp_path / "view.log").read_text()


@pytest.fixture
def learned(nightcap):
    """A rule that was said in three sessions, the last after it was learned and cited, and a corrected one."""
    nightcap.configure()
    nightcap.session("a", "Always use pnpm in this repo.", "From now on, the dev server runs on port 8000.")
    nightcap.session("b", "Always use pnpm in this repo.", at=day(1))
    nightcap.run(day(2))
    cited = said(f"Done [{id_of(nightcap, 'pnpm')}].")
    turns = "Always use pnpm in this repo.", cited, "From now on, the dev server runs on port 9000."
    nightcap.session("c", *turns, at=day(8))
    nightcap.run(day(9))
    return nightcap


def id_of(nightcap, words):
    (entry,) = nightcap.json("list", "--all", words)
    return entry["id"]
