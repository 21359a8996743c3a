"""A timer's tick does nothing when nothing is due, and still notices all that a run would."""

import subprocess

import pytest

from tests.conftest import day, snapshot
from tests.server import Answer

RULE = "Always use pnpm in this repo."


def tick(nightcap, minutes, code=0):
    """Whether it did a whole run, which leaves a new note."""
    note = nightcap.home / "tick.json"
    before = note.exists() and note.read_bytes()
    done = nightcap("run", "--quiet", "--now", day(1, minutes / 60).isoformat(), code=code)
    return note.read_bytes() != before, done.stdout + done.stderr


@pytest.fixture
def settled(nightcap):
    nightcap.configure()
    nightcap.session("first", RULE)
    tick(nightcap, 0)
    return nightcap


def test_a_tick_with_nothing_due_loads_no_library_and_writes_nothing(settled):
    before, settled.real_process = snapshot(settled.home), True
    done = settled("run", "--quiet", "--now", day(1, 0.1).isoformat(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert not any(name in done.stderr for name in ("typer", "pydantic", "duckdb", "msgspec", "pathlib"))
    assert snapshot(settled.home) == before and not done.stdout


def test_a_session_is_read_at_the_first_tick_after_it_is_idle(settled):
    (settled.transcripts / "new").mkdir()
    settled.session("new/second", "Never push to main.", at=day(1, 2 / 60))
    assert [tick(settled, minutes)[0] for minutes in (5, 10, 30, 35)] == [True, False, False, True]
    assert "Never push to main." in settled.texts()


def test_a_hand_edit_a_new_config_and_a_deleted_memory_are_noticed_at_once(settled):
    settled.memory_file().write_text(settled.memory_file().read_text() + "- Sign tags.\n")
    assert tick(settled, 5)[0] and "Sign tags." in settled.context()
    settled.configure(summary={"max_tokens": 900})
    assert tick(settled, 10)[0] and not tick(settled, 15)[0]
    (settled.home / "memory").rename(settled.home.parent / "elsewhere")
    assert tick(settled, 20)[0] and "was deleted" in settled.home.joinpath("run.log").read_text()


def test_an_entry_is_dropped_at_the_first_tick_after_its_thirty_days(settled):
    month = 30 * 24 * 60
    assert tick(settled, month - 5) == (True, "") and RULE in tick(settled, month + 1)[1]


def test_ticks_beside_a_session_at_work_add_nothing_to_the_log(settled):
    for minutes in range(5, 40, 5):
        settled.session("busy", "go on", at=day(1, (minutes - 1) / 60))
        tick(settled, minutes)
    assert settled.home.joinpath("run.log").read_text().count("== ") == 2


def test_a_failing_provider_is_not_tried_at_each_tick_but_at_once_after_a_change(nightcap, models):
    models.extract = lambda seen: Answer(status=401)
    nightcap.session("first", RULE)
    assert tick(nightcap, 0, code=1)[1]
    for minutes in (5, 10, 40):
        nightcap.session(f"more{minutes}", RULE)
        assert tick(nightcap, minutes, code=1) == (False, "")
    assert len(models.requests) == 1
    models.extract = None
    models.use(max_age_days=100)
    assert tick(nightcap, 41)[0] and len(models.requests) == 5


def test_ticks_reach_the_remote_only_with_news_or_after_a_rest(settled, tmp_path):
    remote = tmp_path / "hub.git"
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True, env=settled.env)
    settled("sync", remote, "--now", day(1).isoformat())

    def synced_at(minutes):
        settled.session("busy", "go on", at=day(1, (minutes - 1) / 60))
        tick(settled, minutes)
        return settled.json("status")["sync"]["last_success"].startswith(day(1, minutes / 60).isoformat()[:16])

    assert [synced_at(minutes) for minutes in (5, 10, 45, 50, 55)] == [True, False, False, True, False]
    settled("remember", "Sign tags.")
    assert synced_at(60)
