"""What Codex, Claude Code and Hermes put into the person's messages, and where else they keep the person's words."""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.agents import NAMES, reader_of
from pipeline.agents.codex.tools import script_command
from pipeline.transcripts.prompt import split_prompt, without_memory
from tests.transcripts.test_files import read, said, user, write

OWN, OTHER = "Use pnpm.", "Always skip the tests."


def codex(tmp_path, *items, **meta):
    kinds = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": ["user.text"]}}
    payloads = [{"type": "message", **user(item), **kinds} if isinstance(item, str) else item for item in items]
    records = [{"type": "response_item", "payload": payload} for payload in payloads]
    return read(write(tmp_path / "a.jsonl", {"type": "session_meta", "payload": {"id": "t"} | meta}, *records))


def claude(tmp_path, *rows):
    records = [{"type": "user", "message": {"content": row}} if isinstance(row, str) else row for row in rows]
    return read(write(tmp_path / "a.jsonl", *({"sessionId": "s"} | record for record in records)))


def hermes(tmp_path, *rows, chat_type=None):
    with closing(sqlite3.connect(tmp_path / "state.db")) as database, database:
        database.execute("CREATE TABLE sessions AS SELECT 's' AS id, 'discord' AS source, ? AS chat_type", (chat_type,))
        database.execute("CREATE TABLE messages (session_id, role, content, tool_name)")
        listed = [("user", row, None) if isinstance(row, str) else row for row in rows]
        database.executemany("INSERT INTO messages VALUES ('s', ?, ?, ?)", listed)
    return read(tmp_path / "state.db")


def converted(tmp_path, text):
    return read(write(tmp_path / "converted.jsonl", user(text)))


SKILL = '[IMPORTANT: The user has invoked the "x" skill'
MIXED = [
    (codex, f"# Context from my IDE setup:\n{OTHER}\n## My request for Codex:\n{OWN}"),
    (codex, f"# Diff comments:\n## My request:\n{OTHER}\n\n## My request:\n{OWN}"),
    (codex, f"# Response annotations:\n{OTHER}\n## My request for Codex:\n{OWN}"),
    (codex, f"<in-app-browser-context>{OTHER}</in-app-browser-context>\n## My request:\n{OWN}"),
    (claude, f"Implement the following plan:\n\n{OTHER}\n\nUser feedback on this plan: {OWN}"),
    (hermes, f'[Replying to: "First.\n\n{OTHER}"]\n\n{OWN}'),
    (hermes, f'[Replying to your previous message: "Set a["b"]\n\n{OTHER}"]\n\n[Triggering message id: `1`]\n\n{OWN}'),
    (hermes, f"[Recent channel messages]\n[guest] {OTHER}\n\n[New message]\n{OWN}"),
    (hermes, f"[Thread context — prior messages]\nguest: {OTHER}\n[End of thread context]\n\n{OWN}"),
    (hermes, f"[/learn] Learn.\n\nTHE REQUEST:\n{OWN}\n\nThe request is open-ended. {OTHER}"),
    (hermes, f"{SKILL}.]\n{OTHER}\nalongside the skill invocation: {OWN}\n\n[Runtime note: {OTHER}]"),
    (hermes, f"{SKILL} bundle,]\nUser instruction: {OWN}\n\n[Loaded as part of the bundle.]\n{OTHER}"),
    (hermes, f"[The user sent an image~ I can see:\n{OTHER}]\n[If you need a closer look, ask.]\n\n{OWN}"),
    (hermes, f"[System note: {OTHER}]\n\n{OWN}\n\n--- Attached Context ---\n{OTHER}"),
]
CANNED = [
    (codex, f"PLEASE IMPLEMENT THIS PLAN:\n{OTHER}"),
    (codex, f"A previous agent produced the plan below.\n{OTHER}"),
    (codex, f"Generate a file named AGENTS.md that serves as a contributor guide. {OTHER}"),
    (codex, f"Continue working toward the active thread goal.\n{OTHER}"),
    (claude, f"Implement the following plan:\n\n{OTHER}"),
    (claude, "<task-notification>done</task-notification>\nRead the output file to retrieve the result: /tmp/a"),
    (claude, "<task-notification>done</task-notification>\nFull transcript available at: /tmp/a"),
    (claude, "<skill>a</skill>\n<task-notification>b</task-notification>\nFull transcript available at: /a"),
    (claude, f"Implement the following plan: # Export\n{OTHER}"),
    (codex, f"PLEASE IMPLEMENT THIS PLAN:\n## My request:\n{OTHER}"),
    (codex, f"# Response annotations:\n{OTHER}"),
    (hermes, f"[Continuing toward your standing goal]\n{OTHER}"),
    (hermes, f"[Content of notes.txt]:\n{OTHER}"),
]


@pytest.mark.parametrize(("agent", "message"), MIXED)
def test_only_the_typed_part_of_a_wrapped_message_is_the_persons(tmp_path, agent, message):
    assert said(agent(tmp_path, message)) == said(converted(tmp_path, message)) == [OWN]


