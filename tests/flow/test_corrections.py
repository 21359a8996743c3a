"""What later sessions do to an entry: correct it, come too late, or say it again."""

import shutil

import pytest

from tests.conftest import changes, day
from tests.scripted import RULE, file_all, id_in, mark_all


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
    reworded = "Never bare pytest for tests: it is `make test`."
    models.learns(RULE, reworded)
    nightcap.session("one", RULE)
    nightcap.session("two", RULE, at=day(0, 1))
    nightcap.run(day(1))
    nightcap.session("three", reworded, at=day(2))
    models.editor = mark_all("same", "make test")
    assert changes(nightcap.run(day(3))) == ["restated"]
    (entry,) = nightcap.json("list", "--all")
    assert len(nightcap.json("show", entry["id"])["evidence"]) == 3
