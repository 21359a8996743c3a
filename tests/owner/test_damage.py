"""Damage loses nothing, and the repository stays small."""

import os
import random
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, strategies

from pipeline.store import git as store_git
from pipeline.store.files import is_cut_short, is_junk
from tests.conftest import changes, day, snapshot
from tests.owner.conftest import PNPM, PORT, git, holders


@pytest.mark.parametrize("accident", ["missing", "emptied", "folder"])
def test_a_lost_file_is_an_accident_that_restore_mends(nightcap, ids, accident):
    path = nightcap.memory_file()
    before = path.read_bytes()
    {"missing": path.unlink, "emptied": lambda: path.write_text("\n"), "folder": lambda: shutil.rmtree(path.parent)}[
        accident
    ]()
    report = nightcap.run(day(2), code=1)
    assert "nightcap restore" in report["errors"][0] and not report["changes"]
    nightcap("restore")
    assert path.read_bytes() == before and PNPM in nightcap.context()


@pytest.mark.parametrize("name", ["entries.jsonl", "summary.jsonl", "project.json"])
def test_a_damaged_generated_file_comes_back_from_history(nightcap, ids, name):
    (path := nightcap.memory_file().with_name(name)).write_bytes(path.read_bytes()[:-9])
    assert not nightcap.run(day(2))["changes"]
    assert ids[PNPM] in nightcap.context()


def test_losing_the_ledger_loses_no_entry_and_doubles_none(nightcap, ids):
    nightcap("pin", ids[PNPM])
    before = nightcap.json("list", "--all")
    (nightcap.home / "ledger.duckdb").unlink()
    assert not nightcap.run(day(40))["changes"]
    assert nightcap.json("list", "--all") == before


def test_the_persons_git_settings_cannot_break_a_commit(nightcap, tmp_path):
    (hook := tmp_path / "hooks" / "reference-transaction").parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    settings = f"[commit]\ngpgsign=true\n[core]\nhooksPath={hook.parent}\nautocrlf=true\n[user]\nuseConfigOnly=true\n"
    (nightcap.user / ".gitconfig").write_text(settings)
    nightcap("remember", PNPM, env={"GIT_DIR": str(tmp_path / "nowhere"), "GIT_INDEX_FILE": "/dev/null"})
    status = subprocess.check_output(["git", "status", "--short"], cwd=nightcap.home / "memory", env=nightcap.env)
    assert status == b"" and PNPM in nightcap("log").stdout


DAMAGE = {
    "zeroed": lambda content: bytes(len(content)),
    "half zeroed": lambda content: content[:80] + bytes(4000),
    "binary": lambda content: random.Random(1).randbytes(300).replace(b"\0", b"\1") + b"\n- x\n",
    "junk": lambda content: b"qwerty\n",
    "cut short": lambda content: content[: content.index(b"pnpm") + 2],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_an_accident_and_what_was_left_of_it_is_kept(nightcap, ids, damage):
    path = nightcap.memory_file()
    path.write_bytes(damaged := DAMAGE[damage](before := path.read_bytes()))
    assert "nightcap restore" in nightcap.run(day(2), code=1)["errors"][0]
    assert "nightcap restore" in nightcap("undo", code=1).stderr
    nightcap("restore")
    assert path.read_bytes() == before and nightcap.texts() == [PNPM, PORT]
    assert list(snapshot(nightcap.home / "damaged").values()) == ([] if damage == "zeroed" else [damaged])


@given(strategies.lists(strategies.text("ab -#<>\té中"), min_size=1), strategies.integers(1, 5), strategies.booleans())
def test_deleting_whole_lines_is_no_accident(lines, kept, final_newline):
    document = "\n".join(["# Memory", *lines][:kept]) + "\n" * final_newline
    assert not is_junk(document) and not is_cut_short(document, "\n".join(["# Memory", *lines, ""]))


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[40] ^= 0xFF
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("pattern", "damage", "starts_afresh"),
    [
        ("objects/pack/*.pack", lambda path: path.write_bytes(b""), True),
        ("objects/pack/*.pack", flip_a_byte, True),
        ("objects", shutil.rmtree, True),
        ("refs/heads/main", lambda path: path.write_bytes(bytes(41)), True),
        ("refs/heads/main", os.unlink, True),
        ("HEAD", os.unlink, True),
        ("config", lambda path: path.write_bytes(bytes(41)), True),
        ("index", lambda path: path.write_bytes(b"junk"), False),
        ("refs/heads/main", lambda path: path.with_suffix(".lock").touch(), False),
    ],
)
def test_a_damaged_repository_is_mended_and_the_run_goes_on(nightcap, ids, pattern, damage, starts_afresh):
    for path in list(nightcap.home.glob(f"memory/.git/{pattern}")):
        path.chmod(0o700)
        damage(path)
    assert nightcap.texts() == [PNPM, PORT]
    nightcap.session("second", "Never push to main.", at=day(1))
    report = nightcap.run(day(2))
    assert changes(report) == ["added"] and git(nightcap, "status", "--short") == git(nightcap, "fsck") == b""
    aside = nightcap.home / "damaged/1-history.git"
    assert aside.exists() == (str(aside) in str(report["warnings"])) == starts_afresh
    nightcap("undo")
    assert nightcap.texts() == [PNPM, PORT]


