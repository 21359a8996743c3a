"""What Phase 1 is shown of a session."""

import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.extract.digest import chunks, digest_turns
from pipeline.extract.lessons.commands import steps
from pipeline.transcripts.session import Turn
from tests.extract.work import answered, edited, ran, turns

FILLER = "There is a good deal more to be said about this choice, and all of it is said here. " * 8
ROUTINE = [ran(f"cat src/module{n}.py", 0, "the file's content") for n in range(30)]


def digest(*rows):
    return "\n".join(turn.text for turn in digest_turns(turns(*rows)))


@pytest.mark.parametrize("joint", ["\n", " "])
@pytest.mark.parametrize("label", ["{})", "**{}.**", "Option {}:"])
def test_the_option_that_the_person_picks_is_kept_from_a_long_proposal(label, joint):
    stores = ("Redis", "flat files", "SQLite in WAL mode", "Postgres", "memory")
    options = joint.join(f"{label.format(n)} Use {store}. {FILLER}" for n, store in enumerate(stores, 1))
    shown = digest("where do sessions go?", answered(f"{options}{joint}Which one?"), "go with 3")
    assert "SQLite in WAL mode" in shown and "Which one?" in shown and len(shown) < 1800


def test_a_proposal_is_kept_when_a_line_that_only_waits_follows_it():
    assert "integer cents" in digest("prices?", answered("I would store integer cents."), answered("Your call."), "yes")


def test_narration_and_routine_commands_are_left_out():
    shown = digest("fix it", answered("Let me look around."), *ROUTINE, answered(f"Fixed. {FILLER}"))
    assert "look around" not in shown and "module" not in shown and len(shown) < 250


def test_the_command_that_the_person_corrects_is_kept():
    assert "npm install zod" in digest("add zod", *ROUTINE, ran("npm install zod"), "no, the other one")


@pytest.mark.parametrize(
    "failed",
    [
        ran("cargo test --lib parser", 101, f"{FILLER}\nerror: no library targets found\n{FILLER}"),
        ran("cargo test --lib parser", None, "error: no library targets found"),
        ran("cargo test --lib parser 2>&1 | tail", 0, "error: no library targets found"),
    ],
)
def test_a_failure_is_kept_once_with_its_error_and_its_fix(failed):
    shown = digest("fix it", *ROUTINE, failed, failed, *ROUTINE[:5], ran("cargo test --bin shop parser"), *ROUTINE)
    assert shown.count("no library targets") == 1 and "--bin shop" in shown and "(exit 0)\nerror" not in shown


def test_a_way_round_by_another_program_is_kept():
    failed = ran("ci logs 48151623", 1, "run is still in progress")
    assert "jobs/48151623" in digest("go", failed, ran("make a"), ran("make b"), ran("curl ci/jobs/48151623"), *ROUTINE)


def test_the_folder_of_a_long_retry_is_kept():
    failed = ran("git add api/a.py", 128, "fatal: pathspec 'api/a.py' did not match any files")
    retry = ran(f"cd .. && git add api/a.py && git commit -m '{FILLER}'")
    assert "$ cd .. && git add api/a.py (exit 0)" in digest("go", failed, retry, *ROUTINE)


def test_what_let_another_tool_work_is_kept():
    drop, stop = ran("{}", None, "", "DropPool"), ran('{"worker": 1}', None, "", "StopWorker")
    assert "StopWorker" in digest("go", drop | {"text": "Error: the pool is busy"}, stop, drop, *ROUTINE)


def test_a_mended_test_and_a_search_that_found_nothing_are_left_out():
    mended = ran("pytest", 1, "ValueError: invalid total"), edited(), ran("pytest")
    missed = ran("rg total", 1), ran("cat src/total.py", 1, "cat: src/total.py: No such file or directory")
    assert digest("fix it", *mended, *missed, *ROUTINE) == "fix it"


def test_a_secret_in_an_error_is_not_sent():
    token = "ghp_" + "a1B2" * 9
    shown = digest("go", ran(f"deploy --token {token}", 1, f"error: invalid token {token}"), *ROUTINE)
    assert "invalid token" in shown and token[:12] not in shown


def test_a_resumed_session_is_shown_the_proposal_that_it_answers():
    made = turns("where?", answered(f"1. Redis. {FILLER}\n2. SQLite. {FILLER}\n3. Files. {FILLER}"), "2 please")
    (chunk,) = chunks(made[:2], made[2:], "shop", 32_000)
    assert "SQLite" in chunk.text and chunk.text.count("2 please") == 1


def test_the_date_is_the_persons_own_day(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EAST-13")
        time.tzset()
        (chunk,) = chunks((), [Turn("user", "hi", datetime(2026, 3, 2, 20, tzinfo=UTC), "k")], "shop", 1000)
    time.tzset()
    assert "Date: Tuesday 2026-03-03" in chunk.text


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd a && make -j4 2>&1 | tail -3; echo 'a; b'", ["cd a", "make -j4", "tail -3", "echo 'a; b'"]),
        ("cat > a.py <<'END'\nrm -rf x\nEND\npython a.py", ["cat", "python a.py"]),
        ("if true; then make \\\n  all", ["true", "make all"]),
        ('type C:\\shop\\a.txt "unclosed', ['type C:\\shop\\a.txt "unclosed']),
    ],
)
def test_a_command_line_is_cut_into_steps(command, expected):
    assert [step.text for step in steps(command)] == expected


PIECES = st.sampled_from([*" \n'\"|;&<>=:`*\\", "error: ", "sh: ", "not found", "make", "-a", "1. ", "<<A", "日本"])
TEXTS = st.lists(PIECES, max_size=12).map("".join)


@given(st.lists(st.builds(ran, TEXTS, st.sampled_from([None, 0, 1, 127]), TEXTS) | st.builds(answered, TEXTS)))
def test_any_work_has_a_digest_that_keeps_the_typed_turns(work):
    kept = digest_turns(turns("first", *work, "last"))
    assert [turn.text for turn in kept if turn.speaker == "user"] == ["first", "last"]
