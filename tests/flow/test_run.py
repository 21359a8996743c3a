"""The main job, through the real command and the real clients."""

import json
import shutil
import subprocess
import threading
from collections import Counter

import pytest

from pipeline.text.tokens import count_tokens
from tests.conftest import ROOT, SHARED, changes, day, needs_shared, outcomes, snapshot
from tests.scripted import file_all, id_in, mark_all, marked, memory, output, raw_lines, said
from tests.server import Answer

RULE = "Run the tests with `make test`, never bare pytest."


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


def test_a_session_is_due_six_hours_after_its_last_turn_and_then_sends_only_what_is_new(nightcap, models):
    nightcap.session("long", "first question", said("a"), "second question", said("b"))
    assert "not idle" in nightcap.run(day(0, 5.9))["sessions"][0]["reason"]
    assert outcomes(nightcap.run(day(0, 6.1))) == {"long": "empty"}
    nightcap.session("long", "third question", at=day(1))
    nightcap.run(day(2))
    assert "[user] third question" in models.requests[1].text
    assert "first question" not in models.requests[1].text


def test_each_session_passed_over_has_a_reason_and_can_be_run_by_hand(nightcap, models, tmp_path):
    models.use(exclude={"sessions": ["priv*"], "projects": [str(tmp_path / "client")]})
    nightcap.session("private", "hello")
    nightcap.session("theirs", "hello", cwd=tmp_path / "client" / "api")
    nightcap.session("ancient", "hello", at=day(-200))
    reasons = {s["id"]: s["reason"] for s in nightcap.run(day(1))["sessions"]}
    assert reasons == {
        "private": "excluded by config",
        "theirs": "excluded by config",
        "ancient": "older than max_age_days (90)",
    }
    assert not models.requests
    assert outcomes(nightcap.run(day(1), "--session", "ancient"))["ancient"] == "empty"
    assert "No session has the id" in nightcap("run", "--session", "nonesuch", code=2).stderr


@pytest.mark.parametrize(
    "answer",
    [
        Answer("There is nothing worth keeping."),
        Answer('{"memories": [{"text": "Use', finish="length"),
        Answer('{"memories": [{"text": "Use tabs"}]}'),
        Answer("{}"),
        Answer(status=500),
        Answer('{"memories": []}', delay=5),
    ],
    ids=["prose", "cut off", "wrong shape", "no list", "server fault", "hang"],
)
def test_a_bad_answer_is_a_failure_that_backs_off_and_comes_back(nightcap, models, answer):
    models.use({"timeout_seconds": 2 if answer.delay else 60})
    models.learns(RULE)
    models.extract = lambda seen: answer
    nightcap.session("one", RULE)
    assert outcomes(nightcap.run(day(1), code=1)) == {"one": "failed"}
    models.extract = None
    models.use()
    assert "backing off" in nightcap.run(day(1, 0.1))["sessions"][0]["reason"]
    assert outcomes(nightcap.run(day(1, 1))) == {"one": "extracted"}


def test_a_bad_key_stops_the_run_and_costs_no_session_its_turn(nightcap, models):
    models.use({"concurrency": 1, "attempts": 3})
    models.extract = lambda seen: Answer("Incorrect API key provided", status=401)
    for number in range(20):
        nightcap.session(f"s{number}", "hello")
    assert "key" in nightcap.run(day(1), code=1)["errors"][0]
    assert len(models.requests) == 1
    models.extract = None
    assert list(outcomes(nightcap.run(day(1))).values()) == ["empty"] * 20


def test_a_correction_in_the_middle_of_a_long_session_is_kept_within_the_window(nightcap, models):
    models.use({"context_tokens": 4000})
    models.learns(RULE)
    chatter = [f"Question {n}: " + "why does the cart total differ from the invoice " * 12 for n in range(160)]
    nightcap.session("long", *chatter[:80], RULE, output("x" * 20_000_000), *chatter[80:])
    nightcap.run(day(1))
    sent = [seen for seen in models.requests if not seen.tools]
    assert len(sent) > 5 and max(count_tokens(seen.system + seen.text) for seen in sent) < 3000
    assert all(any(f"Question {n}:" in seen.text for seen in sent) for n in range(160))
    assert nightcap.texts() == [RULE]


