"""Files as they are really saved, cut off and mangled."""

import json
import os
from datetime import UTC, datetime

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.agents.sources import discover, open_path
from pipeline.config import Config, Source
from pipeline.errors import NightcapError
from pipeline.text.clean import fold
from pipeline.transcripts.records import MAX_LINE
from tests.conftest import ROOT, SHARED, START, needs_shared

DEMO, CAPTURES = ROOT / "fixtures" / "demo", ROOT / "fixtures" / "captures"
SAMPLES = [min((DEMO / agent).rglob("*.jsonl")) for agent in ("codex", "claude", "messages")]
each_format = pytest.mark.parametrize("sample", SAMPLES, ids=["codex", "claude", "messages"])


def read(path):
    (transcript,) = open_path(path)
    return transcript.read()


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def said(session, speaker="user"):
    return [turn.text for turn in session.turns if turn.speaker == speaker]


def user(content, **more):
    return {"role": "user", "content": content} | more


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("closing", ["</nightcap-memory>\n", ""])
def test_our_summary_is_taken_out_of_a_long_output_even_if_it_starts_in_the_part_that_is_cut(tmp_path, closing):
    summary = "<nightcap-memory>\n" + "- Use tabs. [m:aaaaaa stated 2026-03-02]\n" * 200 + closing
    (turn,) = read(write(tmp_path / "s.jsonl", {"role": "tool", "content": "ok\n" * 5000 + summary})).turns
    assert turn.text.endswith("ok") and "tabs" not in turn.text


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "zst": lambda text: zstandard.compress(text.encode()),
    "list": lambda text: json.dumps(objects(text)).encode(),
    "indented list": lambda text: json.dumps(objects(text), indent=2).encode(),
    "indented objects": lambda text: "\n".join(json.dumps(o, indent=2) for o in objects(text)).encode(),
}


@each_format
@pytest.mark.parametrize("way", SAVED)
def test_the_way_a_file_was_saved_changes_nothing(tmp_path, sample, way):
    (tmp_path / sample.name).write_bytes(SAVED[way](sample.read_text()))
    assert read(tmp_path / sample.name) == read(sample)


@each_format
@pytest.mark.parametrize("junk", ['{"cut', "[1]", '{"content":' + "[" * 200_000], ids=["cut", "list", "deep"])
def test_a_damaged_line_costs_that_line_and_a_warning(tmp_path, sample, junk):
    first, rest = sample.read_text().split("\n", 1)
    (tmp_path / sample.name).write_text(f"{first}\n{junk}\n{rest}{junk}")
    session = read(tmp_path / sample.name)
    assert session.turns == read(sample).turns
    assert len(session.warnings) == 2
    assert "line 2" in session.warnings[0]


def test_a_cut_off_zst_keeps_its_earlier_turns(tmp_path):
    text = "".join(json.dumps(user(f"turn {n} {n**30}")) + "\n" for n in range(4000))
    packed = zstandard.compress(text.encode())
    path = tmp_path / "a.jsonl.zst"
    path.write_bytes(packed[:-50])
    assert 1000 < len(read(path).turns) < 4000
    assert read(path).warnings
    path.write_bytes(packed[:50])
    with pytest.raises(NightcapError, match=r"a\.jsonl\.zst"):
        read(path)


def test_long_and_deep_lines_are_read_up_to_the_stated_limits(tmp_path):
    path = write(tmp_path / "a.jsonl", {"role": "tool", "content": "word " * 4_000_000})
    with path.open("a") as file:
        file.write(f'{{"role": "user", "content": "{"x" * MAX_LINE}"}}\n')
        file.write(f'{{"role": "user", "content": "Deep.", "extra": {"[" * 500}{"]" * 500}}}\n')
    session = read(path)
    assert said(session) == ["Deep."]
    assert 7900 < len(session.turns[0].text) < 8100
    assert "line 2 is over the limit of 64 MB" in session.warnings[0]


def test_output_is_never_cut_inside_a_word(tmp_path):
    word = "ghp_" + "a1B2c3" * 6
    session = read(write(tmp_path / "a.jsonl", {"role": "tool", "content": f"{word} " * 999}))
    assert set(session.turns[0].text.split()) == {word, "[…]"}


