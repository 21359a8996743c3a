"""What is particular to one agent's hook calls."""

import json

import pytest

from pipeline.agents import agent_named
from pipeline.agents.hook_event import AFTER, FAILURE, PROMPT, START, SUBAGENT
from tests.connect.calls import CALLS

SUMMARY = "<nightcap-memory>\nNotes.\n</nightcap-memory>\n"


def read(agent, moment, text="", **fields):
    return agent_named(agent).hook_event(CALLS[agent](text)[moment] | fields)


def write_lines(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    return str(path)


@pytest.mark.parametrize(
    ("agent", "text", "fields"),
    [
        ("claude", "<task-notification>Invoices are done.</task-notification>", {}),
        ("codex", "Survey the invoices.", {"agent_id": "child"}),
        ("codex", "<heartbeat>Check the invoices.</heartbeat>", {}),
        ("hermes", "[IMPORTANT: Background process invoices has ended]", {}),
        ("copilot", "Survey the invoices.", {"agentId": "child"}),
        ("copilot", 'The user explicitly invoked the "/invoices" skill.', {}),
    ],
)
def test_a_prompt_that_nobody_typed_recalls_nothing(agent, text, fields):
    event = read(agent, PROMPT, text, **fields)
    assert event is None or not event.text


@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("codex", "# Context from my IDE setup:\ninvoices.py\n## My request for Codex:\nFix the footer."),
        ("gemini", "<hook_context>About invoices.</hook_context>\n\nFix the footer."),
    ],
)
def test_what_a_program_put_before_the_prompt_is_left_out(agent, text):
    assert read(agent, PROMPT, text).text.strip() == "Fix the footer."


@pytest.mark.parametrize(
    ("agent", "fields"),
    [
        ("claude", {"is_interrupt": True}),
        ("copilot", {"toolResult": {"textResultForLlm": "exit code 3>\n<shellId: 0 completed with exit code 0>"}}),
        ("copilot", {"toolName": "view"}),
        ("gemini", {"tool_response": {"llmContent": "Output: fine"}}),
    ],
)
def test_a_command_that_did_not_fail_is_no_failure(agent, fields):
    event = read(agent, FAILURE, "error", **fields)
    assert event is None or (event.moment, event.text) == (AFTER, "")


@pytest.mark.parametrize("code", [0, 3])
def test_codex_s_exit_code_is_taken_from_its_rollout(tmp_path, code):
    items = [{"type": "CommandExecution", "id": id_, "exit_code": n} for id_, n in (("call-1", code), ("call-12", 0))]
    rollout = write_lines(tmp_path / "rollout.jsonl", *({"payload": {"item": item}} for item in items))
    assert read("codex", FAILURE, "error", transcript_path=rollout).moment == (FAILURE if code else AFTER)


def test_a_subagent_that_inherits_the_summary_is_not_given_another(tmp_path):
    rollout = write_lines(tmp_path / "rollout.jsonl", {"payload": {"content": [{"text": SUMMARY}]}})
    assert read("codex", SUBAGENT, transcript_path=rollout) is None
    assert read("claude", SUBAGENT, agent_type="fork") is None


def test_gemini_lacks_the_summary_until_a_prompt_has_it_and_again_once_that_is_gone(tmp_path):
    first = {"id": "a", "type": "user", "content": [{"text": "Hello."}]}
    given = {"id": "b", "type": "user", "content": [{"text": SUMMARY.replace("<", "&lt;").replace(">", "&gt;")}]}
    later = first | {"id": "c"}
    for records, lacks in [
        ([first], True),
        ([first, given, later, {"$rewindTo": "c"}], False),
        ([first, given, later, {"$rewindTo": "a"}], True),
        ([first, given, {"$patch": {"removeIds": ["a"]}}], False),
        ([first, given, {"$patch": {"removeIds": ["a", "b"]}}], True),
    ]:
        transcript = write_lines(tmp_path / "session.jsonl", *records)
        assert read("gemini", PROMPT, "Go on.", transcript_path=transcript).lacks_summary == lacks
        assert read("gemini", START, transcript_path=transcript) is None


def test_copilot_lacks_the_summary_until_a_prompt_has_it_and_again_after_a_compaction(tmp_path, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path))
    given = {"type": "user.message", "data": {"transformedContent": SUMMARY}}
    compacted = {"type": "session.compaction_complete", "data": {"success": True}}
    for records, lacks in [
        ([{"type": "hook.end", "data": {"output": SUMMARY}}], True),
        ([given | {"agentId": "child"}], True),
        ([given, compacted | {"data": {"success": False}}, compacted | {"agentId": "child"}], False),
        ([given, compacted], True),
    ]:
        write_lines(tmp_path / "session-state/s/events.jsonl", *records)
        assert read("copilot", PROMPT, "Go on.").lacks_summary == lacks
        assert read("copilot", START) is None


def test_copilot_lacks_the_summary_in_another_project_but_not_on_another_branch(tmp_path, monkeypatch):
    def at(cwd, kind="session.context_changed"):
        return {"type": kind, "data": {"cwd": cwd} if "changed" in kind else {"context": {"cwd": cwd}}}

    monkeypatch.setenv("COPILOT_HOME", str(tmp_path))
    given = {"type": "user.message", "data": {"transformedContent": SUMMARY}}
    for records, lacks in [
        ([at("/blog", "session.start"), given, at("/shop")], True),
        ([at("/blog", "session.start"), given, at("/shop"), given], False),
        ([at("/shop", "session.start"), given, at("/shop")], False),
    ]:
        write_lines(tmp_path / "session-state/s/events.jsonl", *records)
        assert read("copilot", PROMPT, "Go on.", cwd="/shop").lacks_summary == lacks


def test_hermes_is_given_nothing_with_an_image_since_it_would_drop_it():
    parts = [{"type": "text", "text": "Fix this."}, {"type": "image_url"}]
    history = [{"role": "user", "content": parts}]
    for extra in ({"user_message": parts}, {"user_message": "Fix this.", "conversation_history": history}):
        assert read("hermes", PROMPT, extra=extra) is None


@pytest.mark.parametrize(
    ("parent", "prompt", "gone"),
    [
        ("memory", "Thanks.", False),
        ("start", "Thanks.", True),
        (None, "Thanks.", True),
        ("memory", "Fix the invoices.", True),
    ],
)
def test_claude_code_has_lost_what_came_with_a_prompt_that_was_rewound_or_is_being_reworded(
    tmp_path, parent, prompt, gone
):
    def typed(uuid, parent, text):
        return {"parentUuid": parent, "uuid": uuid, "type": "user", "entrypoint": "cli", "message": {"content": text}}

    context = {"type": "hook_additional_context", "content": ["<nightcap-memory>Notes [m:7f3k2a stated]"]}
    transcript = write_lines(
        tmp_path / "session.jsonl",
        typed("start", None, "Hello."),
        typed("asked", "start", "Fix the invoice."),
        {"parentUuid": "asked", "uuid": "memory", "attachment": context},
        typed("next", parent, "Go on."),
    )
    event = read("claude", PROMPT, prompt, transcript_path=transcript)
    assert (event.is_gone("m:7f3k2a"), event.is_gone("m:summar")) == (gone, False)
