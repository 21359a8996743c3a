"""A home that an earlier version stored opens whole."""

import shutil

from tests.conftest import ROOT, day, outcomes
from tests.home.repositories import SHOP, repository
from tests.scripted import output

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
    assert outcomes(nightcap.run(day(9))) == {"four": "empty"} and sighting in nightcap.texts()
