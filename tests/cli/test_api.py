"""The Python API does what the commands do, with the same rights and the same results."""

import pytest

from pipeline import Memory, UsageError
from pipeline.app import App
from pipeline.app.base import Outdated, version_of
from pipeline.home.paths import Home
from tests.conftest import ROOT, day

OFFERED = sorted(name for name in vars(Memory) if not name.startswith("_"))


def test_every_use_case_is_offered_and_documented():
    own = {name for part in App.__mro__[1:-2] for name in vars(part) if not name.startswith("_")}
    assert own - set(OFFERED) == {"editable"}
    assert [name for name in OFFERED if f"`{name}(" not in (ROOT / "docs/python.md").read_text()] == []


def test_results_have_the_shapes_of_the_commands_json(nightcap):
    nightcap.configure()
    nightcap.session("one", "Always use pnpm in this repo.")
    memory = Memory(nightcap.home, now=day(1))
    assert memory.run()["ok"] and "1 extracted" in (nightcap.home / "run.log").read_text()
    (entry,), at = memory.entries(), ("--now", day(1).isoformat())
    assert memory.show(entry["id"]) == nightcap.json("show", entry["id"], *at)
    assert memory.status() == nightcap.json("status", *at) and memory.log() == nightcap.json("log")
    assert memory.export(cwd=nightcap.project) == nightcap.json("export") and memory.projects() == nightcap.json("link")
    assert memory.digest(nightcap.transcripts) == nightcap.json("digest", nightcap.transcripts)


def test_several_entries_change_in_one_step_that_undo_takes_back(nightcap):
    memory = Memory(nightcap.home)
    ids = [memory.remember(text, cwd=nightcap.project)["id"] for text in ("Use pnpm.", "Sign tags.")]
    assert [entry["pinned"] for entry in nightcap.json("pin", *ids)["entries"]] == [True, True]
    nightcap("move", *ids, "--topic", "Releases")
    assert "## Releases\n- Use pnpm." in nightcap.context()
    nightcap("forget", *ids)
    memory.undo()
    assert [(entry["topic"], entry["pinned"]) for entry in memory.entries()] == [("Releases", True)] * 2
    assert memory.purge(*ids)["state"] == "purged" and not memory.entries(everything=True)


@pytest.mark.parametrize("use_case", ["forget", "purge", "pin", "undo", "restore", "approve", "link"])
def test_an_agents_shell_has_no_more_rights_through_python(nightcap, monkeypatch, use_case):
    id_ = Memory(nightcap.home).remember("Use pnpm.")["id"]
    monkeypatch.setenv("CODEX_THREAD_ID", "1")
    with pytest.raises(UsageError, match="only the owner"):
        getattr(Memory(nightcap.home), use_case)(id_)


def test_a_change_to_an_entry_that_is_no_longer_as_it_was_seen_is_refused(nightcap):
    (entry,) = App(Home(nightcap.home)).remember("Use pnpm.").entries
    nightcap("pin", entry.id)
    with pytest.raises(Outdated):
        App(Home(nightcap.home), seen={entry.id: version_of(entry)}).forget(entry.id)
    assert nightcap.texts() == ["Use pnpm."]


def test_status_can_keep_to_one_project(nightcap, tmp_path):
    (other := tmp_path / "blog").mkdir()
    nightcap("remember", "Use pnpm.")
    nightcap("remember", "Use hugo.", "--cwd", other)
    assert [len(nightcap.json("status", *flags)["entries"]) for flags in ((), ("--cwd", other))] == [2, 1]
