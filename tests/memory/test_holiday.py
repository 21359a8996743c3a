"""A break costs no memory, and the 30-day drop still holds."""

import pytest

from tests.conftest import day

RULE = "From now on, always deploy staging with the harbor script."


@pytest.fixture
def learned(nightcap):
    nightcap.configure()
    nightcap.session("first", RULE)
    nightcap.run(day(1))
    return nightcap


def work(nightcap, number, **more):
    """A session, and the tick that follows while it is still in use."""
    nightcap.session(f"day-{number}", "fix the footer", at=day(number), **more)
    nightcap.run(day(number + 0.003))


def holds(nightcap):
    return "harbor" in nightcap("context").stdout


@pytest.mark.parametrize("ticks", [[], [32], [32, 40]], ids=["machine off", "one tick", "many ticks"])
def test_an_entry_returns_with_its_owner_for_thirty_more_days(learned, ticks):
    for number in ticks:
        learned.run(day(number))
        assert not holds(learned)
    work(learned, 45)
    work(learned, 74)
    assert holds(learned)
    work(learned, 77)
    work(learned, 78)
    assert not holds(learned)


@pytest.mark.parametrize("tick", [32, 60])
def test_one_that_had_a_session_stays_dropped(learned, tick):
    work(learned, 5)
    learned.run(day(tick))
    work(learned, 70)
    assert not holds(learned)


def test_work_in_another_project_is_neither_a_chance_nor_a_return(learned, tmp_path):
    (other := tmp_path / "other").mkdir()
    for number in (10, 32, 33):
        work(learned, number, cwd=other)
    assert not holds(learned)
    work(learned, 34)
    assert holds(learned)


def test_a_team_s_export_keeps_it_meanwhile(learned):
    learned.run(day(40))
    assert "harbor" in learned("export").stdout


@pytest.mark.parametrize("off_from", [20, 41])
def test_a_setting_turns_it_off(learned, off_from):
    for number in (20, 40, 41):
        if number == off_from:
            learned.configure(decay={"return_after_break": False})
        learned.run(day(number))
    assert "harbor" not in learned("export", code=None).stdout
    work(learned, 45)
    assert not holds(learned)


def test_what_the_owner_forgot_meanwhile_stays_away(learned):
    (entry,) = learned.json("list")
    learned.run(day(40))
    learned("forget", entry["id"])
    work(learned, 45)
    assert not holds(learned)
