"""Warnings that a source teaches nothing, and the settings that they name."""

import shutil

from pipeline.agents.sources import discover
from pipeline.config import Config, Source
from pipeline.health.sources import check_sources
from pipeline.home.paths import Home
from tests.transcripts.test_files import CAPTURES, DEMO, said


def warnings(agent, path, **settings):
    config = Config(sources=(Source(type=agent, path=path),), **settings)
    return [f"{found.detail}. {found.fix}" for found in check_sources(Home(), config) if found.state != "ok"]


def test_switching_off_codexs_own_memory_is_warned_of_until_those_sessions_are_read(tmp_path):
    home = shutil.copytree(DEMO / "codex", tmp_path / "codex")
    assert warnings("codex", home) == []
    (home / "config.toml").write_text("[memories]\ngenerate_memories = false\n")
    (warning,) = warnings("codex", home)
    assert "generate_memories = false" in warning
    assert "read_opted_out = true" in warning
    assert warnings("codex", home, read_opted_out=True) == []


def test_mostly_headless_sessions_are_warned_of_with_the_front_end_to_trust():
    (warning,) = warnings("copilot", CAPTURES / "copilot")
    assert "2 of 3 sessions" in warning
    assert 'trust_headless = ["github/cli"]' in warning
    assert warnings("copilot", CAPTURES / "copilot", trust_headless=("github/cli",)) == []


def test_a_source_of_which_nothing_can_be_read_is_warned_of(tmp_path):
    (tmp_path / "opencode.db").write_text("not a database")
    assert "cannot read" in warnings("opencode", tmp_path)[0]


def test_the_setting_has_opted_out_sessions_read_again_with_their_prompts():
    before, after = (
        next(t for t in discover("codex", CAPTURES / "codex", on) if "b05c" in t.id) for on in (False, True)
    )
    assert before.stamp != after.stamp
    assert (before.read().opted_out, said(before.read())) == (True, [])
    assert after.read().skip is None
    assert said(after.read())
