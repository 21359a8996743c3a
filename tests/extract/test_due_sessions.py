"""Which sessions a run reads, and which of their turns."""

import pytest

from tests.conftest import ROOT, changes, day, outcomes
from tests.scripted import said


@pytest.mark.parametrize(("settings", "hours"), [({}, 0.5), ({"idle_hours": 6}, 6)])
def test_a_session_is_due_once_it_is_idle_and_then_sends_only_what_is_new(nightcap, models, settings, hours):
    models.use(**settings)
    nightcap.session("long", "first question", said("a"), "second question", said("b"))
    assert "not idle" in nightcap.run(day(0, hours - 0.1))["sessions"][0]["reason"]
    assert outcomes(nightcap.run(day(0, hours + 0.1))) == {"long": "empty"}
    nightcap.session("long", "third question", at=day(1))
    nightcap.run(day(2))
    assert "[user] third question" in models.requests[1].text
    assert "first question" not in models.requests[1].text


def test_each_session_passed_over_has_a_reason_and_can_be_run_by_hand(nightcap, models, tmp_path):
    models.use(exclude={"sessions": ["priv*"], "projects": [str(tmp_path / "client")]})
    nightcap.session("private", "hello")
    nightcap.session("theirs", "hello", cwd=tmp_path / "client" / "api")
    nightcap.session("ancient", "hello", at=day(-200))
    reasons = {s["id"]: s["reason"] for s in nightcap.run(day(1))["sessions"]}
    assert reasons == {
        "private": "excluded by config",
        "theirs": "excluded by config",
        "ancient": "older than max_age_days (90)",
    }
    assert not models.requests
    assert outcomes(nightcap.run(day(1), "--session", "ancient"))["ancient"] == "empty"
    assert "No session has the id" in nightcap("run", "--session", "nonesuch", code=2).stderr


def test_a_real_model_reads_again_what_only_the_builtin_rules_have_read(nightcap, models):
    nightcap.configure()
    nightcap.session("one", "Always use pnpm.", "The staging box is called kestrel.")
    assert "nightcap init" in nightcap("run", "--now", day(1).isoformat()).stdout
    models.use()
    models.learns("Always use pnpm.", "The staging box is called kestrel.")
    assert changes(nightcap.run(day(2))) == ["added"]
    assert len(nightcap.texts()) == 2


def test_a_damaged_file_costs_that_file_and_fails_one_run(nightcap):
    nightcap.configure()
    nightcap.session("good", "Always use pnpm.")
    (nightcap.transcripts / "bad.jsonl").write_bytes(bytes(range(256)) * 40)
    assert outcomes(nightcap.run(day(1), code=1)) == {"good": "extracted", "bad": "failed"}
    assert outcomes(nightcap.run(day(2))) == {"good": "skipped", "bad": "skipped"}


def test_a_fork_sends_no_copied_turn_again(nightcap, models):
    models.use(sources=[{"type": "claude", "path": str(ROOT / "fixtures/captures/claude")}], max_age_days=99999)
    nightcap("run", "--now", "2030-01-01")
    assert sum(seen.text.count("[user] Use make test here, never bare pytest") for seen in models.requests) == 1
