"""`nightcap schedule`, against stand-ins for the schedulers' commands so that this machine's are left alone."""

import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.home.paths import Home, write_file
from pipeline.schedule.timers import render, timer_for
from tests.conftest import ROOT

CRONTAB = """#!/bin/sh
table="$HOME/table"
case "$1" in
    -l) [ -e "$table" ] && exec cat "$table"; echo "${REFUSAL:-no crontab for you}" >&2; exit 1 ;;
    -r) rm "$table" ;;
    -) cat > "$table" ;;
esac
"""
RECORDER = '#!/bin/sh\necho "$@" >> "$HOME/calls"\n[ -z "$REFUSAL" ] || { echo "$REFUSAL" >&2; exit 1; }\n'
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


def add_program(nightcap, name, text):
    path = nightcap.user / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def add_schedulers(nightcap):
    for name, text in {"crontab": CRONTAB, "systemctl": RECORDER, "launchctl": RECORDER}.items():
        add_program(nightcap, name, text)
    nightcap.env["PATH"] = f"{nightcap.user}/bin:{nightcap.env['PATH']}"


@pytest.fixture(autouse=True)
def schedulers(nightcap):
    add_schedulers(nightcap)


def move_to(nightcap, folder):
    folder.mkdir()
    nightcap.command = [str(shutil.copy(nightcap.command[0], folder / "nightcap"))]
    nightcap.home = folder / "home"
    nightcap.env["NIGHTCAP_HOME"] = str(nightcap.home)


def verify(*units):
    done = subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", *units], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@needs_systemd
@pytest.mark.parametrize("folder", ["100% née %h", 'it\'s "$HOME" a\\b'])
def test_systemd_accepts_units_with_odd_paths(nightcap, tmp_path, folder, monkeypatch):
    move_to(nightcap, tmp_path / folder)
    monkeypatch.setattr(sys, "argv", nightcap.command)
    files = render(timer_for(Home(nightcap.home), "systemd"))
    for path, text in files.items():
        write_file(Path(path), text.encode())
    verify(*files)


@needs_systemd
def test_a_systemd_timer_is_enabled_and_removed(nightcap):
    service, timer = nightcap.json("schedule")["files"]
    verify(service, timer)
    assert f"enable --now {timer.rpartition('/')[2]}" in (nightcap.user / "calls").read_text()
    assert nightcap.json("schedule", "--remove")["removed"]
    assert not list(nightcap.user.glob(".config/systemd/user/*"))


@needs_systemd
def test_the_templates_are_valid_units_as_they_stand():
    verify(ROOT / "cron/nightcap.service", ROOT / "cron/nightcap.timer")


def test_the_cron_line_runs_with_no_environment_and_holds_no_key(nightcap, tmp_path):
    move_to(nightcap, tmp_path / "it's 100% née")
    codex = tmp_path / "my codex"
    codex.mkdir()
    line = nightcap("schedule", "cron", "--print", env={"OPENAI_API_KEY": "private", "CODEX_HOME": str(codex)}).stdout
    assert "private" not in line
    assert not (nightcap.user / "table").exists()
    assert not nightcap.home.exists()
    assert line.count("%") == line.count("\\%") > 0
    subprocess.run(line.split(" ", 5)[5].replace("\\%", "%"), shell=True, env={"HOME": nightcap.user}, check=True)
    assert "Nothing was due" in (nightcap.home / "run.log").read_text()


def test_two_homes_and_the_person_s_own_lines_share_a_crontab(nightcap, tmp_path):
    table, mine = nightcap.user / "table", b"# caf\xe9\n5 4 * * * backup # nightcap\n"
    table.write_bytes(mine)
    other = {"NIGHTCAP_HOME": str(tmp_path / "other")}
    for env in ({}, other, {}):
        nightcap("schedule", "cron", env=env)
    assert table.read_bytes().count(b"run --quiet") == 2
    nightcap("schedule", "--remove")
    assert table.read_bytes() == mine + nightcap("schedule", "--print", env=other).stdout.encode()
    nightcap("schedule", "--remove", env=other)
    assert table.read_bytes() == mine


def test_a_scheduler_that_refuses_leaves_nothing_behind(nightcap):
    for kind in ("cron", "systemd", "launchd"):
        assert "not allowed" in nightcap("schedule", kind, env={"REFUSAL": "not allowed"}, code=1).stderr
    assert not [path for pattern in ("table", "nightcap.*", "schedule.json") for path in nightcap.user.rglob(pattern)]


def test_a_new_kind_of_timer_replaces_the_old(nightcap, tmp_path):
    nightcap.home = tmp_path / "a & <b>"
    nightcap.env["NIGHTCAP_HOME"] = str(nightcap.home)
    nightcap("schedule", "cron")
    nightcap("schedule", "launchd")
    assert not (nightcap.user / "table").exists()
    (path,) = nightcap.user.glob("Library/LaunchAgents/*.plist")
    job = plistlib.loads(path.read_bytes())
    assert job["ProgramArguments"] == [*nightcap.command, "run", "--quiet"]
    assert job["EnvironmentVariables"]["NIGHTCAP_HOME"] == str(nightcap.home)


def test_it_says_what_the_timer_will_lack(nightcap):
    nightcap.configure(extract={"model": "openai/small"}, consolidate={"model": "cli/codex"})
    warnings = nightcap("schedule", "cron", env={"OPENAI_API_KEY": "only-in-this-shell"}).stderr
    assert "no OPENAI_API_KEY" in warnings
    assert "cannot find codex" in warnings
    add_program(nightcap, "codex", RECORDER)
    (nightcap.home / "env").write_text("OPENAI_API_KEY=saved\n")
    assert nightcap.json("schedule")["warnings"] == []


def test_a_path_with_a_line_break_is_refused(nightcap, tmp_path):
    nightcap("schedule", "cron", env={"NIGHTCAP_HOME": str(tmp_path / "a\nb")}, code=2)
    assert not (nightcap.user / "table").exists()


@pytest.mark.parametrize("kind", ["cron", "systemd", "launchd"])
def test_a_timer_of_any_kind_is_removed_even_when_its_record_is_damaged(nightcap, kind):
    nightcap("schedule", kind)
    (nightcap.home / "schedule.json").write_text("{")
    assert nightcap.json("schedule", "--remove") == {"kind": kind, "removed": True}
    assert not [path for pattern in ("table", "nightcap.*", "schedule.json") for path in nightcap.user.rglob(pattern)]
    assert "no timer" in nightcap("schedule", "--remove").stdout
