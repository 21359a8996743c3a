import json

import pytest

from pipeline.imports.exports import END
from tests.conftest import Nightcap, day, snapshot
from tests.procedures.release import RELEASE, SIGNED

EUROS, POUNDS, FLY, TABS = "Bill customers in euros.", "Invoices go out in pounds.", "Deploy with fly.", "Use tabs."


class Team:
    """The author's rules, which the reader has imported and approved."""

    def __init__(self, author, reader):
        self.author, self.reader, self.file = author, reader, reader.project / "AGENTS.md"
        self.file.write_text("# Shop\n\n- Always read the handbook first.\n")
        for rule in (EUROS, FLY, TABS, RELEASE):
            author("remember", rule)
        self.pull()
        reader("review", "reject", reader.json("list", "--all", "handbook")[0]["id"])
        self.approve()

    def push(self):
        self.author("export", "--output", self.file)

    def pull(self):
        self.push()
        return sorted(entry["text"] for entry in self.reader.json("import", self.file)["proposals"])

    def approve(self):
        self.reader("review", "approve", "all")
        return self.reader.texts()


def id_of(machine, text):
    return next(entry["id"] for entry in machine.json("list", "--all") if entry["text"] == text)


@pytest.fixture
def team(nightcap, tmp_path):
    return Team(nightcap, Nightcap(tmp_path / "reader"))


def test_changes_and_removals_wait_tied_to_their_entries_and_can_be_taken_back(team):
    author, reader = team.author, team.reader
    author("edit", id_of(author, EUROS), POUNDS)
    author("edit", id_of(author, RELEASE), SIGNED)
    author("forget", fly := id_of(author, FLY))
    author("remember", "Use tabs in Makefiles too.")
    team.pull()
    tied = {item["text"]: [rival["text"] for rival in item["rivals"]] for item in reader.json("review")}
    assert tied == {POUNDS: [EUROS], SIGNED: [RELEASE], f"Remove: {FLY}": [FLY], "Use tabs in Makefiles too.": []}
    assert (team.pull(), reader.texts()) == ([], [EUROS, FLY, RELEASE, TABS])
    assert team.approve() == [POUNDS, SIGNED, "Use tabs in Makefiles too.", TABS]
    assert team.pull() == []
    author("restore", id_of(author, EUROS), fly)
    assert team.pull() == [EUROS, FLY]
    assert team.approve() == [EUROS, FLY, SIGNED, "Use tabs in Makefiles too.", TABS]


@pytest.mark.parametrize("when", ["before", "after"])
def test_what_the_reader_typed_or_pinned_is_never_retired(team, when):
    author, reader = team.author, team.reader
    author("edit", id_of(author, EUROS), POUNDS)
    author("forget", id_of(author, FLY), id_of(author, TABS))
    if when == "after":
        team.pull()
    reader("remember", EUROS), reader("remember", FLY), reader("pin", id_of(reader, TABS))
    if when == "before":
        assert team.pull() == [POUNDS]
    else:
        reader("review", "approve", id_of(reader, f"Remove: {FLY}"))
    assert team.approve() == [EUROS, FLY, RELEASE, TABS]


def test_what_was_turned_down_is_not_asked_again_and_what_went_back_is_withdrawn(team):
    author, reader = team.author, team.reader
    author("edit", id_of(author, EUROS), POUNDS)
    author("forget", id_of(author, FLY))
    team.pull()
    author("undo"), author("undo")
    assert (team.pull(), reader.json("review")) == ([], [])
    author("edit", id_of(author, EUROS), POUNDS)
    author("forget", id_of(author, FLY))
    assert team.pull() == [POUNDS, f"Remove: {FLY}"]
    reader("review", "reject", "all")
    assert (team.pull(), reader.texts()) == ([], [EUROS, FLY, RELEASE, TABS])


def test_only_the_same_whole_file_removes_a_line(team, tmp_path):
    (other := tmp_path / "AGENTS.md").write_text(team.file.read_text().replace(f"- {FLY}\n", ""))
    assert team.reader.json("import", other)["proposals"] == []
    team.file.write_text(other.read_text().replace(END, ""))
    assert "Remove" not in team.reader("import", team.file, "--dry-run").stdout
    team.author("forget", *(entry["id"] for entry in team.author.json("list")))
    team.file.unlink(), team.file.touch(), team.pull()
    team.reader("forget", id_of(team.reader, FLY), "--purge")
    assert b"with fly" not in b"".join(snapshot(team.reader.home).values())
    assert team.approve() == []


def test_a_run_notices_a_changed_block_and_nothing_else_in_its_file(team):
    author, reader = team.author, team.reader
    reader.configure()
    team.file.write_text(team.file.read_text() + "\n- Never skip the linter.\n")
    assert reader.run(day(1))["warnings"] == []
    assert str(team.file) in json.loads(next(reader.home.glob("*tick*")).read_text())["files"]
    author("forget", id_of(author, FLY))
    team.push()
    assert reader.run(day(1))["warnings"] == [f"{team.file} has changed: 1 proposal for `nightcap review`."]
    assert team.approve() == [EUROS, RELEASE, TABS]
    reader("remember", f"Fixtures are in {reader.project}/data.")
    reader("export", "--agents-md")
    assert (reader.run(day(1))["warnings"], reader.json("review")) == ([], [])
