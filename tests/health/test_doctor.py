"""`nightcap doctor` finds each broken link and names its fix."""

import shutil

import pytest

from tests.conftest import day
from tests.schedule.test_schedule import add_schedulers
from tests.server import Answer, ScriptedServer


@pytest.fixture
def healthy(nightcap):
    add_schedulers(nightcap)
    nightcap.configure()
    nightcap.session("one", "From now on, always run the tests with `make test`.")
    nightcap("connect", "claude", "--yes")
    nightcap("schedule", "cron")
    nightcap.run(day(1))
    return nightcap


def broken(nightcap, *flags, at=1):
    done = nightcap.json("doctor", "--now", day(at).isoformat(), *flags, code=None)
    assert all(check["fix"] for check in done["checks"] if check["state"] != "ok")
    return {
        check["check"]: f"{check['detail']} {check['fix']}" for check in done["checks"] if check["state"] == "broken"
    }


def test_it_exits_1_only_when_something_is_broken(healthy):
    healthy("doctor", "--now", day(1).isoformat())
    (healthy.user / ".claude/settings.json").write_text("{}")
    assert "Fix: Run `nightcap connect claude`" in healthy("doctor", "--now", day(1).isoformat(), code=1).stdout


def test_one_fault_does_not_hide_the_others(healthy):
    shutil.rmtree(healthy.transcripts)
    healthy.run(day(1), code=1)
    (healthy.user / "table").write_text("# " + (healthy.user / "table").read_text())
    (healthy.home / "connections.json").write_text("{")
    assert broken(healthy).keys() == {"sources", "last run", "schedule", "hooks"}


def test_a_timer_that_does_not_fire_and_citations_that_do_not_come_are_noticed(healthy):
    assert broken(healthy, at=26).keys() == {"last run", "citations"}
    (entry,) = healthy.json("list")
    healthy.session("two", "Test it.", {"role": "assistant", "content": f"Done [{entry['id']}]."}, at=day(25))
    healthy.run(day(26))
    assert broken(healthy, at=26) == {}


def test_the_hourly_timer_of_an_earlier_release_is_named_and_is_no_fault(healthy):
    table = healthy.user / "table"
    assert "old hourly" not in healthy("doctor", "--now", day(1).isoformat()).stdout
    table.write_text("17 " + table.read_text().partition(" ")[2])
    assert "old hourly" in healthy("doctor", "--now", day(1).isoformat()).stdout


def test_hooks_that_are_not_approved_are_noticed(healthy):
    healthy("connect", "codex", "--yes")
    assert ["not approved" in text for text in broken(healthy).values()] == [True]
    place = f"{healthy.user}/.codex/hooks.json:session_start:0:0"
    (healthy.user / ".codex/config.toml").write_text(f'[hooks.state."{place}"]\ntrusted_hash = "sha256:0"\n')
    assert "the start hook is changed since approval" in healthy("doctor", code=1).stdout


def test_a_failing_hook_lets_the_session_start_and_is_reported_until_it_is_mended(healthy):
    summary = healthy.memory_file().with_name("summary.jsonl")
    summary.write_text("{")
    done = healthy("context", "--hook", "claude")
    assert done.stdout + done.stderr == ""
    healthy.project = healthy.user
    assert str(summary) in broken(healthy)["claude"]
    assert "claude" in broken(healthy)
    summary.unlink()
    healthy.run(day(1))
    assert broken(healthy) == {}
    assert summary.exists()


def test_a_program_that_was_moved_is_noticed_and_the_fix_works(healthy, tmp_path):
    usual, healthy.command = healthy.command, [shutil.copy(healthy.command[0], tmp_path / "nightcap")]
    for expected in ({"claude", "schedule"}, set()):
        healthy("connect", "--yes")
        healthy("schedule")
        healthy.command = usual
        (tmp_path / "nightcap").unlink(missing_ok=True)
        assert broken(healthy).keys() == expected


def test_the_model_is_tried_unless_the_call_is_declined(healthy):
    with ScriptedServer(lambda seen: Answer(status=401)) as server:
        healthy.configure(extract={"model": "openai/small", "api_base": server.url})
        assert broken(healthy, "--no-call") == {}
        assert server.requests == []
        assert "refused" in broken(healthy)["model"]
        server.script = lambda seen: '{"memories": []}'
        assert broken(healthy) == {}


def test_a_home_that_was_moved_is_noticed_and_the_fix_leaves_nothing_stale(healthy, tmp_path):
    healthy.env["NIGHTCAP_HOME"] = str(healthy.home.rename(tmp_path / "moved"))
    assert broken(healthy).keys() == {"claude", "schedule"}
    healthy("connect", "--yes")
    healthy("schedule")
    assert broken(healthy) == {}
    assert (
        ".nightcap" not in (healthy.user / "table").read_text() + (healthy.user / ".claude/settings.json").read_text()
    )
