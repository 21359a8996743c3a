"""Checks and audit findings move entries out of an agent's context and back."""

import subprocess

import pytest

from pipeline.sandbox.launch import open_sandbox
from tests.conftest import day

RULE = "All database access goes through store.ts."
GREP = "! grep -rn 'db.query' src --exclude=store.ts"
AGENT = {"CLAUDE_CODE_CHILD_SESSION": "1"}
sandboxed = pytest.mark.skipif(open_sandbox(required=False).kind == "none", reason="no sandbox starts here")


def commits(nightcap):
    return subprocess.check_output(["git", "rev-list", "HEAD"], cwd=nightcap.home / "memory")


@sandboxed
def test_a_rule_leaves_context_while_a_file_bypasses_it(nightcap):
    nightcap.configure()
    (source := nightcap.project / "src").mkdir()
    (source / "store.ts").write_text("db.query(sql)")
    nightcap("remember", RULE, "--check", GREP, "--now", day(0).isoformat())
    assert [check["outcome"] for check in nightcap.json("verify")["checks"]] == ["passed"]

    (source / "cart.ts").write_text("db.query('select 1')")
    assert [change["change"] for change in nightcap.run(day(1))["changes"]] == ["stale"]
    assert RULE not in nightcap.context() + nightcap.memory_file().read_text()
    before = commits(nightcap)
    assert "src/cart.ts:1" in nightcap("verify", code=1).stdout
    nightcap("verify", "--cwd", nightcap.user)
    nightcap.run(day(2))
    assert commits(nightcap) == before

    (source / "cart.ts").write_text("store.cart()")
    assert "restored" in nightcap("verify", "--cwd", source, env={"GIT_DIR": ".git", "GIT_INDEX_FILE": "x"}).stdout
    assert RULE in nightcap.context()


@sandboxed
def test_an_agents_check_runs_only_once_the_owner_approves_its_text(nightcap):
    id_ = nightcap.json("remember", RULE, "--check", "false", env=AGENT)["id"]
    nightcap("review", "approve", id_)
    (check,) = nightcap.json("verify")["checks"]
    assert check["outcome"] == "not approved"
    nightcap("check", "approve", id_, check["name"], env=AGENT, code=2)
    assert check["name"] in nightcap("check", "approve", id_, code=2).stderr
    nightcap("remember", RULE, "--check", "exit 3", env=AGENT)
    assert [c["approved"] for c in nightcap.json("check", "approve", id_, check["name"])] == [False, True]
    nightcap("verify", code=1)
    nightcap("check", "remove", id_, check["name"], env=AGENT, code=2)
    nightcap("check", "remove", id_, check["name"])
    nightcap("verify")
    assert nightcap.texts() == [RULE]


@sandboxed
def test_a_runtime_check_waits_for_deep_and_its_failure_outlasts_a_cheap_pass(nightcap):
    nightcap("check", "add", nightcap.json("remember", RULE)["id"], "--runtime", "test -f ok")
    assert "left for --deep" in nightcap("verify").stdout
    nightcap("verify", "--deep", code=1)
    (nightcap.project / "ok").touch()
    nightcap("verify", code=1)
    nightcap.configure(verify={"deep": True})
    nightcap("verify")


def test_a_new_fingerprint_accepts_a_change_and_no_value_is_stored(nightcap):
    (settings := nightcap.project / ".env").write_text("REGION=first-region\n")
    add = ("check", "add", nightcap.json("remember", "The region is set.")["id"], "--fingerprint", ".env")
    nightcap(*add, "--key", "REGION")
    settings.write_text("REGION=second-region\n")
    nightcap("verify", code=1)
    nightcap(*add, "--key", "REGION", env=AGENT)
    nightcap("verify", code=1)
    assert len(nightcap.json(*add, "--key", "REGION")) == 1
    nightcap("verify")
    assert "-region" not in nightcap.memory_file().with_name("entries.jsonl").read_text()


def test_a_check_that_holds_a_secret_stores_nothing(nightcap):
    done = nightcap("remember", RULE, "--check", "grep ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6 .env", code=2)
    assert "secret" in done.stderr
    assert nightcap.json("list", "--all") == []