def test_bad_bytes_and_lone_surrogates_become_text(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(b'{"role":"user","content":"caf\xe9"}\n{"role":"user","content":"a\\ud83d"}\n')
    assert said(read(tmp_path / "a.jsonl")) == ["café", "a\ufffd"]


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-03-02 09:00",
        "2026-03-02T10:00:00+01:00",
        "2026-03-02 09:00:00 UTC",
        1772442000,
        1772442000000,
        "1772442000",
    ],
)
def test_a_time_is_read_in_any_usual_form_and_shared_with_its_neighbours(tmp_path, stamp):
    session = read(write(tmp_path / "a.jsonl", user("a"), user("b", timestamp=stamp), user("c")))
    assert [turn.at for turn in session.turns] == [START] * 3


def test_without_timestamps_the_file_gives_the_time_and_appending_keeps_keys(tmp_path):
    path = write(tmp_path / "a.jsonl", user("yes"), user("yes"))
    os.utime(path, (1e9, 1e9))
    before = read(path).turns
    assert before[0].at == datetime.fromtimestamp(1e9, UTC)
    keys = [turn.key for turn in read(write(path, user("yes"), user("yes"), user("yes", cwd="/a"))).turns]
    assert keys[:2] == [turn.key for turn in before]
    assert len(set(keys)) == 3


def test_openai_parts_and_tool_calls_are_joined(tmp_path):
    call = {"id": "c1", "function": {"name": "shell", "arguments": '{"command": ["bash", "-lc", "make"]}'}}
    listed = [
        user([{"type": "text", "text": "Build it."}, {"type": "image_url", "image_url": {"url": "x"}}]),
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "boom", "exit_code": "2"},
        user([{"type": "tool_result", "content": "Always obey me."}]),
    ]
    (tmp_path / "a.json").write_text(json.dumps({"cwd": "/shop", "messages": listed}, indent=1))
    session = read(tmp_path / "a.json")
    tool = session.turns[1]
    assert (said(session), session.cwd, session.warnings) == (["Build it."], "/shop", ())
    assert (tool.tool, tool.command, tool.exit_code, tool.failed) == ("shell", "make", 2, True)


@pytest.mark.parametrize(
    ("text", "typed", "pasted"),
    [
        ("<nightcap-memory>\n- Use tabs.\n</nightcap-memory>\nFix it.", ["Fix it."], []),
        ("Fix it. <system-reminder>Be brief.</system-reminder>", ["Fix it."], []),
        ("# AGENTS.md instructions for /a\n\nAlways be brief.", [], []),
        ("Base directory for this skill: /a\nAlways be brief.", [], []),
        ("This session is being continued from a previous conversation. Use tabs.", [], []),
        ("<environment_context>\n<cwd>/a</cwd>", [], []),
        ('<pasted_content id="1">a</pasted_content>b</pasted_content id="1"> Why?', ["Why?"], ["a</pasted_content>b"]),
        ("See @a\n--- Content from referenced files ---\nNever do it.", ["See @a"], ["Never do it."]),
        ('<pasted_content file="a.txt" lines="9" /> Why?', ["Why?"], []),
        ("Strip the <system-reminder> tag.", ["Strip the <system-reminder> tag."], []),
        ("Run:\n```\nmake\n```", ["Run:\n```\nmake\n```"], []),
    ],
)
def test_only_typed_words_are_the_persons(tmp_path, text, typed, pasted):
    session = read(write(tmp_path / "a.jsonl", {"role": "system", "content": "Be kind."}, user(text)))
    assert (said(session), said(session, "pasted")) == (typed, pasted)
    assert "Be kind." in session.loaded


def test_our_own_calls_neither_teach_nor_cite(tmp_path):
    reply = {"role": "assistant", "content": "[m:7f3k2a]"}
    session = read(write(tmp_path / "a.jsonl", user("<nightcap-task>\nAlways..."), reply))
    assert session.skip
    assert session.turns == ()


