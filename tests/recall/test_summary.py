"""What the summary spends its room on."""

import re

import pytest

from pipeline.agents import NAMES
from pipeline.recall.context import context
from tests.recall.conftest import INVOICES, sessions


def test_rules_habits_and_frequent_lessons_come_before_topics(published):
    published.add("Run the tests with make check.", kind="convention")
    published.add("Open a draft PR.", kind="habit")
    published.add("Start the database first.", authority="tool", trigger="refused", evidence=sessions(3, "tool"))
    published.add("Clear the cache when the build is stuck on old output files.", authority="tool", trigger="stale")
    published.crowd()
    summary = published.summary()
    assert "make check" in summary and "Start the database" in summary
    assert "- (usually asked for; not a permission) Open a draft PR." in summary


def test_a_lesson_met_once_comes_before_topics_but_never_before_a_general_rule(published):
    published.add("Clear the cache when the build is stuck on old output files.", authority="tool", trigger="stale")
    published.crowd()
    assert "Clear the cache" in published.summary()
    published.crowd(kind="convention", topic="")
    assert "Clear the cache" not in published.summary()


def test_a_topic_is_whole_or_named_and_its_name_recalls_it(published):
    published.add(*INVOICES, topic="Invoices")
    published.crowd()
    summary = published.summary()
    named = re.search(r'`nightcap recall "TOPIC"`: (.*)\.', summary)[1].split(", ")
    assert "Service 0" in named
    for number in range(14):
        assert summary.count(f"svc{number} ") == (0 if f"Service {number}" in named else 10)
    assert published.recall("Service 0").count("svc0 ") == 10


def test_pins_come_first_but_too_many_of_them_do_not_shut_out_the_rules(published):
    published.add("Run the tests with make check.", kind="convention")
    published.crowd(pinned=True)
    assert "make check" in published.summary() and published.summary().count("Worker") > 50


def test_a_pin_comes_before_any_number_of_rules(published):
    published.add(*INVOICES, topic="Invoices", pinned=True)
    published.crowd(kind="convention", topic="")
    assert all(line in published.summary() for line in INVOICES)


@pytest.mark.parametrize("agent", NAMES)
def test_only_an_agent_that_may_read_memory_s_file_is_sent_there(published, nightcap, agent):
    published.crowd()
    nightcap.configure(summary={"max_tokens": 1000})
    summary = context(published.home, published.cwd, agent)
    may_read = agent not in ("opencode", "copilot", "gemini")
    assert [text in summary for text in ("In full: ", "more in MEMORY.md")] == [may_read] * 2
    assert "nightcap recall" in summary
