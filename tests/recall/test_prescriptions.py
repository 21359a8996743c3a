"""Which commands count as use of an entry."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pipeline.memory.entry import Entry
from pipeline.memory.prescriptions import Prescriptions
from tests.conftest import START


def follows(text, line):
    return bool(Prescriptions([Entry("m:aaaaaa", "shop", text, "stated", START)]).followed_by(line))


@pytest.mark.parametrize(
    ("text", "obeys", "does_not"),
    [
        ("Always run the tests with `make check`.", "cd api && make check 2>&1 | tail", "make build"),
        ("Run the tests with make check.", "CI=1 timeout 60 make check", "echo 'x; make check'"),
        ("Always use pnpm.", "bash -lc 'pnpm install'", "grep pnpm package.json"),
        ("Use pnpm in this repo, not npm.", "pnpm test", "npm test"),
        ("Don't use `npm`, use `pnpm`.", "pnpm i", "npm i"),
        ("Use `uv sync` instead of `pip install`.", "uv sync --locked", "pip install x"),
        ("Instead of `pip install`, run `uv add <name>`.", "uv add rich", "pip install x"),
        ("Never run `git reset --hard`, `git clean` or `rm -rf`; use `git stash`.", "git stash", "git clean -fd"),
        ("Run `make lint` before `git push`.", "make lint", "git push"),
        ("Before `git push`, run `make lint`.", "make lint", "git push"),
        ("Never `git push` without running `make lint`.", "make lint", "git push"),
        ("Don't forget to run `./gen.sh`.", "./gen.sh --all", "cat gen.sh"),
        ("Use `git push`, never `git push --force`.", "git push origin x", "git push origin x --force"),
        ("`pytest` fails here; `PYTHONPATH=src pytest` works.", "PYTHONPATH=src pytest -q", "pytest -q"),
        ("`cargo test` hangs, so run `cargo test --offline`.", "cargo test -q --offline", "cargo test"),
        ("When `npm test` cannot find jest, run `npm ci`.", "npm ci", "npm test"),
        ("`yarn` is not allowed. Tests: `cd web && bun test`.", "bun test", "cd web; yarn"),
        ("We moved from `tox` to nox: run `nox`.", "nox -s tests", "tox"),
        ("不要用 npm，用 pnpm。", "pnpm i", "npm i"),
        ("`npm` ではなく `pnpm` を使う。", "pnpm i", "npm i"),
    ],
)
def test_the_command_asked_for_counts_and_no_other(text, obeys, does_not):
    assert follows(text, obeys)
    assert not follows(text, does_not)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Make sure that replies are short.", "make"),
        ("Use git for the notes too.", "git status"),
        ("Never deploy with `make deploy`.", "make deploy"),
        ("Do not run make clean.", "make clean"),
        ("Avoid: `make clean`.", "make clean"),
    ],
)
def test_everyday_words_and_forbidden_commands_are_no_use(text, line):
    assert not follows(text, line)


PROGRAMS = st.sampled_from(["make", "just", "pnpm"])
PLACES = {"{}": True, "cd api && {} | tail": True, "sleep 1 & {}": True, "echo '{}'": False, "cat <<E\n{}\nE": False}


@given(PROGRAMS, PROGRAMS, PROGRAMS, st.sampled_from(list(PLACES)))
def test_a_command_counts_just_when_the_entry_asks_for_it_and_the_line_runs_it(asked, barred, ran, place):
    assume(asked != barred)
    text, line = f"Use `{asked} check`, never `{barred} check`.", place.format(f"{ran} check")
    assert follows(text, line) == (ran == asked and PLACES[place])
