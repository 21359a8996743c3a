"""Records written under a wrong clock."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.transcripts.clock import as_of
from tests.conftest import START
from tests.transcripts.test_files import read, write


def dated(tmp_path, days):
    """A session in which the person and the agent take turns, on these days."""
    times = [START + timedelta(days=day, seconds=n) for n, day in enumerate(days)]
    rows = [{"role": ("user", "assistant")[n % 2], "content": "a", "timestamp": str(at)} for n, at in enumerate(times)]
    return read(write(tmp_path / "a.jsonl", *rows))


def days_of(session):
    return [(turn.at - START).days for turn in session.turns]


@pytest.mark.parametrize("wrong", [-9000, 30_000])
@pytest.mark.parametrize("position", range(4))
def test_one_wrong_record_takes_the_day_of_its_own_exchange(tmp_path, position, wrong):
    days = [0, 0, 10, 10]
    session = dated(tmp_path, [wrong if n == position else day for n, day in enumerate(days)])
    assert days_of(session) == days
    assert "cannot be right" in session.warnings[0]


def test_a_session_dated_wholly_in_the_far_future_takes_its_files_time(tmp_path):
    session = dated(tmp_path, [30_000])
    assert session.turns[0].at.timestamp() == pytest.approx((tmp_path / "a.jsonl").stat().st_mtime)


def test_a_last_record_some_weeks_ahead_of_the_run_does_not_hold_the_session_back(tmp_path):
    session = dated(tmp_path, [0, 0, 0, 40])
    assert days_of(as_of(session, START + timedelta(days=2))) == [0, 0, 0, 0]
    assert as_of(session, START + timedelta(days=41)) == session


@given(st.lists(st.integers(-2000, 0), min_size=1, max_size=5))
def test_a_session_taken_up_again_after_any_pause_keeps_its_times(tmp_path, starts):
    days = sorted(starts * 2)
    assert days_of(dated(tmp_path, days)) == days
