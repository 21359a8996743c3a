"""Forgetting lasts, and a purge leaves the words nowhere."""

import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, strategies

from pipeline.memory.entry import Entry, Evidence
from pipeline.memory.forgetting.fingerprints import fingerprint, format_1_fingerprint
from pipeline.memory.forgetting.tombstones import is_forgotten
from tests.conftest import ROOT, Nightcap, changes, day, snapshot
from tests.owner.conftest import PNPM, PORT, git, holders, rewrite
from tests.scripted import memory, said

SECRET = "Always bill the client Zorblatt in euros."


@pytest.mark.parametrize("flags", [[], ["--purge"]])
def test_a_forgotten_entry_stays_gone_until_the_person_says_it_again(nightcap, ids, models, flags):
    nightcap("forget", ids[PNPM], *flags)
    (nightcap.home / "ledger.duckdb").unlink()
    shutil.copy(nightcap.transcripts / "first.jsonl", nightcap.transcripts / "copy.jsonl")
    models.use(max_age_days=99999)
    models.finds = {PNPM: [memory("Use pnpm.", "use pnpm"), memory(PNPM, scope="global")]}
    nightcap.run(day(2))
    assert [entry["text"] for entry in nightcap.json("list", "--all")] == [PORT]
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    nightcap.session("again", PNPM, at=tomorrow)
    nightcap.run(tomorrow + timedelta(days=1))
    assert "pnpm" in nightcap.context()


