"""Recall among a project's own everyday prompts, and the counts of their words."""

import shutil

import pytest

from pipeline.agents.hook_event import PROMPT
from pipeline.home.paths import Home
from pipeline.home.projects import Projects
from pipeline.recall.counts import Counts
from tests.conftest import day
from tests.transcripts.test_files import CAPTURES

RULES = (
    "Zorblat binaries are signed on the build host.",
    "Anything that is merged must go through the queue.",
    "Keep the fixtures of acme/zorblat small.",
    "Use the template when creating a PR.",
)


def said(published, *texts, times):
    Counts(published.home, published.scope).add((n, f"{text}{n}", text) for text in texts for n in range(times))


def share(nightcap, term):
    home = Home(nightcap.home)
    return Counts(home, Projects(home).scope_of(str(nightcap.project))).share(term)


@pytest.mark.parametrize(
    "text",
    [
        "go",
        "merged",
        "yes, everything else is merged",
        "https://example.com/acme/zorblat/pull/7",
        "look at [acme/zorblat#7](https://example.com/acme/zorblat/pull/7)",
    ],
)
def test_replies_and_links_bring_nothing_in_a_new_project_or_an_old_one(published, text):
    published.add(*RULES)
    assert published.hook(PROMPT, text) == ""
    said(published, "merged", "why is zorblat slow?", "create a PR", "rename the flag", "go", times=60)
    assert published.hook(PROMPT, text) == ""


def test_a_word_of_many_prompts_tells_nothing_and_is_still_found_when_asked_for(published):
    published.add(*RULES)
    published.add("Squash before you push.", topic="Branches")
    assert "signed" in published.recall("is zorblat down?")
    said(published, "why is zorblat slow?", "create a PR", "list the branches", "rename the flag", times=60)
    assert published.recall("is zorblat down?") == ""
    assert "signed" in published.recall("zorblat") and "Squash" in published.recall("Branches")
    assert "template" in published.recall("create a PR")


def test_an_everyday_word_tells_more_where_it_is_seldom_typed(published):
    published.add(*RULES, "The update group holds only the direct dependencies.")
    asked = "is that group a direct member of the team?"
    assert published.recall(asked) == ""
    said(published, "why is it slow?", "rename the flag", times=150)
    assert "update group" in published.recall(asked)


def test_old_counts_fade_and_no_prompt_is_counted_twice(published):
    counts = Counts(published.home, published.scope)
    old = [(n, f"old{n}", "zorblat") for n in range(1000)]
    counts.add(old)
    before = counts.share("zorbla")
    counts.add(old)
    assert counts.share("zorbla") == before > 0.8
    for batch in range(1, 6):
        counts.add([*old, *((1000 * batch + n, f"new{batch} {n}", "footer") for n in range(300))])
    assert counts.share("zorbla") < 0.1 and counts.share("footer") > 0.7


def test_a_run_counts_each_turn_once_and_stores_no_word_of_it(nightcap):
    nightcap.configure()
    nightcap.session("a", "why is quokka slow?", at=day(0))
    nightcap.run(day(1))
    nightcap.session("a", "thanks", at=day(1))
    nightcap.run(day(2))
    assert share(nightcap, "quokka") == 1 / 52
    assert not any(b"quokka" in path.read_bytes() for path in nightcap.home.rglob("*") if path.is_file())


def test_sessions_that_were_read_before_there_were_counts_are_counted_and_not_learned_again(nightcap):
    nightcap.configure()
    nightcap.session("a", "why is quokka slow?")
    nightcap.run(day(1))
    shutil.rmtree(nightcap.home / "counts")
    assert [session["outcome"] for session in nightcap.run(day(2))["sessions"]] == ["skipped"]
    assert share(nightcap, "quokka") == 1 / 51


def test_an_excluded_session_is_not_counted_even_if_it_once_was(nightcap):
    nightcap.configure()
    nightcap.session("private", "why is quokka slow?")
    nightcap.session("open", "fix the footer")
    nightcap.run(day(1))
    assert share(nightcap, "quokka") > 0
    nightcap.configure(exclude={"sessions": ["priv*"]})
    nightcap.session("private-2", "quokka again")
    nightcap.run(day(2))
    assert (share(nightcap, "quokka"), share(nightcap, "footer")) == (0, 1 / 51)


@pytest.mark.parametrize("wanted", [False, True])
def test_a_session_that_opted_out_is_counted_only_if_it_is_read(nightcap, wanted):
    (rollout,) = (CAPTURES / "codex").rglob("rollout-*b05c*.jsonl")
    (folder := nightcap.transcripts / "sessions").mkdir()
    shutil.copy(rollout, folder)
    nightcap.configure(sources=[{"type": "codex", "path": str(nightcap.transcripts)}], read_opted_out=wanted)
    nightcap.run(day(1))
    assert bool(list(nightcap.home.glob("counts/*.json"))) == wanted


@pytest.mark.parametrize("damage", [b"", b"\xff[", b"[1, 2, 3]", b"{}"])
def test_damaged_counts_are_taken_for_none(published, damage):
    published.add(*RULES)
    said(published, "zorblat", times=60)
    (published.home.root / "counts" / f"{published.scope}.json").write_bytes(damage)
    assert "signed" in published.recall("is zorblat down?")


def test_a_purge_takes_its_words_out_of_the_counts(nightcap):
    nightcap.configure()
    nightcap.session("s", "Always bill Acme in euros.", "Why is the basket empty?")
    (added,) = nightcap.run(day(1))["changes"]
    assert share(nightcap, "euro") == share(nightcap, "basket") > 0
    nightcap("forget", added["id"], "--purge")
    nightcap.session("s", "Good morning.", at=day(2))
    nightcap.run(day(3))
    assert share(nightcap, "euro") == 0 < share(nightcap, "basket")
