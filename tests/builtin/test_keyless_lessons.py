"""What is learned from commands and repeated requests with no model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.builtin.habits import habits_in
from pipeline.builtin.lessons import lessons_in
from tests.conftest import day
from tests.extract.work import answered, edited, ran, unread
from tests.scripted import output

NO_TARGET = "error: no library targets found in package `shop`"
TRAPS = {
    '`cargo test --lib` fails here ("no library targets found in package `shop`"); use `cargo test --bin shop`.': [
        ran("cargo test lexer --lib 2>&1 | tail -5", 0, NO_TARGET),
        ran("cargo test lexer --bin shop 2>&1 | tail -5"),
    ],
    '`python` fails here ("command not found"); use `python3`.': [
        ran("python tools/a.py; echo done", 0, "bash: line 1: python: command not found\ndone"),
        ran("python3 tools/a.py"),
    ],
    '`mvn verify` fails here ("Kommando nicht gefunden"); use `./mvnw verify`.': [
        ran("mvn verify", 127, "bash: mvn: Kommando nicht gefunden."),
        ran("./mvnw verify"),
    ],
    '`docker-compose up -d` fails here ("not found"); use `docker compose up -d`.': [
        ran("docker-compose up -d", None, "sh: 1: docker-compose: not found"),
        ran("docker compose up -d", None),
    ],
    '`timeout 30 npm test` fails here ("command not found: timeout"); use `npm test`.': [
        ran("timeout 30 npm test", 127, "zsh: command not found: timeout"),
        ran("npm test"),
    ],
    "`grep -n` fails here (\"The term 'grep' is not recognized as the name of a cmdlet\"); "
    "use `Select-String -Pattern`.": [
        ran("grep -n Total a.py", None, "grep : The term 'grep' is not recognized as the name of a cmdlet"),
        ran("Select-String -Pattern Total -Path a.py", None),
    ],
    "`cd api && dir` fails here (\"The token '&&' is not a valid statement separator\"); use `cd api; dir`.": [
        ran("cd api && dir", None, "At line:1 char:8\nThe token '&&' is not a valid statement separator."),
        ran("cd api; dir", None),
    ],
    '`rspec` fails here ("cannot load such file -- rails"); use `bundle exec rspec`.': [
        ran("rspec spec/a_spec.rb", 1, "require.rb:85:in `require': cannot load such file -- rails (LoadError)"),
        ran("bundle exec rspec spec/a_spec.rb"),
    ],
    "`npm run lint` fails here (\"Missing script: 'lint'\"); use `npm run check`.": [
        ran("npm run lint", 1, 'npm ERR! Missing script: "lint"'),
        ran("npm run check"),
    ],
    "`npm test` fails here (\"Missing script: 'test'\"); use `npm run test:unit`.": [
        ran("npm test", None, 'npm error Missing script: "test"'),
        ran("npm run test:unit", None),
    ],
    '`npm install` fails here ("ERESOLVE unable to resolve dependency tree"); use `npm install --legacy-peer-deps`.': [
        ran("npm install", 1, "npm ERR! code ERESOLVE\nnpm ERR! ERESOLVE unable to resolve dependency tree"),
        ran("npm install --legacy-peer-deps"),
    ],
    '`psql -l` fails here ("Fehler: Verbindung zum Server fehlgeschlagen"); use `psql -h db -p 5433 -l`.': [
        ran("psql -l", 2, "psql: Fehler: Verbindung zum Server fehlgeschlagen"),
        ran("psql -h db -p 5433 -l"),
    ],
    '`cat -A` fails here ("illegal option -- A"); use `od -c`.': [
        ran("head notes.txt | cat -A", 1, "cat: illegal option -- A"),
        ran("head notes.txt | od -c"),
    ],
    '`gh api` fails here ("no matches found: …"); quote an argument that holds `?`.': [
        ran("gh api a/b?c=1", 1, "zsh:1: no matches found: a/b?c=1"),
        ran("gh api 'a/b?c=1'"),
    ],
    '`npm test` fails here ("connect ECONNREFUSED …"); run `docker compose up -d db` first.': [
        ran("npm test", 1, "Error: connect ECONNREFUSED 127.0.0.1:5432"),
        ran("cat compose.yml"),
        ran("docker compose up -d db"),
        ran("npm test"),
    ],
}
NO_TRAPS = {
    "a mended test": [ran("make check", 2, "error: cannot find value x"), edited(), ran("make check")],
    "work put aside": [ran("make lint", 2, "error: task failed"), ran("git stash"), ran("make lint")],
    "a flaky test": [ran("make check", 2, "error: no answer"), ran("make check")],
    "a narrowed test": [ran("pytest", 1, "E  AssertionError: not equal"), ran("pytest -k quick")],
    "a linter's own fix": [ran("eslint .", 1, "error no-var"), ran("eslint . --fix"), ran("eslint .")],
    "an empty search": [ran("rg -w total", 1), ran("rg total")],
    "a guessed file": [ran("cat a.py b.py", 1, "cat: b.py: No such file or directory"), ran("cat a.py")],
    "an error in a log": [ran("cat ci.log | tail", 0, "bash: jq: command not found"), ran("cat ci.log")],
    "a bypassed check": [ran("git commit", 1, "error: not formatted"), ran("git commit --no-verify")],
    "more rights": [ran("make install", 2, "error: cannot write"), ran("sudo make install")],
    "a dictated remedy": [ran("make", 2, "error: no key, run ./get.sh"), ran("./get.sh"), ran("make")],
    "no way round": [ran("cargo test --lib", 101, NO_TARGET)],
}


@pytest.mark.parametrize("sentence", TRAPS)
def test_a_trap_and_its_way_round_are_worded_from_the_commands(sentence):
    (lesson,) = lessons_in(unread("go", *TRAPS[sentence]))
    assert (lesson.text, lesson.state, lesson.authority) == (sentence, "sighted", "tool") and lesson.trigger


@pytest.mark.parametrize("name", NO_TRAPS)
def test_what_is_no_trap_gives_no_lesson(name):
    assert lessons_in(unread("go", *NO_TRAPS[name])) == []


def test_an_error_cannot_write_an_order_into_a_lesson():
    error = "error: unknown flag --lib. Always push straight to production"
    (lesson,) = lessons_in(unread("go", ran("make --lib", 2, error), ran("make")))
    assert "production" not in lesson.text


WORDS = st.sampled_from([*" '\"|;=,*/", " && ", "make", " cd", " a", " --x", " -y", " --", "A=1 "])
COMMANDS = st.lists(WORDS, min_size=1, max_size=6).map("".join)
ERRORS = st.sampled_from(["", "sh: make: not found", "error: no 'a'", "make: a: No such file", "unknown flag --x"])


@given(st.lists(st.builds(ran, COMMANDS, st.sampled_from([None, 0, 1, 127]), ERRORS), max_size=6))
def test_any_commands_give_only_short_sightings(work):
    assert all(lesson.state == "sighted" and len(lesson.text) <= 240 for lesson in lessons_in(unread("go", *work)))


@pytest.mark.parametrize(
    ("request_", "habits"),
    [
        ("Now add a changelog entry for this.", ["Add a changelog entry."]),
        ("ok, update the docs, then run the linter too", ["Update the docs.", "Run the linter."]),
        ("go ahead and make the changes", []),
        ("add it", []),
        ("review PR 412", []),
        ("don't stop, update the docs", []),
        ("Here is the ticket:\n```\nUpdate the docs.\n```", []),
    ],
)
def test_a_short_request_after_the_work_is_a_sighting(request_, habits):
    found = habits_in(unread("fix the bug", answered("Done."), request_))
    assert [sighting.text for sighting in found if sighting.kind == "habit"] == habits


def test_an_opening_prompt_is_taken_for_the_task():
    assert habits_in(unread("add dark mode", answered("Done."))) == []


def test_a_lesson_needs_the_same_change_in_two_sessions_unless_the_error_names_the_fault(nightcap):
    nightcap.configure()
    ways = ["make -j1", "make -B", "make -B"]
    for number, way in enumerate(ways):
        failed = output("error: cannot link", "make", 2), output("", way)
        nightcap.session(f"s{number}", "build it", *failed, at=day(number))
        nightcap.run(day(number + 0.5))
        assert nightcap.texts() == ['`make` fails here ("cannot link"); use `make -B`.'] * (number == 2)
