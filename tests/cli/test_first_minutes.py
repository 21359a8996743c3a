"""What a newcomer meets: help, the first run, and leaving."""

import re

from pipeline.cli.reference import reference
from tests.conftest import ROOT, day, snapshot
from tests.scripted import memory


def test_help_groups_the_commands_and_gives_no_flag_a_type(nightcap):
    helps = [nightcap(*command, "--help").stdout for command in ((), ("run",), ("review", "approve"))]
    assert "Set up" in helps[0] and "--install-completion" in helps[0]
    assert not any("<bool>" in text for text in helps)


def test_the_shell_completes_commands_and_ids(nightcap):
    id_ = nightcap.json("remember", "Use pnpm.")["id"]

    def completed(*words):
        asked = {"COMP_WORDS": " ".join(["nightcap", *words]), "COMP_CWORD": str(len(words))}
        return nightcap(env={"_NIGHTCAP_COMPLETE": "complete_bash", **asked}).stdout.split()

    assert completed("rev") == ["review"]
    assert completed("show", id_[2]) == [id_[2:]]


def test_the_command_reference_is_what_the_code_says():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "run `python -m pipeline.cli.reference`"


def test_the_manual_links_only_to_pages_and_headings_that_exist():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}

    links = [
        (page, *link)
        for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
        for link in re.findall(
            r"\]\(((?!http)[\w./-]*\.md)?#?([\w-]*)\)", re.sub(r"(?s)```.*?```", "", page.read_text())
        )
        if link[0] or link[1] != "LICENSE"
    ]
    assert len(links) > 20
    assert [link for link in links if link[2] not in anchors(link[0].parent / (link[1] or link[0].name))] == []


def test_a_first_run_ends_with_what_it_found_and_the_next_step(nightcap):
    nightcap.configure()
    nightcap.session("a", "Always use pnpm in this repo.", "I prefer short answers in all my projects.")
    said = nightcap("run", "--now", day(1).isoformat()).stdout
    assert f"{nightcap.project}: 1 rule" in said and "All projects: 1 preference" in said
    assert "Always use pnpm in this repo." in said and "nightcap connect" in said
    nightcap.session("b", "Never push to main.", at=day(2))
    later = nightcap("run", "--now", day(3).isoformat()).stdout
    assert "Never push to main." in later and "Next:" not in later


def test_a_run_names_a_suggestion_that_it_did_not_keep(nightcap, models):
    models.finds = {"footer": [memory("Deploy on Fridays.")]}
    nightcap.session("a", "fix the footer")
    assert "not kept from a: Deploy on Fridays." in nightcap("run", "--now", day(1).isoformat()).stdout


def test_a_run_that_aborts_shows_in_status_until_one_finishes(nightcap):
    nightcap.configure(extract={"prompt": "gone.md"})
    nightcap("run", code=2)
    last = nightcap.json("status")["last_run"]
    assert not last["ok"] and "gone.md" in last["error"]
    nightcap.configure()
    nightcap("run")
    assert nightcap.json("status")["last_run"]["ok"]


def test_leaving_gives_the_agents_their_files_back_and_keeps_the_memory(nightcap):
    for agent in (".claude", ".hermes"):
        (nightcap.user / agent).mkdir()
    (nightcap.user / ".claude/settings.json").write_text('{"theme": "dark"}')
    nightcap("remember", "--global", "Be brief.")
    before = snapshot(nightcap.user / ".claude") | snapshot(nightcap.user / ".hermes")
    nightcap("connect", "--yes", "--native")
    assert "--yes" in nightcap("leave", code=2).stderr
    said = nightcap("leave", "--yes").stdout
    assert snapshot(nightcap.user / ".claude") | snapshot(nightcap.user / ".hermes") == before
    assert str(nightcap.home / "memory") in said and nightcap.texts() == ["Be brief."]
    assert nightcap.json("leave")["agents"] == []
