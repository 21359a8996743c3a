"""`nightcap connect`, and the copies that it keeps up to date."""

import fcntl
import json
import os
import pty
import shutil
import subprocess

import pytest

from pipeline.agents.claude.auto_memory import memory_folder as claude_memory
from pipeline.connect.plan import disconnect_all
from pipeline.home.paths import Home
from tests.conftest import day


def snapshot(nightcap, times=False):
    folders = [nightcap.user / name for name in (".codex", ".claude", ".hermes")]
    return {
        path: (path.is_file() and path.read_bytes(), path.lstat().st_mode, times and path.lstat().st_mtime_ns)
        for folder in folders
        for path in folder.rglob("*")
    }


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def hook(nightcap, agent, cwd=None):
    return nightcap("context", "--hook", agent, stdin=json.dumps({"cwd": str(cwd or nightcap.project)})).stdout


@pytest.fixture
def index(nightcap):
    return claude_memory(nightcap.user / ".claude", str(nightcap.project)) / "MEMORY.md"


@pytest.fixture
def lived_in(nightcap, index):
    write(nightcap.user / ".codex/hooks.json", '{"hooks":{"SessionStart":[{"hooks":[{"command":"mine"}]}]}}')
    real = write(nightcap.user / ".claude/dotfiles/s.json", '{\r\n\t"env": {"KEY": "private-words"}\r\n}\r\n')
    real.chmod(0o664)
    (nightcap.user / ".claude/settings.json").symlink_to(real)
    write(index, "- [Mine](mine.md) — my own")
    write(nightcap.user / ".hermes/config.yaml", "# mine\nmodel:\n  default: x  # why\n")
    return write(nightcap.user / ".hermes/memories/MEMORY.md", "First note.\n§\nSecond note.\n")


def test_connecting_then_removing_leaves_every_file_as_it_was(nightcap, lived_in):
    nightcap("remember", "Use make test.")
    nightcap("remember", "--global", "Answer in British English.")
    before = snapshot(nightcap)
    assert "private-words" not in nightcap("connect", "--yes", "--native").stdout
    assert not [p for p in nightcap.home.rglob("*") if p.is_file() and b"private-words" in p.read_bytes()]
    connected = snapshot(nightcap, times=True)
    assert [agent["changes"] for agent in nightcap.json("connect")["agents"]] == [[], [], []]
    nightcap("run", code=None)
    assert snapshot(nightcap, times=True) == connected
    nightcap("connect", "--remove", "--yes")
    assert snapshot(nightcap) == before


def test_removing_takes_away_the_files_and_folders_that_connecting_made(nightcap):
    nightcap("remember", "Use make test.")
    nightcap("remember", "--global", "Answer in British English.")
    for arguments in (["codex"], ["claude", "--native"], ["hermes"], ["--remove"]):
        nightcap("connect", "--yes", *arguments)
    assert os.listdir(nightcap.user) == [".nightcap"]


def test_nothing_changes_without_consent(nightcap, lived_in):
    before = snapshot(nightcap)
    refused = nightcap("connect", code=2)
    assert "--hook codex" in refused.stdout
    assert "--yes" in refused.stderr
    for answer, code in ((b"n\n", 1), (b"y\n", 0)):
        assert snapshot(nightcap) == before
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        assert subprocess.run([*nightcap.command, "connect"], stdin=theirs, env=nightcap.env).returncode == code
        os.close(ours), os.close(theirs)
    assert snapshot(nightcap) != before


def test_one_broken_settings_file_stops_everything_before_any_change(nightcap, lived_in):
    write(nightcap.user / ".hermes/config.yaml", "a: [")
    before = snapshot(nightcap)
    assert "config.yaml" in nightcap("connect", "--yes", code=2).stderr
    assert snapshot(nightcap) == before


