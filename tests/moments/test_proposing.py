"""Moments that a model, the built-in rules or the person's repeats propose, and how they are measured."""

import json
from dataclasses import replace

import pytest

from pipeline.memory.entry import Moment
from pipeline.memory.moments import prohibitions
from tests.conftest import day
from tests.memory.test_rewrites import AMENDED, CHANGE, NEW, OLD, RULE, edited
from tests.moments.conftest import states
from tests.scripted import file_all, id_in, marked, output

BOT, TESTS = "Always read the bot's comments on a PR.", "Always add a test for each change."


def moments(verdict):
    return [moment for entry in verdict.memory.active() for moment in entry.moments]


@pytest.mark.parametrize(
    "line",
    [
        f'- {CHANGE.text} [{NEW} stated 2026-03-03 when="after gh pr review" when="never rm -rf"]',
        f"- {AMENDED} [m:new when='after gh pr review' from={OLD} from={NEW} when=never rm -rf]",
        f"- [{OLD} when=“after gh pr review” when: “never rm -rf”]",
    ],
)
def test_a_models_reminder_is_in_force_and_its_binding_moment_is_proposed(line):
    assert moments(edited([RULE], [CHANGE], line)) == [Moment("after gh pr review"), Moment("never rm -rf", "proposed")]


def test_a_moment_follows_a_restatement_into_its_entry():
    verdict = edited([RULE], [replace(CHANGE, text=RULE.text)], f'- [{NEW} same={OLD} when="after make"]')
    assert verdict.memory.entries[OLD].moments == (Moment("after make"),)


def test_the_model_is_told_of_a_wrong_moment():
    verdict = edited([RULE], [], f'- [{OLD} when="on Fridays"]')
    assert not moments(verdict) and "is not a moment" in verdict.refusals[0]


def test_nothing_is_proposed_where_the_owner_has_chosen_or_the_model_read_untyped_text():
    line = f'- [{OLD} when="after make"]'
    assert not moments(edited([replace(RULE, moments_chosen=True)], [], line, tidying=True))
    assert not moments(edited([RULE], [], line, typed_only=False))


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("From now on, never run `git push --force`.", ["git push --force"]),
        ("Don’t use `git stash` or `git reset --hard` in this repo", ["git stash", "git reset --hard"]),
        ("Use `pnpm add`, never `npm install`.", ["npm install"]),
        ("Never run `git push` without `make check`.", []),
        ("Never run `make deploy`, unless I ask.", []),
        ("Never run `git push` on Fridays.", []),
        ("Never use `var`.", []),
        ("Don't forget `make lint`.", []),
    ],
)
def test_only_a_plain_prohibition_of_a_command_is_proposed_with_no_model(text, commands):
    assert prohibitions(text) == tuple(f"never {command}" for command in commands)


def test_a_run_with_no_model_proposes_never_and_review_shows_its_back_test(nightcap):
    nightcap.configure()
    nightcap.session("s", "ship it", output("", "git push -f"), "Never run `git push --force`.")
    nightcap.run(day(1))
    nightcap("review", "approve", "all")
    assert states(nightcap) == {"never git push --force": False}
    assert "matches 1 of 1 past calls" in nightcap("review").stdout and "1 proposed" in nightcap("status").stdout


def proposes(models, rules):
    models.learns(*rules)
    models.editor = lambda document, raws: file_all(
        document, [marked(raw, f'when="{when}"') for raw in raws for text, when in rules.items() if text in raw]
    )


@pytest.mark.parametrize(("pushes", "others", "on"), [(1, 1, True), (6, 194, True), (7, 193, False), (9, 9, False)])
def test_a_proposal_that_matches_over_three_calls_in_a_hundred_is_not_switched_on(nightcap, models, pushes, others, on):
    proposes(models, {BOT: "after git push"})
    nightcap.session("s", "ship it", *[output("", "git push")] * pushes, *[output("", "ls")] * others, BOT)
    nightcap.run(day(1))
    assert states(nightcap) == {"after git push": on}


def test_tidy_proposes_moments_for_existing_entries(nightcap, models):
    nightcap("remember", BOT)
    nightcap.session("s", "look", *[output("", "ls")] * 5)
    nightcap.run(day(0))
    models.editor = lambda document, _: f'{document}- [{id_in(document, BOT)} when="after ls" when="after git push"]\n'
    nightcap("tidy")
    assert states(nightcap) == {"after ls": False, "after git push": True}


@pytest.mark.parametrize(("command", "moment"), [("gh pr create --fill", "after gh pr create"), ("ls", "finishing")])
def test_a_rule_that_keeps_being_repeated_is_given_a_suggestion(nightcap, command, moment):
    nightcap.configure()
    for number in range(3):
        nightcap.session(f"s{number}", "ship it", output("", command), BOT, at=day(number))
    nightcap.run(day(4))
    ((id_, suggested),) = [(row["id"], row["suggested"]) for row in nightcap.json("status")["benefit"]["moments"]]
    assert suggested == moment and f"nightcap when {id_}" in nightcap("show", id_).stdout
    nightcap("when", id_, moment)
    assert not nightcap.json("show", id_)["suggested"]


def test_eval_counts_the_repeats_that_a_reminder_came_before_and_all_reminders(nightcap, models, tmp_path):
    proposes(models, {BOT: "after git push", TESTS: "finishing"})
    push, edit, other = (
        output("", "git push"),
        output("", "a.py") | {"name": "Edit", "exit_code": None},
        output("", "ls"),
    )
    nightcap.transcripts = tmp_path / "history/sessions"
    nightcap.transcripts.mkdir(parents=True)
    nightcap.session("a", "ship it", BOT, at=day(0))
    nightcap.session("b", "fix it", TESTS, at=day(1))
    nightcap.session("c", "ship it", push, push, "the bot!", edit, "a test!", *[other] * 5, at=day(2))
    nightcap.session("d", "look", other, "the bot!", push, at=day(3))
    labels = [
        {"kind": "rule", "memory": BOT, "match": "bot", "seen": ["a:2", "c:4", "d:3"]},
        {"kind": "habit", "memory": TESTS, "match": "a test", "seen": ["b:2", "c:6"]},
    ]
    (tmp_path / "history/labels.json").write_text(json.dumps(labels))
    printed = nightcap("eval", tmp_path / "history", "--out", tmp_path / "out").stdout
    measures = json.loads((tmp_path / "out/results.json").read_text())["variants"][0]["measures"]
    assert (measures["reminded"]["count"], measures["reminded"]["of"]) == (2, 3)
    assert measures["reminders"] == {"value": 30, "count": 3, "of": 10} and "30.0 (3/10)" in printed
