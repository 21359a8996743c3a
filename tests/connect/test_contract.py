"""What holds for every agent in the registry."""

import json

import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from pipeline.agents import NAMES, agent_named
from pipeline.agents.additions import RETIRED
from pipeline.agents.citations import citations_in
from pipeline.agents.hook_event import FAILURE, PROMPT, START, SUBAGENT
from pipeline.agents.sources import open_path
from pipeline.connect.editing import remove
from pipeline.connect.state import connections
from pipeline.connect.wiring import additions_of
from pipeline.home.paths import Home
from tests.conftest import ROOT, Nightcap, snapshot
from tests.connect import memories
from tests.connect.calls import CALLS, given

pytestmark = pytest.mark.parametrize("agent", NAMES)
CAPTURES = ROOT / "fixtures" / "captures"
THEIR_OWN = {
    ".json": '{\r\n\t"theme": "dark"\r\n}',
    ".yaml": "# mine\ntheme: dark\n",
    ".toml": 'theme = "dark"  # mine',
}


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    memories.fill(nightcap := Nightcap(tmp_path_factory.mktemp("filled")))
    return nightcap


def theirs(nightcap):
    return {path: data for path, data in snapshot(nightcap.user).items() if nightcap.home not in path.parents}


def additions(nightcap, monkeypatch):
    monkeypatch.setenv("HOME", str(nightcap.user))
    (connection,) = connections(Home(nightcap.home))
    return additions_of(connection)


def problems(nightcap, agent):
    checks = nightcap.json("doctor", "--no-call", code=None)["checks"]
    return [f"{c['state']}: {c['detail']}" for c in checks if c["check"] == agent and c["state"] != "ok"]


def test_what_was_typed_in_its_capture_is_read(agent):
    expected = {}
    for path in CAPTURES.glob("expected*.json"):
        expected |= json.loads(path.read_text())
    sessions = [transcript.read() for transcript in open_path(CAPTURES / agent)]
    texts = {turn.text for session in sessions for turn in session.turns}
    assert {typed["text"] for typed in expected[agent]["typed"]} <= texts


def test_the_citation_that_it_is_asked_for_counts(agent):
    citing = agent_named(agent).CITING
    assert citations_in(citing) == set()
    assert citations_in(citing.replace("m:ID", "m:7f3k2a")) == {"m:7f3k2a"}


def test_its_hooks_give_the_summary_and_a_recalled_topic_once_each(agent, filled):
    start = given(filled, agent, START)
    assert (start.count("make zebra"), start.count("half-cents")) == (1, 0)
    recalled = given(filled, agent, PROMPT, memories.PROMPT)
    assert (recalled.count("make zebra"), recalled.count("half-cents")) == (0, 1)
    assert given(filled, agent, PROMPT, memories.PROMPT) == given(filled, agent, PROMPT, "Thanks.") == ""
    if SUBAGENT in CALLS[agent](""):
        assert "make zebra" in given(filled, agent, SUBAGENT)
        assert given(filled, agent, PROMPT, memories.PROMPT) == ""


def test_a_failed_command_brings_its_lesson_once(agent, filled):
    given(filled, agent, START)
    assert given(filled, agent, FAILURE, "No rule to make target") == ""
    assert given(filled, agent, FAILURE, f"make: {memories.ERROR}").count("okapi") == 1
    assert given(filled, agent, FAILURE, f"make: {memories.ERROR}") == ""


def test_odd_input_gets_the_summary_of_the_working_directory(agent, filled):
    for stdin in ("", "{", "[]", "\0", '{"cwd": 3}', "[" * 100_000):
        assert "make zebra" in filled("context", "--hook", agent, stdin=stdin).stdout


odd_values = st.none() | st.integers() | st.text(max_size=5) | st.lists(st.none()) | st.just({"command": []})


@settings(max_examples=15)
@for_all(st.data())
def test_no_field_of_a_call_can_make_its_reading_fail(agent, data):
    for call in CALLS[agent]("text").values():
        event = agent_named(agent).hook_event(call | {data.draw(st.sampled_from(sorted(call))): data.draw(odd_values)})
        assert event is None or isinstance(event.text + event.conversation + event.cwd + event.command, str)


def test_connecting_twice_changes_nothing_and_removing_gives_back_the_bytes(agent, nightcap, monkeypatch):
    nightcap("connect", agent, "--mcp", "--yes")
    files = {addition.path for addition in additions(nightcap, monkeypatch) if addition.place}
    nightcap("connect", "--remove", "--yes")
    assert list(nightcap.user.iterdir()) == [nightcap.home]
    for path in files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(THEIR_OWN[path.suffix].encode())
    before = theirs(nightcap)
    nightcap("connect", agent, "--yes")
    plain = theirs(nightcap)
    nightcap("connect", agent, "--mcp", "--yes")
    assert theirs(nightcap) != plain != before
    assert nightcap.json("connect", agent)["agents"][0]["changes"] == []
    nightcap("connect", agent, "--no-mcp", "--yes")
    assert theirs(nightcap) == plain
    nightcap("connect", agent, "--mcp", "--yes")
    nightcap("connect", "--remove", "--yes")
    assert theirs(nightcap) == before


def test_a_moved_home_is_reconnected_and_removed_even_with_no_record(agent, nightcap, tmp_path):
    nightcap("connect", agent, "--mcp", "--yes")
    moved = nightcap.home.rename(tmp_path / """it's "née" $1""")
    assert "another home" not in nightcap("connect", agent, "--yes", env={"NIGHTCAP_HOME": str(moved)}).stderr
    assert not any(b"/.nightcap" in data for data in theirs(nightcap).values())
    assert "another home" in nightcap("connect", agent, "--yes", code=2).stderr
    (moved / "connections.json").unlink()
    nightcap("connect", "--remove", "--yes", env={"NIGHTCAP_HOME": str(moved)})
    assert not any(b"nightcap" in data for data in theirs(nightcap).values())


def test_doctor_names_each_part_that_is_gone(agent, nightcap, monkeypatch):
    nightcap("connect", agent, "--mcp", "--yes")
    assert all("not approved" in problem for problem in problems(nightcap, agent))
    every = [addition for addition in additions(nightcap, monkeypatch) if addition.serves != RETIRED]
    for addition in every:
        if addition.place:
            addition.path.write_text(remove(addition.settings(), [(addition.place, lambda item: True)]).text)
        else:
            addition.path.unlink()
    found = problems(nightcap, agent)
    for addition in every:
        (problem,) = [problem for problem in found if addition.title in problem and "gone" in problem][:1]
        assert problem.startswith("broken") or addition.serves not in (START, PROMPT, FAILURE, SUBAGENT)


def test_a_running_conversation_hears_once_of_a_new_rule_and_of_a_withdrawn_one(agent, nightcap):
    nightcap("remember", "Bill customers in euros.")
    (old,) = nightcap.json("list")
    assert "euros" in given(nightcap, agent, START)
    nightcap("remember", "Never touch the vendor folder.")
    nightcap("forget", old["id"])
    told = given(nightcap, agent, PROMPT, "go on")
    assert "vendor folder" in told and f"stop following: [{old['id']}]" in told and "euros" not in told
    assert given(nightcap, agent, PROMPT, "go on") == ""
