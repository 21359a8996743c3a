from dataclasses import replace

import pytest

from pipeline.memory import hand_edits, markdown
from pipeline.memory.forgetting.tombstones import is_forgotten
from pipeline.memory.gate import Limits, gate
from pipeline.memory.markdown import Bullet
from pipeline.memory.review import awaits_review
from tests.conftest import day
from tests.memory.test_properties import entry, memory_of

OLD, NEW = "m:old000", "m:new000"


def after(old, new, mark=None, authority="stated"):
    staged = [Bullet(old, OLD, "Notes"), Bullet(new, NEW, "Notes", ((mark, OLD),) if mark else ())]
    return gate(
        memory_of([entry(OLD, old)]), [entry(NEW, new, authority, 1)], staged, {}, day(2), Limits()
    ).memory.entries


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Always use npm to install packages.", "Use pnpm from now on."),
        ("Create branches from develop.", "Create branches from main."),
        ("Always add docstrings to functions.", "Add docstrings only to public functions."),
        ("Explain your changes in detail.", "Explain your changes in one line."),
        ("Run tests with make test.", "Check your work with just test, not make test."),
        ("We deploy to Heroku.", "We're on Fly.io these days."),
        ("Deploy from the release branch.", "We deploy from main now."),
        ("Use Jest for tests.", "Use Vitest for all unit tests."),
        ("Use Jest.", "Switch to Vitest for unit tests."),
        ("Use npm.", "This is a pnpm repo."),
        ("测试用 Jest。", "以后用 Vitest。"),
    ],
)
def test_a_marked_correction_in_any_wording_replaces(old, new):
    assert after(old, new, "replaces")[OLD].replaced_by == NEW


@pytest.mark.parametrize(
    ("old", "new", "mark"),
    [
        ("Use Jest for tests.", "Use Vitest for all tests.", "same"),
        ("Keep backups for a while.", "Keep backups for 45 days.", "same"),
        ("Push to main.", "Never push to main.", "same"),
        ("Give short answers.", "Be brief in replies, and to the point.", "same"),
        ("Never push directly to main.", "Write commit messages in English.", "same"),
        ("Run the migrations before deploying.", "Run the migrations after deploying.", "same"),
        ("Run the unit tests before each push.", "Run the browser tests before each push.", "same"),
        ("Never do these: tag, force push.", "Force push.", "same"),
        ("Test with `make test`.", "Test with `just test`.", "same"),
        ("Use pnpm for the frontend.", "Use pnpm.", "same"),
        ("The API port is 8000.", "The API port is 9000.", None),
    ],
)
def test_when_a_repeat_or_an_unmarked_number_may_be_a_change_both_stay_and_the_owner_is_asked(old, new, mark):
    entries = after(old, new, mark)
    assert entries[OLD].state == entries[NEW].state == "active" and awaits_review(entries[NEW])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Use pnpm.", "Always use pnpm, please."),
        ("Indent with 2 spaces.", "Indent with two spaces."),
        ("Run tests with make test, never bare pytest.", "Remember to use make test for the test suite."),
    ],
)
def test_a_marked_restatement_becomes_an_alias(old, new):
    assert [found.aliases for found in after(old, new, "same").values()] == [(NEW,)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Use pnpm.", "Only use pnpm."),
        ("Use npm, not pnpm.", "Use pnpm, not npm."),
        ("Skip the tests for docs changes.", "Run the tests for docs."),
        ("Copy the data from staging to production.", "Copy the data to staging from production."),
        ("The client's retry policy allows four attempts total.", "The retry policy allows at most 4 attempts total."),
    ],
)
def test_of_two_wordings_of_one_rule_the_later_stands_with_the_quotes_of_both(old, new):
    entries = after(old, new, "same")
    assert (entries[NEW].state, entries[OLD].replaced_by) == ("active", NEW) and entries[NEW].displaced_at
    assert {item.quote for item in entries[NEW].evidence} == {old, new} and entries[NEW].aliases == (OLD,)


@pytest.mark.parametrize(
    ("stated", "observed", "state"),
    [
        ("Use pnpm.", "Build with pnpm build.", "active"),
        ("Use Python 3.12.", "Run python manage.py migrate.", "active"),
        ("Run tests with make test.", "Build with make build.", "active"),
        ("Never push to main.", "The entry point is main in src/app.py.", "active"),
        ("Always use pnpm to install packages.", "Install dependencies with npm install.", "competing"),
        ("The API port is 8000.", "The port is 9999.", "competing"),
        ("Use pnpm.", "Use npm.", "competing"),
        ("Never use sudo.", "Restart nginx with sudo systemctl.", "competing"),
    ],
)
def test_an_observed_entry_competes_only_on_the_same_point(stated, observed, state):
    assert after(stated, observed, authority="tool")[NEW].state == state


@pytest.mark.parametrize(
    ("forgotten", "other"),
    [("Never push to main.", "Never force push."), ("Use pnpm for the frontend.", "Always lint the frontend.")],
)
def test_a_tombstone_holds_back_no_other_rule(forgotten, other):
    assert not is_forgotten(entry(NEW, other), entry(OLD, forgotten).moved("forgotten", day(5)))


def test_a_blind_write_of_only_the_new_entry_deletes_nothing():
    book = memory_of([entry(OLD, "Lint with ruff.", "tool")])
    verdict = gate(book, [entry(NEW, "Use tabs.")], [Bullet("Use tabs.", NEW)], {}, day(2), Limits())
    assert len(verdict.memory.active()) == 2


def test_an_indented_line_typed_under_an_entry_is_part_of_it():
    book = memory_of([entry(OLD, "Use pnpm,")])
    edited = hand_edits.absorb(replace(book, document=book.document + "  except in docs/\n"), day(1))
    assert [found.text for found in edited.active()] == ["Use pnpm, except in docs/"]


def test_a_stray_fence_swallows_no_entry():
    book = memory_of([entry(OLD, "Use pnpm.")])
    document = f"```\n{book.document}\n```sh\nls\n```\n"
    assert [bullet.id for bullet in markdown.bullets(document)] == [OLD]


@pytest.mark.parametrize(
    "tail", [" replaces=m:old000]", " replaces=old000]", ", replaces: m:old000]", "] replaces=m:old000"]
)
def test_a_mark_is_read_as_models_write_it(tail):
    assert markdown.bullets(f"- New. [{NEW} stated 2026-03-03{tail}")[0].marks == (("replaces", OLD),)


@pytest.mark.parametrize("typed", ["\nNever do these:\n\n- tag\n- force push\n", "- Never do these:\n  - force push\n"])
def test_a_bullet_typed_under_a_prohibition_keeps_it(typed):
    book = memory_of([entry(OLD, "Use pnpm.")])
    edited = hand_edits.absorb(replace(book, document=book.document + typed), day(1))
    assert edited.active()[-1].text == "Never do these: force push"


@pytest.mark.parametrize(
    ("rule", "state"),
    [("When working on a PR, address failing PR checks.", "active"), ("Never run `gh pr diff --patch`.", "competing")],
)
def test_a_lesson_is_no_rival_of_a_rule_just_because_both_speak_of_failing(rule, state):
    text = "`gh pr diff <pr> -- <path>` fails as it takes no path argument; use `gh pr diff <pr> --patch`."
    lesson = replace(entry(NEW, text, "tool", 1), trigger="accepts at most 1 arg")
    staged = [Bullet(rule, OLD, "Notes"), Bullet(text, NEW, "Notes")]
    assert (
        gate(memory_of([entry(OLD, rule)]), [lesson], staged, {}, day(2), Limits()).memory.entries[NEW].state == state
    )
