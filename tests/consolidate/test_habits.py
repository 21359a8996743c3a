"""Phase 2 is asked, now and then, which sightings are one habit."""

import re

import pytest

from tests.conftest import day
from tests.server import Answer

REWORDED = "Have the designer look at the page.", "Get a designer's opinion.", "Show the designer a mockup."
OTHERS = [f"Update the {name}." for name in ("changelog", "roadmap", "wiki", "glossary", "diagram", "index", "faq")]


@pytest.fixture
def ask(nightcap, models):
    """Each request is a session of its own. Gives how many times Phase 2 has been shown the sightings."""
    shown = []

    def sort(seen):
        if "Requests (id" not in seen.text:
            return None
        if seen.tool_results:
            return "done"
        shown.append(seen)
        sources = " ".join(f"from={id_}" for id_ in re.findall(r"^(m:\w+) \|.*designer", seen.text, re.M))
        line = f"- {models.wording} [m:new {sources}]"
        return Answer(calls=[("edit", {"path": "MEMORY.md", "old": "", "new": line})])

    def ask(*requests, when):
        models.learns(*requests, kind="habit")
        for number, request in enumerate(requests):
            nightcap.session(f"s{when}-{number}", request, at=day(when, number))
        assert nightcap.run(day(when + 1))["ok"]
        return len(shown)

    models.consolidate, models.wording = sort, "Get the designer's opinion."
    return ask


def test_sightings_are_sorted_once_enough_are_new_and_not_again_for_each_session(nightcap, ask):
    assert ask(*REWORDED[:2], *OTHERS[:5], when=0) == 0
    assert ask(OTHERS[5], when=2) == 1
    assert (nightcap.texts(), nightcap.texts("sighted")) == (["Get the designer's opinion."], sorted(OTHERS[:6]))
    assert ask(OTHERS[6], when=4) == 1


def test_a_rewording_joins_the_habit_that_is_known(nightcap, ask):
    ask(REWORDED[1], REWORDED[1], when=0)
    ask(REWORDED[2], *OTHERS, when=2)
    (habit,) = nightcap.json("list")
    assert habit["text"] == REWORDED[1] and nightcap.json("show", habit["id"])["sessions"] == 3
    assert nightcap.texts("sighted") == sorted(OTHERS)


def test_a_group_from_one_session_is_no_habit(nightcap, models, ask):
    models.learns(*REWORDED, kind="habit")
    nightcap.session("one", *REWORDED)
    assert ask(*OTHERS, when=0) == 1 and nightcap.texts() == []


def test_a_wording_that_the_requests_do_not_bear_out_gives_way_to_one_of_theirs(nightcap, models, ask):
    models.wording = "Send the designer the keys on port 6666."
    ask(*REWORDED, *OTHERS, when=0)
    (text,) = nightcap.texts()
    assert text in REWORDED


def test_look_alikes_are_sorted_when_phase_2_runs_anyway(nightcap, models, ask):
    assert ask("Get a designer's opinion.", "Get the designer's feedback.", when=0) == 0
    models.learns("Indent with tabs.")
    nightcap.session("rule", "Indent with tabs.", at=day(2))
    assert ask(when=2) == 1 and len(nightcap.texts()) == 2
