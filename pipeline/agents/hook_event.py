"""A hook call, in the one shape that every agent's is read into. The hooks import this module."""

import os
from collections.abc import Callable

START, PROMPT, FAILURE, SUBAGENT = "start", "prompt", "failure", "subagent"
AT_WORK = BEFORE, AFTER, FINISHING = "before", "after", "finishing"
"""A tool call that is about to run, one that has run, and the end of a turn."""
GOING_ON = "Nightcap has kept this turn going"
"""How the reminder at the end of a turn is known, whichever way an agent stores it."""
OPENING = "<nightcap-memory"
"""How all text that a hook gives begins."""
SUMMARY_OPENING = f"{OPENING}>\n"
"""How the summary begins, and nothing else does."""
PLAIN_CITING = "When a note shapes your reply, cite its id as [m:ID], or the note expires.\n"


class HookEvent:
    def __init__(
        self,
        moment: str,
        cwd: str,
        conversation: str = "",
        *,
        name: str = "",
        text: str = "",
        command: str = "",
        tool: str = "",
        arguments: object = None,
        lacks_summary: bool = False,
        loaded: str = "",
        is_gone: Callable[[str], bool] | None = None,
    ) -> None:
        self.moment, self.cwd = moment, cwd
        self.conversation = conversation
        """The same for all calls that share one context window, so a subagent's differs from its parent's."""
        self.name = name
        """The agent's own name for the event."""
        self.text, self.command = text, command
        """The prompt; or the failed command's output, and the command."""
        self.tool, self.arguments = tool, arguments
        self.lacks_summary = lacks_summary or moment in (START, SUBAGENT)
        """Whether the context is new or compacted, and so holds nothing that was given before."""
        self.loaded = loaded
        """Text that reaches the agent by another route."""
        self.is_gone = is_gone
        """Whether an undo has taken the entry with this id out of the context. None where that cannot be told."""

    def holding(self, given: str, summary: str = SUMMARY_OPENING) -> "HookEvent":
        """For a context that holds just this much of what our hooks gave. `summary` is how that begins there."""
        self.lacks_summary |= summary not in given
        self.is_gone = lambda id_: id_ not in given
        return self


def field(payload: object, *keys: str) -> object:
    for key in keys:
        payload = payload.get(key) if isinstance(payload, dict) else None
    return payload


def text_field(payload: object, *keys: str) -> str:
    return value if isinstance(value := field(payload, *keys), str) else ""


def cwd_of(payload: object) -> str:
    """The folder that the call names, else the one in which the hook runs."""
    return os.path.abspath(text_field(payload, "cwd"))


def conversation_of(payload: object) -> str:
    """For the agents that give a subagent its parent's `session_id`, and an `agent_id` beside it."""
    return "/".join(filter(None, (text_field(payload, "session_id"), text_field(payload, "agent_id"))))


def work_event(moment: str, payload: dict[str, object]) -> HookEvent | None:
    """One of `AT_WORK`, in the form that several agents share. A turn that a hook has continued may end."""
    if payload.get("stop_hook_active"):
        return None
    name, tool, arguments = (
        text_field(payload, "hook_event_name"),
        text_field(payload, "tool_name"),
        payload.get("tool_input"),
    )
    return HookEvent(moment, cwd_of(payload), conversation_of(payload), name=name, tool=tool, arguments=arguments)


def shared_answer(event: HookEvent, text: str) -> dict[str, object]:
    """The answer that several agents share. None of ours allows a call, which could skip the person's own prompt."""
    if event.moment == FINISHING:
        return {"decision": "block", "reason": text}
    if event.moment == BEFORE:
        refusal = {"permissionDecision": "deny", "permissionDecisionReason": text}
        return {"hookSpecificOutput": {"hookEventName": event.name, **refusal}}
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}


def plugin_event(payload: dict[str, object]) -> HookEvent | None:
    """Our own plugins send an event's fields as they are. With `live`, `loaded` is all that the context holds."""
    moment, loaded = payload.get("moment", START), text_field(payload, "loaded")
    if moment not in (START, PROMPT, FAILURE, SUBAGENT, *AT_WORK):
        return None
    return HookEvent(
        str(moment),
        cwd_of(payload),
        text_field(payload, "conversation"),
        text=text_field(payload, "text"),
        command=text_field(payload, "command"),
        tool=text_field(payload, "tool"),
        arguments=payload.get("arguments"),
        lacks_summary=payload.get("lacks_summary") is True,
        loaded=loaded,
        is_gone=(lambda id_: id_ not in loaded) if moment == PROMPT and payload.get("live") is True else None,
    )


def plain_context(event: HookEvent, text: str) -> dict[str, object]:
    """The answer that our own plugins expect."""
    return {"context": text}
