"""What the page reads is true, and the Python API has it too."""

from pipeline import Memory
from pipeline.home.paths import Home
from pipeline.recall.hook import trace_file
from tests.conftest import day, snapshot
from tests.page.conftest import id_of
from tests.scripted import memory


def test_a_repeat_counts_sessions_before_and_after_it_was_learned_and_survives_rewording(learned):
    api = Memory(learned.home, now=day(10))
    api.edit(api.edit(id_of(learned, "pnpm"), "Use pnpm.")["id"], "Use pnpm, never npm.")
    (repeat,) = api.repeats(learned.project)
    assert (repeat["text"], len(repeat["before"]), len(repeat["after"])) == ("Use pnpm, never npm.", 2, 1)
    assert repeat["typed"] and repeat["learned"].startswith("2026-03-04")
    assert api.repeats(learned.user) == []


def test_weeks_count_what_was_learned_and_used_in_the_project(learned):
    api = Memory(learned.home, now=day(15))
    counts = [(week["monday"], week["learned"], week["used"]) for week in api.weeks(learned.project, count=3)]
    assert counts == [("2026-03-02", 1, 0), ("2026-03-09", 1, 1), ("2026-03-16", 0, 0)]
    assert not any(week["learned"] or week["used"] for week in api.weeks(learned.user))


def test_the_weeks_spending_adds_up_to_what_status_says(nightcap, models):
    models.finds = {"pnpm": [memory("Always use pnpm.")]}
    nightcap.session("a", "Always use pnpm.")
    nightcap.run(day(1))
    api = Memory(nightcap.home, now=day(8))
    spent = sum(row["input_tokens"] + row["output_tokens"] for row in api.status()["spend"])
    assert spent and [week["tokens"] for week in api.weeks(count=2)] == [spent, 0]


def test_history_gives_back_the_changes_that_the_commands_reported(nightcap):
    api = Memory(nightcap.home)
    id_ = api.remember("Sign tags (with  -s) (always)", cwd=nightcap.project)["id"]
    api.remember("Use hugo.", cwd=nightcap.user)
    moved, forgotten = api.move(id_, topic="Releases")["changes"], nightcap.json("forget", id_)["changes"]
    api.undo()
    steps = api.history(nightcap.project)
    assert moved and [step["changes"] for step in steps[1:3]] == [forgotten, moved]
    assert [(step["undone"], step["can_undo"]) for step in steps[:3]] == [(False, False), (True, False), (False, True)]
    assert steps[3]["changes"][0]["text"] == "Sign tags (with -s) (always)"
    assert (len(steps), len(api.history()), api.history(nightcap.project, limit=1, skip=1)) == (4, 5, steps[1:2])


def test_the_summary_is_what_an_agent_gets_and_names_what_did_not_fit(nightcap):
    nightcap.configure(summary={"max_tokens": 130})
    api = Memory(nightcap.home)
    ids = [api.remember(f"Always check the {name} service before a deploy.")["id"] for name in "abcdef"]
    summary = api.summary(nightcap.project)
    assert summary["text"] == nightcap.context() and 0 < summary["tokens"] <= summary["cap"] == 130
    assert summary["given"] and summary["left_out"] == sorted(id_ for id_ in ids if id_ not in summary["text"]) != []


def test_health_tells_of_a_failed_hook_and_leaves_its_trace_for_doctor(nightcap):

    nightcap("connect", "claude", "--yes")
    trace_file(Home(nightcap.home), "claude").write_text('{"at": 0, "cwd": "/", "error": "no room"}')
    before = snapshot(nightcap.user)
    assert "the hook has failed lately" in [check["detail"] for check in Memory(nightcap.home).health()]
    assert snapshot(nightcap.user) == before


def test_a_procedure_that_the_summary_names_is_not_left_out(nightcap):
    api = Memory(nightcap.home)
    added = api.remember("To release:\n1. Run `make dist`.\n2. Tag it.")
    summary = api.summary(nightcap.project)
    assert (summary["given"], summary["left_out"]) == ([added["id"]], [])
