"""The main job, through the real command and the real clients."""

import json
import subprocess

import pytest

from pipeline.text.tokens import count_tokens
from tests.conftest import SHARED, day, needs_shared, outcomes, snapshot
from tests.scripted import RULE, memory, output, raw_lines, said
from tests.server import Answer


@pytest.mark.parametrize(
    ("small", "large", "path"),
    [
        ("openai/small", "openai/large", "/chat/completions"),
        ("openai/responses/gpt-5.4-mini", "openai/responses/gpt-5.4", "/responses"),
        ("anthropic/claude-haiku-4-5", "anthropic/claude-sonnet-4-5", "/messages"),
    ],
)
def test_a_rule_reaches_the_agent_through_each_protocol(nightcap, models, small, large, path):
    base = {"api_base": models.server.origin if "anthropic" in small else models.server.url, "api_key_env": "A_KEY"}
    models.use({"model": small} | base, {"model": large} | base)
    models.learns(RULE)
    nightcap.session("one", RULE, said("Will do."))
    report = nightcap.run(day(1), env={"A_KEY": "dummy"})
    assert outcomes(report) == {"one": "extracted"}
    assert report["sandbox"] and report["spend"]["calls"] == 4
    assert RULE in nightcap.context()
    assert all(seen.path.endswith(path) for seen in models.requests)
    assert {seen.model for seen in models.requests} == {small.split("/")[-1], large.split("/")[-1]}


def test_an_empty_session_calls_no_phase_two_and_a_second_run_calls_nothing(nightcap, models):
    models.learns(RULE)
    nightcap.session("dull", "Fix the footer.")
    assert outcomes(nightcap.run(day(1))) == {"dull": "empty"}
    (request,) = models.requests
    assert "response_format" in request.body and "tools" not in request.body
    nightcap.session("rule", RULE)
    nightcap.run(day(1))
    before, calls = snapshot(nightcap.home / "memory"), len(models.requests)
    assert set(outcomes(nightcap.run(day(2))).values()) == {"skipped"}
    assert (snapshot(nightcap.home / "memory"), len(models.requests)) == (before, calls)


def test_a_summary_over_the_cap_is_trimmed_by_whole_lines_and_keeps_the_last_rule(nightcap, models):
    rules = [f"Service s{n} keeps its data in bucket b{n * 7919}." for n in range(250)]
    models.use(summary={"max_tokens": 900})
    models.learns(*rules, RULE)
    models.consolidate = lambda seen: (
        "done"
        if seen.tool_results
        else Answer(
            calls=[
                ("edit", {"path": name, "old": "", "new": "## Storage\n" + "\n".join(raw_lines(seen))})
                for name in ("MEMORY.md", "memory_summary.md")
            ]
        )
    )
    for start in range(0, 250, 50):
        nightcap.session(f"s{start}", *rules[start : start + 50])
    nightcap.session("last", RULE, at=day(0, 1))
    nightcap.run(day(1))
    document, summary = nightcap.memory_file(), nightcap.memory_file().with_name("memory_summary.md").read_text()
    lines = [line for line in summary.split("\n") if line.startswith("- ")]
    assert len(nightcap.texts()) == 251 and set(lines) < set(document.read_text().split("\n"))
    assert f"({251 - len(lines)} more" in summary
    assert all(count_tokens(text) <= 900 and RULE in text for text in (summary, nightcap.context()))


def test_other_languages_hold_under_the_c_locale(nightcap, models):
    nightcap.real_process = True
    rules = [
        "Всегда запускай `make test` перед коммитом.",
        "以后都用 pnpm，不要用 npm。",
        "Luôn trả lời bằng tiếng Việt.",
    ]
    models.finds = {rule: [memory("Translated into English by the model.", rule)] for rule in rules}
    nightcap.env |= {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    nightcap.session("one", *rules)
    assert rules[1] in nightcap("run", "--now", day(1).isoformat()).stdout
    assert nightcap.texts() == sorted(rules) and all(rule in nightcap.context() for rule in rules)


def test_secrets_reach_no_model_and_no_file(nightcap, models):
    key, password = "ghp" + "_" + "A1b2C3d4E5" * 3 + "F6g7H8", "hunter2" + "Xq9z"
    commit = "9fceb02d0ae598e95dc970b74767f19372d61af8"
    rule = f"Always connect with postgres://app:{password}@db/shop at commit {commit}."
    models.finds = {"postgres": [memory(rule)]}
    nightcap.session("one", f"My token is {key}", output(f"GITHUB_TOKEN={key}", "env"), rule)
    nightcap.run(day(1))
    nightcap("remember", f"Deploy with {key}")
    history = subprocess.check_output(["git", "log", "-p"], cwd=nightcap.home / "memory", env=nightcap.env)
    everything = b"".join(
        [history, *snapshot(nightcap.home).values(), *(json.dumps(r.body).encode() for r in models.requests)]
    )
    assert key.encode() not in everything and password.encode() not in everything
    assert commit in nightcap.context()
    ours = [nightcap.home, *(path for path in nightcap.home.rglob("*") if path.name != "config.toml")]
    assert [path for path in ours if path.stat().st_mode & 0o077] == []


def test_two_runs_do_not_overlap_and_the_owner_is_answered_meanwhile(nightcap, models):
    nightcap("remember", "Deploy from main.")
    models.learns(RULE)
    nightcap.session("one", RULE)
    meanwhile = []

    def interrupt(seen):
        if not meanwhile:
            meanwhile.extend([nightcap("run", code=1).stderr, nightcap.json("status"), nightcap.context()])

    models.consolidate = interrupt
    nightcap.run(day(1))
    assert "Another run is in progress" in meanwhile[0]
    assert meanwhile[1]["pending"] == 1 and "Deploy from main." in meanwhile[2]


def test_a_run_with_nothing_to_say_is_silent_under_cron(nightcap):
    nightcap.configure()
    nightcap.session("one", "hello")
    assert nightcap("run", "--quiet", "--now", day(1).isoformat()).stdout == ""
    assert nightcap("run", "--now", day(1).isoformat()).stdout == ""
    assert "1 empty" in (nightcap.home / "run.log").read_text()


@needs_shared
def test_public_transcripts_run_without_a_failure_and_leave_little_junk(nightcap):
    corpora = {"claude": "claude-code-log", "messages": "real-sessions"}
    sources = [{"type": kind, "path": str(SHARED / "corpora" / name)} for kind, name in corpora.items()]
    nightcap.configure(sources=sources, max_age_days=99999)
    report = nightcap.json("run", "--now", "2030-01-01")
    assert report["ok"] and sum(session["due"] for session in report["sessions"]) >= 58
    assert len(nightcap.texts()) <= 5
