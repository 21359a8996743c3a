"""Repeats covered: what an agent would have been handed by the time that something came up again."""

import json
import shutil

import pytest

from tests.conftest import day

PNPM, TABS = "From now on, always use pnpm in this repo.", "tabs please"


@pytest.fixture
def history(nightcap, tmp_path):
    """Gives a function that labels four sessions, of which the first two are learned."""
    nightcap.transcripts = tmp_path / "history/sessions"
    nightcap.transcripts.mkdir(parents=True)
    # The names are not in order of time.
    nightcap.session("z", "add the export", PNPM, at=day(0))
    nightcap.session("y", "fix the footer", TABS, at=day(1))
    nightcap.session("b", "add the import", "pnpm!", TABS, at=day(2))
    nightcap.session("a", "fix the header", "pnpm again", "Never push to main.", at=day(3))

    def labelled(*topics):
        rows = [dict(zip(("kind", "memory", "match", "seen"), topic, strict=True)) for topic in topics]
        (tmp_path / "history/labels.json").write_text(json.dumps(rows))
        return tmp_path / "history"

    return labelled


def test_only_later_occurrences_of_earlier_things_count_and_each_kind_has_its_figure(nightcap, history, tmp_path):
    folder = history(
        ("rule", "Use pnpm.", "pnpm", ["z:2", "b:2", "a"]),
        ("habit", "Indent with tabs.", "tabs", ["y:2", "b:3"]),
        ("rule", "Never push to main.", "main", ["a:3"]),
    )
    done = nightcap("eval", folder, "--out", tmp_path / "out")
    measures = json.loads((tmp_path / "out/results.json").read_text())["variants"][0]["measures"]
    counts = {name: (figure["count"], figure["of"]) for name, figure in measures.items() if "repeats" in name}
    assert counts == {"repeats": (2, 3), "rule_repeats": (2, 2), "habit_repeats": (0, 1), "lesson_repeats": (0, 0)}
    assert "Repeats covered" in done.stdout and "67% (2/3)" in done.stdout
    page = (tmp_path / "out/report.html").read_text()
    assert "Indent with tabs. (0 of 1 repeats covered)" in page and "<h4>keep-nothing</h4>" not in page


@pytest.mark.parametrize(
    ("topic", "cause"),
    [
        (("rule", "x", "(", ["z:1"]), "not a regular expression"),
        (("rule", "x", "x", ["gone:1"]), "gone:1"),
        (("rule", "x", "x", ["z:1", "a:99"]), "line 99"),
        (("wish", "x", "x", ["z:1"]), "kind"),
    ],
)
def test_a_wrong_label_is_named(nightcap, history, tmp_path, topic, cause):
    assert cause in nightcap("eval", history(topic), "--out", tmp_path / "out", code=2).stderr


def counted(results, *names):
    return [tuple(results["variants"][0]["measures"][name][part] for part in ("count", "of")) for name in names]


def test_things_are_counted_once_and_each_history_has_its_own_rows(nightcap, history, tmp_path):
    folder = history(("rule", "Use pnpm.", "pnpm", ["z:2", "b:2", "a"]), ("habit", "Tabs.", "tabs", ["y:2", "b:3"]))
    shutil.copytree(folder, tmp_path / "both/first")
    shutil.copytree(history(("habit", "Tabs.", "tabs", ["y:2", "b:3"])), tmp_path / "both/second")
    table = nightcap("eval", tmp_path / "both", "--model", "builtin", "--out", tmp_path / "out").stdout
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert counted(results, "things", "rule_things", "habit_things") == [(1, 3), (1, 1), (0, 2)]
    first, second = table.split("first alone")[1].split("second alone")
    assert "67% (2/3)" in first and "50% (1/2)" in first and "0% (0/1)" in second


def test_recall_is_measured_on_the_later_prompts_of_the_history_itself(nightcap, history, tmp_path):
    folder = history(("rule", "Use pnpm.", "pnpm", ["z:2", "b:2", "b:1"]), ("habit", "Tabs.", "tabs", ["y:2", "b:3"]))
    results = nightcap.json("eval", folder, "--model", "builtin", "--out", tmp_path / "out")
    assert counted(results, "related_prompts", "other_prompts") == [(1, 2), (1, 3)]


def test_an_entry_that_comes_with_the_repeat_itself_is_too_late(nightcap, tmp_path):
    nightcap.transcripts = tmp_path / "history/sessions"
    nightcap.transcripts.mkdir(parents=True)
    shell = {"role": "tool", "name": "shell"}
    failure = shell | {"command": "python x.py", "exit_code": 127, "content": "bash: python: command not found"}
    remedy = shell | {"command": "python3 x.py", "exit_code": 0, "content": "ok"}
    deploy, answer = "Deploy staging with harbor.", {"role": "assistant", "content": "On it."}
    nightcap.session("a", "Always deploy staging with the harbor script.", failure, remedy, at=day(0))
    nightcap.session("b", "run it", failure, remedy, at=day(1))
    nightcap.session("c", "run it", failure, failure, at=day(2))
    nightcap.session("d", deploy, answer | {"timestamp": day(3).isoformat()}, deploy, at=day(3))
    nightcap.configure(summary={"max_tokens": 50})

    def covered(lesson, rule):
        topics = [("lesson", "python3", ["a:2", lesson]), ("rule", "harbor", ["a:1", *rule])]
        rows = [{"kind": kind, "memory": word, "match": word, "seen": seen} for kind, word, seen in topics]
        (tmp_path / "history/labels.json").write_text(json.dumps(rows))
        results = nightcap.json("eval", tmp_path / "history", "--model", "builtin", "--out", tmp_path / "out")
        return counted(results, "lesson_repeats", "rule_repeats")

    assert covered("c:2", ["d:1", "d"]) == [(0, 1), (0, 2)]
    assert covered("c:3", ["d:3"]) == [(1, 1), (1, 1)]
