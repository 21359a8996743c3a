"""The calls that each agent makes to its hooks, in the shapes that the real programs were seen to send."""

import json

from pipeline.agents.hook_event import FAILURE, PROMPT, START, SUBAGENT

TOOL = {"command": "make"}


def _named(start, prompt, failure, subagent=None):
    def calls(text):
        events = {START: start, PROMPT: prompt, FAILURE: failure(text), SUBAGENT: subagent}
        extra = {PROMPT: {"prompt": text}, FAILURE: {"tool_input": TOOL}, SUBAGENT: {"agent_id": "child"}}
        return {
            moment: {"session_id": "s"} | event | extra.get(moment, {}) for moment, event in events.items() if event
        }

    return calls


def _event(name, **fields):
    return {"hook_event_name": name} | fields


def _plugin(text):
    moments = (START, PROMPT, FAILURE, SUBAGENT)
    calls = {moment: {"moment": moment, "conversation": "child" if moment == SUBAGENT else "s"} for moment in moments}
    return calls | {moment: calls[moment] | {"text": text} for moment in (PROMPT, FAILURE)}


def _hermes(text):
    history = [{"api_content": "Hello.\n\n<nightcap-memory>\n</nightcap-memory>"}]
    return _plugin(text) | {
        START: {"session_id": "s", "extra": {"user_message": "Hello.", "conversation_history": []}},
        PROMPT: {"session_id": "s", "extra": {"user_message": text, "conversation_history": history}},
        SUBAGENT: {"session_id": "child", "extra": {"user_message": "Look around.", "platform": "subagent"}},
    }


def _copilot(text):
    result = {"textResultForLlm": f"{text}\n<shellId: 0 completed with exit code 3>"}
    return {
        START: {"sessionId": "s", "source": "new"},
        PROMPT: {"sessionId": "s", "prompt": text},
        FAILURE: {"sessionId": "s", "toolName": "bash", "toolArgs": TOOL, "toolResult": result},
        SUBAGENT: {"sessionId": "s", "agentId": "child", "agentName": "explore"},
    }


CALLS = {
    "codex": _named(
        _event("SessionStart"),
        _event("UserPromptSubmit"),
        lambda text: _event("PostToolUse", tool_response=text, tool_use_id="call-1"),
        _event("SubagentStart"),
    ),
    "claude": _named(
        _event("SessionStart"),
        _event("UserPromptSubmit"),
        lambda text: _event("PostToolUseFailure", error=f"Exit code 3\n{text}"),
        _event("SubagentStart"),
    ),
    "hermes": _hermes,
    "opencode": _plugin,
    "pi": _plugin,
    "copilot": _copilot,
    "gemini": _named(
        _event("SessionStart"),
        _event("BeforeAgent"),
        lambda text: _event("AfterTool", tool_response={"llmContent": f"Output: {text}\nExit Code: 3"}),
    ),
}


def given(nightcap, agent, moment, text="", **fields):
    """What the hook answers, as the JSON that it prints."""
    call = CALLS[agent](text)[moment] | {"cwd": str(nightcap.project)} | fields
    done = nightcap("context", "--hook", agent, "--home", nightcap.home, stdin=json.dumps(call))
    assert not list(nightcap.home.glob("*.error"))
    return done.stdout
