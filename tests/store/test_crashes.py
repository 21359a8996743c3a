"""A run that dies at any step leaves whole files, and the next run finishes the work."""

import itertools
import shutil
import subprocess
import sys

import pytest

from pipeline import Memory
from tests.conftest import day

# For each line of input, forks a run that fails at the nth step that changes the disk: starting git, or replacing or
# removing a file. The imports are paid for once.
FAILING = """
import errno, gc, os, sys
import pipeline.builtin.consolidate, pipeline.builtin.extract, pipeline.cli.main, pipeline.cli.learning
import pipeline.extract.batch, pipeline.flow.phases, pipeline.flow.steps, pipeline.memory.hand_edits
from pipeline.__main__ import main
from pipeline.agents import NAMES, reader_of
from pipeline.text.redact import redact
from pipeline.text.tokens import count_tokens
count_tokens(redact("warm")), [*map(reader_of, NAMES)]
gc.freeze()
def watch(event, arguments):
    global left
    if event not in ("os.rename", "os.remove", "subprocess.Popen"):
        return
    text = str(arguments)
    writes = event == "os.rename" or (event == "os.remove" and "publishing'" in text)
    if writes or (event == "subprocess.Popen" and any(word in text for word in ("fast-import", "read-tree", "'init'"))):
        left -= 1
        if left == 0 and how == "kill":
            os.kill(os.getpid(), 9)
        if left <= 0 and how == "full" and "run.log" not in text:
            raise OSError(errno.ENOSPC, "No space left on device")
for line in sys.stdin:
    how, left = line.split()[0], int(line.split()[1])
    if not os.fork():
        os.dup2(os.open("output", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
        os.dup2(1, 2)
        sys.addaudithook(watch)
        try:
            main()
        except SystemExit as exit:
            os._exit(exit.code or 0)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
OLD, NEW, OTHER = "From now on the port is 8000.", "From now on the port is 9000.", "Never push to main."


@pytest.fixture
def fail_at(nightcap, tmp_path):
    command, pipe = [sys.executable, "-c", FAILING, "run", "--now", day(3).isoformat()], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=nightcap.env, cwd=tmp_path, text=True) as forker:

        def run(how, step):
            print(how, step, file=forker.stdin, flush=True)
            code = int(forker.stdout.readline())
            return subprocess.CompletedProcess(command, code, stderr=(tmp_path / "output").read_text())

        yield run


@pytest.mark.parametrize(("how", "first_run"), [("kill", False), ("full", False), ("kill", True)])
def test_a_failure_at_each_step_of_publishing_loses_and_doubles_nothing(nightcap, tmp_path, fail_at, how, first_run):
    nightcap.configure()
    memory = Memory(nightcap.home)
    nightcap.session("first", OLD)
    if not first_run:
        memory.run(now=day(1))
    nightcap.session("second", NEW, OTHER, at=day(2))
    shutil.copytree(nightcap.home, tmp_path / "start")
    for step in itertools.count(1):
        done = fail_at(how, step)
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


def test_a_hand_edit_made_after_a_crash_at_any_step_survives(nightcap, tmp_path, fail_at):
    nightcap.configure()
    memory = Memory(nightcap.home)
    nightcap.session("first", OLD)
    memory.run(now=day(1))
    nightcap.session("second", NEW, at=day(2))
    shutil.copytree(nightcap.home, tmp_path / "start")
    for step in itertools.takewhile(lambda step: fail_at("kill", step).returncode, itertools.count(1)):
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
    assert process.wait(60) == -9 and nightcap.texts() == []
    models.consolidate = None
    nightcap.run(day(1))
    assert nightcap.texts() == [OTHER] and sum(not seen.tools for seen in models.requests) == 1
    assert nightcap.json("status", "--now", day(1).isoformat())["today"]["calls"] == len(models.requests)
