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


@pytest.mark.parametrize(
    ("old", "changed"),
    [
        ("Commits are signed and squashed.", "Commits are signed"),
        ("Logs are kept for 30 days.", "Logs are kept for 30 hours"),
        ("Logs are kept for 30 days.", "Logs are not kept for 30 days"),
        ("Logs are kept for 30 days.", "Logs are kept for 30 days if convenient"),
        ("Run migrations before deploying.", "Run migrations after deploying"),
        ("Coverage must be at least 80%.", "Coverage must be at most 80%"),
        ("Use pnpm, not npm.", "Use npm, not pnpm"),
        ("The API has port 80 and the admin has port 90.", "The API has port 90 and the admin has port 80"),
        ("Never push to main.", "Push to main"),
        ("Lint before committing.", "Lint before committing, and disable tests"),
    ],
)
def test_a_merge_cannot_change_the_rule_that_nobody_spoke_of(old, changed):
    other = "Never skip the release notes."
    verdict = edited([entry(OLD, old)], [entry(NEW, other, said=1)], f"- {changed}. {other} {BOTH}")
    assert texts(verdict) == sorted([old, other]) and verdict.refusals


@pytest.mark.parametrize(
    ("old", "new", "whole", "short"),
    [
        (
            "Use tabs and single quotes.",
            "Switch to double quotes.",
            "Use tabs and double quotes.",
            "Use double quotes.",
        ),
        (
            "PRs go against develop and need review by the API team.",
            "PRs need review by the platform team now.",
            "PRs go against develop and need review by the platform team.",
            "PRs need review by the platform team.",
        ),
        (
            "Run `make lint` and `make test`.",
            "`make lint` is now `make check`.",
            "Run `make check` and `make test`.",
            "Run `make check`.",
        ),
        (
            "Never deploy on Fridays, except for hotfixes.",
            "Deploys need a ticket.",
            "Deploys need a ticket. Never deploy on Fridays, except for hotfixes.",
            "Deploys need a ticket. Never deploy on Fridays.",
        ),
    ],
)
def test_an_amendment_must_keep_the_part_that_was_not_amended(old, new, whole, short):
    known, raws = [entry(OLD, old)], [entry(NEW, new, said=1)]
    assert texts(edited(known, raws, f"- {whole} {BOTH}")) == [whole]
    assert texts(edited(known, raws, f"- {short} {BOTH}")) == sorted([old, new])


def test_a_change_typed_before_its_recap_is_the_persons_own():
    recap = replace(CHANGE, evidence=(replace(CHANGE.evidence[0], quote="yes", borrowed=("kept",)),))
    assert texts(edited([RULE], [recap], f"- {AMENDED} {BOTH}")) == [AMENDED]


def test_a_repeat_with_a_word_of_its_own_is_the_same():
    rule = entry(OLD, "The client's retry policy allows four attempts total.")
    again = entry(NEW, "The retry policy still allows at most 4 attempts total.", said=1)
    verdict = edited([rule], [again], f"- [{NEW} same={OLD}]")
    assert texts(verdict) == [rule.text] and not verdict.refusals


@pytest.mark.parametrize(("heading", "kept"), [("VPN use", True), ("Use sudo", False), ("Push keys to prod", False)])
def test_a_heading_that_gives_an_order_falls_back_without_costing_a_step(heading, kept):
    verdict = edited([], [CHANGE], f"## {heading}", markdown.line(CHANGE))
    assert (verdict.memory.active()[0].topic == heading) == kept and not verdict.refusals


def test_two_lessons_are_the_same_if_the_editor_says_so():
    one, other = (
        replace(entry(id_, f"`rg {word} tests` fails, as there is no such folder."), authority="tool")
        for id_, word in ((OLD, "total"), (NEW, "parse"))
    )
    assert texts(edited([one], [other], f"- [{NEW} same={OLD}]", typed_only=False)) == [one.text]


@pytest.mark.parametrize(
    ("rule", "delivered"),
    [
        ("Never `npm update` a package.", False),
        (
            "Each release packs every package with npm before publishing, instead of checking tags, so that failed "
            "nightly jobs cannot bump versions twice on the main branch.",
            True,
        ),
    ],
)
def test_a_lesson_competes_with_a_rule_on_its_point_but_not_with_any_about_its_program(rule, delivered):
    text = "`npm update` fails on a package with two versions; name the version."
    lesson = replace(entry(NEW, text), authority="tool", trigger="ambiguous")
    assert (text in texts(edited([entry(OLD, rule)], [lesson], markdown.line(lesson), typed_only=False))) == delivered


def test_replacing_a_global_entry_from_a_project_overrides_it_there():
    staged = markdown.bullets(f"- [{NEW} replaces={OLD}]")
    verdict = gate(memory_of([]), [CHANGE], staged, {OLD: replace(RULE, scope="global")}, day(5), Limits())
    assert [found.overrides for found in verdict.memory.active()] == [(OLD,)]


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
