"""`undo` takes back what it says, or says what it could not."""

import re

import pytest

from pipeline.app import App
from pipeline.home.paths import Home
from pipeline.store import identities
from tests.conftest import changes, day, snapshot
from tests.owner.conftest import PNPM, PORT, last_change, rewrite


def test_undo_is_byte_exact_goes_further_back_and_holds_through_the_next_run(nightcap, ids):
    def markdown():
        return {path: data for path, data in snapshot(nightcap.home / "memory").items() if path.suffix == ".md"}

    before = markdown()
    nightcap.session("second", PORT.replace("8000", "9000"), "Never push to main.", at=day(2))
    nightcap.run(day(3))
    assert "superseded" in nightcap("log").stdout
    nightcap("undo")
    assert markdown() == before
    nightcap.run(day(4))
    assert markdown() == before
    nightcap("undo")
    assert nightcap.texts() == []
    assert "Nothing to undo" in nightcap("undo", code=2).stderr


def test_undo_keeps_a_later_hand_edit(nightcap, ids):
    with nightcap.memory_file().open("a") as file:
        file.write("- Mine.\n")
    nightcap("undo", nightcap.json("log")[0]["id"])
    assert nightcap.texts() == ["Mine."]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: re.sub(r".*pnpm.*\n", "", text),
        lambda text: text.replace("8000", "8001") + "\n## Mine\n- Mine.\n",
        lambda text: text + "\nSome prose.\n",
        lambda text: text.replace("## ", "## My "),
    ],
    ids=["deleted", "changed", "prose", "heading"],
)
def test_undo_after_a_hand_edit_takes_back_that_edit(nightcap, ids, edit):
    path = nightcap.memory_file()
    path.write_text(edit(before := path.read_text()))
    assert "(hand edit," in nightcap("undo").stdout
    assert path.read_text() == before and nightcap.texts() == [PNPM, PORT]


def test_undo_passes_over_a_commit_that_only_followed_new_settings(nightcap, ids):
    nightcap("forget", ids[PNPM])
    nightcap.configure(summary={"max_tokens": 900})
    assert changes(nightcap.json("undo")) == ["restored"]


def test_a_named_change_is_undone_although_its_entry_was_pinned_and_moved_since(nightcap, ids):
    id_ = nightcap.json("remember", "Deploy with fly.")["id"]
    change = last_change(nightcap)
    nightcap("pin", id_)
    nightcap("move", id_, "--global")
    nightcap("undo", change)
    assert nightcap.texts() == [PNPM, PORT]
    assert "still stands" in nightcap("undo", change, code=2).stderr
    assert "No change has the id" in nightcap("undo", "HEAD", code=2).stderr


def test_what_was_corrected_again_is_named_and_no_rule_is_doubled(nightcap, ids):
    first = last_change(nightcap)
    second = nightcap.json("edit", ids[PORT], "Use port 9000.")["id"]
    change = last_change(nightcap)
    third = nightcap.json("edit", second, "Use port 7000.")["id"]
    assert f"{third} has since replaced it" in nightcap("undo", change, code=1).stderr
    assert [kept["id"] for kept in nightcap.json("undo", first)["kept"]] == [ids[PORT]]
    assert nightcap.texts() == ["Use port 7000."]


def test_an_undo_can_be_undone_and_then_its_target_stands_again(nightcap, ids):
    nightcap("forget", ids[PNPM])
    nightcap("undo")
    nightcap("undo", last_change(nightcap))
    assert nightcap.texts() == [PORT]
    assert "(forget," in nightcap("undo").stdout and nightcap.texts() == [PNPM, PORT]


def test_merges_splits_and_moves_are_taken_back_in_turn(nightcap, ids):
    before = nightcap.json("list"), nightcap.memory_file().read_text()
    merged = rewrite(nightcap, ids.values(), "Use pnpm, and port 8000.")
    parts = rewrite(nightcap, merged, "Use pnpm.", "Use port 8000.")
    nightcap("move", parts[0], "--global")
    for _ in range(3):
        assert nightcap.json("undo")["kept"] == []
    assert (nightcap.json("list"), nightcap.memory_file().read_text()) == before
    assert nightcap.json("pin", ids[PNPM])["text"] == PNPM


def test_a_merge_of_two_projects_is_taken_back(nightcap, ids, tmp_path):
    (blog := tmp_path / "blog").mkdir()
    gone = nightcap.json("remember", "Write in French.", "--cwd", blog)["scope"]
    before = nightcap.json("list")
    with App(Home(nightcap.home), clock=day(2)).editing("link") as (stored, _):
        kept = stored.find(ids[PNPM]).scope
        stored.scopes[kept] = identities.merged(stored.scopes[kept], stored.scopes.pop(gone))
    assert "French" in nightcap.context() and not (nightcap.home / "memory/projects" / gone).exists()
    nightcap("undo")
    assert nightcap.json("list") == before
    assert "French" in nightcap.context(blog) and "French" not in nightcap.context()