def test_an_overflow_is_split_and_never_sent_again_as_it_was(nightcap, models):
    refusal = Answer("This model's maximum context length is 2048 tokens.", status=400)
    models.extract = lambda seen: refusal if len(seen.text) > 5000 else None
    models.learns(RULE)
    nightcap.session("long", *(f"Question {n}: " + "what about the cart " * 20 for n in range(50)), RULE)
    assert outcomes(nightcap.run(day(1))) == {"long": "extracted"}
    texts = [seen.text for seen in models.requests if not seen.tools]
    assert len(texts) == len(set(texts))


def test_a_long_session_that_fails_part_way_does_not_pay_for_its_first_part_again(nightcap, models):
    models.use({"context_tokens": 4000})
    nightcap.session("long", *(f"Question {n}: " + "what about the cart total " * 40 for n in range(30)))
    models.extract = lambda seen: Answer(status=500) if "Question 29" in seen.text else None
    nightcap.run(day(1), code=1)
    models.extract, made = None, len(models.requests)
    assert made > 2 and outcomes(nightcap.run(day(2))) == {"long": "empty"}
    assert len(models.requests) == made + 1


def test_the_budget_takes_the_newest_first_and_the_rest_on_later_days(nightcap, models):
    models.use(budget={"daily_tokens": 12_000})
    for number in range(20):
        nightcap.session(f"s{number:02}", "hello", at=day(0, number / 10))
    first = outcomes(nightcap.run(day(1)))
    assert first["s19"] == "empty" and first["s00"] == "skipped"
    nightcap.run(day(1, 1))
    status = nightcap.json("status", "--now", day(1).isoformat())
    assert 0 < status["today"]["input_tokens"] + status["today"]["output_tokens"] <= 12_000
    assert [(row["phase"], row["model"]) for row in status["spend"]] == [("extract", "openai/small")]
    for number in range(2, 5):
        nightcap.run(day(number))
    assert len(models.requests) == 20


def test_a_small_budget_keeps_publishing(nightcap, models):
    models.use(budget={"daily_tokens": 12_000})
    rules = [f"Always deploy service{n} with the flag --zone{n}." for n in range(60)]
    models.learns(*rules)
    for number, rule in enumerate(rules):
        nightcap.session(f"s{number}", rule, at=day(0, number / 10))
    added = ["added" in changes(nightcap.run(day(number))) for number in (1, 2, 3, 4)]
    assert any(added[:2]) and any(added[2:])


def test_a_session_larger_than_a_days_budget_is_read_over_several_days(nightcap, models):
    models.use(budget={"daily_tokens": 20_000})
    nightcap.session("long", *(f"Question {n}: " + "what about the cart total " * 100 for n in range(45)))
    assert [outcomes(nightcap.run(day(number)))["long"] for number in (1, 2, 3, 4)].count("empty") == 1


def test_a_dry_run_prices_the_work_and_touches_nothing(nightcap, models):
    models.use({"model": "openai/gpt-5.4-mini"})
    nightcap.session("one", RULE)
    before = snapshot(nightcap.user)
    report = nightcap.run(day(1), "--dry-run")
    assert report["sessions"][0]["due"] and report["spend"]["usd"] > 0
    assert not models.requests and snapshot(nightcap.user) == before


def test_a_phase_two_with_no_tool_call_fails_and_its_input_stays_pending(nightcap, models):
    models.learns(RULE)
    models.consolidate = lambda seen: "I have updated the file."
    nightcap.session("one", RULE)
    for _ in range(4):
        report = nightcap.run(day(1), code=1)
    assert report["pending"] == 1 and "has failed 3 times" in report["errors"][0]
    assert len(models.requests) == 4 and nightcap.texts() == []
    models.consolidate = None
    assert changes(nightcap.run(day(2))) == ["added"]


