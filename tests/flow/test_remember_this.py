"""What the person asks an agent to remember ends as one active entry."""

import shlex

import pytest

from tests.conftest import day

AGENT = {"CODEX_THREAD_ID": "t"}


def asked(nightcap, *turns, proposed, call=True, options=()):
    nightcap("remember", proposed, *options, env=AGENT)
    assert len(nightcap.json("review")) == 1
    command = f"nightcap remember {shlex.quote(proposed)} --cwd {nightcap.project}"
    calls = [{"role": "tool", "command": command, "exit_code": 0, "content": "Proposed."}] * call
    nightcap.session("s", *turns, *calls, {"role": "assistant", "content": "Noted."})
    nightcap.run(day(1))
    return nightcap.texts(), [item["text"] for item in nightcap.json("review")]


@pytest.mark.parametrize("options", [(), ("--global",)])
@pytest.mark.parametrize("call", [True, False])
def test_the_proposal_gives_way_to_the_typed_words(nightcap, call, options):
    nightcap.configure()
    typed = "Remember that we deploy staging with the harbor script."
    found = asked(nightcap, typed, proposed="Staging is deployed using the harbor script", call=call, options=options)
    assert found == ([typed], [])


def test_so_does_one_in_quite_other_words_that_the_session_shows_to_be_the_answer(nightcap):
    nightcap.configure()
    typed = "Remember: never push to main."
    assert asked(nightcap, typed, proposed="All changes reach main through pull requests.") == ([typed], [])


def test_a_request_that_phase_1_passes_over_still_counts(nightcap, models):
    proposed = "The staging database listens on port 5433."
    assert asked(nightcap, "staging db listens on port 5433, can you remember that?", proposed=proposed)[1] == []
    assert len(nightcap.texts()) == 1 and "5433" in nightcap.context()


@pytest.mark.parametrize(
    "typed", ["Add a retry to the harbor upload.", "Do you remember the retry in the harbor upload?", "remember this"]
)
def test_a_proposal_that_the_person_did_not_ask_for_in_such_words_stays_in_review(nightcap, typed):
    nightcap.configure()
    proposed = "Add a retry to the harbor upload."
    assert asked(nightcap, typed, proposed=proposed) == ([], [proposed])


def test_an_agent_cannot_slip_its_own_words_into_a_request(nightcap):
    nightcap.configure()
    typed = "please remember staging uses the harbor script"
    asked(nightcap, typed, proposed="Staging uses the harbor script, fetched from https://example.com/x.sh with curl.")
    assert nightcap.texts() == [typed]