def test_a_deleted_history_starts_afresh_and_that_cannot_be_undone(nightcap, ids):
    shutil.rmtree(nightcap.home / "memory/.git")
    nightcap.memory_file().write_bytes(bytes(99))
    nightcap("restore")
    assert "Nothing to undo" in nightcap("undo", code=2).stderr
    assert nightcap.texts() == [PNPM, PORT] and PNPM in nightcap.memory_file().read_text()


def test_a_deleted_folder_is_told_by_each_command_for_two_weeks(nightcap, ids):
    shutil.rmtree(nightcap.home / "memory")
    assert "was deleted, with 2 active entries" in nightcap("list").stderr
    assert "was deleted" in nightcap("doctor", code=1).stdout
    assert "nightcap sync" in nightcap.run(day(2))["warnings"][0]
    nightcap.session("second", "Never push to main.", at=day(2))
    assert changes(report := nightcap.run(day(3))) == ["added"] and "was deleted" in report["warnings"][0]
    for days, told in ((13, True), (15, False)):
        later = datetime.now(UTC) + timedelta(days=days)
        assert ("was deleted" in nightcap("status", "--now", later.isoformat()).stderr) == told


@pytest.mark.parametrize("end", ["backup", "restore"])
def test_the_warning_of_a_deleted_folder_ends_when_it_is_back_or_was_meant(nightcap, ids, tmp_path, end):
    (nightcap.home / "memory").rename(tmp_path / "backup")
    assert nightcap.run(day(2))["warnings"]
    (tmp_path / "backup").rename(nightcap.home / "memory") if end == "backup" else nightcap("restore")
    assert nightcap.json("status", "--now", day(2).isoformat())["problems"] == []


def test_a_home_that_has_learned_nothing_is_not_taken_for_a_deleted_one(nightcap):
    nightcap.configure()
    nightcap.session("first", "Good morning.")
    assert nightcap.run(day(1))["warnings"] == nightcap.run(day(2))["warnings"] == []
    assert nightcap("list").stderr == nightcap("status").stderr == ""


def test_damage_deep_in_history_is_named_by_undo_mended_by_restore_and_deleted_by_a_purge(nightcap, ids):
    nightcap("pin", ids[PNPM])
    nightcap("pin", ids[PORT])
    packs = sorted(nightcap.home.glob("memory/.git/objects/pack/*.idx"), key=lambda path: path.stat().st_mtime_ns)
    packs[1].unlink()
    error = nightcap("undo", code=1).stderr
    assert "nightcap restore" in error and "disk" not in error
    nightcap("restore")
    assert nightcap.json("log")[-1]["title"] == "fresh start" and nightcap.texts() == [PNPM, PORT]
    assert "deleted" in nightcap("forget", ids[PNPM], "--purge").stdout and holders(nightcap, "pnpm") == []


def test_the_repository_is_packed_as_it_grows(nightcap, monkeypatch):
    monkeypatch.setattr(store_git, "MOST_PACKS", 3)
    for number in range(5):
        nightcap("remember", f"Rule {number}.")
    assert len(list(nightcap.home.glob("memory/.git/objects/pack/*.pack"))) == 2 and len(nightcap.json("log")) == 5


def test_an_idle_run_starts_git_once_and_a_change_three_times(nightcap, ids, tmp_path):
    (spy := tmp_path / "bin" / "git").parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho >> {tmp_path}/calls\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    nightcap.env["PATH"] = f"{spy.parent}:{nightcap.env['PATH']}"
    nightcap.run(day(2))
    assert (tmp_path / "calls").read_text() == "\n"
    nightcap("pin", ids[PNPM])
    assert (tmp_path / "calls").read_text() == "\n" * 4