def test_a_purge_leaves_the_words_in_no_file_and_no_commit(nightcap, ids):
    nightcap("pin", ids[PNPM])
    nightcap("forget", ids[PNPM], "--purge")
    git = ["git", "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.check_output(git, cwd=nightcap.home / "memory", env=nightcap.env)
    assert b"port 8000" in objects and b"pnpm" not in objects
    assert [path for path, content in snapshot(nightcap.home).items() if b"pnpm" in content] == []
    assert "cannot be undone" in nightcap("undo", code=2).stderr
    assert nightcap.texts() == [PORT]


@pytest.fixture
def secret(nightcap, ids):
    nightcap.session("second", SECRET, at=day(1))
    return nightcap.run(day(2))["changes"][0]["id"]


def test_every_other_wording_goes_too(nightcap, ids, secret):
    path = nightcap.memory_file()
    path.write_text(re.sub(r"(.*Zorblatt)(.*)", r"## Zorblatt\n\1\n  Ltd\2\n## Rest", path.read_text()))
    nightcap.run(day(3))
    (by_hand,) = [entry["id"] for entry in nightcap.json("list", "Zorblatt")]
    (rewritten,) = rewrite(nightcap, [by_hand], "Zorblatt pays in euros.")
    undone = nightcap.json("edit", rewritten, "Zorblatt pays in francs.")["id"]
    nightcap("undo")
    git(nightcap, "tag", "-a", "-m", "Mine", "mine")
    git(nightcap, "update-ref", "refs/other/base", "HEAD~2")
    git(nightcap, "gc", "--quiet")
    assert sorted(nightcap.json("forget", rewritten, "--purge")["also"]) == sorted([secret, by_hand, undone])
    assert holders(nightcap, "Zorblatt") == [] and nightcap.texts() == [PNPM, PORT]
    assert git(nightcap, "for-each-ref").count(b"\n") == 3 and git(nightcap, "status", "--short") == b""


def test_an_echo_that_phase_two_declined_goes_too(nightcap, secret, models):
    echo = "Invoices for the client Zorblatt are billed in euros."
    models.learns(echo)
    models.editor = lambda document, raws: document
    nightcap.session("third", "send the invoice", said(echo), at=day(2))
    assert changes(nightcap.run(day(3))) == ["declined"]
    nightcap("forget", secret, "--purge")
    assert holders(nightcap, "Zorblatt") == []


@pytest.mark.parametrize(("agent", "scope"), [(["hermes"], ["--global"]), (["claude", "--native"], [])])
def test_the_agents_copies_go_too(nightcap, agent, scope):
    (nightcap.user / f".{agent[0]}").mkdir()
    id_ = nightcap.json("remember", SECRET, *scope)["id"]
    nightcap("remember", PNPM)
    nightcap("connect", *agent, "--yes")
    assert any(f"/.{agent[0]}/" in place for place in holders(nightcap, "Zorblatt"))
    nightcap("forget", id_, "--purge")
    assert holders(nightcap, "Zorblatt") == []


def test_the_other_half_of_a_split_stays_without_the_shared_quote(nightcap, ids, secret):
    merged = rewrite(nightcap, [secret, ids[PNPM]], "Bill Zorblatt in euros, and use pnpm.")
    billing, pnpm = rewrite(nightcap, merged, "Bill Zorblatt in euros.", "Use pnpm.")
    nightcap("forget", billing, "--purge")
    assert holders(nightcap, "Zorblatt") == [] and nightcap.texts() == [PORT, "Use pnpm."]
    assert [item["quote"] for item in nightcap.json("show", pnpm)["evidence"]] == ["", PNPM]


def test_a_later_wording_that_stands_is_named_and_kept(nightcap, secret):
    later = nightcap.json("edit", secret, "Bill the client Zorblatt in euros, monthly.")["id"]
    assert f"{later} stays" in nightcap("forget", secret, "--purge").stdout and "monthly" in nightcap.context()


def test_the_words_do_not_reach_the_ledger_when_the_transcript_is_read_again(nightcap, secret, models):
    nightcap("forget", secret, "--purge")
    models.finds = {SECRET: [memory("Zorblatt is billed in euros.", SECRET), memory("Zorblatt is rich.", "unsaid")]}
    nightcap.run(day(3), "--session", "second")
    assert models.requests and holders(nightcap, "Zorblatt") == []


def test_history_keeps_its_commits_and_knows_what_was_undone(nightcap, ids):
    short = nightcap.json("remember", "shop")["id"]
    nightcap("forget", ids[PORT])
    nightcap("undo")
    before = nightcap.json("log")
    nightcap("forget", short, "--purge")
    _, undo, forget, *_ = after = nightcap.json("log")
    assert [change["at"] for change in after[1:]] == [change["at"] for change in before]
    assert undo["title"] == f"undo {forget['id']} (forget)" and forget["lines"] == before[1]["lines"]
    nightcap("undo", after[-1]["id"])
    assert nightcap.texts() == [] and git(nightcap, "fsck", "--strict") == b""


def test_only_the_same_rule_in_the_same_project_is_kept_out(nightcap, ids, tmp_path):
    nightcap("forget", ids[PNPM], "--purge")
    nightcap.session("same", "ok", "Please, always use pnpm!", at=day(1))
    nightcap.session("opposite", "Never use pnpm.", at=day(1))
    nightcap.session("elsewhere", PNPM, at=day(1, 1), cwd=tmp_path / "blog")
    added = sorted((change["scope"][:4], change["text"]) for change in nightcap.run(day(2))["changes"])
    assert added == [("blog", PNPM), ("shop", "Never use pnpm.")]


@pytest.mark.parametrize(
    ("forgotten", "again", "kept_out"),
    [
        ({"text": "Never push to main."}, {"text": "Never push to the main branch."}, True),
        ({"text": "Never push to main."}, {"text": "Push to main."}, False),
        ({"text": "Deploy from main."}, {"text": "Deploy from main unless red."}, False),
        ({"text": "Use tabs, not spaces."}, {"text": "Use spaces, not tabs."}, False),
        ({"text": "Keep coverage >= 80."}, {"text": "Keep coverage <= 80."}, False),
        ({"text": "Test with Node."}, {"text": "Test with Node 22."}, False),
        ({"quote": "squash commits when merging"}, {"quote": "Squash commits when merging!"}, True),
        ({"quote": "yes, do that"}, {"quote": "yes, do that"}, False),
        ({"trigger": "python: command not found"}, {"trigger": "python: command not found"}, True),
    ],
)
def test_a_forgotten_memory_is_known_in_an_older_session(forgotten, again, kept_out):
    def entry(turn, text="", quote="", trigger=""):
        evidence = (Evidence(quote, "user", day(0), "a session", turn),)
        return Entry(f"m:{turn}", "shop", text or turn, "stated", day(0), evidence, trigger=trigger)

    assert is_forgotten(entry("second", **again), entry("former", **forgotten).moved("forgotten", day(1))) == kept_out


def test_the_same_words_in_another_project_are_left_alone(nightcap, ids, tmp_path):
    other = nightcap.json("remember", PNPM, "--cwd", tmp_path / "blog")["id"]
    before = nightcap.json("show", other)
    nightcap("forget", ids[PNPM], "--purge")
    assert nightcap.json("show", other) == before and PNPM in nightcap("log").stdout


def test_a_purge_that_was_cut_short_is_finished_by_the_next_run(nightcap, secret):
    (blocked := nightcap.home / ".run.log.draft").mkdir()
    nightcap("forget", secret, "--purge", code=1)
    blocked.rmdir()
    assert "history" in holders(nightcap, "Zorblatt")
    nightcap.run(day(3))
    assert holders(nightcap, "Zorblatt") == []


def test_a_purge_from_another_machine_erases_the_words_here(nightcap, secret, tmp_path):
    laptop, remote = Nightcap(tmp_path / "laptop"), tmp_path / "remote.git"
    git(nightcap, "init", "--quiet", "--bare", remote)
    nightcap("sync", remote)
    laptop("sync", remote)
    assert "history" in holders(laptop, "Zorblatt")
    nightcap("forget", secret, "--purge")
    nightcap("sync")
    assert laptop("sync").stderr == ""
    assert holders(laptop, "Zorblatt") == [] and laptop.texts() == [PNPM, PORT]


def test_what_format_one_purged_stays_purged(nightcap):
    shutil.unpack_archive(ROOT / "fixtures/homes/format-1-purged.tar.gz", nightcap.home, filter="data")
    nightcap.configure()
    nightcap.session("older", "Please, always bill the clients Zorblatt in euros!", PNPM, cwd="/home/dev/shop")
    assert [change["text"] for change in nightcap.run(day(1))["changes"]] == [PNPM]


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("Always bill the client Zorblatt in euros.", "m:iovvq6", "m:mhuont"),
        ("Never run two migrations, unless it's `make db-up`; but ask first.", "m:wnca9m", "m:grflub"),
        ("以后不要用 npm 安装依赖", "m:a6x2xc", "m:4uxxma"),
        ("Никогда не пушить в main", "m:wljkcz", "m:38pxbs"),
        ("Use it!", "m:dxh8bl", "m:zdkrab"),
    ],
)
def test_stored_fingerprints_never_change(text, first, second):
    assert (format_1_fingerprint(text), fingerprint(text)) == (first, second)


@given(strategies.text())
def test_a_fingerprint_ignores_spacing_and_politeness_but_not_a_negation(text):
    rule = f"deploy {text}"
    assert fingerprint(f"  Please {rule} ") == fingerprint(rule) != fingerprint(f"never {rule}")
