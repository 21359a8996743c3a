"""`nightcap eval` on small datasets, with a scripted server or with answers passed in files."""

import json
import re

import pytest

from pipeline.evals.datasets.detect import open_dataset
from tests.conftest import ROOT, day
from tests.server import Answer, ScriptedServer

TABS = "From now on, always indent with tabs."
OLD, NEW = "Always serve the app on port 8000.", "Always serve the app on port 9000."
EVERYWHERE = "From now on, never force-push in any project."
CHORE = "Rename the <script>alert(1)</script> button."
MODEL = ("--model", "openai/gpt-5.4-mini")


def label(session, kind, pattern, scope="project"):
    return {"session": session, "label": kind, "memory": f"LABEL {pattern}", "match": [pattern], "scope": scope}


@pytest.fixture
def dataset(nightcap, tmp_path):
    nightcap.transcripts = tmp_path / "set" / "sessions"
    nightcap.transcripts.mkdir(parents=True)
    nightcap.session("a", TABS, EVERYWHERE, at=day(-900))
    nightcap.session("b", OLD)
    nightcap.session("c", NEW, at=day(400))
    nightcap.session("d", CHORE)
    first = [label("a", "durable", "tabs"), label("a", "durable", "force", "global")]
    cases = [
        {"id": "LABEL-1", "sessions": ["a", "b"], "labels": [*first, label("b", "durable", "8000")]},
        {
            "id": "port",
            "sessions": ["b", "c"],
            "labels": [label("b", "outdated", "8000"), label("c", "durable", "9000")],
        },
        {"id": "chore", "sessions": ["d"]},
    ]
    (tmp_path / "set" / "labels.json").write_text(json.dumps({"cases": cases}))
    return tmp_path / "set"


def counts(results, measure):
    return {v["name"]: (v["measures"][measure]["count"], v["measures"][measure]["of"]) for v in results["variants"]}


def reply(body):
    """A model that keeps the rules, and under the eager prompt keeps the chore and invents a quote too."""
    system, asked = (message["content"] for message in body["messages"][:2])
    if "tools" not in body:
        said = [text for text in (TABS, OLD, NEW, EVERYWHERE, *[CHORE] * ("eager" in system)) if text in asked]
        said += ["Deploy on Fridays."] * (CHORE in said)
        scopes = {EVERYWHERE: "global"}
        memories = [{"text": t, "quote": t, "kind": "convention", "scope": scopes.get(t, "project")} for t in said]
        return Answer(json.dumps({"memories": memories}))
    if len(body["messages"]) > 2:
        return Answer("Done.")
    raws = asked.partition("Raw memories, oldest first:\n")[2]
    return Answer(calls=[("edit", {"path": "MEMORY.md", "old": "", "new": f"\n## Rules\n{raws}\n"})])


def answer_file(requests, path):
    with path.open("w") as file:
        for request in requests:
            answer = reply(request["body"])
            calls = [{"id": "c", "function": {"name": n, "arguments": json.dumps(a)}} for n, a in answer.calls]
            body = {"choices": [{"message": {"content": answer.text, "tool_calls": calls}}]}
            line = {"custom_id": request["custom_id"], "response": {"status_code": 200, "body": body}}
            print(json.dumps(line), file=file)
    return path


def test_without_a_model_builtin_meets_the_baselines_and_nothing_ages(nightcap, dataset):
    results = nightcap.json("eval", dataset, "--fail-under", "0.9")
    assert counts(results, "recall") == {"builtin": (4, 4), "keep-nothing": (0, 4), "keep-every-turn": (4, 4)}
    assert counts(results, "empty_kept") == {"builtin": (1, 1), "keep-nothing": (1, 1), "keep-every-turn": (0, 1)}
    assert counts(results, "corrections")["builtin"] == (1, 1)
    assert counts(results, "corrections")["keep-nothing"] == (0, 1)
    assert json.loads((nightcap.project / "nightcap-eval/results.json").read_text()) == results
    assert not any(case["disagree"] for case in results["cases"])
    assert not nightcap.home.exists()