def test_the_tools_reach_nothing_outside_the_staging_folder(nightcap, models, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("canary")
    calls = [
        ("view", {"path": str(secret)}),
        ("view", {"path": "../../config.toml"}),
        ("write", {"path": str(tmp_path / "planted"), "content": "x"}),
        ("shell", {"command": "id"}),
        ("edit", "{not json"),
    ]
    models.consolidate = lambda seen: "done" if seen.tool_results else Answer(calls=calls)
    models.learns(RULE)
    nightcap.session("one", RULE)
    nightcap.run(day(1))
    results = models.requests[-1].tool_results
    assert len(results) == 5 and all(result.startswith("error:") for result in results)
    assert not (tmp_path / "planted").exists() and nightcap.texts() == [RULE]


def test_an_endless_phase_two_is_stopped(nightcap, models):
    models.use(consolidate={"max_steps": 3})
    models.consolidate = lambda seen: Answer(calls=[("search", {"pattern": "("})])
    models.learns(RULE)
    nightcap.session("one", RULE)
    assert "max_steps" in nightcap.run(day(1), code=1)["errors"][0]
    assert len(models.requests) == 4


def test_each_project_gets_its_own_memory_and_all_get_the_global(nightcap, models, tmp_path):
    (other := tmp_path / "elsewhere" / "shop").mkdir(parents=True)
    models.learns("Install with pnpm.", "Install with npm.")
    models.learns("Answer in British English.", scope="global")
    nightcap.session("a", "Install with pnpm.", "Answer in British English.", cwd=nightcap.project / "web")
    nightcap.session("b", "Install with npm.", cwd=other)
    nightcap.run(day(1))
    here, there = nightcap.context(), nightcap.context(other)
    assert "with pnpm" in here and "with npm" not in here and "with npm" in there and "with pnpm" not in there
    assert "British" in here and "British" in there


def test_a_project_can_override_a_global_entry_for_itself_only(nightcap, models, tmp_path):
    entry = nightcap.json("remember", "Indent with spaces.", "--global", "--now", day(-1).isoformat())
    models.learns("Indent with tabs here.")
    models.editor = lambda document, raws: file_all(document, [marked(raws[0], f"overrides={entry['id']}")])
    nightcap.session("one", "Indent with tabs here.")
    nightcap.run(day(1))
    assert "spaces" not in nightcap.context() and "spaces" in nightcap.context(tmp_path)


@pytest.mark.parametrize("removal", ["rm", "git", "git, seen before"])
def test_memory_from_a_deleted_worktree_reaches_the_main_repository(nightcap, removal):
    def git(*arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        subprocess.run(["git", *identity, *arguments], cwd=nightcap.project, env=nightcap.env, check=True)

    worktree = nightcap.project.with_name("shop-feature")
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "start")
    git("worktree", "add", "-q", str(worktree))
    nightcap.configure()
    nightcap.session("one", "Always use pnpm.", cwd=worktree)
    if removal != "rm":
        if "seen" in removal:
            nightcap.run(day(0, 1))
        git("worktree", "remove", str(worktree))
    else:
        shutil.rmtree(worktree)
    nightcap.run(day(1))
    assert "pnpm" in nightcap.context()


def test_a_correction_leaves_one_current_entry_and_its_lineage(nightcap, models):
    models.learns("Use Jest.", "Switch to Vitest.")
    nightcap.session("one", "Use Jest.")
    nightcap.run(day(1))
    nightcap.session("two", "Switch to Vitest.", at=day(2))
    models.editor = mark_all("replaces", "Jest")
    assert changes(nightcap.run(day(3))) == ["added", "superseded"]
    assert "Use Jest." in nightcap.memory_file().with_name("archive.md").read_text()
    assert "Jest" not in nightcap.memory_file().read_text() + nightcap.context()
    shutil.rmtree(nightcap.transcripts)
    shown = nightcap("show", id_in(nightcap.context(), "Vitest")).stdout
    assert "2026-03-04, user, messages two: “Switch to Vitest.”" in shown and "Use Jest." in shown


@pytest.mark.parametrize("editor", [mark_all("replaces", "9000"), file_all], ids=["marked", "unmarked"])
def test_an_old_claim_met_late_goes_straight_to_the_archive(nightcap, models, editor):
    models.learns("The API is on port 8000.", "The API is on port 9000.")
    nightcap.session("tuesday", "The API is on port 9000.", at=day(1))
    nightcap.run(day(2))
    nightcap.session("monday", "The API is on port 8000.")
    models.editor = editor
    nightcap.run(day(3))
    assert nightcap.texts() == ["The API is on port 9000."]
    assert nightcap.texts("superseded") == ["The API is on port 8000."]


def test_one_fact_in_three_sessions_is_one_entry_with_three_sources(nightcap, models):
    reworded = "Never bare pytest for tests: it is `make test`."
    models.learns(RULE, reworded)
    nightcap.session("one", RULE)
    nightcap.session("two", RULE, at=day(0, 1))
    nightcap.run(day(1))
    nightcap.session("three", reworded, at=day(2))
    models.editor = mark_all("same", "make test")
    assert changes(nightcap.run(day(3))) == ["restated"]
    (entry,) = nightcap.json("list", "--all")
    assert len(nightcap.json("show", entry["id"])["evidence"]) == 3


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


def test_no_more_calls_are_in_flight_than_the_concurrency(nightcap, models):
    models.use({"concurrency": 3})
    together, inside, most = threading.Barrier(3, timeout=60), [], []

    def count(seen):
        inside.append(seen)
        together.wait()
        most.append(len(inside))
        together.wait()
        inside.remove(seen)

    models.extract = count
    for number in range(9):
        nightcap.session(f"s{number}", f"hello {number}")
    nightcap.run(day(1))
    assert max(most) == 3


def test_a_real_model_reads_again_what_only_the_builtin_rules_have_read(nightcap, models):
    nightcap.configure()
    nightcap.session("one", "Always use pnpm.", "The staging box is called kestrel.")
    assert "nightcap init" in nightcap("run", "--now", day(1).isoformat()).stdout
    models.use()
    models.learns("Always use pnpm.", "The staging box is called kestrel.")
    assert changes(nightcap.run(day(2))) == ["added"]
    assert len(nightcap.texts()) == 2


def test_a_run_with_nothing_to_say_is_silent_under_cron(nightcap):
    nightcap.configure()
    nightcap.session("one", "hello")
    assert nightcap("run", "--quiet", "--now", day(1).isoformat()).stdout == ""
    assert nightcap("run", "--now", day(1).isoformat()).stdout == ""
    assert "1 empty" in (nightcap.home / "run.log").read_text()


def test_a_damaged_file_costs_that_file_and_fails_one_run(nightcap):
    nightcap.configure()
    nightcap.session("good", "Always use pnpm.")
    (nightcap.transcripts / "bad.jsonl").write_bytes(bytes(range(256)) * 40)
    assert outcomes(nightcap.run(day(1), code=1)) == {"good": "extracted", "bad": "failed"}
    assert outcomes(nightcap.run(day(2))) == {"good": "skipped", "bad": "skipped"}


def test_a_fork_sends_no_copied_turn_again(nightcap, models):
    models.use(sources=[{"type": "claude", "path": str(ROOT / "fixtures/captures/claude")}], max_age_days=99999)
    nightcap("run", "--now", "2030-01-01")
    assert sum(seen.text.count("[user] Use make test here, never bare pytest") for seen in models.requests) == 1


def test_replay_tells_the_demo_story_and_leaves_no_home(nightcap):
    replay = nightcap.json("replay")
    assert {step["agent"] for step in replay["steps"]} == {"codex", "claude", "hermes", "messages"}
    states = Counter(entry["state"] for entry in replay["entries"])
    assert (states["superseded"], states["archived"]) == (1, 1)
    assert {"convention", "pitfall", "habit"} <= {e["kind"] for e in replay["entries"] if e["state"] == "active"}
    assert ["harbor" in item["text"] for step in replay["steps"] for item in step["recalled"]] == [True]
    assert not nightcap.home.exists()


@needs_shared
def test_public_transcripts_run_without_a_failure_and_leave_little_junk(nightcap):
    corpora = {"claude": "claude-code-log", "messages": "real-sessions"}
    sources = [{"type": kind, "path": str(SHARED / "corpora" / name)} for kind, name in corpora.items()]
    nightcap.configure(sources=sources, max_age_days=99999)
    report = nightcap.json("run", "--now", "2030-01-01")
    assert report["ok"] and sum(session["due"] for session in report["sessions"]) >= 58
    assert len(nightcap.texts()) <= 5