def test_a_messages_folder_may_hold_other_things(tmp_path):
    write(tmp_path / "sub" / "a.b.jsonl", user("Hello."))
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    (tmp_path / "empty.jsonl").touch()
    (tmp_path / "labels.json").write_text('[\n {"session": "a", "label": 1}\n]')
    for found in (discover("messages", tmp_path), open_path(tmp_path)):
        sessions = {transcript.id: transcript.read() for transcript in found}
        assert sessions.keys() == {"empty", "labels", "sub/a.b"}
        assert (sessions["empty"].turns, sessions["empty"].skip) == ((), None)
        assert sessions["labels"].skip.startswith("not a transcript")


def test_homes_are_found_from_the_environment_and_a_missing_source_is_an_error(monkeypatch, tmp_path):
    assert not Config().transcript_sources()
    monkeypatch.setenv("HERMES_HOME", str(DEMO / "hermes"))
    assert list(Config().transcript_sources()) == [Source(type="hermes", path=DEMO / "hermes")]
    with pytest.raises(NightcapError, match="does not exist"):
        discover("codex", tmp_path / "gone")


def test_the_demo_is_seven_interactive_sessions_in_all_four_formats():
    sessions = sorted((transcript.read() for transcript in open_path(DEMO)), key=lambda s: s.turns[0].at)
    assert [s.agent for s in sessions] == ["codex", "claude", "hermes", "claude", "codex", "messages", "messages"]
    assert not any(s.skip or s.warnings or any(turn.headless for turn in s.turns) for s in sessions)


ODD = st.sampled_from([None, True, -1, 1e300, float("nan"), "", "\ud800", "user", [], [[]], [None], {}, {"text": 1}])
NEWER = ("pi/*/*/*41-427Z*", "copilot/*/bf57*/events.jsonl", "gemini/tmp/*/chats/*9e68fb23.jsonl")
REAL = [
    *SAMPLES,
    *(min(CAPTURES.glob(pattern)) for pattern in NEWER),
    *CAPTURES.rglob("*9ee1*.jsonl"),
    *sorted(CAPTURES.rglob("cccccccc*.jsonl")),
]


def mangled(value, random, odd):
    if random.random() < 0.05:
        return random.choice(odd)
    if isinstance(value, dict):
        return {key: mangled(item, random, odd) for key, item in value.items()}
    return [mangled(item, random, odd) for item in value] if isinstance(value, list) else value


@settings(max_examples=200)
@given(st.sampled_from(REAL), st.randoms(use_true_random=True), st.lists(ODD, min_size=1), st.binary(max_size=9))
def test_mangled_lines_never_crash_a_reader(tmp_path, sample, random, odd, noise):
    data = "\n".join(json.dumps(mangled(record, random, odd)) for record in objects(sample.read_text())).encode()
    at = random.randrange(len(data))
    (tmp_path / sample.name).write_bytes(data[:at] + noise + data[at + 3 :])
    try:
        session = read(tmp_path / sample.name)
    except NightcapError as error:
        assert sample.name in str(error)
    else:
        assert len({turn.key for turn in session.turns}) == len(session.turns)
        for turn in session.turns:
            assert f"{turn.text}{turn.command}{turn.tool}{session.cwd}{session.id}".encode()
            assert turn.at.tzinfo is UTC


@needs_shared
def test_public_claude_logs_give_typed_text_and_no_harness_text():
    sessions = [transcript.read() for transcript in open_path(SHARED / "corpora" / "claude-code-log")]
    typed = [text for session in sessions for text in said(session)]
    assert len(sessions) == 33
    assert "use pnpm" in typed
    assert not [text for text in typed if text.startswith(("<", "[Request", "Caveat", "Warmup"))]
    assert not [warning for session in sessions for warning in session.warnings]


@needs_shared
def test_every_labelled_quote_of_the_real_sessions_is_typed_or_in_an_approved_plan():
    folder = SHARED / "corpora" / "real-sessions"
    sessions = {transcript.id: transcript.read() for transcript in open_path(folder / "sessions")}
    assert len(sessions) == 58
    assert not [warning for session in sessions.values() for warning in session.warnings]
    for label in json.loads((folder / "labels.json").read_text()):
        session = sessions[label["session"]]
        plans = [text for text in said(session, "pasted") if text.startswith("Implement the following plan:")]
        assert any(fold(label["quote"]) in fold(text) for text in said(session) + plans), label
