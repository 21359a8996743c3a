"""What a conversation is given, and when it is given again."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline.agents import agent_named
from pipeline.agents.hook_event import FAILURE, PROMPT, START, SUBAGENT
from pipeline.recall.conversations import deliveries
from tests.conftest import PROGRAM, day
from tests.recall.conftest import INVOICES

ASKED = "the invoice total is off by a cent"
ERROR = "bind: address already in use"


@pytest.fixture
def crowded(published):
    published.add(*INVOICES, topic="Invoices")
    published.add("Stop the preview with `make down`.", authority="tool", kind="pitfall", trigger=ERROR)
    published.crowd()
    return published


@pytest.mark.parametrize(("moment", "text", "wanted"), [(PROMPT, ASKED, "half-cents"), (FAILURE, ERROR, "make down")])
def test_an_entry_is_given_once_in_a_conversation_and_again_after_compaction(crowded, moment, text, wanted):
    for _ in range(2):
        assert wanted in crowded.hook(START) + crowded.hook(moment, text)
        assert crowded.hook(moment, text) == ""
    assert wanted in crowded.hook(moment, text, conversation="another")


def test_what_an_undo_took_away_is_given_again_and_what_it_left_is_not(crowded, nightcap):
    held = crowded.hook(START) + crowded.hook(PROMPT, ASKED)
    assert "make down" in held + crowded.hook(FAILURE, ERROR)
    assert crowded.hook(PROMPT, ASKED, is_gone=lambda id_: id_ not in held) == ""
    held = held.rpartition("<nightcap-memory>")[0]
    assert crowded.hook(PROMPT, "Thanks.", is_gone=lambda id_: id_ not in held) == ""
    assert "half-cents" in crowded.hook(PROMPT, ASKED)
    assert "make down" in held + crowded.hook(FAILURE, ERROR)
    assert {given.moment for record in deliveries(crowded.home) for given in record} <= {START, PROMPT, FAILURE}


def test_what_the_summary_or_the_agent_s_own_files_hold_is_not_recalled(published):
    published.add(*INVOICES, topic="Invoices")
    assert "half-cents" in (summary := published.hook(START))
    assert published.hook(PROMPT, ASKED) == published.hook(PROMPT, ASKED, "two", loaded=summary) == ""


def test_a_trap_that_is_met_again_brings_its_lesson_again_but_not_on_each_failure_in_a_row(published, monkeypatch):
    published.add("Stop the preview with `make down`.", authority="tool", kind="pitfall", trigger=ERROR)
    assert "make down" in (summary := published.hook(START))
    assert [bool(published.hook(FAILURE, ERROR, loaded=summary)) for _ in range(3)] == [True, False, False]
    assert published.hook(PROMPT, "try the other port") == ""
    assert [bool(published.hook(FAILURE, ERROR)) for _ in range(2)] == [True, False]
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert [bool(published.hook(FAILURE, ERROR)) for _ in range(2)] == [True, False]


def test_a_first_prompt_gets_the_summary_and_its_topic_in_one_answer(crowded):
    text = crowded.hook(PROMPT, ASKED, lacks_summary=True)
    assert text.count("half-cents") == 1 and "svc13" in text
    assert len(text.encode()) <= agent_named("claude").MOST_BYTES
    assert crowded.hook(PROMPT, ASKED) == ""


def test_hooks_that_run_at_once_give_an_entry_once(crowded):
    with ThreadPoolExecutor(4) as pool:
        assert sum(map(bool, pool.map(lambda _: crowded.hook(PROMPT, ASKED), range(8)))) == 1


@pytest.mark.parametrize("off", [PROMPT, FAILURE, SUBAGENT])
def test_each_moment_can_be_switched_off_without_connecting_again(crowded, nightcap, off):
    nightcap.configure(recall={off: False})
    for moment, text in {START: "", PROMPT: ASKED, FAILURE: ERROR, SUBAGENT: ""}.items():
        assert bool(crowded.hook(moment, text, conversation=moment)) == (moment != off)


def test_a_conversation_s_file_holds_no_prompt_survives_damage_and_is_cleaned_up(crowded):
    name = "../../" + "x\ud800" * 300
    crowded.hook(PROMPT, ASKED, name)
    (path,) = crowded.home.root.glob("conversations/*.jsonl")
    assert "invoice" not in path.read_text()
    path.write_text(path.read_text() + '\n{"at":')
    assert crowded.hook(FAILURE, ERROR, name) and not crowded.hook(FAILURE, ERROR, name)
    os.utime(path, (0, 0))
    crowded.hook(START)
    assert not path.exists()


def test_a_drop_is_told_to_the_person_for_a_day_and_to_no_subagent(published):
    published.add(*INVOICES, state="archived", cause="unused", since=day(31))
    assert published.hook(SUBAGENT) == ""
    for name in ("one", "two"):
        assert "3 of their notes expired unused on 2026-04-02" in published.hook(START, conversation=name)
    os.utime(*published.home.root.glob("conversations/*.told"), (0, 0))
    assert published.hook(START) == ""
    published.add("Be brief.", state="archived", cause="unused", since=day(50))
    assert "1 of their notes" in published.hook(START)


def test_the_hook_answers_although_its_stdin_stays_open(published, nightcap):
    published.add("Be brief.")
    command = [PROGRAM, "context", "--hook", "claude", "--home", nightcap.home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=nightcap.env) as hook:
        hook.stdin.write(json.dumps({"cwd": published.cwd, "hook_event_name": "SessionStart"}).encode())
        hook.stdin.flush()
        assert hook.wait(60) == 0 and b"Be brief." in hook.stdout.read()


def test_status_shows_what_was_delivered_and_what_had_to_be_repeated(nightcap, published):
    rule = "Always use pnpm."
    nightcap.configure()
    nightcap.session("first", rule, "Never push to main.")
    nightcap.run(day(1))
    published.hook(START, conversation="given")
    published.hook(PROMPT, rule, conversation="recalled-by-the-repeat")
    for name in ("given", "not-given", "recalled-by-the-repeat"):
        nightcap.session(name, rule, at=day(2))
    nightcap.run(day(3))
    benefit = nightcap.json("status", "--now", day(3).isoformat())["benefit"]
    assert (benefit["conversations"], benefit["by_moment"]) == (2, {START: 2, PROMPT: 1})
    assert [(found["text"], found["sessions"]) for found in benefit["repeated"]] == [(rule, 1)]
    assert f"in 1 session  {rule}" in nightcap("status", "--now", day(3).isoformat()).stdout
