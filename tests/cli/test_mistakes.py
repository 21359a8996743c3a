"""What people get wrong, and what goes wrong around them."""

import errno
import os
import shutil

import pytest

from tests.conftest import day


@pytest.mark.parametrize(
    ("number", "fix"), [(errno.ENOSPC, "Free some space"), (errno.EROFS, "writable"), (errno.EACCES, "permissions")]
)
def test_a_write_that_the_system_refuses_names_the_file_and_the_fix(nightcap, monkeypatch, number, fix):
    nightcap("remember", "Use pnpm.")

    def refuse(descriptor):
        raise OSError(number, os.strerror(number))

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", refuse)
        said = nightcap("remember", "Prices are in cents.", code=1).stderr
    assert str(nightcap.home) in said and fix in said and "Errno" not in said
    assert "Use pnpm." in nightcap.texts()


def test_doctor_tells_of_a_full_disk(nightcap, monkeypatch):
    nightcap.configure()
    usage = shutil.disk_usage(nightcap.home)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert f"{nightcap.home} is full" in nightcap("doctor", "--no-call", code=1).stdout


def test_a_mistyped_folder_does_not_move_an_entry_into_the_project_around_it(nightcap):
    id_ = nightcap.json("remember", "Use pnpm.", "--global")["id"]
    nightcap("remember", "Prices are in cents.")
    assert "does not exist" in nightcap("move", id_, "--cwd", "blgo", code=2).stderr
    assert nightcap.json("show", id_)["scope"] == "global"


@pytest.mark.parametrize("command", [("remember", "Use pnpm."), ("list",), ("import", "--dry-run")])
def test_a_folder_that_does_not_exist_is_pointed_out(nightcap, command):
    said = nightcap(*command, "--cwd", "blgo").stderr
    assert f"blgo does not exist. It is taken to mean the project at {nightcap.project}." in said


def test_the_id_of_an_earlier_wording_leads_to_the_present_one(nightcap):
    old = nightcap.json("remember", "Use pnpm.")["id"]
    new = nightcap.json("edit", old, "Use pnpm for the web app.")["id"]
    for command in (("edit", old, "Use bun."), ("pin", old), ("move", old, "--global")):
        assert f"Give {new}" in nightcap(*command, code=2).stderr


def test_the_first_run_that_finds_something_shows_it_even_after_an_empty_one(nightcap):
    nightcap.configure()
    nightcap.session("a", "Always use pnpm in this repo.")
    assert "Nothing is kept yet" in nightcap("run", "--now", day(0, 0.1).isoformat()).stdout
    said = nightcap("run", "--now", day(1).isoformat()).stdout
    assert f"{nightcap.project}: 1 rule" in said and "nightcap connect" in said


def test_a_topic_is_recalled_by_its_words_run_together(nightcap):
    nightcap("remember", "Use pnpm.")
    with nightcap.memory_file().open("a") as file:
        file.write("\n## Time zones\n\n- Store every timestamp in UTC.\n")
    nightcap("run")
    assert "UTC" in nightcap("recall", "timezone bug on the dashboard").stdout
