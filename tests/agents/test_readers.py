"""What each agent does to its own history: undo, fork, archive, compact, opt out."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import zstandard

from pipeline.agents.sources import discover, open_path, unique_turns
from pipeline.errors import NightcapError
from tests.transcripts.test_files import CAPTURES, DEMO, read, said, write


def only(agent, home):
    (transcript,) = discover(agent, home)
    return transcript


def capture(pattern):
    return min(CAPTURES.rglob(pattern))


def sql(path, statement, rows=((),)):
    with closing(sqlite3.connect(path)) as database, database:
        database.executemany(statement, rows)


@pytest.fixture
def rollout(tmp_path):
    (tmp_path / "sessions").mkdir()
    source = capture("*cf91*")
    return shutil.copyfile(source, tmp_path / "sessions" / source.name)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_either_file_of_an_undo_pair_gives_the_thread_without_the_undone_turn(tmp_path, line_end):
    for path in CAPTURES.rglob("*9f41*"):
        (tmp_path / path.name).write_bytes(path.read_bytes().replace(b"\n", line_end))
    first, second = (read(path) for path in tmp_path.iterdir())
    assert first == second
    assert said(first)[-2:] == ["slow thing", "After undo."]


def test_archiving_and_compressing_change_no_identity_and_the_plain_file_wins(tmp_path, rollout):
    before = only("codex", tmp_path)
    turns = before.read().turns
    (tmp_path / "archived_sessions").mkdir()
    (tmp_path / "archived_sessions" / f"{rollout.name}.zst").write_bytes(zstandard.compress(rollout.read_bytes()))
    assert only("codex", tmp_path).path == str(rollout)
    rollout.unlink()
    after = only("codex", tmp_path)
    assert (after.uid, after.read().turns) == (before.uid, turns)


def test_an_opt_out_in_the_state_database_is_honoured_and_changes_the_stamp(tmp_path, rollout):
    before, state = only("codex", tmp_path), tmp_path / "state_5.sqlite"
    sql_text = f"CREATE TABLE threads AS SELECT '{before.id}' AS id, 'disabled' AS memory_mode"
    with closing(sqlite3.connect(state)) as database:
        database.execute(sql_text)
    assert only("codex", tmp_path).stamp != before.stamp
    assert "opted out" in read(rollout).skip
    assert said(read(rollout)) == []
    state.write_text("not a database at all")
    with pytest.raises(NightcapError, match="cannot tell which Codex threads opted out"):
        read(rollout)


@pytest.mark.parametrize("thread", ["8850", "9289", "9ee1"])
def test_each_codex_command_appears_once_with_its_true_exit_code(thread):
    session = read(capture(f"*-{thread}-*"))
    ran = [(turn.command, turn.exit_code) for turn in session.turns if turn.exit_code is not None]
    assert ran == [("cat calc.py", 0), ("python3 test_calc.py", 1), ("python3 test_calc.py", 0)]
    loaded = "\n".join(session.loaded)
    assert "PROJECT_AGENTS_MARK" in loaded
    assert not [text for text in said(session) if text in loaded]
    assert all(turn.headless for turn in session.turns if turn.speaker == "user")


def test_a_rollback_event_takes_back_the_last_prompt(tmp_path):
    events = [{"type": "user_message", "message": text} for text in ("Keep.", "Undo.")]
    events.append({"type": "thread_rolled_back", "num_turns": 1})
    assert said(read(write(tmp_path / "a.jsonl", *({"type": "event_msg", "payload": e} for e in events)))) == ["Keep."]


def test_a_rollout_without_envelopes_is_read_by_its_prefixes(tmp_path):
    texts = ("<environment_context>a</environment_context>", "Use uv.")
    items = [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": t}]} for t in texts]
    session = read(write(tmp_path / "a.jsonl", {"id": "t1", "timestamp": "2025-08-01", "instructions": None}, *items))
    assert (session.agent, session.id, said(session)) == ("codex", "t1", ["Use uv."])


def test_a_file_of_unknown_records_gets_a_warning(tmp_path):
    record = {"timestamp": "2026-03-02", "type": "novel", "payload": {"words": "hello " * 100}}
    assert "format may have changed" in read(write(tmp_path / "a.jsonl", *[record] * 9)).warnings[0]


def test_a_claude_fork_shares_keys_and_a_read_keeps_its_path():
    original, fork = (read(capture(f"aaaaaaaa*000{n}.jsonl")) for n in (1, 2))
    assert fork.turns[0].key == original.turns[0].key
    assert said(list(unique_turns([original, fork]))[1]) == ["Now try another approach"]
    reads = [turn for turn in read(capture("bbbbbbbb*0001.jsonl")).turns if turn.tool == "Read"]
    assert ("/home/dev/.claude/projects/-home-dev-code-mem/memory/feedback_old.md", None) in [
        (turn.command, turn.exit_code) for turn in reads
    ]


REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse uv."


@pytest.mark.parametrize(
    ("tool", "output", "error", "typed"),
    [
        ("AskUserQuestion", 'User has answered your questions: "Which?"="Use uv.". You can go on.', False, ["Use uv."]),
        ("Bash", REFUSAL, True, ["Use uv."]),
        ("Bash", REFUSAL, False, []),
        ("Bash", f"Exit code 1\n{REFUSAL}", True, []),
        ("mcp__wiki__get", REFUSAL, True, []),
    ],
)
def test_a_tool_result_holds_the_persons_words_only_where_claude_put_them(tmp_path, tool, output, error, typed):
    call = {"type": "tool_use", "id": "c", "name": tool, "input": {}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": output, "is_error": error}
    records = [{"type": k, "message": {"content": [part]}} for k, part in (("assistant", call), ("user", result))]
    assert said(read(write(tmp_path / "a.jsonl", *records))) == typed


@pytest.fixture
def state(tmp_path):
    path = shutil.copyfile(DEMO / "hermes" / "state.db", tmp_path / "state.db")
    sql(path, "DELETE FROM messages")
    return path


def chat(state, at, *texts, session="s"):
    rows = [(session, "assistant" if text.islower() else "user", text, at) for text in texts]
    sql(state, "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, ?)", rows)


def test_hermes_keys_survive_compactions_and_words_typed_again_count_again(tmp_path, state):
    chat(state, 1.7e9, "Start", "ok", "Yes", "one", "Yes", "two")
    before = only("hermes", tmp_path)
    turns = before.read().turns
    for at, tail in ((1.71e9, "two"), (1.72e9, "three")):
        sql(state, "UPDATE messages SET active = 0, compacted = 1")
        chat(state, at, "Start", "ok", "[CONTEXT COMPACTION] Use tabs.", "Yes", tail)
        chat(state, at + 1, "Yes", "three")
    after = only("hermes", tmp_path)
    assert after.stamp != before.stamp
    assert after.read().turns[:6] == turns
    assert said(after.read()) == ["Start", "Yes", "Yes", "Yes", "Yes"]
    assert len({turn.key for turn in after.read().turns}) == 10


def test_a_hermes_session_continued_under_a_new_id_holds_only_what_is_new(tmp_path, state):
    with closing(sqlite3.connect(state)) as database:
        database.execute("ALTER TABLE sessions ADD end_reason")
    rows = [("s", "/shop", None, "compression"), ("t", None, "s", None)]
    sql(state, "INSERT INTO sessions (id, cwd, parent_session_id, end_reason) VALUES (?, ?, ?, ?)", rows)
    chat(state, 1.7e9, "Start", "ok", "Yes", "one")
    chat(state, 1.8e9, "Start", "[CONTEXT SUMMARY]: Use tabs.", "Yes", "one", "Yes", session="t")
    _, child = unique_turns(transcript.read() for transcript in open_path(state))
    assert (said(child), child.cwd) == (["Yes"], "/shop")


def test_rows_still_in_the_write_ahead_log_are_read(tmp_path, state):
    with closing(sqlite3.connect(state)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        content = "\0json:" + json.dumps([{"type": "text", "text": "Look."}])
        writer.execute("INSERT INTO messages (session_id, role, content) VALUES ('s', 'user', ?)", (content,))
        writer.commit()
        assert said(only("hermes", tmp_path).read()) == ["Look."]


def test_a_damaged_profile_does_not_hide_the_others(tmp_path, state):
    chat(state, 1.7e9, "Start")
    write(tmp_path / "profiles" / "work" / "state.db", "not a database")
    good, bad = discover("hermes", tmp_path)
    assert said(good.read()) == ["Start"]
    with pytest.raises(NightcapError, match="work"):
        bad.read()
