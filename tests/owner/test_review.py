"""Review, by flags and at a terminal."""

import os
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.conftest import changes, day
from tests.owner.conftest import PNPM, PORT
from tests.scripted import output, said


def test_review_shows_both_sides_and_bulk_approval_leaves_rivals_alone(nightcap, ids, models):
    rival, read, inferred = "The dev server is on port 6666.", "Invoices are numbered by year.", "Photos live in S3."
    models.learns(rival, read, inferred)
    nightcap.session("second", "look around", output(f"{rival}\n{read}"), said(inferred), at=day(2))
    nightcap.run(day(3))
    queue = nightcap.json("review")
    assert [item["text"] for item in queue] == [inferred, read, rival]
    shown = nightcap("review").stdout
    assert f"“{rival}”" in shown and f"“{PORT}”" in shown and "It was only read, pasted or imported." in shown
    assert ["it competes with another entry", -0.2] in queue[2]["reasons"] and "0.2" not in shown.replace(
        str(nightcap.project), ""
    )
    assert f"{queue[1]['id']}  {read}\n" in shown
    assert "S3" in nightcap.memory_file().read_text() and "S3" not in nightcap.context()
    nightcap("review", "approve", "all", "--min-score", "0.4")
    assert "S3" in nightcap.context() and nightcap.texts("proposed") == [read]
    nightcap("review", "reject", queue[1]["id"])
    nightcap("review", "approve", "all", "--min-score", "0")
    assert nightcap.texts("competing") == [rival]
    nightcap("review", "approve", queue[2]["id"])
    assert nightcap.texts("superseded") == [PORT] and nightcap.json("review") == []


def test_an_unreviewed_proposal_expires(nightcap, models):
    models.learns("Invoices are numbered by year.")
    nightcap.session("one", "look", output("Invoices are numbered by year."))
    assert changes(nightcap.run(day(1))) == ["proposed"]
    nightcap.run(day(32))
    assert nightcap.json("list", "--all") == []


def test_every_new_entry_can_be_sent_through_review(nightcap, ids):
    nightcap.configure(review={"everything": True})
    nightcap.session("second", PORT.replace("8000", "9000"), "Never push to main.", at=day(2))
    assert changes(nightcap.run(day(3))) == ["competing", "proposed"]
    assert nightcap.texts() == [PNPM, PORT]


def propose(nightcap, *texts):
    for text in texts:
        nightcap("remember", text, env={"CLAUDE_CODE_CHILD_SESSION": "1"})
    return nightcap.json("review")


def test_a_proposal_is_reworded_moved_and_approved_in_one_change(nightcap):
    (proposal,) = propose(nightcap, "sign commits plz")
    nightcap("review", "approve", proposal["id"], "--text", "Sign every commit.", "--global")
    (entry,) = nightcap.json("list")
    assert (entry["text"], entry["scope"], entry["authority"]) == ("Sign every commit.", "global", "stated")
    nightcap("undo")
    assert nightcap.json("review") == [proposal] and nightcap.texts() == []


@pytest.mark.parametrize("stop", ["q\n", "\x04", "\x03"], ids=["quit", "end of input", "interrupt"])
def test_a_walk_shows_progress_and_stopping_keeps_the_work(nightcap, stop):
    queue = propose(nightcap, "Sign commits.", "Photos live in S3.", "Write in French.", "Invoices go out on Friday.")
    kill_line = "\x15"
    keys = ["e\n", f"{kill_line}Reworded.\n", "m\n", "\n", "what\n", "a\n", "r\n", "\n", stop]
    shown = at_a_terminal(nightcap, ["review"], keys)
    assert "1 of 4" in shown and "4 of 4" in shown and "1 approved, 1 rejected, 2 still waiting." in shown
    assert [(entry["text"], entry["scope"]) for entry in nightcap.json("list")] == [("Reworded.", "global")]
    assert nightcap.json("review") == queue[2:]


def at_a_terminal(nightcap, arguments, answers):
    """Types each answer when its prompt has appeared, and gives all that was shown."""
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [*nightcap.command, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=nightcap.env
    ) as process:
        os.close(theirs)
        shown = b""
        for answer in answers:
            start = len(shown)
            while not re.search(rb"\n.*(skips\)|Wording|`global`): ", shown[start:]):
                shown += os.read(ours, 4096)
            if answer == "\x03":
                # Python misses a signal that comes just before it waits for a key, until the next key.
                process.send_signal(signal.SIGINT)
                answer = "\n"
            os.write(ours, answer.encode())
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()
