"""What a run learns goes to the right project, or to all of them."""

import shutil
import subprocess

import pytest

from tests.conftest import day
from tests.scripted import file_all, marked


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
