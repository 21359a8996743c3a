import json

import pytest

from tests.conftest import SHARED, needs_shared


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return folder


def found(nightcap, *arguments, **options):
    report = nightcap.json("audit", *arguments, **options)
    return {(finding["file"], finding["kind"], finding["claim"]) for finding in report["findings"]}


def test_a_claude_folder_is_audited_against_the_project_of_its_transcripts_and_left_unchanged(nightcap):
    files = {
        "one.jsonl": "not json\n" + json.dumps({"cwd": str(nightcap.project)}),
        "memory/MEMORY.md": "- [A](a.md)\n- [Lost](lost.md)\n- [Site](https://example.org/x.md)\n",
        "memory/a.md": "See `src/gone.py`, [[Second topic]] and [[nothing]].\n",
        "memory/b.md": "---\nname: second-topic\n---\nFine.\n",
        "memory/alone.md": "Fine.\n",
    }
    folder = write(nightcap.user / ".claude/projects/shop", files)
    assert found(nightcap, folder / "memory", code=1) == {
        ("MEMORY.md", "link", "lost.md"),
        ("a.md", "path", "src/gone.py"),
        ("a.md", "link", "[[nothing]]"),
        ("alone.md", "orphan", "alone.md"),
    }
    assert len(found(nightcap, nightcap.user / ".claude", code=1)) == 4
    assert {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*.*")} == files


def test_our_own_memory_is_the_default_and_its_archive_is_left_out(nightcap):
    entry = "- See `src/gone.py`. [m:7f3k2a stated 2020-01-01]\n"
    files = {f"projects/shop/{name}": entry for name in ("MEMORY.md", "memory_summary.md", "archive.md")}
    write(nightcap.home / "memory", files | {"projects/shop/project.json": json.dumps({"root": str(nightcap.project)})})
    assert found(nightcap, code=1) == {("projects/shop/MEMORY.md", "path", "src/gone.py")}


def test_codex_records_of_the_past_are_neither_orphans_nor_rot(nightcap, tmp_path):
    files = dict.fromkeys(("MEMORY.md", "raw_memories.md", "rollout_summaries/a.md"), "- See ~/gone/a.py.\n")
    assert found(nightcap, write(tmp_path / "memories", files), code=1) == {("MEMORY.md", "path", "~/gone/a.py")}


def test_expiry_alone_exits_0_and_tokens_are_counted_per_entry(nightcap, tmp_path):
    folder = write(tmp_path / "memories", {"MEMORY.md": "Freeze until 2020-01-01.\n§\nBe brief.", "USER.md": "Ana."})
    report = nightcap.json("audit", folder)
    assert (report["rot"], report["expired"], len(report["tokens"]["entries"])) == (0, 1, 3)
    assert 0 < sum(entry["tokens"] for entry in report["tokens"]["entries"]) <= report["tokens"]["total"]
    assert "no sign of rot, 1 expired" in nightcap("audit", folder).stdout


def test_commands_are_looked_up_on_the_login_path(nightcap, tmp_path):
    write(nightcap.user, {".profile": 'PATH="$HOME/tools:$PATH"\n', "tools/shipit": ""})
    folder = write(tmp_path / "notes", {"MEMORY.md": "- Run `shipit --now`.\n- Run `sinkit --now`.\n"})
    assert found(nightcap, folder, code=1, env={"SHELL": "/bin/bash"}) == {("MEMORY.md", "command", "sinkit --now")}


def test_no_memory_yet_is_fine_but_a_wrong_folder_is_bad_usage(nightcap):
    assert "Nothing to audit" in nightcap("audit").stdout
    assert "nowhere is not a folder" in nightcap("audit", "nowhere", code=2).stderr
    assert not nightcap.home.exists()


VAULT, LOST = "v1" * 13, "x2" * 13
OP = f"""#!/bin/sh
echo "$*" >> "$HOME/calls"
[ -z "$LOCKED" ] || exit 1
case "$*" in
  "vault list"*) echo '[{{"id": "{VAULT}", "name": "UnreadSession"}}]' ;;
  "item list --include-archive"*) echo '[{{"id": "a", "title": "Old Stripe", "vault": {{"id": "{VAULT}"}}}}]' ;;
  "account list"*) echo '[{{}}]' ;;
esac
"""


def test_1password_references_are_checked_by_listing_only(nightcap, tmp_path):
    lines = [
        "`op://UnreadSession/Old Stripe/key`",
        "op://UnreadSession/Lost/key",
        f"1Password: {VAULT}",
        f"1Password: {LOST}",
    ]
    folder = write(tmp_path / "notes", {"MEMORY.md": "".join(f"- {line}\n" for line in lines), "bin/op": OP})
    env = {"PATH": f"{folder}/bin:/usr/bin:/bin"}
    assert found(nightcap, folder, env=env) == set() and not (nightcap.user / "calls").exists()
    assert {claim for _, _, claim in found(nightcap, folder, "--op", env=env, code=1)} == {
        "op://UnreadSession/Lost/key",
        LOST,
    }
    assert {call.split()[1] for call in (nightcap.user / "calls").read_text().splitlines()} == {"list"}
    assert "op signin" in nightcap("audit", folder, "--op", env=env | {"LOCKED": "1"}).stdout


@needs_shared
@pytest.mark.parametrize("name", ["claude-recommendarr", "hermes-skills-jk"])
def test_real_folders_raise_no_false_alarm(nightcap, name):
    report = nightcap.json("audit", SHARED / "corpora/memory-folders" / name)
    assert report["files"] and report["findings"] == []
