"""Citations and the 30-day drop."""

import json
import os

import pytest

from pipeline.memory.decay import Usage, decay
from pipeline.memory.entry import Entry, Evidence, ScopeMemory
from pipeline.memory.settings import DecayConfig, ReviewConfig
from tests.conftest import changes, day
from tests.scripted import memory, output, said

RULE = "Always use pnpm."


@pytest.fixture
def entry(nightcap):
    """The id of an entry whose clock starts on day 1."""
    nightcap.configure()
    nightcap.session("first", RULE)
    return nightcap.run(day(1))["changes"][0]["id"]


def test_an_uncited_entry_is_archived_after_thirty_days_with_a_warning_before(nightcap, entry):
    report = nightcap.run(day(30.9))
    assert not report["changes"] and "no citation was ever seen" in report["warnings"][0]
    assert nightcap.json("status", "--now", day(28).isoformat())["expiring"][0]["days_left"] == 3
    assert changes(nightcap.run(day(31.1))) == ["archived"]
    assert RULE not in nightcap.memory_file().read_text() + nightcap.context()
    assert RULE in nightcap.memory_file().with_name("archive.md").read_text()


def test_the_clock_of_a_backfilled_entry_starts_when_it_is_published(nightcap):
    nightcap.configure()
    nightcap.session("old", RULE)
    nightcap.run(day(60))
    nightcap.run(day(80))
    assert nightcap.texts() == [RULE]


@pytest.mark.parametrize(
    "reply",
    [
        "Installed with pnpm [{}].",
        '<cc-memory filenames="{}">Installed with pnpm.</cc-memory>',
        "Done.<oai-mem-citation><citation_entries>\nMEMORY.md:1-1|note=[{}]\n</citation_entries></oai-mem-citation>",
    ],
)
def test_a_citation_restarts_the_clock_even_from_a_session_still_open(nightcap, entry, reply):
    nightcap.session("open", "install it", said(reply.format(entry)), at=day(32))
    assert not nightcap.run(day(32, 1))["changes"]
    assert len(nightcap.json("show", entry)["citations"]) == 1
    assert not nightcap.run(day(61))["changes"]
    assert changes(nightcap.run(day(63))) == ["archived"]


def test_an_echo_of_the_summary_teaches_nothing_and_restarts_no_clock(nightcap, entry, models):
    nightcap.configure()
    context = nightcap.context()
    line = next(line for line in context.split("\n") if RULE in line)
    instructions = "# AGENTS.md instructions for /shop\n\n<INSTRUCTIONS>\nWrap lines at 100 columns.\n</INSTRUCTIONS>"
    models.use()
    models.finds = {"what do you know": [memory(RULE), memory("Wrap lines at 100 columns.")]}
    turns = [
        instructions,
        context,
        "what do you know",
        output(f"[{entry}]"),
        said(f"{line}\nWrap lines at 100 columns."),
    ]
    nightcap.session("echo", *turns, at=day(20))
    assert not nightcap.run(day(21))["changes"]
    assert changes(nightcap.run(day(32))) == ["archived"]


@pytest.mark.parametrize("how", ["cited", "restated"])
def test_an_archived_entry_comes_back(nightcap, entry, how):
    nightcap.run(day(35))
    nightcap.session("later", said(f"[{entry}]") if how == "cited" else RULE, at=day(40))
    assert changes(nightcap.run(day(41))) == ["restored"]
    assert entry in nightcap.context()


def test_a_citation_brings_back_no_forgotten_or_superseded_entry(nightcap, entry):
    other = nightcap.json("remember", "Use yarn.", "--replaces", entry, "--now", day(2).isoformat())["id"]
    nightcap("forget", other)
    nightcap.session("later", said(f"[{entry}] [{other}]"), at=day(5))
    assert not nightcap.run(day(6))["changes"] and nightcap.texts() == []


@pytest.mark.parametrize("rules", [{"keep_stated": True}, {"active_days_only": True}, None])
def test_options_and_pins_keep_an_entry_through_a_long_holiday(nightcap, entry, rules):
    nightcap.configure(decay=rules) if rules else nightcap("pin", entry)
    nightcap.run(day(80))
    assert nightcap.texts() == [RULE]


def test_nothing_is_dropped_while_a_source_cannot_be_searched_for_citations(nightcap, entry):
    nightcap.transcripts.rename(nightcap.transcripts.with_name("unmounted"))
    assert not nightcap.run(day(40), code=1)["changes"]


def test_a_citation_in_a_transcript_without_times_counts_once_when_the_file_grows(nightcap, entry):
    path = nightcap.transcripts / "undated.jsonl"
    for number, text in ((5, f"[{entry}]"), (25, "Something else.")):
        with path.open("a") as file:
            print(json.dumps(said(text)), file=file)
        os.utime(path, (day(number).timestamp(),) * 2)
        nightcap.run(day(number, 7))
    assert changes(nightcap.run(day(36))) == ["archived"]


def test_a_restored_entry_gets_a_fresh_clock_even_after_a_run_in_the_future(nightcap, entry):
    nightcap.run(day(9000))
    nightcap("restore", entry)
    assert not nightcap.run(day(9001))["changes"]


def ran(command):
    return {"role": "tool", "name": "shell", "command": command, "exit_code": 0, "content": "done"}


def test_running_an_entry_s_command_in_its_project_restarts_its_clock(nightcap, entry, tmp_path):
    nightcap.session("here", "install it", ran("pnpm install"), at=day(20))
    nightcap.session("elsewhere", "install it", ran("pnpm install"), at=day(40), cwd=tmp_path / "blog")
    assert not nightcap.run(day(49))["changes"]
    assert nightcap.json("status", "--now", day(49).isoformat())["benefit"]["used"] == 1
    assert changes(nightcap.run(day(51))) == ["archived"]


def test_a_dropped_entry_is_reported_by_a_quiet_run_stays_recallable_and_returns_when_used(nightcap, entry):
    assert RULE in nightcap("run", "--quiet", "--now", day(35).isoformat()).stdout
    assert "expired" in nightcap.context() and entry in nightcap("status").stdout
    assert RULE in nightcap("recall", "pnpm").stdout
    nightcap.session("later", "install it", ran("pnpm install"), at=day(40))
    assert changes(nightcap.run(day(41))) == ["restored"]


def test_recalled_text_is_not_learned_again_and_is_no_citation(nightcap, entry, tmp_path):
    recalled = nightcap("recall", "pnpm").stdout
    turns = [f"install it\n\n{recalled}", output(recalled), said(recalled)]
    nightcap.session("echo", *turns, at=day(20))
    nightcap.session("elsewhere", *turns, at=day(20), cwd=tmp_path / "blog")
    assert not nightcap.run(day(21))["changes"]
    assert changes(nightcap.run(day(32))) == ["archived"]


def test_a_sighting_lapses_and_a_habit_seen_again_stays():
    def seen(id_, last, state):
        evidence = tuple(Evidence("", "user", day(number), f"s{number}") for number in (0, last))
        return Entry(id_, "shop", id_, "tool", day(0), evidence, "habit", state=state)

    entries = [seen("m:lapsed", 5, "sighted"), seen("m:recent", 20, "sighted"), seen("m:wanted", 80, "active")]
    before = ScopeMemory("shop").with_entries(entries)
    after = decay(before, Usage({"m:wanted": day(0)}), day(100), DecayConfig(), ReviewConfig())
    assert list(after.entries.values()) == entries[1:]
