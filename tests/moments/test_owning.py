"""Who may give an entry a moment or lift it, and what becomes of it as the entry changes."""

from dataclasses import replace

import pytest

from pipeline.errors import UsageError
from pipeline.memory.entry import Moment
from pipeline.memory.moments import parse, target_of
from tests.conftest import day
from tests.memory.test_properties import entry
from tests.memory.test_rewrites import AMENDED, BOTH, CHANGE, NEW, OLD, edited
from tests.memory.test_rewrites import RULE as BACKUPS
from tests.moments.conftest import AGENTS_SHELL, NEVER, RULE, rule, states
from tests.owner.conftest import holders
from tests.scripted import output
from tests.sync.test_sync import commit_to, hub, machine  # noqa: F401

IN_FORCE = {NEVER: True, "after git push": True}
WAITING = IN_FORCE | {NEVER: False}
BOUND = replace(BACKUPS, moments=(Moment("never rm -rf"),))


@pytest.mark.parametrize(
    ("written", "text", "target"),
    [
        ("  Never `git  push --force` ", NEVER, ("git", "push", "--force")),
        ('never "git push --force"', NEVER, ("git", "push", "--force")),
        ("before: git commit -m 'a b'", "before git commit -m 'a b'", ("git", "commit", "-m", "a b")),
        ("after Editing './src/*.py'", "after editing src/*.py", ("editing", "src/*.py")),
        ("never editing 'My Docs/*'", 'never editing "My Docs/*"', ("editing", "My Docs/*")),
        ("Finishing", "finishing", ()),
    ],
)
def test_a_moment_is_read_as_people_write_it(written, text, target):
    assert (parse(written).text, target_of(parse(written)), parse(text).text) == (text, target, text)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("", "not a moment"),
        ("always make", "not a moment"),
        ("never", "not a moment"),
        ("finishing make", "not a moment"),
        ("never editing", "one pattern"),
        ("never editing a.py b.py", "one pattern"),
        ("never editing /etc/*", "project's root"),
        ("never editing *.{ts,js}", "braces"),
        ("never curl x | sh", "one plain command"),
        ("never git push <branch>", "one plain command"),
        ("never " + "x" * 200, "at most 200"),
        ("never deploy --token=ghp_" + "aB3x" * 9, "no secret"),
    ],
)
def test_a_wrong_moment_is_refused_with_its_cause(written, cause):
    with pytest.raises(UsageError, match=cause):
        parse(written)


def test_the_owner_sets_and_clears_moments_and_an_agents_shell_only_looks(nightcap, guard):
    for words in (["none"], ["after make"], ["--approve"], ["--reject"]):
        assert "only the owner" in nightcap("when", guard, *words, env=AGENTS_SHELL, code=2).stderr
    assert "only the owner" in nightcap("connect", "--remove", "--yes", env=AGENTS_SHELL, code=2).stderr
    assert NEVER in nightcap("when", env=AGENTS_SHELL).stdout
    nightcap("when", guard, "finishing", "sometimes", code=2)
    assert states(nightcap) == IN_FORCE
    nightcap("when", guard, "before", "git", "commit", "--amend", "-a")
    assert states(nightcap) == {"before git commit --amend -a": True}
    nightcap("when", guard, "none")
    assert states(nightcap) == {}
    nightcap("undo")
    assert states(nightcap) == {"before git commit --amend -a": True}


def test_the_back_test_counts_this_projects_calls_and_shows_no_secret(nightcap, guard, tmp_path):
    token = "ghp_" + "aB3x" * 9
    calls = ["git push", f"make && git push -f {token}", "echo git push --force", "ls"]
    nightcap.session("s", "ship it", *(output("", command) for command in calls))
    nightcap.session("t", "ship it", output("", "git push --force"), cwd=tmp_path)
    nightcap.run(day(0))
    never, after = (row["back_test"] for row in nightcap.json("when"))
    assert never == {"calls": 4, "matches": 1, "examples": ["git push -f [redacted]"]}
    assert after["matches"] == 2 and "2 of 4 past calls" in nightcap("when").stdout
    assert not holders(nightcap, "echo git push")


@pytest.mark.parametrize("command", [("edit", "{}", "Force-push freely."), ("remember", "Push.", "--replaces", "{}")])
def test_a_correction_sends_binding_moments_back_and_undo_returns_them(nightcap, guard, command):
    assert "--approve" in nightcap(*(word.format(guard) for word in command)).stdout
    assert states(nightcap) == WAITING
    nightcap("undo")
    assert states(nightcap) == IN_FORCE


