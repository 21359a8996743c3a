import errno
import os
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.home.checkout import remote_key
from pipeline.home.paths import Home
from pipeline.home.project import branch_at, former_root, project_root, refusal, slug
from pipeline.home.projects import Projects
from pipeline.store import identities
from tests.conftest import day
from tests.home.repositories import SHOP, clone, git, repository

OTHER = "https://example.com/client/store.git"
with_and_without_a_remote = pytest.mark.parametrize("remote", [SHOP, None])


class Machine:
    def __init__(self, folder):
        self.home = Home(folder / "nightcap")

    def meet(self, folder, remote=None):
        root = project_root(str(folder))
        return identities.meet(self.home, [(root, remote)]).scope_of(root, remote)

    def hook(self, folder):
        """The scope that a hook finds, which must start no process."""
        with pytest.MonkeyPatch.context() as patch:
            patch.delattr(subprocess, "Popen")
            return Projects(self.home).scope_of(project_root(str(folder)))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize(
    "spellings",
    [
        [
            SHOP,
            "git@example.com:dev/shop.git",
            "ssh://git@Example.com:2222/dev/shop/",
            "https://me:p@ss/word@example.com/dev/Shop?token=secret",
            "git://example.com/dev/shop",
        ],
        ["git@ssh.dev.azure.com:v3/org/team/shop", "https://org@dev.azure.com/org/team/_git/shop"],
        ["/srv/git/shop.git", "file:///srv/git/shop.git/"],
    ],
)
def test_every_spelling_of_a_remote_gives_one_key(spellings):
    assert len(set(map(remote_key, spellings))) == 1


@given(st.text(), st.text())
def test_no_key_holds_a_password(user, password):
    assert remote_key(f"https://{user}:{password}@example.com/dev/shop.git") == "remote:example.com/dev/shop"


@with_and_without_a_remote
def test_a_clone_and_a_renamed_folder_are_the_same_project(machine, tmp_path, remote):
    scope = machine.meet(shop := repository(tmp_path / "shop", remote))
    assert machine.hook(clone(shop, tmp_path / "second", remote)) == scope
    renamed = shop.rename(tmp_path / "store")
    assert machine.hook(renamed) == scope
    assert machine.hook(shop / "src") == scope, "a session in the folder that is gone"
    git(tmp_path, "clone", renamed, "third")
    assert machine.hook(tmp_path / "third") == scope


@with_and_without_a_remote
def test_a_project_outlasts_a_new_remote_and_a_new_name_at_once(machine, tmp_path, remote):
    scope = machine.meet(shop := repository(tmp_path / "shop", remote))
    git(shop, "remote", "set-url" if remote else "add", "origin", OTHER)
    assert machine.hook(shop) == machine.hook(clone(shop, tmp_path / "second", OTHER)) == scope
    assert machine.hook(shop.rename(tmp_path / "store")) == scope


def test_repositories_that_share_a_name_or_a_template_stay_apart(machine, tmp_path):
    template = repository(tmp_path / "template")
    folders = [
        template,
        clone(template, tmp_path / "one/shop", SHOP),
        clone(template, tmp_path / "two/shop", OTHER),
        repository(tmp_path / "three/shop"),
    ]
    assert len(scopes := set(map(machine.meet, folders))) == 4
    shutil.rmtree(folders[1])
    assert machine.hook(clone(template, folders[1], "https://example.com/dev/blog.git")) not in scopes


def test_a_second_clone_that_is_pointed_at_another_repository_leaves_the_project(machine, tmp_path):
    scope = machine.meet(shop := repository(tmp_path / "shop", SHOP))
    second = clone(shop, tmp_path / "second", SHOP)
    assert machine.meet(second) == scope
    git(second, "remote", "set-url", "origin", "https://example.com/me/shop.git")
    assert machine.hook(second) == scope
    git(second, "remote", "set-url", "origin", OTHER)
    assert machine.hook(second) != scope


@with_and_without_a_remote
def test_another_repository_at_the_same_path_is_another_project(machine, tmp_path, remote):
    scope = machine.meet(shop := repository(tmp_path / "shop", remote))
    moved = shop.rename(tmp_path / "old")
    repository(shop, remote and OTHER, "Something else")
    assert machine.hook(shop) == machine.meet(shop) != scope
    assert Projects(machine.home).folder_of(scope) is None
    assert machine.meet(moved) == scope
    assert Projects(machine.home).folder_of(scope) == str(moved)
    if remote:
        assert machine.meet(shop, remote) == scope, "an earlier session at that path"


