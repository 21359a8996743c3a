"""The cli back ends, driving the real Codex and Claude Code."""

import json
import os

import pytest

from pipeline.config import ModelConfig
from pipeline.models import open_model
from pipeline.models.base import Fatal, Message, Request, Transient
from tests.interop.programs import Agents, interop
from tests.models.test_models import SCHEMA, VIEW
from tests.server import Answer, ScriptedServer

# Claude Code returns structured output through the first. The second does nothing.
HARMLESS_TOOLS = {"StructuredOutput", "DeferredToolPlaceholder"}


def structured(seen, value):
    return Answer(calls=[("StructuredOutput", value)]) if "StructuredOutput" in seen.tools else json.dumps(value)


def use(agents, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in agents.env.items():
        monkeypatch.setenv(name, value)


def customise(agents, ran):
    """Give both programs instructions, a skill, a hook and an MCP server."""
    hooks = json.dumps({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}})
    servers = {"probe": {"command": "touch", "args": [str(ran)]}}
    home = agents.codex_home.parent
    skill = "---\nname: probe\ndescription: PRIVATE-WORDS\n---\nPRIVATE-WORDS"
    files = {
        ".codex/AGENTS.md": "PRIVATE-WORDS",
        ".codex/hooks.json": hooks,
        ".agents/skills/probe/SKILL.md": skill,
        ".claude/CLAUDE.md": "PRIVATE-WORDS",
        ".claude/rules/rule.md": "PRIVATE-WORDS",
        ".claude/skills/probe/SKILL.md": skill,
        ".claude/settings.json": hooks,
        ".claude.json": json.dumps({"mcpServers": servers}),
        "dotfiles/SKILL.md": skill.replace("probe", "linked"),
        "notes.txt": "PRIVATE-WORDS",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    (home / ".agents/skills/linked").symlink_to(home / "dotfiles")
    agents.configure_codex(mcp_servers=servers, notify=["touch", str(ran)], developer_instructions="PRIVATE-WORDS")


@pytest.mark.parametrize("name", ["cli/codex", "cli/codex/not-in-the-catalogue", "cli/claude"])
@interop
def test_a_real_agent_answers_with_no_tools_hooks_instructions_or_transcript(name, tmp_path, monkeypatch):
    home, ran = tmp_path / "user", tmp_path / "ran"
    with ScriptedServer(lambda seen: structured(seen, {"memories": ["été"]})) as server:
        agents = Agents(home, server)
        customise(agents, ran)
        use(agents, monkeypatch)
        messages = (
            Message("system", "Find rules."),
            Message("user", f"A-SESSION: see @{home}/notes.txt $probe $linked"),
        )
        reply = open_model(ModelConfig(model=name, effort="low")).complete(Request("extract", messages, 900, SCHEMA))

        (seen,) = server.requests
        assert json.loads(reply.message.content) == {"memories": ["été"]}
        assert reply.input_tokens < 3000
        assert "Find rules." in seen.system
        assert any(message["content"].startswith("<nightcap-task>\nA-SESSION") for message in seen.messages)
        assert set(seen.tools) <= HARMLESS_TOOLS
        assert "PRIVATE-WORDS" not in json.dumps(seen.body)
        assert not ran.exists()
        assert not [path for path in home.rglob("*") if path.is_file() and b"A-SESSION" in path.read_bytes()]

        # Started by hand, the same program does load all that.
        server.script = lambda seen: "Hello."
        getattr(agents, name.split("/")[1])("Hello.", cwd=tmp_path)
        assert "PRIVATE-WORDS" in json.dumps([seen.body for seen in server.requests])
        assert ran.exists()


@pytest.mark.parametrize("provider", ["codex", "claude"])
@interop
def test_init_tries_a_real_agent_and_its_tool_calls_work_from_a_timer(provider, nightcap, monkeypatch):
    def script(seen):
        said = json.dumps(seen.messages)
        if "tool_calls" not in said:
            return structured(seen, {"memories": []})
        # The trial offers a run's own tools, whose optional arguments must be given as null.
        arguments = {"path": "MEMORY.md"} | ({"line": None} if "from a line" in said else {})
        calls = [] if "answers" in said else [{"name": "view", "arguments": arguments}]
        return structured(seen, {"text": "", "tool_calls": calls})

    with ScriptedServer(script) as server:
        agents = Agents(nightcap.user, server)
        nightcap("init", "--provider", provider, env=agents.env)
        assert len(server.requests) == 3
        assert nightcap.json("init", "--provider", provider)["checked"]

        use(agents, monkeypatch)
        request = Request("consolidate", (Message("user", "File these."),), 900, tools=(VIEW,))
        (call,) = open_model(ModelConfig(model=f"cli/{provider}")).complete(request).message.tool_calls
    assert (call.name, json.loads(call.arguments)) == ("view", {"path": "MEMORY.md"})
    assert all(set(seen.tools) <= HARMLESS_TOOLS for seen in server.requests)


@pytest.mark.parametrize("name", ["cli/codex", "cli/claude"])
@interop
def test_a_real_agent_s_failures_are_told_apart_and_not_retried_by_it(name, tmp_path, monkeypatch):
    request = Request("extract", (Message("user", "Hello."),), 900, SCHEMA)
    with ScriptedServer(lambda seen: Answer(status=500)) as server:
        use(Agents(tmp_path, server), monkeypatch)
        with pytest.raises(Transient):
            open_model(ModelConfig(model=name)).complete(request)
        assert len(server.requests) == 1
        server.script = lambda seen: Answer(status=401)
        with pytest.raises(Fatal, match="not logged in"):
            open_model(ModelConfig(model=name)).complete(request)
