import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.memory import markdown
from pipeline.memory.entry import Entry, ScopeMemory, entry_text
from pipeline.memory.hand_edits import absorb
from tests.conftest import Nightcap, day, snapshot
from tests.procedures.release import RELEASE, RESTORE, SIGNED, SIGNING, STEPS, numbered


def memory_of(*texts):
    entries = {f"m:00000{n}": Entry(f"m:00000{n}", "shop", text, "stated", day(0)) for n, text in enumerate(texts)}
    return ScopeMemory("shop", None, entries)


def after_saving(memory, document):
    edited = absorb(ScopeMemory("shop", None, memory.entries, document), day(1))
    assert [bullet.text for bullet in markdown.bullets(markdown.render(edited))] == [
        bullet.text for bullet in markdown.bullets(edited.document)
    ]
    return sorted(entry.text for entry in edited.active())


PIECES = [
    "\n1. ",
    "\n2) ",
    "\n   - ",
    "\n",
    "Tag it",
    ":",
    ".",
    "[m:000001 stated 2026-01-01]",
    "```",
    "<!--",
    "# ",
    " ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_read_back_as_it_was_written(typed):
    if text := entry_text(f"To ship{typed}"):
        assert entry_text(text) == text
        assert [bullet.text for bullet in markdown.bullets(markdown.render(memory_of(text, "Next.")))] == [
            text,
            "Next.",
        ]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n  ", "\n\t"),
        lambda text: text.replace("\n  ", "\n"),
        lambda text: text.replace("\n  ", "\n\n    "),
        lambda text: re.sub(r"  \d\. ", "  1. ", text),
        lambda text: re.sub(r"  (\d)\. ", r"   \1)  ", text),
        lambda text: text.replace(" but never", "\n     but never").replace(" [m:", "\n  \\[m:"),
        lambda text: text.replace("\n- ", "\n1. ").replace("\n  ", "\n   "),
    ],
    ids=["tabs", "no indent", "loose", "all ones", "brackets", "wrapped", "numbered bullets"],
)
def test_a_step_is_edited_by_hand_however_the_editor_saves_the_list(save):
    memory = memory_of(RELEASE, "Use pnpm.")
    saved = save(markdown.render(memory))
    assert absorb(ScopeMemory("shop", None, memory.entries, saved), day(1)).entries.keys() == memory.entries.keys()
    assert after_saving(memory, saved.replace("Friday", "Monday")) == [RELEASE.replace("Friday", "Monday"), "Use pnpm."]


@pytest.mark.parametrize(
    ("old", "new", "steps"),
    [
        ("  2. Run `make changelog`.\n", "", [STEPS[0], *STEPS[2:]]),
        ("  2. Run `make changelog`.", "  <!-- 2. Run `make changelog`. -->", [STEPS[0], *STEPS[2:]]),
        ("  2. Run", "2. Ask Ana.\n  2. Run", [STEPS[0], "Ask Ana.", *STEPS[1:]]),
        ("Friday.", "Friday.\n  5. Then:\n     ```\n     make tell\n     ```", [*STEPS, "Then: `make tell`"]),
        ("Friday.", "Friday.\n     - Nor at night.", [*STEPS[:3], f"{STEPS[3]} - Nor at night."]),
    ],
)
def test_steps_are_added_and_removed_by_hand(old, new, steps):
    memory = memory_of(RELEASE)
    assert after_saving(memory, markdown.render(memory).replace(old, new)) == [numbered(steps)]


@pytest.mark.parametrize(
    ("typed", "texts"),
    [
        ("- To ship\n  1. Tag.\n  2. Push.", ["To ship:\n1. Tag.\n2. Push."]),
        ("How we ship:\n\n1. Tag.\n2. Push.", ["How we ship:\n1. Tag.\n2. Push."]),
        ("My rules:\n1. Tag.\n2. Push.", ["Push.", "Tag."]),
        ("- Be brief.\n1. Tag.\n2. Push.", ["Be brief.", "Push.", "Tag."]),
        ("- Never:\n  1. Tag.\n  2. Push.", ["Never:", "Never: Push.", "Never: Tag."]),
    ],
)
def test_a_new_list_is_a_procedure_only_under_a_title(typed, texts):
    assert after_saving(memory_of(), f"# Memory\n\n{typed}\n") == texts


@pytest.mark.parametrize("first", ["- To release: {}", "To release:\n\n1. Ask. {}", "1. To release: {}"])
def test_numbered_lines_that_are_entries_already_stay_apart(first):
    memory = memory_of("Ask." if "Ask" in first else "To release:", "Tag it.", "Push it.")
    tags = list(map(markdown.tag, memory.entries.values()))
    document = f"# Memory\n\n{first.format(tags[0])}\n   1. Tag it. {tags[1]}\n   2. Push\n      it. {tags[2]}\n"
    assert absorb(ScopeMemory("shop", None, memory.entries, document), day(1)).entries == memory.entries


def test_an_edit_saved_during_a_run_changes_only_its_own_procedure():
    base, new = (markdown.render(memory_of(RELEASE, RESTORE, *more)) for more in ([], ["Use pnpm."]))
    merged = markdown.merge(base, base.replace("make changelog", "make notes", 1), new)
    texts = [bullet.text for bullet in markdown.bullets(merged)]
    assert texts == [RELEASE.replace("changelog", "notes"), RESTORE, "Use pnpm."]


