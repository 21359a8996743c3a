"""A repository's history gives a few proposals, each tied to its commit."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.imports.history import CommitMessage, mine
from tests.conftest import day

RULE = "From now on, all money is stored in cents."


def mined(*messages, author="Dev"):
    parts = (message.partition("\n") for message in messages)
    history = [
        CommitMessage(f"{n:07}", "", day(n), author, subject, body) for n, (subject, _, body) in enumerate(parts)
    ]
    return [found.text for found in mine(history, "/shop")]


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (f"Fix totals\n\n{RULE}\n\nSigned-off-by: Dev", RULE),
        (f"Fix totals\n\n{RULE} Except in exports.", f"{RULE} Except in exports."),
        (f"Merge pull request #3 from a/b\n\n{RULE}", RULE),
        ("Add jobs\n\nDecision: queues live in Postgres.", "queues live in Postgres."),
        ("Add the v2 client\n\nWe agreed to keep it private.", "Add the v2 client: We agreed to keep it private."),
        (
            "chore: switch from npm to pnpm (#4)\n\nInstalls were too slow.",
            "Decided: switch from npm to pnpm. Installs were too slow.",
        ),
        (
            'Revert "Cache prices"\n\nThis reverts commit 1234567, which broke sales.\n\nConflicts:\n\ta.py',
            "“Cache prices” was tried and reverted. It broke sales.",
        ),
    ],
)
def test_a_lesson_is_given_in_its_authors_words(message, text):
    assert mined(message) == [text]


@pytest.mark.parametrize(
    "message",
    [
        "Fix a crash\n\nThis branch should never be reached, so assert.",
        "Don't use return in a void function",
        "Use snprintf instead of sprintf",
        "Switch from Python 3.11 to 3.12",
        "Revert the previous commit\n\nIt broke the build.",
        "Add jobs\n\nShould we use queues from now on?",
        f"Add a test\n\n```\n{RULE}\n```\n\n> {RULE}\n\n- [x] {RULE}\n\n<!-- {RULE} -->",
        f"fixup! Fix totals\n\n{RULE}",
    ],
)
def test_an_ordinary_message_gives_nothing(message):
    assert mined(message) == []


def test_what_was_undone_or_put_back_or_said_by_a_bot_gives_nothing():
    change, revert = f"Use cents\n\n{RULE}", 'Revert "Use cents"'
    assert mined(change, revert) == ["“Use cents” was tried and reverted."]
    assert mined(change, revert, f'Revert "{revert}"') == [RULE]
    assert mined("Use cents", revert, 'Reapply "Use cents"') == []
    assert mined(change, author="renovate[bot]") == []


def test_mining_adds_only_what_is_new_after_a_rebase_whatever_the_repositorys_config(nightcap, tmp_path):
    def git(*arguments):
        identity = ("-c", "user.name=Dev", "-c", "user.email=dev@example.com")
        return subprocess.check_output(["git", *identity, *arguments], cwd=nightcap.project, text=True)

    assert "not a git repository" in nightcap("import", "git", code=2).stderr
    git("init", "-q")
    assert nightcap.json("import", "git")["proposals"] == []
    git("commit", "--allow-empty", "-m", "Fix totals", "-m", RULE)
    (first,) = nightcap.json("import", "git")["proposals"]
    assert (first["text"], first["source"]) == (RULE, f"commit {git('rev-parse', 'HEAD')[:12]}")
    assert first["score"] >= 0.7

    git("commit", "--allow-empty", "--amend", "-m", "Fix the totals", "-m", RULE)
    git("commit", "--allow-empty", "-m", "Add jobs", "-m", "We decided to keep queues in Postgres.")
    for setting in ("core.pager", "core.fsmonitor", "gpg.program"):
        git("config", setting, f"touch {tmp_path}/ran")
    git("config", "i18n.logOutputEncoding", "UTF-16")
    git("config", "format.pretty", "oneline")
    request = {"number": 7, "title": "Logging", "body": "## Decision\r\n\r\nLogs are JSON lines.", "author": None}
    merged = request | {"mergedAt": "2026-03-01T10:00:00Z", "mergeCommit": {"oid": "abc1234"}}
    unmerged = request | {"body": "Going forward, logs are XML.", "mergedAt": None}
    (export := tmp_path / "prs.json").write_text(json.dumps([merged, unmerged]))
    found = nightcap.json("import", "git", nightcap.project, "--prs", export, cwd=tmp_path, env={"GIT_DIR": "none"})
    assert [entry["text"] for entry in found["proposals"]] == [
        "Logs are JSON lines.",
        "We decided to keep queues in Postgres.",
    ]
    assert found["proposals"][0]["source"] == "pull request 7, commit abc1234"
    assert not (tmp_path / "ran").exists()

    export.write_text('{"title": 1}')
    assert "gh pr list" in nightcap("import", "git", "--prs", export, code=2).stderr


@given(st.text(), st.text())
def test_any_commit_message_can_be_mined(subject, body):
    message = CommitMessage("abc1234", "commit abc1234", day(0), "Dev", f"Revert {subject}{' ' * 2000}x", body)
    assert all(len(found.text) < 2500 and found.root == "/shop" for found in mine([message], "/shop"))
