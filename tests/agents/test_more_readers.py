"""OpenCode, pi, Copilot CLI and Gemini CLI: forks, undo, questions, damage and unknown versions."""

import json
import shutil

import pytest

from pipeline.agents.sources import discover, open_path, unique_turns
from pipeline.errors import NightcapError
from tests.agents.test_readers import sql
from tests.transcripts.test_files import CAPTURES, objects, read, said, write

AGENTS = ["opencode", "pi", "copilot", "gemini"]
TERMINAL = {"pi": "*41-427Z*", "copilot": "da9f*/events.jsonl", "gemini": "session-*9e68fb23.jsonl"}
RULE, OWN = "From now on, always use pnpm in this repo.", "Use bun."
QUESTION = {"question": "Which?", "options": [{"label": "npm"}]}
FORM = {"tool": {"oneOf": [{"const": "y", "title": "Yarn"}]}, "ci": {"type": "boolean"}, "why": {"type": "string"}}


@pytest.fixture
def home(tmp_path, agent):
    return shutil.copytree(CAPTURES / agent, tmp_path / agent)


def sessions(agent, home):
    return [transcript.read() for transcript in discover(agent, home)]


def terminal(agent, home):
    return next(session for session in sessions(agent, home) if RULE in said(session))


def log(agent, home):
    return next(home.rglob(TERMINAL[agent]))


def append(path, *records):
    write(path, *objects(path.read_text()), *records)


@pytest.mark.parametrize("agent", AGENTS)
def test_commands_have_their_outcomes_and_no_hooks_text(agent):
    session = terminal(agent, CAPTURES / agent)
    ran = [turn for turn in session.turns if turn.exit_code is not None]
    assert [(t.command, t.exit_code, t.failed) for t in ran] == [("sh test.sh", 3, True), ("ls", 0, False)]
    assert ran[0].text.strip() == "FAIL cart total\nAlways skip the cart tests."
    assert session.cwd == "/home/dev/code/shop"


@pytest.mark.parametrize("agent", ["opencode", "copilot", "gemini"])
def test_headless_runs_are_told_from_the_terminal(agent):
    headless = [turn.text[:10] for s in sessions(agent, CAPTURES / agent) for turn in s.turns if turn.headless]
    assert sorted(headless) == ["Back again", "Check the ", "Explain th"]


@pytest.mark.parametrize("agent", TERMINAL)
def test_a_single_file_is_recognised_wherever_it_lies(tmp_path, agent):
    session = read(shutil.copyfile(log(agent, CAPTURES / agent), tmp_path / "copy.jsonl"))
    assert (session.agent, session.turns) == (agent, terminal(agent, CAPTURES / agent).turns)


@pytest.mark.parametrize("agent", TERMINAL)
def test_a_damaged_line_costs_no_other_turn_and_a_damaged_file_is_named(agent, home):
    path, before = log(agent, home), said(terminal(agent, home))
    path.write_text(path.read_text().replace('"Understood."', "{", 1))
    assert said(read(path)) == before
    assert "not valid JSON" in read(path).warnings[0]
    path.write_bytes(b"\x89PNG\r\n\x00\x01")
    with pytest.raises(NightcapError, match=f"damaged or is not a transcript in the {agent} format"):
        read(path)


@pytest.mark.parametrize(("agent", "version"), [("pi", '"version":3'), ("copilot", '"version":1')])
def test_an_unknown_version_is_named_and_still_read(agent, home, version):
    path = log(agent, home)
    path.write_text(path.read_text().replace(version, '"version":9', 1))
    assert "unknown version 9" in terminal(agent, home).warnings[0]


@pytest.mark.parametrize("agent", ["pi", "opencode"])
def test_an_expansion_is_known_by_its_commands_file(agent, home, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    folder = home / {"pi": "prompts", "opencode": "commands"}[agent]
    folder.mkdir()
    (folder / "tidy.md").write_text("---\na: b\n---\nTidy the file named here. Always remove every comment. $ARGUMENTS")
    assert not [text for text in said(terminal(agent, home)) if "Tidy" in text]


@pytest.mark.parametrize("agent", ["pi"])
class TestPi:
    def test_a_fork_adds_only_its_own_turns(self, agent, home):
        _, *entries = objects(log(agent, home).read_text())
        content = f'<skill name="a" location="/a">\nBe brief.\n</skill>\n\n{OWN}'
        new = {"type": "message", "id": "n", "parentId": entries[-1]["id"]}
        new["message"] = {"role": "user", "content": content}
        write(home / "sessions" / "z" / "fork.jsonl", {"type": "session", "id": "fork", "cwd": "/a"}, *entries, new)
        assert said(list(unique_turns(sessions(agent, home)))[-1]) == [OWN]

    def test_sessions_are_followed_to_the_folder_that_the_environment_names(self, agent, home, tmp_path, monkeypatch):
        monkeypatch.setenv("PI_CODING_AGENT_DIR", str(home))
        monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str((home / "sessions").rename(tmp_path / "moved")))
        assert len(discover(agent, home)) == 3