def test_a_folder_that_is_gone_is_known_by_the_remote_in_its_transcript(machine, tmp_path):
    scope = machine.meet(tmp_path / "gone", "git@example.com:dev/shop.git")
    assert machine.hook(repository(tmp_path / "shop", SHOP)) == scope


@pytest.mark.parametrize("bare", ["shop.git", "shop/.bare", "shop/.git"])
def test_the_worktrees_of_a_bare_repository_are_one_project_with_a_place_for_checks(machine, tmp_path, bare):
    git(tmp_path, "clone", "--bare", repository(tmp_path / "source"), bare)
    trees = [tmp_path / "shop/main", tmp_path / ".worktrees/next"]
    for tree in trees:
        git(tmp_path / bare, "worktree", "add", "-b", f"on-{tree.name}", tree)
    scope = machine.meet(trees[0])
    assert machine.hook(trees[1]) == scope
    assert Projects(machine.home).folder_of(scope) == str(trees[0])
    assert [branch_at(str(tree)) for tree in (*trees, tmp_path / "gone")] == ["on-main", "on-next", None]


def test_a_submodule_and_its_worktree_belong_to_the_repository_around_them(machine, tmp_path):
    shop = repository(tmp_path / "worktrees/shop", SHOP)
    git(shop, "submodule", "add", repository(tmp_path / "library"), "vendor/api")
    git(shop / "vendor/api", "worktree", "add", tmp_path / "api-next")
    scope = machine.meet(shop / "vendor/api", OTHER)
    assert machine.hook(shop) == machine.hook(tmp_path / "api-next") == scope == slug(str(shop))


def test_a_damaged_list_of_folders_is_made_again(machine, tmp_path):
    scope = machine.meet(shop := repository(tmp_path / "shop", SHOP))
    for damage in ("{", '{"folders": [3]}', "[]"):
        (machine.home.root / "folders.json").write_text(damage)
        assert machine.hook(shop) == machine.meet(shop) == scope


def test_a_folder_that_the_system_refuses_gives_a_warning_and_no_error(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(errno.EPERM, "Operation not permitted", path)

    assert refusal(str(tmp_path)) is None
    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", refuse)
        patch.setattr(os, "scandir", refuse)
        assert former_root(str(tmp_path / "gone"), []) == str(tmp_path / "gone")
        assert "Full Disk Access" in refusal(str(tmp_path))


@with_and_without_a_remote
def test_two_new_clones_in_one_run_get_one_memory(nightcap, tmp_path, remote):
    secret = remote and remote.replace("://", "://me:hunter2@")
    second = clone(repository(nightcap.project, secret), tmp_path / "second", remote)
    nightcap.configure()
    nightcap.session("one", "From now on, always use pnpm in this repo.")
    nightcap.session("two", "From now on, always deploy with fly in this repo.", cwd=second)
    nightcap.run(day(1))
    assert len({entry["scope"] for entry in nightcap.json("list")}) == 1
    assert "pnpm" in nightcap.context(second)
    assert "fly" in nightcap.context()
    assert not any(b"hunter2" in path.read_bytes() for path in nightcap.home.rglob("*") if path.is_file())


def test_a_project_from_before_identities_keeps_its_scope_and_gains_one(nightcap, tmp_path):
    nightcap.configure()
    scope = nightcap.json("remember", "Use pnpm.")["scope"]
    (nightcap.home / "folders.json").unlink(missing_ok=True)
    repository(nightcap.project, SHOP)
    assert "pnpm" in nightcap.context(clone(nightcap.project, tmp_path / "second", SHOP))
    nightcap.run(day(1))
    nightcap.project = nightcap.project.rename(tmp_path / "store")
    assert nightcap.json("remember", "Deploy with fly.")["scope"] == scope
    assert nightcap.json("link")[0]["folders"][-1] == str(nightcap.project)


@pytest.mark.parametrize("short_first", [False, True])
@pytest.mark.parametrize("alias", ["ex:", "ex/"])
def test_a_remote_written_with_an_alias_is_the_same_project(machine, tmp_path, monkeypatch, short_first, alias):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".gitconfig").write_text(f'[url "https://example.com/"]\n\tinsteadOf = {alias}\n')
    full = repository(tmp_path / "full", SHOP)
    short = clone(full, tmp_path / "short", f"{alias}dev/shop.git")
    first, second = map(machine.meet, (short, full) if short_first else (full, short))
    assert first == second == machine.hook(short) == machine.hook(full)
    assert machine.meet(clone(full, tmp_path / "other", f"{alias}client/store.git")) != first
