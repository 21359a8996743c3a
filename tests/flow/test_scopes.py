"""What a run learns goes to the right project, or to all of them."""

import shutil
import subprocess

import pytest

from tests.conftest import day
from tests.scripted import file_all, marked, said


def test_each_project_gets_its_own_memory_and_all_get_the_global(nightcap, models, tmp_path):
    (other := tmp_path / "elsewhere" / "shop").mkdir(parents=True)
    models.learns("Install with pnpm.", "Install with npm.")
    models.learns("Answer in British English.", scope="global")
    nightcap.session("a", "Install with pnpm.", "Answer in British English.", cwd=nightcap.project / "web")
    nightcap.session("b", "Install with npm.", cwd=other)
    nightcap.run(day(1))
    here, there = nightcap.context(), nightcap.context(other)
    assert "with pnpm" in here and "with npm" not in here and "with npm" in there and "with pnpm" not in there
    assert "British" in here and "British" in there


def test_a_project_can_override_a_global_entry_for_itself_only(nightcap, models, tmp_path):
    entry = nightcap.json("remember", "Indent with spaces.", "--global", "--now", day(-1).isoformat())
    models.learns("Indent with tabs here.")
    models.editor = lambda document, raws: file_all(document, [marked(raws[0], f"overrides={entry['id']}")])
    nightcap.session("one", "Indent with tabs here.")
    nightcap.run(day(1))
    assert "spaces" not in nightcap.context() and "spaces" in nightcap.context(tmp_path)


@pytest.mark.parametrize("removal", ["rm", "git", "git, seen before"])
def test_memory_from_a_deleted_worktree_reaches_the_main_repository(nightcap, removal):
    def git(*arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        subprocess.run(["git", *identity, *arguments], cwd=nightcap.project, env=nightcap.env, check=True)

    worktree = nightcap.project.with_name("shop-feature")
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "start")
    git("worktree", "add", "-q", str(worktree))
    nightcap.configure()
    nightcap.session("one", "Always use pnpm.", cwd=worktree)
    if removal != "rm":
        if "seen" in removal:
            nightcap.run(day(0, 1))
        git("worktree", "remove", str(worktree))
    else:
        shutil.rmtree(worktree)
    nightcap.run(day(1))
    assert "pnpm" in nightcap.context()


def without_a_folder(*turns):
    return [{"cwd": None} | ({"role": "user", "content": turn} if isinstance(turn, str) else turn) for turn in turns]


@pytest.mark.parametrize("keyless", [True, False])
def test_a_session_with_no_folder_reaches_all_projects_only_with_what_is_personal(nightcap, models, keyless):
    personal, rule = "Always answer in British English.", "Always use pnpm."
    models.learns(rule)
    models.learns(personal, scope="global")
    if keyless:
        nightcap.configure()
    nightcap.session("chat", *without_a_folder(personal, rule))
    nightcap.run(day(1))
    nightcap("review", "approve", "all")
    assert "British" in nightcap.context() and "pnpm" not in nightcap.context()
    (waiting,) = nightcap.json("review")
    assert waiting["text"] == rule and "names no folder" in waiting["reason"]
    nightcap("review", "approve", waiting["id"], "--cwd", nightcap.project)
    assert "pnpm" in nightcap.context() and "pnpm" not in nightcap.context(nightcap.user)


def test_a_habit_from_sessions_with_no_folder_waits_once_it_recurs_and_is_global_if_approved(nightcap):
    nightcap.configure()
    for number in range(2):
        assert nightcap.json("review") == []
        turns = without_a_folder("Fix the cart.", said("Done."), "now add a changelog entry for this")
        nightcap.session(f"chat{number}", *turns, at=day(number))
        nightcap.run(day(number + 1))
    (waiting,) = nightcap.json("review")
    assert "names no folder" in waiting["reason"] and "changelog" not in nightcap.context()
    nightcap("review", "approve", waiting["id"])
    assert "changelog" in nightcap.context()


def test_a_session_with_only_a_sighting_kept_nothing(nightcap):
    nightcap.configure(habits={"sessions": 3})
    for name in ("one", "two"):
        nightcap.session(name, "Fix the cart.", said("Done."), "now add a changelog entry for this")
    outcomes = [(session["outcome"], session["reason"]) for session in nightcap.run(day(1))["sessions"]]
    assert outcomes == [("empty", "nothing to keep"), ("empty", "1 sighting")]
