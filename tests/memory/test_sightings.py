"""Habits and keyless lessons count once they recur, and are one entry from then on."""

from dataclasses import replace

import pytest

from pipeline.memory.entry import Entry, Evidence, ScopeMemory, make_id
from pipeline.memory.settings import HabitsConfig
from pipeline.memory.sightings import Twins, seen_in, sessions_of, sight, without_promoted
from tests.conftest import day
from tests.scripted import memory, output, said
from tests.server import Answer

TEST = "Add an integration test for the change."


def habit(text, session, quote=None):
    evidence = Evidence(quote or text, "user", day(session), f"s{session}", f"t{session}")
    return Entry(
        make_id(text, str(session)), "shop", text, "stated", day(session), (evidence,), "habit", state="sighted"
    )


def seen(*raws, entries=(), sessions=2):
    return sight(ScopeMemory("shop").with_entries(entries), raws, day(9), HabitsConfig(sessions=sessions))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (TEST, "Write integration tests."),
        ("Update the changelog.", "Update the changelog before a release."),
        ("Get the designer's opinion on UI changes before coding.", "Run UI changes by the designer for an opinion."),
        ("Aktualisiere die Dokumentation.", "Die Dokumentation aktualisieren."),
        ("Обнови документацию проекта.", "Обнови документация проекта."),
        ("添加集成测试。", "为改动添加集成测试。"),
    ],
)
def test_one_habit_in_two_wordings_is_promoted_with_both_sessions(one, other):
    _, (promoted,) = seen(habit(one, 1), habit(other, 2))
    assert promoted.state == "active" and sessions_of(promoted) == 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (TEST, "Add a unit test for the change."),
        ("Open the tracker issue.", "Close the tracker issue."),
        ("Update the changelog.", "Do not update the changelog."),
        ("Have the designer review the plan.", "Have the lawyer review the plan."),
        ("Have the designer review the sprint plan first.", "Have the lawyer review the sprint plan first."),
        ("添加单元测试。", "添加集成测试。"),
        ("Add a test.", "Delete the flaky test."),
    ],
)
def test_different_habits_stay_apart(one, other):
    kept, left = seen(habit(one, 1), habit(other, 2))
    assert left == [] and len(kept.entries) == 2


def test_the_same_request_shows_that_two_wordings_are_one_habit():
    asked = "now cover it with an integration test"
    assert seen(habit(TEST, 1, asked), habit("Cover the work with an integration test.", 2, asked))[1]


def test_two_steps_of_one_request_are_two_habits():
    asked, steps = "update the api docs and the old api examples", ("Update the API docs.", "Update old API examples.")
    _, left = seen(*(habit(text, session, asked) for session in (1, 2) for text in steps))
    assert sorted(entry.text for entry in left) == sorted(steps)


def test_asking_twice_in_one_session_is_not_a_habit():
    assert seen(habit(TEST, 1), habit("Write integration tests.", 1))[1] == []


def test_the_number_of_sessions_is_a_setting():
    assert [len(seen(*(habit(TEST, n) for n in range(count)), sessions=3)[1]) for count in (2, 3, 4)] == [0, 1, 1]


def test_a_forgotten_habit_stays_forgotten():
    forgotten = habit(TEST, 0).moved("forgotten", day(1))
    kept, left = seen(habit(TEST, 2), habit(TEST, 3), entries=[forgotten])
    assert left == [] and list(kept.entries.values()) == [forgotten]


def test_a_sighting_goes_only_once_its_habit_is_filed():
    other = habit("Update the changelog.", 1, TEST)
    kept, (promoted,) = seen(habit(TEST, 1), other, habit(TEST, 2))
    assert len(without_promoted(kept).entries) == 2
    assert set(without_promoted(kept.with_entries([promoted])).entries) == {promoted.id, other.id}


def test_a_script_cannot_keep_the_persons_habit_alive():
    filed = replace(habit(TEST, 1), state="active")
    kept, _ = seen(replace(habit(TEST, 2), authority="inferred"), entries=[filed])
    assert kept.entries[filed.id] == filed


def test_a_habit_stays_in_the_scope_where_it_was_first_seen():
    kept, _ = seen(habit(TEST, 1))
    raws = [replace(habit(text, 2), scope="global") for text in (TEST, "Update the docs.")]
    scopes = [seen_in(raw, [kept.scope], lambda scope: Twins(kept.entries.values())) for raw in raws]
    assert scopes == ["shop", "global"]


def test_a_habit_needs_phase_2_once_and_is_told_as_no_permission(nightcap, models):
    asked, used = "add an integration test for the change", []
    models.finds = {asked: [memory(TEST, asked, kind="habit")]}
    for n in range(4):
        nightcap.session(f"s{n}", asked, said("Added."), at=day(2 * n))
        before = len(models.requests)
        nightcap.run(day(2 * n + 1))
        used.append((len(models.requests) - before > 1, nightcap.context().count(TEST)))
    assert used == [(False, 0), (True, 1), (False, 1), (False, 1)]
    assert "usually asked for" in nightcap.context() and nightcap.texts("sighted") == []


def test_a_failed_phase_2_loses_no_sighting(nightcap, models):
    models.finds = {TEST: [memory(TEST, kind="habit")]}
    models.consolidate = lambda seen: Answer(status=500)
    for n in range(2):
        nightcap.session(f"s{n}", TEST, at=day(n))
        nightcap.run(day(n + 1), code=None)
    models.consolidate = None
    nightcap.run(day(5))
    (entry,) = nightcap.json("list", "--all")
    assert entry["state"] == "active" and nightcap.json("show", entry["id"])["sessions"] == 2


def meet_trap(nightcap, number, module):
    failed = output("error: no library targets found in package `shop`", f"cargo test --lib {module}", 101)
    nightcap.session(module, "fix it", failed, output("ok", f"cargo test --bin shop {module}"), at=day(2 * number))
    nightcap.run(day(2 * number + 1))
    return nightcap.texts()


def test_with_no_model_a_trap_is_one_entry_from_its_second_session(nightcap):
    nightcap.configure()
    assert [len(meet_trap(nightcap, *each)) for each in enumerate(("parser", "lexer", "printer"))] == [0, 1, 1]
    assert "--bin shop" in nightcap.context()


def test_a_models_lesson_counts_at_once_and_its_other_wordings_join_it(nightcap, models):
    first = "`cargo test --lib` fails; use `cargo test --bin shop`."
    for number, (module, text) in enumerate(
        {"parser": first, "lexer": "Pass `--bin shop` to cargo, not `--lib`."}.items()
    ):
        models.finds = {module: [memory(text, f"cargo test --lib {module}", kind="pitfall")]}
        assert meet_trap(nightcap, number, module) == [first]
