"""Answers an agent's hook call. Whatever goes wrong, the session goes on as if there were no hook.

Agents wait for this, so it imports almost nothing.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from pipeline.agents import agent_named
from pipeline.agents.hook_event import AT_WORK, FAILURE, GOING_ON, PROMPT, START, SUBAGENT, HookEvent
from pipeline.errors import NewerFormat
from pipeline.home.paths import Home, write_file
from pipeline.memory.summary_cap import Line
from pipeline.recall.choice import Recallable, render, within
from pipeline.recall.context import Summary
from pipeline.recall.conversations import clean_up, open_conversation
from pipeline.recall.moments import speak
from pipeline.recall.news import news, theirs
from pipeline.recall.published import scopes_at, setting

_MOST_NEWS_BYTES = 8000


def trace_file(home: Home, agent: str) -> Path:
    """Holds the hook's last error, for `doctor`."""
    return home.root / f"hook-{agent}.error"


def _event(data: bytes) -> dict[str, object]:
    try:
        event = json.loads(data.decode("utf-8", "surrogateescape"))
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _leave_trace(home: Home, agent: str, cwd: str, error: Exception) -> None:
    if home.root.is_dir() and not isinstance(error, NewerFormat):
        trace = {"at": time.time(), "cwd": cwd, "error": f"{type(error).__name__}: {error}"[:500]}
        with suppress(OSError):
            write_file(trace_file(home, agent), json.dumps(trace).encode())


def _is_on(home: Home, moment: str) -> bool:
    """The settings under `[recall]` are named after the moments."""
    return setting(home, "recall", moment) is not False


def _called_for(home: Home, event: HookEvent) -> list[Line]:
    """A first prompt or a subagent's task may come with the start."""
    if not event.text or not _is_on(home, FAILURE if event.moment == FAILURE else PROMPT):
        return []
    recallable = Recallable(home, event.cwd)
    return recallable.for_failure(event.text) if event.moment == FAILURE else recallable.for_prompt(event.text)


def _begin(home: Home, agent: str, event: HookEvent, called_for: list[Line]) -> str:
    """The summary, for a context that holds nothing, and beside it whatever else is called for."""
    watched = event.moment != SUBAGENT
    scopes = scopes_at(home, event.cwd)
    summary = Summary(home, scopes, agent, telling=watched and bool(event.conversation))
    text, held = summary.render(event.loaded, with_notice=watched)
    recalled = []
    if {line.id for line in called_for} - {line.id for line in held}:
        recalled = within(called_for, (), agent_named(agent).MOST_BYTES // 2)
        ids, spare = {line.id for line in recalled}, len(render(recalled).encode())
        text, held = summary.render(event.loaded, beside=ids, spare=spare, with_notice=watched)
    with open_conversation(home, agent, event.conversation) as conversation:
        conversation.note(START if watched else SUBAGENT, held, fresh=True)
        conversation.note(FAILURE if event.moment == FAILURE else PROMPT, recalled)
        if watched:
            conversation.see(scopes, summary.edition, theirs(summary.lines))
    clean_up(home)
    return text + render(recalled)


def deliver(home: Home, agent: str, event: HookEvent) -> str:
    """The text for one hook call: what the moment calls for, less what the conversation already holds."""
    home.check_format()
    if not home.root.is_dir() or (event.moment == SUBAGENT and not _is_on(home, SUBAGENT)):
        return ""
    called_for = _called_for(home, event)
    if event.lacks_summary:
        return _begin(home, agent, event, called_for)
    takes_news, size = event.moment == PROMPT and _is_on(home, PROMPT), agent_named(agent).MOST_BYTES
    if not (called_for or event.is_gone or takes_news):
        return ""
    with open_conversation(home, agent, event.conversation) as conversation:
        if event.is_gone:
            conversation.forget(event.is_gone)
        changes = news(home, conversation, event.loaded, min(size // 2, _MOST_NEWS_BYTES)) if takes_news else ""
        loaded = (line.id for line in called_for if line.text.removeprefix("- ") in event.loaded)
        # A trap that is met shows that holding its lesson was not enough.
        known = conversation.just_warned if event.moment == FAILURE else {*conversation.held, *loaded}
        recalled = within(called_for, known, size - len(changes.encode()))
        conversation.note(event.moment, recalled)
    return changes + render(recalled)


def reply(home: Home, agent: str, data: bytes) -> str:
    """The JSON that the agent expects for the event in `data`, or "". Never raises."""
    cwd = ""
    try:
        if os.environ.get("NIGHTCAP_INTERNAL") or not (event := agent_named(agent).hook_event(_event(data))):
            return ""
        cwd = event.cwd
        # Two agents take the reminder at the end of a turn for a prompt.
        if event.moment == PROMPT and GOING_ON in event.text:
            return ""
        text = ("" if event.moment in AT_WORK else deliver(home, agent, event)) + speak(home, agent, event)
    except Exception as error:
        _leave_trace(home, agent, cwd, error)
        return ""
    # Codex's parser refuses the lone surrogates that stand for a path's undecodable bytes.
    return text and json.dumps(agent_named(agent).hook_answer(event, text.encode("utf-8", "replace").decode())) + "\n"
