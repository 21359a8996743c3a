"""A home that an earlier version stored opens whole."""

import json
import shutil

from pipeline.home.paths import Home
from pipeline.store.ledger import open_ledger
from tests.conftest import ROOT, day, outcomes
from tests.home.repositories import SHOP, repository
from tests.moments.conftest import NEVER, states
from tests.procedures.release import RELEASE, SIGNED
from tests.recall.test_counts import share
from tests.scripted import output, said

LESSON = "`python` is not found on the PATH here; use `python3`."
HABIT = "Add a changelog entry."
REWRITTEN = "Always log in JSON, and tag logs with the service name."
SOURCES = ["Always log in JSON.", "Always tag logs with the service name."]


def test_a_home_of_format_two_opens_whole(nightcap, tmp_path):
    shutil.unpack_archive(ROOT / "fixtures/homes/format-2.tar.gz", nightcap.home, filter="data")
    entries = {entry["text"]: entry for entry in nightcap.json("list", "--all")}
    assert nightcap.texts() == sorted([LESSON, HABIT, REWRITTEN]) and entries[HABIT]["kind"] == "habit"
    (sighting,) = nightcap.texts("sighted")
    assert set(nightcap.json("show", entries[REWRITTEN]["id"])["replaces"]) == {entries[t]["id"] for t in SOURCES}
    assert sum(nightcap.json("status")["sessions"].values()) == 3

    # A clone in a folder that the home has never seen is known by its remote.
    clone = repository(tmp_path / "clone", SHOP)
    assert REWRITTEN in nightcap.context(clone)
    assert LESSON in nightcap("recall", "zsh: command not found: python", "--cwd", clone).stdout
    nightcap.configure()
    assert not nightcap.run(day(7))["changes"]
    nightcap("undo")
    assert nightcap.texts() == sorted([LESSON, HABIT, *SOURCES])

    trap = output("bash: mvn: command not found", "mvn verify", 127), output("ok", "./mvnw verify")
    nightcap.session("four", "Why is the basket empty after a login?", *trap, at=day(8), cwd=clone)
    assert "extracted" in outcomes(nightcap.run(day(9))).values() and sighting in nightcap.texts()


def test_a_home_of_format_three_opens_whole(nightcap):
    shutil.unpack_archive(ROOT / "fixtures/homes/format-3.tar.gz", nightcap.home, filter="data")
    repository(nightcap.project, SHOP)
    # It was made in this folder, where it follows AGENTS.md and has written a skill.
    for record in ("imported.json", "skills.json"):
        path = nightcap.home / record
        path.write_text(path.read_text().replace("/home/dev/code/shop", str(nightcap.project)))
    guard, teams = "Never run `git push --force`.", ["Log in JSON.", "Prices are kept in cents."]
    ids = {entry["text"]: entry["id"] for entry in nightcap.json("list", "--all")}
    assert nightcap.texts() == sorted(ids) == sorted([guard, "Never run `git reset --hard`.", RELEASE, *teams])
    assert states(nightcap) == {NEVER: True, "after git push": True, "never git reset --hard": False}
    with open_ledger(Home(nightcap.home)) as ledger:
        assert ledger.spoken() == [(ids[guard], day(2, 1), "never")] and share(nightcap, "basket") > 0
    for command, refused in (("git push --force", True), ("git reset --hard", False)):
        call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
        event = json.dumps(call | {"session_id": "four", "cwd": str(nightcap.project)})
        assert ("deny" in nightcap("context", "--hook", "claude", stdin=event).stdout) == refused

    nightcap("export", ids[teams[0]], "--agents-md")
    nightcap.configure()
    nightcap.session("four", "fix it", said("Fixed."), "ok, run the linter please", at=day(3))
    assert {change["text"] for change in nightcap.run(day(4))["changes"]} == {"Run the linter.", f"Remove: {teams[1]}"}

    nightcap("edit", ids[RELEASE], SIGNED)
    (skill := nightcap.project / ".claude/skills/cut-a-release/SKILL.md").parent.mkdir(parents=True)
    skill.write_text("Mine.")
    assert f"{skill} still holds" in nightcap("forget", ids[RELEASE], "--purge").stdout
