"""What the gate makes of `[m:new from=ID]` and of `review`."""

from dataclasses import replace

import pytest

from pipeline.memory import markdown
from pipeline.memory.entry import Check
from pipeline.memory.gate import Limits, gate
from pipeline.memory.review import awaits_review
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
        (RULE, entry(NEW, "Sign tags.", said=1), "Backups go to /srv/vault; sign tags.", "nothing new"),
        (RULE, entry(NEW, "Sign backups.", said=1), "Backups go to /srv/vault; sign backups.", "45"),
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
        (
            entry(OLD, "Never squash merges."),
            entry(NEW, "Sign merges.", said=1),
            "Squash merges; sign merges.",
            "squash",
        ),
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


@pytest.mark.parametrize(
    ("old", "new", "wrong"),
    [
        ("Never deploy on Fridays.", "Deploy with fly.", "Deploy with fly on Fridays."),
        ("Never deploy on Fridays.", "Deploy with fly.", "Never deploy with fly on Fridays."),
        ("Migrate before deploying.", "Deploy with fly.", "Migrate after deploying with fly."),
        ("Migrate before deploying.", "Deploy with fly.", "Deploy with fly before migrating."),
        ("Use npm, not pnpm.", "Use pnpm, not npm.", "Use npm, not pnpm, please."),
        ("Enable strict mode.", "Disable strict mode.", "Enable strict mode, always."),
        ("Backups are kept for 45 days.", "Backups are encrypted.", "Backups are kept and encrypted."),
        ("Squash merges. Sign tags.", "Never sign tags.", "Never squash merges. Never sign tags."),
    ],
)
def test_a_statement_on_its_subject_changes_a_rule_only_by_its_own_words(old, new, wrong):
    assert texts(edited([entry(OLD, old)], [entry(NEW, new, said=1)], f"- {wrong} {BOTH}")) == sorted([old, new])


@pytest.mark.parametrize(
    ("old", "new", "merged"),
    [
        (
            "Retries use exponential backoff capped at 30 seconds.",
            "The backoff cap is 60 seconds, not 30.",
            "Retries use exponential backoff capped at 60 seconds.",
        ),
        (
            "Fix all review findings, including nitpicks.",
            "Address every review comment.",
            "Address every review comment, including nitpicks.",
        ),
        (
            "Never push to main and never deploy on Fridays.",
            "Deploying on Fridays is fine now.",
            "Never push to main. Deploying on Fridays is fine.",
        ),
        (
            "Jobs go in a Postgres table, because ops dislike Redis. Retry them twice.",
            "Jobs go in SQS queues now.",
            "Jobs go in SQS queues. Retry them twice.",
        ),
        ("备份保留 45 天，放在 /srv/vault。", "备份保留 90 天。", "备份保留 90 天，放在 /srv/vault。"),
    ],
)
def test_an_amendment_in_the_persons_words_goes_through(old, new, merged):
    assert texts(edited([entry(OLD, old)], [entry(NEW, new, said=1)], f"- {merged} {BOTH}")) == [merged]


@pytest.mark.parametrize("tidying", [False, True])
@pytest.mark.parametrize(
    ("said", "wrong"),
    [
        ("Run the migrations before deploying.", "Run migrations after deploying."),
        ("Use pnpm, not npm.", "Use npm, not pnpm."),
        ("Coverage must be at least 80%.", "Coverage must be at most 80%."),
        ("Logs are kept for 30 days.", "Logs are kept for 30 hours."),
    ],
)
def test_a_statement_is_not_turned_round_as_it_is_filed_or_tidied(said, wrong, tidying):
    known, raws = ([entry(NEW, said)], []) if tidying else ([], [entry(NEW, said)])
    assert texts(edited(known, raws, f"- {wrong} [m:new from={NEW}]", tidying=tidying)) == [said]


def test_a_misread_statement_is_mended_from_its_quote():
    misread = replace(entry(NEW, "Squash merges on release branches."), text="Never squash merges.")
    assert texts(edited([], [misread], f"- {misread.evidence[0].quote} [m:new from={NEW}]")) == [
        "Squash merges on release branches."
    ]


def test_what_phase_two_would_do_unasked_to_published_rules_waits_for_the_owner():
    other = entry(NEW, "Encrypt backups.", said=1)
    verdict = edited([RULE, other], [], f"- {RULE.text} Encrypt them. {BOTH}", f"- [{NEW} replaces={OLD}]")
    assert texts(verdict) == sorted([RULE.text, other.text])
    waiting = {e.text: e.rivals for e in verdict.memory.entries.values() if awaits_review(e)}
    assert waiting == {f"{RULE.text} Encrypt them.": (OLD, NEW), other.text: (OLD,)}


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
    assert texts(edited([RULE], [], *lines, tidying=True)) == texts(edited([], [RULE], *lines)) == parts
    assert texts(edited([RULE], [], lines[0], lines[1].replace("vault", "tmp"), tidying=True)) == [RULE.text]
    assert texts(edited([RULE], [], *lines)) == [RULE.text]


def test_a_merge_that_loses_nothing_keeps_a_pin_and_retires_nothing():
    known = [replace(RULE, pinned=True), entry(NEW, "Encrypt backups.")]
    verdict = edited(known, [], f"- {RULE.text} Encrypt them. {BOTH}", retirements=0, tidying=True)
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
