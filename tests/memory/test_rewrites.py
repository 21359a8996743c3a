"""What the gate makes of `[m:new from=ID]` and of `review`."""

from dataclasses import replace

import pytest

from pipeline.memory import markdown
from pipeline.memory.entry import Check
from pipeline.memory.gate import Limits, gate
from tests.conftest import day
from tests.memory.test_properties import entry, memory_of

OLD, NEW = "m:old000", "m:new000"
BOTH = f"[m:new from={OLD} from={NEW}]"
RULE = entry(OLD, "Backups go to /srv/vault and are kept for 45 days.")
CHANGE = entry(NEW, "Backups are kept for 90 days now.", said=1)
AMENDED = "Backups go to /srv/vault and are kept for 90 days."


def edited(known, raws, *lines, **limits):
    memory = memory_of(known)
    staged = markdown.bullets("\n".join([memory.document, *lines]))
    return gate(memory, raws, staged, {}, day(5), Limits(**limits))


def texts(verdict):
    return sorted(found.text for found in verdict.memory.active())


def test_an_amendment_inherits_its_sources_ids_quotes_and_checks():
    check = Check("static", "vault.toml")
    verdict = edited([replace(RULE, checks=(check,))], [CHANGE], f"- {AMENDED} {BOTH}")
    (new,) = verdict.memory.active()
    assert (new.text, new.authority, new.said, new.checks) == (AMENDED, "stated", CHANGE.said, (check,))
    assert new.aliases == new.made_from == (OLD, NEW) and new.evidence == RULE.evidence + CHANGE.evidence
    assert verdict.memory.entries[OLD].replaced_by == new.id and verdict.retired == 1 and not verdict.refusals


@pytest.mark.parametrize(
    ("old", "new", "line", "named"),
    [
        (RULE, CHANGE, "Backups go to /srv/vault and are kept for 6 days.", "6"),
        (RULE, CHANGE, "Backups go to /srv/vault and are kept for 45 days.", "90"),
        (RULE, CHANGE, f"{AMENDED[:-1]}, unless disks fill.", "unless"),
        (RULE, entry(NEW, "Sign tags.", said=1), "Backups go to /srv/vault; sign tags.", "45"),
        (RULE, entry(NEW, "Sign tags.", said=1), RULE.text, NEW),
        (RULE, replace(CHANGE, authority="tool"), AMENDED, "protected"),
        (replace(RULE, said=day(3), evidence=()), CHANGE, AMENDED, "45"),
        (replace(RULE, pinned=True), CHANGE, AMENDED, "45"),
        (
            RULE,
            replace(CHANGE, evidence=(replace(CHANGE.evidence[0], quote="ok", borrowed=("90",)),)),
            AMENDED,
            "assistant",
        ),
        (entry(OLD, "Never squash merges."), entry(NEW, "Sign tags.", said=1), "Squash merges; sign tags.", "negation"),
    ],
)
def test_a_rewrite_that_leaves_its_sources_is_refused_with_the_reason(old, new, line, named):
    verdict = edited([old], [new], f"- {line} {BOTH}")
    assert old.text in texts(verdict) and not any(e.made_from for e in verdict.memory.entries.values())
    assert named in verdict.refusals[0].partition("refused:")[2] and NEW in verdict.memory.entries


@pytest.mark.parametrize(
    ("old", "line"),
    [
        ("Squash merges.", "Never squash merges."),
        ("Never push to main or release, unless CI is green.", "Never push to main or release."),
    ],
)
def test_a_rewording_cannot_turn_a_rule_round_or_drop_its_exception(old, line):
    assert texts(edited([entry(OLD, old)], [], f"- {line} [m:new from={OLD}]")) == [old]


def test_an_amendment_need_not_repeat_the_number_that_it_withdraws():
    change = entry(NEW, "Backups are kept for 90 days, up from 45.", said=1)
    assert texts(edited([RULE], [change], f"- {AMENDED} {BOTH}")) == [AMENDED]


def test_a_split_stands_or_falls_whole():
    parts = ["Backups are kept for 45 days.", "Backups go to /srv/vault."]
    lines = [f"- {part} [m:new from={OLD}]" for part in parts]
    assert texts(edited([RULE], [], *lines)) == parts
    assert texts(edited([RULE], [], lines[0], lines[1].replace("vault", "tmp"))) == [RULE.text]


def test_a_merge_that_loses_nothing_keeps_a_pin_and_retires_nothing():
    known = [replace(RULE, pinned=True), entry(NEW, "Encrypt backups.")]
    verdict = edited(known, [], f"- {RULE.text} Encrypt them. {BOTH}", retirements=0)
    assert [found.pinned for found in verdict.memory.active()] == [True]


def test_an_amendment_past_the_runs_limit_waits():
    verdict = edited([RULE], [CHANGE], f"- {AMENDED} {BOTH}", retirements=0)
    assert texts(verdict) == [RULE.text] and verdict.deferred == {NEW}


@pytest.mark.parametrize(("mark", "limits"), [(' review="unclear"', {}), ("", {"review_everything": True})])
def test_an_amendment_in_review_leaves_the_old_rule_standing(mark, limits):
    verdict = edited([RULE], [CHANGE], f"- {AMENDED} {BOTH[:-1]}{mark}]", **limits)
    (held,) = (found for found in verdict.memory.entries.values() if found.text == AMENDED)
    assert verdict.memory.active() == [RULE] and (held.state, held.rivals) == ("competing", (OLD,))


def test_a_published_rule_can_be_doubted_only_while_tidying():
    line = f'- [{OLD} review="which backups?"]'
    assert edited([RULE], [], line).memory.active() == [RULE]
    doubted = edited([RULE], [], line, tidying=True).memory.entries[OLD]
    assert doubted.state == "proposed" and "which backups?" in doubted.reason


@pytest.mark.parametrize("line", [f"- {AMENDED} {BOTH}", f"- [{NEW} replaces={OLD}]", f"## Other\n- [{OLD}]"])
def test_a_request_about_commands_changes_no_protected_entry(line):
    assert edited([RULE, CHANGE], [], line, typed_only=False).memory.active() == [RULE, CHANGE]


def test_a_topic_takes_its_heading_and_search_words():
    verdict = edited([], [CHANGE], "## S3 backups", "<!-- search: restore, snapshot -->", markdown.line(CHANGE))
    (filed,) = verdict.memory.active()
    assert (filed.topic, filed.search_words) == ("S3 backups", ("restore", "snapshot"))
