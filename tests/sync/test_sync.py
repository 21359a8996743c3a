"""`nightcap sync`, with local bare repositories as remotes."""

import json
import random
import shutil

import pytest

from pipeline.errors import NightcapError
from pipeline.home.paths import Home
from pipeline.store.memory import Store
from pipeline.sync import remote, state
from tests.conftest import Nightcap, day, snapshot
from tests.home.repositories import SHOP, clone, git, repository
from tests.owner.conftest import holders, rewrite

SECRET = "Bill the client Zorblatt in euros."


@pytest.fixture
def hub(tmp_path):
    git(tmp_path, "init", "--bare", "--template=", "hub.git")
    return tmp_path / "hub.git"


@pytest.fixture
def machine(tmp_path):
    def make(name, url=SHOP):
        nightcap = Nightcap(tmp_path / name)
        repository(nightcap.project, url)
        nightcap.configure()
        return nightcap

    return make


def everything_in(folder):
    return git(folder, "cat-file", "--batch-all-objects", "--batch", text=False)


def commit_to(hub, files):
    work = clone(hub, hub.with_name("work"), str(hub))
    for name, change in files.items():
        (work / name).write_text(change((work / name).read_text() if (work / name).exists() else ""))
    git(work, "add", ".")
    git(work, "commit", "-m", "By hand")
    git(work, "push", "origin", "HEAD")


def test_runs_sync_once_it_is_set_up_and_warn_while_offline(machine, hub):
    laptop, desktop = machine("laptop"), machine("desktop", "git@example.com:dev/shop")
    assert "quotes" in laptop("sync", hub).stderr
    desktop("sync", hub)
    laptop.session("s", "Good morning. From now on, always use pnpm in this repo.")
    laptop.run(day(1))
    assert [change["change"] for change in desktop.run(day(1))["changes"]] == ["added"]
    assert "pnpm" in desktop.context()
    assert not any(word in everything_in(hub) for word in (b"Good morning", bytes(laptop.project)))
    hub.rename(away := hub.with_name("away"))
    desktop("remember", "Deploy with fly.")
    assert "not synced" in desktop.run(day(2))["warnings"][0]
    known = state.load(Home(desktop.home))
    assert (known.last_success, "Could not read" in known.error) == (day(1), True)
    away.rename(hub)
    desktop("sync", "--stop")
    desktop.run(day(3))
    assert b"fly" not in everything_in(hub)
    assert desktop.json("sync", hub)["sent"] == 1


def test_a_purge_reaches_the_remote_and_the_other_machine_with_their_histories(machine, hub):
    laptop, desktop = machine("laptop"), machine("desktop")
    id_ = laptop.json("remember", "The client is called Zanzibar Holdings.")["id"]
    laptop("remember", "Use pnpm.")
    for home in (laptop, desktop):
        home("sync", hub)
    desktop("pin", id_)
    laptop("forget", id_, "--purge")
    assert b"Zanzibar" not in b"".join(snapshot(laptop.home).values())
    for home in (desktop, laptop, desktop):
        home("sync")
    for home in (laptop, desktop):
        assert home.texts() == ["Use pnpm."]
        assert b"Zanzibar" not in everything_in(home.home / "memory") + b"".join(snapshot(home.home).values())
    git(hub, "gc", "--prune=now")
    assert b"Zanzibar" not in everything_in(hub)


def test_a_remote_that_keeps_its_history_gets_the_tombstone_and_the_owner_a_warning(nightcap, hub):
    git(hub, "config", "receive.denyNonFastForwards", "true")
    id_ = nightcap.json("remember", "The client is called Zanzibar Holdings.")["id"]
    nightcap("sync", hub)
    nightcap("forget", id_, "--purge")
    assert "still hold what was purged" in nightcap("sync").stderr
    assert "Zanzibar" not in git(hub, "show", "HEAD:entries.jsonl")
    assert "still hold what was purged" in nightcap("status").stderr
    git(hub, "config", "receive.denyNonFastForwards", "false")
    assert nightcap("sync").stderr == nightcap("status").stderr == ""
    assert "Zanzibar" not in git(hub, "log", "--all", "--patch")
    head = git(hub, "rev-parse", "HEAD")
    nightcap("remember", "Use pnpm.")
    nightcap("sync")
    assert git(hub, "rev-parse", "HEAD~") == head, "it is replaced only once"


def test_other_refs_that_keep_purged_words_are_named_until_they_are_gone(nightcap, hub):
    id_ = nightcap.json("remember", SECRET)["id"]
    nightcap("sync", hub)
    git(hub, "tag", "-a", "-m", "Mine", "backup")
    git(hub, "update-ref", "refs/pull/1/head", "HEAD")
    nightcap("forget", id_, "--purge")
    assert "under refs/pull/1/head, refs/tags/backup." in nightcap("sync").stderr
    git(hub, "update-ref", "-d", "refs/pull/1/head")
    git(hub, "tag", "later")
    nightcap("remember", "Use pnpm.")
    assert "under refs/tags/backup." in nightcap("sync").stderr
    assert "refs/tags/backup" in nightcap("doctor", code=None).stdout
    git(hub, "tag", "-d", "backup")
    assert nightcap("sync").stderr == ""