def test_what_was_written_after_connecting_survives_removal(nightcap, lived_in, index):
    nightcap("remember", "Use make test.")
    nightcap("remember", "--global", "Answer in British English.")
    nightcap("connect", "--yes", "--native")
    settings = nightcap.user / ".claude/settings.json"
    data = json.loads(settings.read_text())
    data["permissions"]["allow"].append("Bash(ls)")
    settings.write_text(json.dumps(data, indent=3))
    lived_in.write_text(lived_in.read_text().strip().replace("British", "Irish") + "\n§\nThird note.")
    (topic,) = index.parent.glob("nightcap-*.md")
    topic.write_text(topic.read_text() + "Except on Sundays.\n")
    assert "British" in hook(nightcap, "hermes")
    (nightcap.home / "connections.json").unlink()
    nightcap("connect", "--remove", "--yes")
    assert json.loads(settings.read_text()) == {"env": {"KEY": "private-words"}, "permissions": {"allow": ["Bash(ls)"]}}
    assert all(word in lived_in.read_text() for word in ("First", "Second", "Irish", "Third"))
    assert "Sundays" in topic.read_text()


@pytest.mark.parametrize("flags", [[], ["--purge"]])
def test_copies_follow_the_owner_s_changes(nightcap, lived_in, index, flags):
    nightcap("connect", "--yes", "--native")
    before = lived_in.read_bytes(), index.read_bytes()
    own = nightcap.json("remember", "Use make test.", "--now", day(0).isoformat())["id"]
    shared = nightcap.json("remember", "--global", "Answer in British English.")["id"]
    assert "British" in lived_in.read_text()
    assert "make test" in index.read_text()
    assert (index.parent / f"nightcap-{own[2:]}.md").stat().st_mtime == day(0).timestamp()
    for id_ in (own, shared):
        nightcap("forget", id_, *flags)
    assert (lived_in.read_bytes(), index.read_bytes()) == before
    assert os.listdir(index.parent) == ["MEMORY.md"]


def test_claude_code_s_hook_sends_what_its_index_will_not(nightcap, index):
    nightcap("remember", "Use make test.")
    nightcap("connect", "claude", "--yes", "--native")
    assert "make test" not in hook(nightcap, "claude")
    assert "cc-memory" in hook(nightcap, "claude")
    off = write(nightcap.project / ".claude/settings.local.json", '{"autoMemoryEnabled": false}')
    assert "make test" in hook(nightcap, "claude")
    off.unlink()
    index.write_text("- mine\n" * 200 + index.read_text())
    assert "make test" in hook(nightcap, "claude")


def test_projects_that_share_a_claude_code_folder_do_not_see_each_other(nightcap, tmp_path):
    for name in ("a-b", "a_b"):
        (tmp_path / name).mkdir()
        nightcap("remember", f"The folder is {name}.", "--cwd", tmp_path / name)
    nightcap("connect", "claude", "--yes", "--native")
    assert not list(nightcap.user.glob(".claude/projects/*/memory/*"))


@pytest.mark.parametrize(
    ("notes", "config", "text"),
    [
        ("x" * 2000, "", "Answer in British English."),
        ("mine", "memory:\n  memory_char_limit: 50\n", "Answer in British English."),
        ("mine", "memory:\n  memory_enabled: false\n", "Answer in British English."),
        ("mine", "", "Update CLAUDE.md after changing the build."),
    ],
)
def test_what_hermes_s_files_cannot_carry_comes_through_its_hook(nightcap, notes, config, text):
    file = write(nightcap.user / ".hermes/memories/MEMORY.md", notes)
    write(nightcap.user / ".hermes/config.yaml", config)
    nightcap("remember", "--global", text)
    nightcap("connect", "--yes")
    assert file.read_text() == notes
    assert text in hook(nightcap, "hermes")


def test_a_global_entry_that_a_project_overrides_reaches_hermes_only_elsewhere(nightcap, lived_in, tmp_path):
    id_ = nightcap.json("remember", "--global", "Indent with tabs.")["id"]
    nightcap("remember", "Indent with four spaces.")
    summary = nightcap.memory_file().with_name("summary.jsonl")
    header, row = summary.read_text().splitlines()
    summary.write_text(f"{header}\n{json.dumps(json.loads(row) | {'hides': [id_]})}\n")
    nightcap("connect", "hermes", "--yes")
    assert "tabs" not in lived_in.read_text() + hook(nightcap, "hermes")
    assert "tabs" in hook(nightcap, "hermes", tmp_path)