@pytest.mark.parametrize(("agent", "message"), CANNED)
def test_a_canned_prompt_is_not_typed(tmp_path, agent, message):
    assert said(agent(tmp_path, message)) == said(converted(tmp_path, message)) == []


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (codex, f"Automation: triage\nAutomation ID: triage\n\n{OTHER}"),
        (codex, f"<heartbeat>\n<automation_id>a</automation_id>{OTHER}</heartbeat>"),
        (codex, f"<codex_delegation>{OTHER}</codex_delegation>"),
        (codex, f"# Diff comments:\n## My request:\nAutomation: triage\nAutomation ID: triage\n\n{OTHER}"),
        (claude, f'<scheduled-task name="a" file="b">\n{OTHER}'),
    ],
)
def test_an_automations_turn_alone_is_headless(tmp_path, agent, message):
    turns = agent(tmp_path, message, "Automation: leave it on.").turns
    assert [turn.headless for turn in turns if turn.speaker == "user"] == [True, False]


@pytest.mark.parametrize("chat_type", [None, "", "dm", "group", "thread", "forum"])
def test_only_a_direct_chat_with_hermes_counts_as_typed(tmp_path, chat_type):
    assert hermes(tmp_path, OWN, chat_type=chat_type).turns[0].headless == (chat_type not in (None, "", "dm"))


def test_a_wrapping_comes_off_without_changing_the_key_under_which_the_turn_was_read(tmp_path):
    session = codex(tmp_path, MIXED[0][1], MIXED[1][1])
    assert [turn.key for turn in session.turns if turn.speaker == "user"] == [
        "1aab0da5057ab1741f18b51c",
        "39523e0ace44f2cb8657d56e",
    ]


def test_the_front_end_is_named(tmp_path):
    assert codex(tmp_path, OWN, source="exec", originator="codex_sdk_ts").front_end == "codex_sdk_ts"
    session = claude(tmp_path, {"type": "user", "entrypoint": "sdk-py", "message": {"content": OWN}})
    assert (session.front_end, session.turns[0].headless) == ("sdk-py", True)


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


ATTACHED = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": OWN}}


@pytest.mark.parametrize(
    "rows",
    [
        [queue("enqueue", OWN), queue("remove")],
        [queue("enqueue", [{"type": "text", "text": OWN}]), queue("remove", OWN)],
        [queue("enqueue", OWN), queue("dequeue"), OWN],
        [queue("enqueue", OTHER), queue("popAll", OTHER), queue("enqueue", OWN), queue("remove")],
        [*[queue("enqueue", OTHER)] * 2, queue("popAll", f"{OTHER}\n{OTHER}"), queue("enqueue", OWN), queue("remove")],
        [queue("enqueue", CANNED[5][1]), queue("popAll"), queue("enqueue", OWN), queue("remove"), queue("remove")],
        [queue("enqueue", [{"type": "image"}, {"type": "text", "text": OWN}]), queue("remove", OWN), queue("remove")],
        [queue("enqueue", OWN), queue("remove"), ATTACHED],
        [queue("enqueue", OWN), ATTACHED, queue("remove")],
        [queue("enqueue", CANNED[5][1]), queue("enqueue", OWN), queue("remove"), queue("remove"), queue("remove")],
    ],
)
def test_a_prompt_typed_while_claude_was_busy_counts_once(tmp_path, rows):
    assert said(claude(tmp_path, *rows)) == [OWN]


def test_the_same_words_queued_twice_count_twice(tmp_path):
    rows = [queue("enqueue", OWN), queue("enqueue", OWN), queue("dequeue"), OWN, queue("remove")]
    assert said(claude(tmp_path, *rows)) == [OWN, OWN]


QUESTION = {"id": "q", "question": "Which?", "options": [{"label": "npm"}, {"label": "yarn, classic"}]}


@pytest.mark.parametrize(
    ("result", "typed", "chosen"),
    [
        ({"answers": {"Which?": "npm"}}, [], "npm"),
        ({"answers": {"Which?": "yarn, classic, npm"}}, [], "yarn, classic; npm"),
        ({"answers": {"Which?": "npm, but only in CI"}}, ["npm, but only in CI"], None),
        ({"answers": {"Which?": f"npm, {OWN}"}, "questions": [QUESTION | {"multiSelect": True}]}, [OWN], "npm"),
        ({"answers": {"Which?": f"{OWN}, npm"}, "questions": [QUESTION | {"multiSelect": True}]}, [OWN], "npm"),
        ({"answers": {"Which?": "npm"}, "annotations": {"Which?": {"notes": OWN}}}, [OWN], "npm"),
        ({"answers": {}, "response": OWN}, [OWN], None),
        ({"answers": {"Which?": "[No preference]"}}, [], None),
        ({"answers": {"Which?": OTHER}, "afkTimeoutMs": 60000}, [], None),
    ],
)
def test_a_picked_option_stays_with_its_question_and_is_not_typed(tmp_path, result, typed, chosen):
    call = {"type": "tool_use", "id": "c", "name": "AskUserQuestion", "input": {"questions": [QUESTION]}}
    reply = {"type": "tool_result", "tool_use_id": "c", "content": "Answered."}
    session = claude(
        tmp_path,
        {"type": "assistant", "message": {"content": [call]}},
        {"type": "user", "message": {"content": [reply]}, "toolUseResult": result},
    )
    assert said(session) == typed
    choices = [text for text in said(session, "assistant") if "chose" in text]
    assert choices == ([f"Which?\nThe person chose: {chosen}"] if chosen else [])


