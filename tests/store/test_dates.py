"""A date in the future beats nothing that is typed afterwards."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.memory.entry import Entry, Evidence
from pipeline.store.repair import redated

OLD, NEW = (f"From now on, the dev server runs on port {port}." for port in (8000, 9000))


@pytest.mark.parametrize("how", ["remember", "a run under the wrong clock", "a transcript alone"])
def test_a_correction_replaces_a_rule_that_was_dated_ahead(nightcap, how):
    nightcap.configure()
    now = datetime.now(UTC)
    ahead = now + timedelta(days=20)
    if how == "remember":
        nightcap("remember", OLD, "--now", ahead.isoformat())
    else:
        nightcap.session("first", OLD, at=ahead)
    if how == "a run under the wrong clock":
        nightcap.run(ahead + timedelta(days=1))
    nightcap.session("second", NEW, at=now - timedelta(hours=7))
    warnings = nightcap.json("run")["warnings"]
    assert any("Check the clock" in warning for warning in warnings) == (how != "a transcript alone")
    nightcap.run(ahead + timedelta(days=2))
    assert (nightcap.texts(), nightcap.texts("superseded")) == ([NEW], [OLD])


@given(st.lists(st.integers(-9000, 9000).filter(bool), min_size=1, max_size=6, unique=True), st.integers(0, 9000))
def test_only_what_is_ahead_of_the_real_time_moves_and_it_keeps_its_order(hours, behind):
    present = datetime.now(UTC)
    now = present - timedelta(hours=behind)
    times = {str(n): present + timedelta(hours=n) for n in sorted(hours)}
    entries = {n: Entry(n, "shop", "x", "stated", at, (Evidence("x", "user", at, "s"),)) for n, at in times.items()}
    mended = redated(entries, now)
    assert list(mended) == [n for n, at in times.items() if at > present]
    dates = [entry.last_said for entry in mended.values()]
    assert dates == sorted(set(dates)) and all(at < now for at in dates)
    assert redated(entries | mended, now) == {}