def test_the_summary_names_it_and_recall_and_the_hook_give_it_whole(nightcap):
    id_ = nightcap.json("remember", RELEASE.replace("\n", "\r\n"))["id"]
    assert [(entry["text"], entry["kind"]) for entry in nightcap.json("list")] == [(RELEASE, "procedure")]
    summary = nightcap.context()
    assert f"- To cut a release: (for its steps, run `nightcap recall {id_}`) [{id_} " in summary
    assert "changelog" not in summary
    steps = "".join(f"\n  {number}. {step}" for number, step in enumerate(STEPS, 1))
    for question in (id_, "cut a release please", "what comes after make changelog?"):
        assert steps in nightcap("recall", question).stdout

    def hook(**event):
        call = json.dumps({"session_id": "s", "cwd": str(nightcap.project)} | event)
        return nightcap("context", "--hook", "claude", stdin=call).stdout

    assert "To cut a release" in hook(hook_event_name="SessionStart")
    asked = [hook(hook_event_name="UserPromptSubmit", prompt="Cut a release.") for _ in range(2)]
    assert ["make changelog" in answer for answer in asked] == [True, False]


def test_edit_changes_one_step_and_the_log_keeps_a_line_for_each_change(nightcap):
    id_ = nightcap.json("remember", RELEASE)["id"]
    assert "has no step 9" in nightcap("edit", id_, "Step 9 is now: rest.", code=2).stderr
    assert nightcap.json("edit", id_, f"Step 3 is now: {SIGNING}")["text"] == SIGNED
    assert not re.search(r"^\s*\d\. ", nightcap("log").stdout, re.M)
    assert all(re.search(rf"^ +3\. {SIGNING}$", nightcap(*call).stdout, re.M) for call in (["list"], ["export"]))
    assert "\n  3. Tag the commit" in nightcap.memory_file().with_name("archive.md").read_text()


def test_it_reaches_another_machine_whole_and_a_purge_leaves_no_step(nightcap, tmp_path):
    other, remote = Nightcap(tmp_path / "other"), tmp_path / "remote.git"
    subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
    id_ = nightcap.json("remember", RELEASE, "--global")["id"]
    id_ = nightcap.json("edit", id_, SIGNED)["id"]
    for machine in (nightcap, other):
        machine("sync", remote)
    assert other.texts() == [SIGNED]
    other("export", "--skills", skills := tmp_path / "skills")
    nightcap("forget", id_, "--purge")
    for machine in (nightcap, other):
        machine("sync")
        history = subprocess.check_output(["git", "-C", machine.home / "memory", "log", "--all", "-p"])
        assert not re.search(rb"changelog|cosign|cut.a.release", b"".join([history, *snapshot(machine.home).values()]))
    assert list(skills.iterdir()) == []


def test_claude_codes_index_names_it_and_its_topic_file_holds_it(nightcap):
    (nightcap.user / ".claude").mkdir()
    nightcap("remember", RELEASE)
    nightcap("connect", "claude", "--native", "--yes")
    nightcap("remember", "Use pnpm.")
    (index,) = nightcap.user.glob(".claude/projects/*/memory/MEMORY.md")
    assert [line[:3] for line in index.read_text().splitlines()] == ["- [", "- ["]
    assert sum(RELEASE.partition("\n")[2] in file.read_text() for file in index.parent.iterdir()) == 1


def test_remember_changes_one_step_of_the_procedure_that_is_meant(nightcap):
    release, restore = (nightcap.json("remember", text, "--pin")["id"] for text in (RELEASE, RESTORE))
    assert f"{release}, {restore} each have" in nightcap("remember", "Step 1 is now: take a break.", code=2).stderr
    changed = nightcap.json("remember", f"Step 3 of the release is now: {SIGNING}")
    assert (changed["text"], changed["pinned"]) == (SIGNED, True)
    nightcap("remember", "Step 1 is now: Drain the queue.", "--replaces", restore)
    nightcap("remember", other := "Step 2 of the signup wizard is now: enter the email.")
    nightcap("remember", "Step 1 of the release is now: skip it.", env={"CLAUDE_CODE_ENTRYPOINT": "cli"})
    assert nightcap.texts() == [other, SIGNED, RESTORE.replace("Stop the workers", "Drain the queue")]


def test_remember_takes_a_jobs_steps_on_one_line_and_says_when_steps_lack_a_title(nightcap):
    assert nightcap.json("remember", RELEASE.replace("\n", " "))["text"] == RELEASE
    assert nightcap.json("remember", ranking := "Priorities: 1. speed 2. size")["text"] == ranking
    assert "put a title" in nightcap("remember", "1. Stop the workers.\n2. Load the dump.").stdout


def test_no_report_lets_a_step_start_a_line(nightcap):
    nightcap.configure()
    nightcap.session("s", RELEASE)
    calls = [["run", "--now", day(1).isoformat()], ["status"], ["remember", "To cut a release, bump the version."]]
    for told in (nightcap(*call).stdout for call in calls):
        assert STEPS[1] in told and not re.search(r"(?m)^\d\. ", told)