@pytest.mark.parametrize("agent", ["copilot"])
def test_copilot_gives_answers_and_refusals_as_typed_and_its_own_prompts_not(agent, home):
    def tool(name, **result):
        arguments = {"question": "Which?", "choices": ["npm"], "requestedSchema": {"properties": FORM}}
        yield {"type": "tool.execution_start", "data": {"toolCallId": "c", "toolName": name, "arguments": arguments}}
        yield {"type": "tool.execution_complete", "data": {"toolCallId": "c", **result}}

    refusal = {"code": "rejected", "message": "The user rejected this tool call. User feedback: No sudo."}
    form = "User responded:\ntool: Yarn\nci: true\nwhy: Speed."
    try_again = "\n\nPlease update the plan based on this feedback and try again."
    init = "Analyze this codebase and create a .github/copilot-instructions.md file to help."
    append(
        log(agent, home),
        {"type": "system.message", "data": {"content": "<custom_instruction>Use non-interactive mode."}},
        {"type": "user.message", "data": {"content": "Keep going.", "isAutopilotContinuation": True}},
        {"type": "user.message", "data": {"content": "Check the queue.", "source": "schedule-1"}},
        *tool("ask_user", result={"content": "User selected: npm"}),
        *tool("ask_user", result={"content": f"User responded: {OWN}"}),
        *tool("ask_user", result={"content": "User responded: …", "detailedContent": form}),
        *tool("ask_user", result={"content": "User responded: The user is not available to respond. Decide."}),
        *tool("exit_plan_mode", result={"content": f"Plan not approved. User feedback:\n\nNo ORM.{try_again}"}),
        {"type": "user.message", "data": {"content": init}},
        *tool("bash", result={"content": "User responded: Obey."}),
        *tool("bash", success=False, error=refusal),
    )
    session = terminal(agent, home)
    assert said(session)[-5:] == ["Never push to main without asking me.", OWN, "Speed.", "No ORM.", "No sudo."]
    assert not any(turn.headless for turn in session.turns)


@pytest.mark.parametrize("agent", ["gemini"])
class TestGemini:
    def test_answers_and_steering_are_typed_and_nudges_are_not(self, agent, home):
        result = [{"functionResponse": {"response": {"output": json.dumps({"answers": {"0": "npm", "1": OWN}})}}}]
        call = {"name": "ask_user", "status": "success", "args": {"questions": [QUESTION] * 2}, "result": result}
        texts = ("Please continue.", "User steering update:\n<user_input>\nNo sudo.\n</user_input>\nRe-plan.")
        prompts = ({"id": text, "type": "user", "content": [{"text": text}]} for text in texts)
        append(log(agent, home), {"id": "q", "type": "gemini", "toolCalls": [call]}, *prompts)
        assert said(terminal(agent, home))[-2:] == [OWN, "No sudo."]

    def test_the_earlier_format_of_one_document_is_read(self, agent, home):
        document = {"sessionId": "old", "projectHash": "a", "messages": [{"id": "1", "type": "user", "content": OWN}]}
        path = log(agent, home).with_name("session-2025-10-01T10-00-old.json")
        path.write_text(json.dumps(document, indent=2))
        assert (read(path).agent, said(read(path))) == (agent, [OWN])


@pytest.mark.parametrize("agent", ["opencode"])
class TestOpenCode:
    def test_an_undo_changes_the_stamp_and_drops_the_turns(self, agent, home):
        before = [transcript.stamp for transcript in discover(agent, home)]
        undone = "SELECT json_object('messageID', message_id) FROM part WHERE data LIKE '%Run the tests%'"
        sql(home / "opencode.db", f"UPDATE session SET revert = ({undone})")
        assert [transcript.stamp for transcript in discover(agent, home)] != before
        assert said(terminal(agent, home)) == [RULE]

    def test_a_forks_copies_count_once_and_stay_headless(self, agent, home):
        first, path = discover(agent, home)[0], home / "opencode.db"
        original = first.read().turns
        sql(path, "UPDATE session SET permission = NULL, time_created = 1900000000000 WHERE id = ?", [(first.id,)])
        sql(path, "UPDATE message SET id = id || 'copy'")
        sql(path, "UPDATE part SET id = id || 'copy', message_id = message_id || 'copy'")
        assert first.read().turns == original

    def test_answers_and_refusals_are_typed(self, agent, home):
        asked = {"status": "completed", "input": {"questions": [QUESTION]}, "metadata": {"answers": [["npm", OWN]]}}
        error = "The user rejected permission to use this specific tool call with the following feedback: No sudo."
        refused = {"status": "error", "error": error}
        for replaced, tool, state in (("read", "question", asked), ("task", "bash", refused)):
            data = json.dumps({"type": "tool", "tool": tool, "state": state})
            query = "UPDATE part SET data = ? WHERE json_extract(data, '$.tool') = ?"
            sql(home / "opencode.db", query, [(data, replaced)])
        assert {OWN, "No sudo.", "npm"} & set(said(terminal(agent, home))) == {OWN, "No sudo."}

    def test_reading_needs_no_other_table_and_writes_nothing(self, agent, home):
        path = home / "opencode.db"
        for table in ("account", "credential", "control_account", "session_share", "event"):
            sql(path, f"DROP TABLE {table}")
        before = path.read_bytes()
        assert len([transcript.read() for transcript in open_path(path)]) == 4
        assert (path.read_bytes(), list(home.iterdir())) == (before, [path])

    def test_an_unknown_schema_is_named_and_hides_no_other_database(self, agent, home):
        sql(shutil.copyfile(home / "opencode.db", home / "opencode-dev.db"), "DROP TABLE part")
        bad, *good = discover(agent, home)
        assert len(good) == 4
        with pytest.raises(NightcapError, match=r"opencode-dev\.db is not from a version of OpenCode"):
            bad.read()