def test_a_purge_that_an_earlier_release_left_on_the_remote_is_finished(nightcap, hub):
    git(hub, "config", "receive.denyNonFastForwards", "true")
    id_ = nightcap.json("remember", SECRET)["id"]
    nightcap("sync", hub)
    nightcap("forget", id_, "--purge")
    nightcap("sync")
    known = json.loads((path := nightcap.home / "sync.json").read_text())
    path.write_text(json.dumps({name: known[name] for name in ("remote", "last_success", "error", "base", "version")}))
    git(hub, "config", "receive.denyNonFastForwards", "false")
    nightcap("sync")
    assert "Zorblatt" not in git(hub, "log", "--all", "--patch")


def test_a_refusal_is_told_in_the_servers_words(nightcap, hub):
    (hook := hub / "hooks/pre-receive").parent.mkdir()
    hook.write_text("#!/bin/sh\nprintf '\\n=====\\nWARNING: old key\\nYour quota is spent.\\n\\n'\nexit 1\n")
    hook.chmod(0o700)
    nightcap("remember", "Use pnpm.")
    assert f"{hub}: remote: Your quota is spent; ! [remote rejected]" in nightcap("sync", hub, code=1).stderr


def test_an_empty_remote_may_use_sha256(machine, tmp_path):
    git(tmp_path, "init", "--bare", "--template=", "--object-format=sha256", hub := tmp_path / "hub.git")
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop("remember", "Use pnpm.")
    desktop("remember", "Deploy with fly.")
    for home in (laptop, desktop, laptop):
        home("sync", hub)
    assert laptop.texts() == desktop.texts() == ["Deploy with fly.", "Use pnpm."]


@pytest.mark.parametrize(("how", "purger_first"), [("by hand", True), ("merged", True), ("merged", False)])
def test_a_purge_erases_a_wording_made_elsewhere_from_every_history(machine, hub, how, purger_first):
    laptop, desktop = machine("laptop"), machine("desktop")
    ids = [laptop.json("remember", text)["id"] for text in (SECRET, "Use pnpm.")]
    for home in (laptop, desktop):
        home("sync", hub)
    if how == "merged":
        rewrite(desktop, ids, "Zorblatt pays in euros; use pnpm.")
    else:
        (path := desktop.memory_file()).write_text(path.read_text().replace("in euros", "monthly"))
    laptop("forget", ids[0], "--purge")
    for home in (laptop, desktop, laptop) if purger_first else (desktop, laptop, desktop):
        home("sync")
    for home in (laptop, desktop):
        assert (home.texts(), holders(home, "Zorblatt")) == (["Use pnpm."], [])
    assert "Zorblatt" not in git(hub, "log", "--all", "--patch")


@pytest.mark.parametrize("has_memory", [False, True])
def test_a_project_keeps_its_memory_where_its_new_remote_is_seen_first(machine, hub, has_memory):
    renamed = "https://example.com/acme/store.git"
    laptop, desktop = machine("laptop"), machine("desktop", renamed)
    laptop("remember", "Use pnpm.")
    desktop.session("s", *["Always use pnpm.", "Always deploy with fly."] if has_memory else ["Good morning."])
    desktop.run(day(1))
    for home in (laptop, desktop, laptop):
        home("sync", hub)
    git(laptop.project, "remote", "set-url", "origin", renamed)
    for home in (laptop, desktop, laptop):
        home("sync")
    for home in (laptop, desktop):
        assert (home.context().count("pnpm"), "fly" in home.context()) == (1, has_memory)


def test_a_project_keeps_its_memory_when_only_the_second_machine_renames_its_remote(machine, hub):
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop("remember", "Use pnpm.")
    for home in (laptop, desktop):
        home("sync", hub)
    git(desktop.project, "remote", "set-url", "origin", "https://example.com/acme/store.git")
    assert "pnpm" in desktop.context()


def test_a_deleted_memory_comes_back_and_takes_nothing_from_the_remote(nightcap, hub):
    nightcap("remember", "Use pnpm.")
    (path := nightcap.memory_file()).write_text(path.read_text() + "\nAsk Support before a release.\n")
    nightcap("sync", hub)
    shutil.rmtree(nightcap.home / "memory")
    assert "was deleted" in nightcap("remember", "Deploy with fly.").stderr + nightcap("list").stderr
    nightcap.configure()
    assert "has its entries again" in nightcap.run(day(1))["warnings"][0]
    assert nightcap.texts() == ["Deploy with fly.", "Use pnpm."]
    assert "Ask Support" in path.read_text()
    assert nightcap("list").stderr == ""


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ({"nightcap.json": lambda _: '{"format": 99}'}, "newer Nightcap"),
        ({"entries.jsonl": lambda text: text[:-30]}, "damaged"),
        ({"entries.jsonl": lambda text: text.replace("stated", "shouted")}, "damaged"),
        (dict.fromkeys(("entries.jsonl", "projects.jsonl"), lambda text: text.replace("shop-", "../../x-")), "damaged"),
    ],
)
def test_a_bad_remote_is_refused_and_nothing_changes(nightcap, hub, files, told):
    nightcap("remember", "Use pnpm.")
    nightcap("sync", hub)
    commit_to(hub, files)
    before = snapshot(nightcap.home / "memory"), snapshot(hub)
    done = nightcap("sync", code=None)
    assert (bool(done.returncode), told in done.stderr) == (True, True)
    assert (snapshot(nightcap.home / "memory"), snapshot(hub)) == before


