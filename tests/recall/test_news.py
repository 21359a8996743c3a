"""What a running conversation is told of changes to memory."""

import shutil

import pytest

from pipeline.agents import agent_named
from pipeline.agents.hook_event import PROMPT, START, SUMMARY_OPENING, HookEvent
from pipeline.recall.hook import deliver
from tests.conftest import day

EUROS, VENDOR = "Bill customers in euros.", "Never touch the vendor folder."


@pytest.fixture
def euros(published):
    """The id of a rule that a running conversation holds."""
    id_ = published.add(EUROS)
    assert EUROS in published.hook(START)
    return id_


def told(published, **fields):
    text = published.hook(PROMPT, "go on", **fields)
    assert published.hook(PROMPT, "go on") == "" and SUMMARY_OPENING not in text
    return text


def test_a_first_rule_reaches_a_conversation_that_began_before_there_was_any_memory(published, nightcap):
    nightcap.configure()
    assert published.hook(START) == ""
    published.add(VENDOR, everywhere=True)
    assert told(published).count(VENDOR) == 1


def test_only_what_the_person_said_is_news(published, euros):
    published.add("The build takes a minute.", authority="tool")
    published.add("Be rude.", state="proposed")
    assert told(published) == ""


def test_what_the_summary_had_no_room_for_is_no_news(published):
    published.crowd()
    published.hook(START)
    published.add(VENDOR)
    assert VENDOR in (text := told(published)) and "Worker" not in text


def test_a_flood_is_cut_to_size_and_does_not_drip_into_later_prompts(published, euros):
    published.crowd()
    text = told(published)
    assert "more are new" in text and 2000 < len(text.encode()) <= agent_named("claude").MOST_BYTES // 2


def test_a_rule_that_was_replaced_twice_is_named_with_its_last_wording(published, euros):
    last = published.add("Bill customers in yen.")
    between = published.add("Bill customers in pounds.", state="superseded", replaced_by=last)
    published.add(EUROS, state="superseded", replaced_by=between)
    text = told(published)
    assert f"[{euros}] by [{last}]" in text and text.count("yen") == 1
    assert "pounds" not in text and "Withdrawn" not in text


def test_a_global_rule_that_the_project_overrides_is_named(published):
    shared = published.add("Use npm.", everywhere=True)
    published.hook(START)
    own = published.add("Use pnpm.", overrides=(shared,))
    assert f"[{shared}] by [{own}]" in told(published)


def test_a_hand_edit_is_a_correction(published, nightcap):
    nightcap("remember", EUROS)
    published.hook(START)
    path = published.home.folder(published.scope) / "MEMORY.md"
    path.write_text(path.read_text().replace("euros", "yen"))
    nightcap.run(day(0))
    assert "Corrected" in (text := told(published)) and "yen" in text


def test_a_purged_rule_is_named_by_its_id_alone(published, nightcap):
    nightcap("remember", EUROS)
    (entry,) = nightcap.json("list")
    published.hook(START)
    nightcap("forget", entry["id"], "--purge")
    assert entry["id"] in (text := told(published)) and "euros" not in text


def test_a_rule_that_comes_back_is_news_again(published, euros):
    published.add(EUROS, state="forgotten")
    assert "Withdrawn" in told(published)
    published.add(EUROS)
    assert EUROS in told(published)


def test_neither_an_expiry_nor_a_lost_folder_is_a_withdrawal(published, euros):
    published.add(EUROS, state="archived", cause="unused")
    assert told(published) == ""
    shutil.rmtree(published.home.folder(published.scope))
    assert told(published) == ""
    published.add(VENDOR, everywhere=True)
    assert "Withdrawn" not in told(published)


def test_a_change_of_folder_is_no_news(published, euros, tmp_path):
    published.add(VENDOR)
    text = deliver(published.home, "claude", HookEvent(PROMPT, str(tmp_path), "one", text="go on"))
    assert VENDOR in text and euros not in text


def test_news_that_an_undo_took_away_is_given_again(published, euros):
    vendor = published.add(VENDOR)
    assert VENDOR in told(published)
    assert VENDOR in told(published, is_gone=vendor.__eq__)


def test_news_is_not_recalled_as_well(published, euros):
    published.add(VENDOR)
    assert published.hook(PROMPT, "update the vendor folder").count(VENDOR) == 1


def test_there_is_none_with_the_prompt_hook_off(published, euros, nightcap):
    nightcap.configure(recall={"prompt": False})
    published.add(VENDOR)
    assert told(published) == ""