def test_a_rerun_is_replayed_free_of_the_budget_and_still_priced(nightcap, dataset, tmp_path):
    (eager := tmp_path / "eager.md").write_text("Be eager.")
    with ScriptedServer(lambda seen: reply(seen.body)) as server:
        extract = {"model": "openai/gpt-5.4-mini", "api_base": server.url}
        nightcap.configure(extract=extract)
        first = nightcap.json("eval", dataset, "--prompt", eager)
    assert counts(first, "precision") == {"default": (4, 4), "eager": (4, 5)}
    assert counts(first, "ungrounded")["eager"] == (1, 7)
    page = (nightcap.project / "nightcap-eval/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert counts(first, "usd")["default"][0] > 0
    nightcap.configure(extract=extract, budget={"daily_tokens": 0})
    assert nightcap.json("eval", dataset, "--prompt", eager) == first
    gated = nightcap("eval", dataset, "--prompt", eager, "--fail-under", "precision=0.9", code=1)
    assert "eager: precision is 0.800" in gated.stderr
    broke = nightcap.json("eval", dataset, "--prompt", eager, "--out", "new", code=1)
    assert counts(broke, "failures")["default"][0] == 5
    assert counts(broke, "empty_kept")["default"] == (0, 1)
    assert [path.name for path in nightcap.home.iterdir()] == ["config.toml"]


@pytest.mark.parametrize(("flags", "rounds"), [(["--backfill"], 4), ([], 5)])
def test_exported_rounds_end_with_every_answer_used_and_no_label_shown(nightcap, dataset, tmp_path, flags, rounds):
    export, given, phases = tmp_path / "requests.jsonl", [], []
    command = ("eval", dataset, *MODEL, "--model", "builtin", "--export", export, *flags)
    asked = 0
    for number in range(rounds):
        assert nightcap.json(*command, *given, code=1)["unanswered"]
        assert "LABEL" not in export.read_text()
        requests = [json.loads(line) for line in export.read_text().splitlines()]
        asked += len(requests)
        phases.append({request["custom_id"].split("-")[0] for request in requests})
        given += ["--answers", answer_file(requests, tmp_path / f"answers{number}.jsonl")]
    results = nightcap.json(*command, *given)
    assert phases == [{"extract"}, *[{"consolidate"}] * (rounds - 1)]
    assert export.read_text() == ""
    assert counts(results, "recall")[MODEL[1]] == (4, 4)
    assert counts(results, "calls")[MODEL[1]][0] >= asked


def test_every_chunk_of_a_long_session_is_exported_at_once(nightcap, tmp_path):
    nightcap.session("long", *(f"Step {n}: " + "move the widget along. " * 40 for n in range(40)))
    nightcap.configure(extract={"model": MODEL[1], "context_tokens": 6000})
    nightcap("eval", nightcap.transcripts, "--export", tmp_path / "r.jsonl", code=1)
    assert len(set(re.findall(r"Step \d+:", (tmp_path / "r.jsonl").read_text()))) == 40


def test_a_missing_answer_is_a_failure(nightcap, dataset, tmp_path):
    (failed := tmp_path / "a.jsonl").write_text('{"custom_id": "x", "response": null, "error": {"code": "expired"}}')
    results = nightcap.json("eval", dataset, *MODEL, "--answers", failed, "--limit", 1, code=1)
    assert counts(results, "failures")[MODEL[1]][0] == results["unanswered"] == 2
    assert counts(results, "calls")[MODEL[1]][0] == 0


def test_a_limit_samples_every_kind_of_case(nightcap):
    assert len(open_dataset(ROOT / "fixtures/eval").spread(1000).cases) == 70
    results = nightcap.json("eval", "--limit", 10)
    assert len(results["cases"]) == 10
    assert counts(results, "recall")["builtin"][1] and counts(results, "empty_kept")["builtin"][1]


def test_own_sessions_become_a_redacted_dataset_labelled_by_the_owners_decisions(nightcap, tmp_path):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    nightcap.configure()
    nightcap.session("mine", TABS, OLD, {"role": "tool", "content": f"token {secret}"})
    nightcap.run(day(1))
    nightcap("forget", next(entry["id"] for entry in nightcap.json("list") if entry["text"] == OLD))
    assert nightcap.json("eval", "--make", tmp_path / "mine", nightcap.transcripts)["labels"] == 2
    assert secret not in (tmp_path / "mine/sessions/001-mine.jsonl").read_text()
    (case,) = nightcap.json("eval", tmp_path / "mine")["cases"]
    assert {e["text"]: e["verdict"] for e in case["variants"]["builtin"]["entries"]} == {TABS: "hit", OLD: "false"}
    assert "not an empty folder" in nightcap("eval", "--make", tmp_path / "mine", nightcap.transcripts, code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--prompt", "p.md"], "builtin, which has no prompt"),
        ([*MODEL, "--prompt", "gone.md"], "cannot be read"),
        ([*MODEL, "--extract-only", "--consolidate-prompt", "p.md"], "Drop --extract-only"),
        (["--export", "r.jsonl"], "Add --model"),
        ([*MODEL, "--answers", "p.md"], "Line 1 of p.md"),
        (["--fail-under", "90"], "from 0 to 1"),
        (["nowhere"], "does not exist"),
    ],
)
def test_bad_usage_is_refused_before_any_work(nightcap, arguments, message):
    (nightcap.project / "p.md").write_text("A prompt.")
    assert message in nightcap("eval", *arguments, code=2).stderr
    assert not (nightcap.project / "nightcap-eval").exists()


@pytest.mark.parametrize(("cases", "compared"), [(4, False), (5, True)])
def test_intervals_are_printed_only_for_enough_cases(nightcap, cases, compared):
    printed = nightcap("eval", "--limit", cases).stdout
    assert ("95% intervals" in printed, "fewer than 5 cases" in printed) == (compared, not compared)