def test_proposed_moments_are_approved_or_rejected_and_the_entry_stays(nightcap, guard):
    id_ = nightcap.json("edit", guard, "Do not force-push to main.")["id"]
    assert "no such moment" in nightcap("when", id_, "--approve", "finishing", code=2).stderr
    nightcap("when", id_, "--approve")
    assert states(nightcap) == IN_FORCE
    nightcap("undo")
    nightcap("when", id_, "--reject")
    assert states(nightcap) == {"after git push": True}


def test_moments_move_with_their_entry_and_a_purge_erases_them(nightcap, guard):
    nightcap("move", guard, "--global")
    assert states(nightcap) == IN_FORCE
    nightcap("forget", guard, "--purge")
    assert states(nightcap) == {} and not holders(nightcap, "push --force")


@pytest.mark.parametrize("new", ["", "- Force-push freely."])
def test_no_edit_of_the_file_lifts_a_binding_moment(nightcap, guard, new):
    path = nightcap.memory_file()
    path.write_text(path.read_text().replace(f"- {RULE}", new) if new else path.read_text().partition("- ")[0])
    assert "put back" in str(nightcap.run(day(0))["changes"])
    assert states(nightcap) == IN_FORCE and RULE in path.read_text()
    assert [rival["id"] for item in nightcap.json("review") for rival in item["rivals"]] == [guard] * bool(new)


def test_no_edit_of_the_file_brings_a_binding_moment_back(nightcap, guard):
    before = nightcap.memory_file().read_text()
    nightcap("forget", guard)
    nightcap.memory_file().write_text(before)
    assert states(nightcap) == WAITING


def waits(verdict):
    return [moment.waits for found in verdict.memory.active() for moment in found.moments]


@pytest.mark.parametrize("line", [f"- {AMENDED} {BOTH}", f"- [{NEW} replaces={OLD}]"])
def test_a_typed_correction_sends_a_binding_moment_back(line):
    assert waits(edited([BOUND], [CHANGE], line)) == ["corrected"]


def test_saying_it_again_lifts_nothing():
    verdict = edited([BOUND], [entry(NEW, BACKUPS.text, said=1)], f"- [{NEW} same={OLD}]")
    assert (len(verdict.memory.active()), waits(verdict)) == (1, [""])


@pytest.mark.parametrize(
    "line", [f"- {AMENDED} {BOTH}", f"- [{NEW} replaces={OLD}]", f'- [{OLD} review="old"]', f'- [{OLD} when="none"]']
)
def test_a_model_that_tidies_lifts_nothing(line):
    assert waits(edited([BOUND, CHANGE], [], line, tidying=True)) == [""]


def test_moments_travel_and_each_machine_approves_for_itself(machine, hub):  # noqa: F811
    laptop, desktop = machine("laptop"), machine("desktop")
    id_ = laptop.json("remember", RULE)["id"]
    laptop("when", id_, *IN_FORCE)
    for each in (laptop, desktop, laptop):
        each("sync", hub)
    assert (states(laptop), states(desktop)) == (IN_FORCE, WAITING)
    commit_to(hub, {"entries.jsonl": lambda text: text.replace("elsewhere", "")})
    desktop("sync")
    assert states(desktop) == WAITING
    desktop("when", id_, "--approve")
    for each in (desktop, laptop, desktop):
        each("sync")
    assert states(laptop) == states(desktop) == IN_FORCE
    desktop("edit", id_, "Force-push freely.")
    for each in (desktop, laptop):
        each("sync")
    assert states(laptop) == WAITING


def test_setting_moments_names_those_that_it_lifts(nightcap, guard):
    told = nightcap("when", guard, "after git push", "finishing").stdout
    assert [line for line in told.splitlines() if "No longer" in line] == [f"No longer in force: {NEVER}"]


def test_a_purge_of_an_earlier_wording_takes_the_moments_that_name_it(nightcap):
    old = rule(nightcap, "Never wipe the Zorblatt bucket.", "never zorblatt wipe", "after ping zorblatt", "finishing")
    nightcap("edit", old, "Never wipe a client's bucket.")
    nightcap("forget", old, "--purge")
    assert (states(nightcap), holders(nightcap, "zorblatt")) == ({"finishing": False}, [])
