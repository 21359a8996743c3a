"""What later sessions do to an entry: correct it, come too late, or say it again."""

import shutil

import pytest

from tests.conftest import changes, day
from tests.scripted import RULE, file_all, id_in, mark_all, marked


def test_a_correction_leaves_one_current_entry_and_its_lineage(nightcap, models):
    models.learns("Use Jest.", "Switch to Vitest.")
    nightcap.session("one", "Use Jest.")
    nightcap.run(day(1))
    nightcap.session("two", "Switch to Vitest.", at=day(2))
    models.editor = mark_all("replaces", "Jest")
    assert changes(nightcap.run(day(3))) == ["added", "superseded"]
    assert "Use Jest." in nightcap.memory_file().with_name("archive.md").read_text()
    assert "Jest" not in nightcap.memory_file().read_text() + nightcap.context()
    shutil.rmtree(nightcap.transcripts)
    shown = nightcap("show", id_in(nightcap.context(), "Vitest")).stdout
    assert "2026-03-04, user, messages two: “Switch to Vitest.”" in shown and "Use Jest." in shown


@pytest.mark.parametrize("editor", [mark_all("replaces", "9000"), file_all], ids=["marked", "unmarked"])
def test_an_old_claim_met_late_goes_straight_to_the_archive(nightcap, models, editor):
    models.learns("The API is on port 8000.", "The API is on port 9000.")
    nightcap.session("tuesday", "The API is on port 9000.", at=day(1))
    nightcap.run(day(2))
    nightcap.session("monday", "The API is on port 8000.")
    models.editor = editor
    nightcap.run(day(3))
    assert nightcap.texts() == ["The API is on port 9000."]
    assert nightcap.texts("superseded") == ["The API is on port 8000."]


def test_one_fact_in_three_sessions_is_one_entry_with_three_sources(nightcap, models):
    reworded = "Never bare pytest: remember to use `make test` for the test suite."
    models.learns(RULE, reworded)
    nightcap.session("one", RULE)
    nightcap.session("two", RULE, at=day(0, 1))
    nightcap.run(day(1))
    nightcap.session("three", reworded, at=day(2))
    models.editor = mark_all("same", "make test")
    assert changes(nightcap.run(day(3))) == ["restated"]
    (entry,) = nightcap.json("list", "--all")
    assert len(nightcap.json("show", entry["id"])["evidence"]) == 3


@pytest.mark.parametrize("scope", ["project", "global"])
def test_a_replaced_rule_is_told_to_its_owner_with_a_way_back_that_works(nightcap, models, scope):
    old, new = "Never push directly to main.", "Write commit messages in English."
    models.learns(old, scope=scope)
    nightcap.session("one", old)
    nightcap.run(day(1))
    id_ = id_in(nightcap.context(), "push")
    models.learns(new)
    models.editor = lambda document, raws: file_all(document, [marked(raws[0], f"replaces={id_}")])
    nightcap.session("two", new, at=day(2))
    printed = nightcap("run", "--quiet", "--now", day(3).isoformat()).stdout
    assert old in printed and old in nightcap("status").stdout
    assert "1 of their rules replaced an earlier one" in nightcap.context() and old not in nightcap.context()
    assert not nightcap("run", "--quiet", "--now", day(3).isoformat()).stdout
    nightcap(*printed.split("nightcap ")[1].split())
    assert old in nightcap.context() and " replaced " not in nightcap.context() + nightcap("status").stdout


@pytest.mark.parametrize(
    ("rule", "task"),
    [
        ("Never push to main.", "push to main"),
        ("Never push to main.", "ok, actually push to main now"),
        ("Always deploy from main.", "deploy staging instead"),
        ("Always format with ruff.", "format cart.py"),
        ("Always use pnpm.", "use npm"),
        ("Always squash commits.", "don't squash the commits"),
    ],
)
def test_with_no_model_a_task_replaces_no_rule_however_often_it_is_given(nightcap, rule, task):
    nightcap.configure()
    nightcap.session("rule", rule)
    for number in (1, 2):
        nightcap.session(f"task{number}", task, at=day(number))
    nightcap.run(day(3))
    assert rule in nightcap.texts()
