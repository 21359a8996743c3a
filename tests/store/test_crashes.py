"""A run that dies at any step leaves whole files, and the next run finishes the work."""

import itertools
import shutil
import subprocess
import sys

import pytest

from pipeline import Memory
from tests.conftest import day

# Fails at the nth step that changes the disk: starting git, or replacing or removing a file.
FAILING = """
import errno, os, sys
from pipeline.__main__ import main
how, left = sys.argv.pop(1), int(sys.argv.pop(1))
def watch(event, arguments):
    global left
    text = str(arguments)
    writes = event == "os.rename" or (event == "os.remove" and "publishing'" in text)
    if writes or (event == "subprocess.Popen" and any(word in text for word in ("fast-import", "read-tree", "'init'"))):
        left -= 1
        if left == 0 and how == "kill":
            os.kill(os.getpid(), 9)
        if left <= 0 and how == "full" and "run.log" not in text:
            raise OSError(errno.ENOSPC, "No space left on device")
sys.addaudithook(watch)
main()
"""
OLD, NEW, OTHER = "From now on the port is 8000.", "From now on the port is 9000.", "Never push to main."


def fail_at(nightcap, how, step):
    command = [sys.executable, "-c", FAILING, how, str(step), "run", "--now", day(3).isoformat()]
    return subprocess.run(command, env=nightcap.env, capture_output=True, text=True)


@pytest.mark.parametrize(("how", "first_run"), [("kill", False), ("full", False), ("kill", True)])
def test_a_failure_at_each_step_of_publishing_loses_and_doubles_nothing(nightcap, tmp_path, how, first_run):
    nightcap.configure()
    memory = Memory(nightcap.home)
    nightcap.session("first", OLD)
    if not first_run:
        memory.run(now=day(1))
    nightcap.session("second", NEW, OTHER, at=day(2))
    shutil.copytree(nightcap.home, tmp_path / "start")
    for step in itertools.count(1):
        done = fail_at(nightcap, how, step)
        if done.returncode == 0:
            break
        assert how == "kill" or "No space left" in done.stderr
        assert sorted(entry["text"] for entry in memory.entries()) in ([] if first_run else [OLD], [NEW, OTHER])
        context = memory.context(nightcap.project)
        assert (NEW in context) == (OTHER in context) and not (NEW in context and OLD in context)
        assert memory.run(now=day(3))["ok"]
        states = sorted((entry["text"], entry["state"]) for entry in memory.entries(everything=True))
        assert states == [(OLD, "superseded"), (NEW, "active"), (OTHER, "active")]
        assert nightcap.memory_file().read_text().count("[m:") == 2 and NEW in memory.context(nightcap.project)
        shutil.rmtree(nightcap.home)
        shutil.copytree(tmp_path / "start", nightcap.home)
    assert step > 7


def test_a_hand_edit_made_after_a_crash_at_any_step_survives(nightcap, tmp_path):
    nightcap.configure()
    memory = Memory(nightcap.home)
    nightcap.session("first", OLD)
    memory.run(now=day(1))
    nightcap.session("second", NEW, at=day(2))
    shutil.copytree(nightcap.home, tmp_path / "start")
    for step in itertools.takewhile(lambda step: fail_at(nightcap, "kill", step).returncode, itertools.count(1)):
        with nightcap.memory_file().open("a") as file:
            file.write("- Mine.\n")
        memory.run(now=day(3))
        assert sorted(entry["text"] for entry in memory.entries()) == [NEW, "Mine."], step
        shutil.rmtree(nightcap.home)
        shutil.copytree(tmp_path / "start", nightcap.home)


def test_a_run_killed_during_phase_two_is_finished_by_the_next_and_its_spending_counts(nightcap, models):
    models.learns(OTHER)
    nightcap.session("one", OTHER)
    models.consolidate = lambda seen: process.kill() if seen.tool_results else None
    process = subprocess.Popen([*nightcap.command, "run", "--now", day(1).isoformat()], env=nightcap.env)
    assert process.wait() == -9 and nightcap.texts() == []
    models.consolidate = None
    nightcap.run(day(1))
    assert nightcap.texts() == [OTHER] and sum(not seen.tools for seen in models.requests) == 1
    assert nightcap.json("status", "--now", day(1).isoformat())["today"]["calls"] == len(models.requests)
