import pytest
import yaml

from tests.conftest import day, snapshot
from tests.procedures.release import RELEASE, RESTORE, SIGNED, STEPS, numbered
from tests.scripted import memory, output, said


def names_in(folder):
    return sorted(file.parent.name for file in folder.glob("*/SKILL.md"))


def test_a_skill_follows_its_entry_and_no_other_file_is_touched(nightcap, tmp_path):
    (own := tmp_path / "skills/restore-a-backup/SKILL.md").parent.mkdir(parents=True)
    own.write_text("Mine.")
    id_, _, _ = (nightcap.json("remember", text)["id"] for text in (RELEASE, RESTORE, "Use pnpm."))
    done = nightcap.json("export", "--skills", folder := tmp_path / "skills")
    assert ([skill["name"] for skill in done["skills"]], str(own) in done["warnings"][0]) == (["cut-a-release"], True)
    file = folder / "cut-a-release/SKILL.md"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    id_ = nightcap.json("edit", id_, SIGNED)["id"]
    assert "still a skill" in nightcap.run(day(1))["warnings"][-1]
    nightcap("export", "--skills", folder)
    assert SIGNED.partition("\n")[2] in file.read_text()
    nightcap("export", "--skills", folder, "--cwd", tmp_path)
    assert file.exists()
    nightcap("forget", id_)
    nightcap("export", "--skills", folder)
    assert (names_in(folder), own.read_text()) == (["restore-a-backup"], "Mine.")


def test_an_edited_skill_is_never_overwritten_and_a_purge_names_it(nightcap, tmp_path):
    ids = [nightcap.json("remember", text)["id"] for text in (RELEASE, RESTORE)]
    nightcap("export", "--skills", folder := tmp_path / "skills")
    file = folder / "cut-a-release/SKILL.md"
    file.write_text(edited := file.read_text() + "Tell Ana.\n")
    ids[0] = nightcap.json("edit", ids[0], SIGNED)["id"]
    assert str(file) in nightcap("export", "--skills", folder).stderr
    assert f"{file} still holds" in nightcap("forget", *ids, "--purge").stdout
    assert (names_in(folder), file.read_text()) == (["cut-a-release"], edited)
    assert b"cut-a-release" not in b"".join(snapshot(nightcap.home).values())


def test_a_purge_finds_a_skill_whose_entry_went_into_another(nightcap):
    kept, merged = (nightcap.json("remember", RELEASE, *flags)["id"] for flags in (["--global"], []))
    nightcap("export", "--skills", folder := nightcap.project / "skills")
    assert nightcap.json("move", merged, "--global")["id"] == kept and names_in(folder) == ["cut-a-release"]
    nightcap("forget", kept, "--purge")
    assert names_in(folder) == [] and b"cut-a-release" not in b"".join(snapshot(nightcap.home).values())


def test_by_default_they_go_where_the_connected_agents_look_and_only_when_asked(nightcap):
    nightcap("remember", RELEASE)
    nightcap("remember", RESTORE, "--global")
    assert "No agent is connected" in nightcap("export", "--skills", code=2).stderr
    for agent in ("claude", "codex", "hermes"):
        (nightcap.user / f".{agent}").mkdir()
        nightcap("connect", agent, "--yes")
    nightcap.run(day(1))
    assert snapshot(nightcap.project) == {}
    assert "Hermes reads no project's skills" in nightcap("export", "--skills").stderr
    assert [names_in(nightcap.project / name / "skills") for name in (".claude", ".agents")] == [["cut-a-release"]] * 2
    for name in (".claude", ".agents", ".hermes"):
        assert names_in(nightcap.user / name / "skills") == ["restore-a-backup"]
    assert "it is global" in nightcap("export", "--skills", "skills").stderr
    assert names_in(nightcap.project / "skills") == ["cut-a-release"]


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Here's how we rotate the API keys:", "rotate-the-api-keys"),
        ('Pour déployer: "l\'app" #1:', "pour-deployer-lapp-1"),
        ("发布版本：", "pyproject-toml-make-changelog-git-tag-make-publish"),
        ("For future reference, to add a migration:", "add-a-migration"),
        ("The release steps are as follows:", "release"),
        ("../../No:", "no"),
        ("To " + "release " * 20, "-".join(["release"] * 7)),
    ],
)
def test_any_title_gives_valid_front_matter(nightcap, tmp_path, title, name):
    nightcap("remember", numbered([*STEPS, "Never paste !`;` or ```!``` here."], title))
    nightcap("export", "--skills", tmp_path / "skills")
    _, head, body = (tmp_path / "skills" / name / "SKILL.md").read_text().split("---\n")
    assert yaml.safe_load(head)["name"] == name
    assert yaml.safe_load(head)["description"].startswith(title.rstrip(":： "))
    assert "!`" not in body
    assert "```!" not in body


def test_reading_a_skill_cites_its_entry_and_teaches_nothing(nightcap, models, tmp_path):
    id_ = nightcap.json("remember", RELEASE)["id"]
    nightcap("export", "--skills", tmp_path)
    text = (tmp_path / "cut-a-release/SKILL.md").read_text()
    id_ = nightcap.json("edit", id_, SIGNED)["id"]
    models.finds["go"] = [memory(RELEASE, kind="procedure"), memory(STEPS[3])]
    nightcap.session("used", "go", output(text, "cat .agents/skills/cut-a-release/SKILL.md"), said(RELEASE))
    nightcap.session("diffed", "hi", output(text, "git diff"))
    nightcap.run(day(1))
    assert [citation["session"] for citation in nightcap.json("show", id_)["citations"]] == ["used"]
    assert sorted(entry["state"] for entry in nightcap.json("list", "--all")) == ["active", "superseded"]
