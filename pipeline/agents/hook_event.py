"""A hook call, in the one shape that every agent's is read into. The hooks import this module."""

START, PROMPT, FAILURE, SUBAGENT = "start", "prompt", "failure", "subagent"


class HookEvent:
    __slots__ = ("command", "conversation", "cwd", "lacks_summary", "loaded", "moment", "name", "text")

    def __init__(
        self,
        moment: str,
        cwd: str,
        conversation: str = "",
        *,
        name: str = "",
        text: str = "",
        command: str = "",
        lacks_summary: bool = False,
        loaded: str = "",
    ) -> None:
        self.moment, self.cwd = moment, cwd
        self.conversation = conversation
        """The same for all calls that share one context window, so a subagent's differs from its parent's."""
        self.name = name
        """The agent's own name for the event."""
        self.text, self.command = text, command
        """The prompt; or the failed command's output, and the command."""
        self.lacks_summary = lacks_summary or moment in (START, SUBAGENT)
        """Whether the context is new or compacted, and so holds nothing that was given before."""
        self.loaded = loaded
        """Text that reaches the agent by another route."""


def field(payload: object, *keys: str) -> object:
    for key in keys:
        payload = payload.get(key) if isinstance(payload, dict) else None
    return payload


def text_field(payload: object, *keys: str) -> str:
    return value if isinstance(value := field(payload, *keys), str) else ""


def additional_context(event: HookEvent, text: str) -> dict[str, object]:
    """The answer that several agents share."""
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}
