import pytest

from tests.conftest import day
from tests.home.repositories import SHOP, clone, repository

FORK = "https://example.com/me/fork.git"


@pytest.fixture
def fork(nightcap, tmp_path):
    nightcap.configure()
    return clone(repository(nightcap.project, SHOP), tmp_path / "fork", FORK)


def test_linked_projects_share_entries_prose_and_clones_until_it_is_undone(nightcap, fork, tmp_path):
    for text, folder in (("Use pnpm.", nightcap.project), ("Use pnpm.", fork), ("Deploy with fly.", fork)):
        nightcap("remember", text, cwd=folder)
    (file,) = nightcap.home.glob("memory/projects/fork-*/MEMORY.md")
    file.write_text(file.read_text() + "\nAsk Support before a release.\n")
    nightcap("link", nightcap.project, cwd=fork)
    assert nightcap.texts() == ["Deploy with fly.", "Use pnpm."]
    assert "Ask Support" in nightcap.memory_file().read_text()
    assert not file.exists()
    assert nightcap.context() == nightcap.context(fork) == nightcap.context(clone(fork, tmp_path / "again", FORK))
    nightcap("undo")
    assert "fly" not in nightcap.context()
    assert "fly" in nightcap.context(fork)
    assert "pnpm" in nightcap.context(fork)


def test_a_folder_without_memory_or_git_can_be_linked(nightcap, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    scope = nightcap.json("remember", "Use pnpm.")["scope"]
    nightcap("link", scope, notes)
    assert "pnpm" in nightcap.context(notes)
    assert nightcap.json("remember", "Deploy with fly.", cwd=notes)["scope"] == scope
    assert "neither a folder nor a project" in nightcap("link", "nowhere", code=2).stderr


@pytest.mark.parametrize("remote", [SHOP, FORK])
def test_a_folder_that_is_set_apart_takes_what_was_learned_in_it(nightcap, tmp_path, remote):
    nightcap.configure()
    second = clone(repository(nightcap.project, SHOP), tmp_path / "second", remote)
    nightcap("remember", "Use pnpm.")
    nightcap("link", nightcap.project, second)
    nightcap.session("s", "From now on, always deploy with fly in this repo.", cwd=second)
    nightcap.run(day(1))
    assert "fly" in nightcap.context()
    nightcap("link", "--apart", cwd=second)
    nightcap.run(day(2))
    third = clone(second, tmp_path / "third", remote)
    found = [("pnpm" in text, "fly" in text) for text in map(nightcap.context, (nightcap.project, second, third))]
    assert found == [(True, False), (False, True), (remote == SHOP, remote == FORK)]
    nightcap("undo")
    assert "fly" in nightcap.context() == nightcap.context(second) == nightcap.context(third)