def test_a_foreign_remote_or_one_with_a_password_is_not_even_remembered(nightcap, hub):
    commit_to(hub, {"README.md": lambda _: "Another project"})
    assert "something other than" in nightcap("sync", hub, code=2).stderr
    assert "credential helper" in nightcap("sync", "https://me:hunter2@localhost/memory.git", code=2).stderr
    assert "no remote yet" in nightcap("sync", code=2).stderr


def test_git_cannot_ask_for_a_password_and_is_not_waited_for(tmp_path, monkeypatch):
    script = tmp_path / "ssh"
    script.write_text(
        '#!/bin/sh\n(: </dev/tty) 2>/dev/null || echo "no terminal, $SSH_ASKPASS_REQUIRE" >&2\nexit 255\n'
    )
    script.chmod(0o700)
    monkeypatch.setenv("GIT_SSH", str(script))
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    (folder := tmp_path / "clone").mkdir()
    with pytest.raises(NightcapError, match="no terminal, never"):
        remote.Clone("localhost:memory.git", folder, may_ask=False).fetch(())
    script.write_text("#!/bin/sh\necho 'Warning: Permanently added it.' >&2; echo 'Permission denied.' >&2; exit 255\n")
    with pytest.raises(NightcapError, match=r"memory\.git: Permission denied"):
        remote.Clone("localhost:memory.git", folder, may_ask=False).fetch(())
    script.write_text("#!/bin/sh\nsleep 600\n")
    monkeypatch.setattr(remote, "_SECONDS", 0.2)
    with pytest.raises(NightcapError, match="no answer"):
        remote.Clone("localhost:memory.git", folder, may_ask=False).fetch(())


def test_a_lost_race_and_a_sync_that_is_cut_short_lose_nothing(machine, hub, monkeypatch):
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop("remember", "Use pnpm.")
    desktop("remember", "Deploy with fly.")
    desktop.real_process, push = True, remote.Clone.push

    def after_the_other(*arguments, **options):
        monkeypatch.undo()
        desktop("sync", hub)
        push(*arguments, **options)

    monkeypatch.setattr(remote.Clone, "push", after_the_other)
    laptop("sync", hub)
    assert laptop.texts() == ["Deploy with fly.", "Use pnpm."]
    desktop.real_process = False
    for step in ((Store, "_publish"), (state, "save"), (remote.Clone, "push")):
        desktop("remember", f"Mind the {step[1]} step.")
        with monkeypatch.context() as patch:
            patch.setattr(*step, lambda *_, **__: (_ for _ in ()).throw(KeyboardInterrupt))
            assert desktop("sync", code=None).returncode
    for home in (desktop, laptop):
        home("sync")
    assert laptop.texts() == desktop.texts()
    assert len(laptop.texts()) == 5


def test_a_link_reaches_the_other_machine(machine, hub):
    laptop, desktop = machine("laptop"), machine("desktop")
    forks = [repository(home.project.with_name("fork"), "https://example.com/me/fork") for home in (laptop, desktop)]
    laptop("remember", "Use pnpm.")
    desktop("remember", "Deploy with fly.", cwd=forks[1])
    for home in (laptop, desktop, laptop):
        home("sync", hub)
    laptop("link", laptop.project, forks[0])
    for home in (laptop, desktop):
        home("sync")
    assert all(word in desktop.context(folder) for word in ("pnpm", "fly") for folder in (desktop.project, forks[1]))


def test_three_real_homes_end_with_the_same_memory(machine, hub):
    rng, homes = random.Random(1), [machine(name) for name in "abc"]
    for step in range(14):
        home = rng.choice(homes)
        ids = [entry["id"] for entry in home.json("list")]
        new = ("remember", f"Check service{step} first.")
        changes = [("forget", rng.choice(ids)), ("pin", rng.choice(ids)), (*new, "--replaces", ids[0])] if ids else []
        home(*rng.choice([new, ("sync", hub), ("sync", hub), *changes]))
    for home in (*homes, *homes[:2]):
        home("sync", hub)
    memories = [sorted((e["id"], e["text"], e["state"], e["pinned"]) for e in h.json("list", "--all")) for h in homes]
    assert memories[0] == memories[1] == memories[2] != []