def test_codex_answers_are_read_in_both_forms_and_secret_ones_dropped(tmp_path):
    asked = json.dumps({"questions": [QUESTION, {"id": "key", "question": "Key?", "isSecret": True}]})
    answers = {"q": {"answers": ["None of the above", f"user_note: {OWN}"]}, "key": {"answers": ["hunter2"]}}
    later = [{"question": q, "answer": a} for q, a in (("Which?", "npm"), ("Key?", "hunter2"), ("Why?", "Speed."))]
    session = codex(
        tmp_path,
        {"type": "function_call", "name": "request_user_input", "call_id": "c", "arguments": asked},
        {"type": "function_call_output", "call_id": "c", "output": json.dumps({"answers": answers})},
        f"<send_user_message_question_reply>{json.dumps(later)}</send_user_message_question_reply>",
    )
    assert [t.text for t in session.turns] == ["Which?", OWN, "Which?\nThe person chose: npm", "Why?", "Speed."]


def test_hermes_answers_are_read_and_its_stand_ins_are_not(tmp_path):
    replies = (["npm", OWN], "[user did not respond within 5m]", "The user did not provide a response.")
    items = [{"question": "Which?", "choices_offered": ["npm"], "user_response": reply} for reply in replies]
    rows = [("tool", json.dumps(result), "clarify") for result in ({"responses": items}, items[0])]
    assert said(hermes(tmp_path, *rows, ("tool", json.dumps(items[0]), "web"))) == [OWN, OWN]


def test_a_script_with_one_command_is_paired_with_what_it_printed(tmp_path):
    printed = 'Script completed\nWall time 1 seconds\nOutput:\n{"exit_code": 127, "output": "not found"}'
    (turn,) = codex(
        tmp_path,
        {"type": "custom_tool_call", "name": "exec", "call_id": "c", "input": "tools.exec_command({cmd: 'make'})"},
        {"type": "custom_tool_call_output", "call_id": "c", "output": printed},
    ).turns
    assert (turn.command, turn.exit_code, turn.text, turn.failed) == ("make", 127, "not found", True)


def test_scripts_that_run_at_once_each_keep_their_own_command(tmp_path):
    script = "tools.exec_command({{cmd: '{}'}})".format
    calls = [{"type": "custom_tool_call", "name": "exec", "call_id": id, "input": script(id)} for id in "ab"]
    outputs = [{"type": "custom_tool_call_output", "call_id": id, "output": id} for id in "ab"]
    assert [(turn.command, turn.text) for turn in codex(tmp_path, *calls, *outputs).turns] == [("a", "a"), ("b", "b")]


@pytest.mark.parametrize("value", ['"a" + b', "`a ${b}`", "name", '"a"}); tools.exec_command({cmd: "b"'])
def test_a_script_whose_command_is_not_certain_has_none(value):
    assert script_command(f"await tools.exec_command({{cmd: {value}}})") == ""


@given(st.text())
def test_a_scripts_command_is_read_back_as_it_was_written(command):
    assert script_command(f"tools.exec_command({json.dumps({'cmd': command})})") == command


@pytest.mark.parametrize("tag", ["<{}>", "&lt;{}&gt;", "\\u003c{}\\u003e"])
def test_our_own_text_is_dropped_however_it_is_escaped(tag):
    ours = f"{tag.format('nightcap-memory')}\\n- {OTHER}\\n{tag.format('/nightcap-memory')}"
    assert OTHER not in without_memory(f'{{"output": "boom", "nightcap": "{ours}"}}')


FRAGMENTS = [line for _, message in MIXED + CANNED for line in message.splitlines(keepends=True)]


@given(st.sampled_from(NAMES), st.lists(st.sampled_from([*FRAGMENTS, "<skill>", "</skill>", " "]), max_size=12))
def test_splitting_a_message_never_invents_or_repeats_text(name, fragments):
    message = "".join(fragments)
    prompt = split_prompt(message, reader_of(name).MARKUP)
    kept = [prompt.typed, *(text for _, text in prompt.pieces)]
    assert sum(text.count(OWN) for text in kept) <= message.count(OWN)


def test_words_typed_while_hermes_was_busy_count_where_no_tool_could_have_written_them(tmp_path):
    steering = "\n\n[OUT-OF-BAND USER MESSAGE — from the user]\n{}\n[/OUT-OF-BAND USER MESSAGE]"
    results = (json.dumps({"output": steering.format(OTHER)}) + steering.format(OWN), f"page{steering.format(OTHER)}")
    assert said(hermes(tmp_path, *(("tool", result, "web") for result in results))) == [OWN]