def test_a_held_hermes_lock_gives_a_warning_and_the_next_run_catches_up(nightcap, lived_in):
    nightcap("connect", "hermes", "--yes")
    with lived_in.with_name("MEMORY.md.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        nightcap.real_process = True
        assert "out of date" in nightcap("remember", "--global", "Answer in British English.").stderr
        nightcap.real_process = False
    assert "British" not in lived_in.read_text()
    nightcap("run", code=None)
    assert "British" in lived_in.read_text()


def test_a_second_home_cannot_take_over_an_agent_unless_the_first_is_gone(nightcap, tmp_path):
    nightcap("connect", "codex", "--yes")
    other = {"NIGHTCAP_HOME": str(tmp_path / "other")}
    assert "--remove" in nightcap("connect", "--yes", env=other, code=2).stderr
    shutil.rmtree(nightcap.home)
    nightcap("connect", "--yes", env=other)
    (group,) = json.loads((nightcap.user / ".codex/hooks.json").read_text())["hooks"]["SessionStart"]
    assert group["hooks"][0]["command"].endswith("/other")


def test_an_installation_in_a_cache_is_pointed_out(nightcap, tmp_path):
    program = tmp_path / "uv/archive-v0/abc/bin/nightcap"
    program.parent.mkdir(parents=True)
    nightcap.command = [shutil.copy(nightcap.command[0], program)]
    assert "uv tool install" in nightcap("connect", "codex", "--yes").stderr
    assert "uv tool install" in nightcap("schedule", "cron", "--print").stderr


def test_a_copy_of_a_home_leaves_the_original_s_agents_alone(nightcap, lived_in, tmp_path):
    id_ = nightcap.json("remember", "--global", "Answer in British English.")["id"]
    nightcap("connect", "--yes")
    before = snapshot(nightcap)
    copy = {"NIGHTCAP_HOME": str(shutil.copytree(nightcap.home, tmp_path / "copy"))}
    nightcap("forget", id_, env=copy)
    nightcap("connect", "--remove", "--yes", env=copy)
    assert snapshot(nightcap) == before


def test_no_setting_is_shown_even_when_it_lies_between_two_additions_on_one_line(nightcap):
    write(
        nightcap.user / ".claude/settings.json", '{"hooks":{},"env":{"A":"private-words"},"permissions":{"allow":[]}}'
    )
    for flags in ([], ["--remove"]):
        shown = nightcap("connect", "--yes", *flags).stdout
        assert "SubagentStart" in shown
        assert "private-words" not in shown


def test_comments_are_kept_where_the_agent_accepts_them_and_named_where_it_does_not(nightcap):
    text = '{\n  // mine\n  "theme": "dark" // why\n}\n'
    gemini, _ = (write(nightcap.user / name, text) for name in (".gemini/settings.json", ".codex/hooks.json"))
    assert "hooks.json has comments" in nightcap("connect", "--yes", code=2).stderr
    nightcap("connect", "gemini", "--yes")
    assert gemini.read_text().endswith(text[1:])
    nightcap("connect", "--remove", "--yes")
    assert gemini.read_text() == text


@pytest.mark.parametrize(
    ("name", "text"),
    [("extensions/nightcap.js", "// mine"), ("mcp.json", '{"mcpServers": {"nightcap": {"command": "mine"}}}')],
)
def test_something_of_the_person_s_under_our_name_is_never_replaced_or_removed(nightcap, name, text):
    path = write(nightcap.user / ".pi/agent" / name, text)
    assert str(path) in nightcap("connect", "--mcp", "--yes", code=2).stderr
    nightcap("connect", "--remove", "--yes")
    assert path.read_text() == text


def test_a_file_where_the_agent_s_folder_should_be_is_named(nightcap):
    path = write(nightcap.user / ".copilot/hooks", "mine")
    assert str(path) in nightcap("connect", "--yes", code=1).stderr
    nightcap("connect", "--remove", "--yes")
    assert path.read_text() == "mine"


def test_one_call_disconnects_every_agent(nightcap, lived_in, monkeypatch):
    before = snapshot(nightcap)
    nightcap("connect", "--mcp", "--yes")
    monkeypatch.setenv("HOME", str(nightcap.user))
    assert disconnect_all(Home()) == ["codex", "claude", "hermes"]
    assert snapshot(nightcap) == before
    assert disconnect_all(Home()) == []
