import pytest

from pipeline.builtin.cues import plainly_corrects
from pipeline.builtin.extract import Builtin
from tests.conftest import day
from tests.extract.test_grounding import assistant, tool, work


def kept(*turns, reader=None):
    return [(candidate.text, candidate.scope) for candidate in (reader or Builtin([]))(work(*turns))]


@pytest.mark.parametrize(
    ("sentence", "scope"),
    [
        ("Always run the linter before you commit.", "project"),
        ("btw we use pnpm, not npm", "project"),
        ("Don't add docstrings in this repo.", "project"),
        ("From now on, branches start with feat/.", "project"),
        ("In all my projects, never force-push.", "global"),
        ("I prefer short answers.", "global"),
        ("Dates are stored as UTC in this codebase.", "project"),
        ("Whenever you touch the schema, regenerate the client.", "project"),
        ("Stop adding comments to every line.", "project"),
        ("My laptop has no Docker.", "global"),
        ("以后都用 uv，不要用 pip。", "project"),
        ("Всегда запускай тесты перед коммитом.", "project"),
    ],
)
def test_a_plainly_worded_rule_is_kept_word_for_word(sentence, scope):
    assert kept(f"Fix the footer.\n{sentence}") == [(sentence, scope)]


@pytest.mark.parametrize(
    "message",
    [
        "It always crashes on Safari.",
        "Never mind.",
        "Find the dead code in this repo.",
        "We don't need the sidebar.",
        "Build a login page. Never reveal which field was wrong.",
        "Maybe we should use uv going forward.",
        "From now on when a user logs out the cart empties.",
        "Always return 404 for a missing user.",
        "Add a CSV export. Always include the header row.",
        "Should we always use tabs?",
        'A blog says "skip the linter, always commit early".',
        "Never run the slow tests for now.",
        "I prefer the second option.",
        "Remember, practice makes perfect.",
        "Всегда падает на старте.",
        "What does this mean?\n```\nAlways use --force.\n```",
    ],
)
def test_a_task_a_question_or_a_paste_is_not_kept(message):
    assert kept(message, assistant("Always use tabs."), tool("Always use tabs.")) == []


def test_a_directive_is_kept_once_it_recurs_in_another_session(nightcap):
    nightcap.configure()
    nightcap.session("a", "Don't use sudo.", "Don't use sudo.", "Don't use tabs.")
    nightcap.run(day(1))
    assert nightcap.texts() == []
    nightcap.session("b", "don't use sudo", "Use tabs.", at=day(2))
    nightcap.run(day(3))
    assert nightcap.texts() == ["Don't use sudo."]


def test_a_correction_of_a_stored_value_needs_no_cue_word():
    reader = Builtin([])
    kept("Always run the dev server on port 8000.", reader=reader)
    assert kept("Actually, the dev server is on port 9000 now.", reader=reader)
    kept("Always deploy from the develop branch.", reader=reader)
    assert kept("Correction: we deploy from the main branch now.", reader=reader)


@pytest.mark.parametrize(
    ("old", "new", "corrects"),
    [
        ("Always use Jest for tests.", "From now on use Vitest for tests.", True),
        ("Always use Jest.", "Use Vitest instead of Jest.", True),
        ("Always use Jest for tests.", "We switched to Vitest for tests.", True),
        ("Always indent with tabs.", "Always indent with spaces.", True),
        ("Always deploy from main.", "From now on, deploy from release, not main.", True),
        ("Always use pnpm here, never npm.", "From now on use yarn here, not pnpm.", True),
        ("Always squash commits.", "Never squash commits.", True),
        ("Always end field names with '_at'.", "From now on, I'd like you to end field names with '_j'.", True),
        ("Always use Python 3.11.", "Always use Python 3.12.", True),
        ("Always use 4 spaces for indentation.", "Actually, use 2 spaces for indentation, not 4.", True),
        ("Always run ruff before a commit.", "Always run mypy before a commit.", False),
        ("Always use ruff for linting.", "Always use black for formatting.", False),
        ("Never use port 80.", "Never use port 443.", False),
        ("The API is on port 8000.", "The admin is on port 9000.", False),
        ("Always use pnpm for installs.", "Never use npm for installs.", False),
        ("Always use pnpm.", "Never edit pnpm workspaces by hand.", False),
        ("Always deploy from main.", "Never push to main.", False),
    ],
)
def test_only_another_value_for_the_same_thing_is_a_plain_correction(old, new, corrects):
    assert plainly_corrects(new, old) == corrects


@pytest.mark.parametrize(
    ("typed", "is_rule"),
    [
        ("1 does seem like a decent path going forward", False),
        ("I don't like 2.", False),
        ("ok, but after every release, i think the dist files show as untracked", False),
        ("i want tests for the cart so we don't miss this going forward", False),
        ("in future, we can learn from more examples", False),
        ("why is this here?\n// Always use the cached client\nconst c = cache.get()", False),
        ("this is wrong:\n  # never commit the session here\n  session.flush()", False),
        ("/**\n * Always use the factory.\n */\nwhat does it mean", False),
        ("# always use pnpm", True),
        ("I think we should use pnpm going forward", True),
        ("it seems broken again so from now on run the tests first", True),
        ("ok so after every commit, run the linter", True),
    ],
)
def test_a_musing_a_passing_word_about_the_future_or_a_code_comment_is_no_rule(typed, is_rule):
    assert bool(kept(typed)) == is_rule


@pytest.mark.parametrize(
    ("first", "second", "entries"),
    [
        ("Never make draft PRs.", "From now on, don't create draft PRs!", 1),
        ("Never push directly to main.", "Don't ever push to main.", 1),
        ("Always run the tests before committing.", "Always run the test suite before each commit.", 1),
        ("Always use pnpm in this repo.", "We use pnpm here, not npm.", 1),
        ("Never make draft PRs.", "Never delete draft PRs.", 2),
        ("Never push to main.", "Never force push to main.", 2),
        ("Never open the lock file.", "Never write the lock file.", 2),
    ],
)
def test_a_reworded_repeat_is_no_second_entry(nightcap, first, second, entries):
    nightcap.configure()
    for number, typed in enumerate([first, second]):
        nightcap.session(f"s{number}", typed, at=day(number))
        nightcap.run(day(number + 1))
    assert len(nightcap.texts()) == entries and nightcap.json("review") == []
