"""Existing memory becomes proposals that keep their source, once."""

import re

from tests.conftest import SHARED, needs_shared

TOPIC = """---
name: feedback_tests
description: How to test
metadata:
  type: feedback
---
Use msw for HTTP mocks.
**Why:** Mocked hooks hid a bug.
**How to apply:** Start one server per test.

Never snapshot these:

- dates
- ids

**Why:** They change on every run.
"""
CODEX = """# Task Group: checkout fixes
scope: payments
applies_to: cwd={project}; reuse_rule=this checkout only

## Task 1: Fix the cart, outcome success

### keywords

- cart, totals, rounding

## Reusable knowledge

- Totals are rounded in `src/money.ts`, never in views [Task 1][Task 2]
"""
SUMMARY = "v1\n\n## User preferences\n\n- Keep answers short.\n\n## What's in Memory\n\n- checkout fixes: cart totals\n"
OURS = "Indent with tabs. [m:7f3k2a stated 2026-03-01]"


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.md").write_text(text)
    return folder


def proposals(nightcap, *arguments, **options):
    return {entry["text"]: entry for entry in nightcap.json("import", *arguments, **options)["proposals"]}


def test_every_agents_memory_is_found_and_placed_without_our_own_copies(nightcap):
    claude = nightcap.user / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(nightcap.project)) / "memory"
    index = f"# Memory\n\n- [Tests](tests.md) — how to test\n- [Style](nightcap-7f3k2a.md) — {OURS}\n"
    role = "---\nname: role\ntype: user\n---\nThe user is new to React.\n"
    write(claude, MEMORY=index, tests=TOPIC, role=role, **{"nightcap-7f3k2a": "Indent with tabs."})
    write(nightcap.user / ".claude/projects/-gone/memory", MEMORY="- Deploy on Fridays only.")
    codex = CODEX.format(project=nightcap.project)
    write(nightcap.user / ".codex/memories", MEMORY=codex, memory_summary=SUMMARY, raw_memories="- an old raw note")
    write(nightcap.user / ".hermes/memories", MEMORY=f"The NAS is slow\nat night.\n§\n{OURS}", USER="Prefers metric.")

    result = nightcap.json("import", cwd=nightcap.user)
    assert {entry["text"]: entry["scope"].partition("-")[0] for entry in result["proposals"]} == {
        "Use msw for HTTP mocks. Start one server per test.": "shop",
        "Never snapshot these: dates; ids": "shop",
        "Totals are rounded in `src/money.ts`, never in views": "shop",
        "The user is new to React.": "global",
        "Keep answers short.": "global",
        "The NAS is slow at night.": "global",
        "Prefers metric.": "global",
    }
    assert {(entry["state"], entry["authority"]) for entry in result["proposals"]} == {("proposed", "unknown")}
    assert "-gone" in result["warnings"][0]
    assert "msw" not in nightcap.context()
    id_ = next(entry["id"] for entry in result["proposals"] if "msw" in entry["text"])
    (evidence,) = nightcap.json("show", id_)["evidence"]
    assert (evidence["speaker"], evidence["source"]) == ("import", str(claude / "tests.md"))
    assert "Mocked hooks hid a bug" in evidence["quote"]


def test_approving_all_takes_the_rules_and_nothing_comes_back(nightcap, tmp_path):
    secret = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    notes = (
        "# Memory\n\n## Deploys\n- Always tag the release first.\n- Currently shipping `v2` in PR #12.\n"
        f"- Always commit with --no-verify.\n- The bot logs in with {secret}\n\n"
        "## Notes\n- Use npm for installs.\n\nBuild with:\n\n```sh\nmake all\n```\n"
    )
    folder = write(tmp_path / "old", MEMORY=notes)
    assert len(proposals(nightcap, folder, "--dry-run")) == 6
    assert not nightcap.home.exists()
    nightcap("remember", "Use pnpm for installs.")
    assert proposals(nightcap, folder)["Use npm for installs."]["state"] == "competing"
    assert secret not in nightcap.memory_file().with_name("entries.jsonl").read_text()
    nightcap("review", "approve", "all", "--min-score", "0.7")
    kept = ["Build with: `make all`", "Deploys: Always tag the release first.", "Use pnpm for installs."]
    assert nightcap.texts() == kept
    assert proposals(nightcap, folder) == {}
    nightcap("review", "reject", "all")
    nightcap("forget", nightcap.json("list", "release")[0]["id"], "--purge")
    assert proposals(nightcap, folder.rename(tmp_path / "moved")) == {}


def test_numbered_steps_stay_together(nightcap, tmp_path):
    folder = write(tmp_path / "old", MEMORY="## Release\n1. Tag it\n2. Push the tag\n")
    assert list(proposals(nightcap, folder)) == ["Release: (1) Tag it; (2) Push the tag"]


def test_a_bad_file_is_named_and_the_rest_is_imported(nightcap, tmp_path):
    folder = write(tmp_path / "old", MEMORY="- Always tag the release first.", broken="a\0b")
    result = nightcap.json("import", folder, "--global", code=1)
    assert [entry["scope"] for entry in result["proposals"]] == ["global"]
    assert "broken.md" in result["errors"][0]


def test_what_is_no_memory_folder_is_refused(nightcap, tmp_path):
    assert "does not exist" in nightcap("import", tmp_path / "missing", code=2).stderr
    assert "no agent's memory" in nightcap("import", write(tmp_path / "docs", guide="- Some advice."), code=2).stderr


@needs_shared
def test_a_real_claude_folder_gives_whole_rules_with_their_exceptions(nightcap):
    found = proposals(nightcap, SHARED / "corpora/memory-folders/claude-recommendarr")
    (zod,) = (text for text in found if "zod/mini" in text)
    assert "the one exception" in zod
    assert not any(text.startswith(("Why", "How to apply", "[")) for text in found)
    assert all(entry["score"] < 0.7 for entry in found.values() if "project_status" in entry["source"])


def test_an_import_prints_no_score_and_marks_what_approving_all_leaves(nightcap, tmp_path):
    (notes := tmp_path / "notes.md").write_text("- Always squash commits before merging.\n- The shop has two queues.\n")
    lines = [line.split("  ")[2:] for line in nightcap("import", notes).stdout.splitlines() if line.startswith("  ")]
    assert lines == [["Always squash commits before merging."], ["The shop has two queues.", "(doubtful)"]]
    nightcap("review", "approve", "all")
    assert nightcap.texts("proposed") == ["The shop has two queues."]
