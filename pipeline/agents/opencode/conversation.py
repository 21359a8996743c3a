"""Turns an OpenCode session's messages and their parts into turns."""

import re

from pipeline.transcripts.answers import answer_to
from pipeline.transcripts.builder import REFUSED, SessionBuilder
from pipeline.transcripts.markup import COMMON, Markup, Wrapping
from pipeline.transcripts.values import Record, content_text, integer, main_argument, mapping, sequence, string

_MODE, _RULE = r"(?:\[[\w-]+-mode\]|<[\w-]+-mode>)", r"\n\n---\n\n"

MARKUP = COMMON | Markup(
    # Plugins write into the typed part, unmarked. These are the forms of oh-my-openagent and its many copies.
    tags={"auto-slash-command": "loaded", "command-instruction": "loaded"},
    wrappings=(
        Wrapping(r".*<!-- OMO_INTERNAL_INITIATOR -->\Z", "notice"),
        Wrapping(r"<(?P<mode>[\w-]+-mode)>.*</(?P=mode)>(?:\s++---(?=\n))*", "loaded"),
        Wrapping(rf"{_MODE}\n.*?{_RULE}", "loaded"),
        Wrapping(rf"(?P<typed>.*?){_RULE}{_MODE}\n.*", "loaded"),
    ),
    notices=("[SYSTEM DIRECTIVE: ", "[SYSTEM REMINDER - "),
    # Its own slash commands are stored as if their expansions were typed.
    instructions=(
        "Create or update `AGENTS.md` for this repository.",
        "Please analyze this codebase and create an AGENTS.md file",
        "You are a code reviewer. Your job is to review code changes",
    ),
)

# `opencode run` puts an argument with a space in quotes, and adds piped text on the next line.
_ARGUMENT = re.compile(r'"((?:\\"|[^"])*+)"(?:\n(.*))?', re.S)
_REFUSAL = re.compile(
    r"(?:Error: )?The user rejected permission to use this specific tool call(?: with the following feedback: (.*))?",
    re.S,
)
_DECLINED = "The user declined this tool call"
_SKILL_ENDING = "\nBase directory for this skill: "


class Conversation:
    def __init__(self, builder: SessionBuilder, headless: bool, created: int) -> None:
        self.builder, self.headless, self.created = builder, headless, created

    def add(self, at: int, message: Record, parts: list[Record]) -> None:
        # A fork copies messages under new ids, but keeps their times.
        at = integer(mapping(message.get("time")).get("created")) or at
        self.builder.clock(at)
        if message.get("role") == "user":
            self._prompt(parts, at)
        elif message.get("role") == "assistant" and message.get("summary") is not True:
            for part in parts:
                if part.get("type") == "tool":
                    self._result(part, f"{at}:{string(part.get('callID'))}")
                elif part.get("type") == "text" and not part.get("synthetic"):
                    self.builder.assistant(string(part.get("text")), str(at))

    def add_newer(self, messages: list[Record], has_agent: bool) -> None:
        """Add OpenCode 2's messages in the older form, so that a turn has one key in both."""
        builder = self.builder
        moves = [message for message in messages if message["type"] == "location-switched"]
        # The session's own row has only the folder that it ended in.
        builder.move(_directory(mapping(moves[0].get("previous"))) if moves else "")
        for message in messages:
            kind, text, metadata = message["type"], string(message.get("text")), mapping(message.get("metadata"))
            if kind == "location-switched":
                builder.move(_directory(message))
            elif kind == "assistant":
                self.add(
                    0, message | {"role": kind}, [_older(mapping(part)) for part in sequence(message.get("content"))]
                )
            elif kind == "user" and metadata.get("source") != "goal":
                # `opencode run` names no agents with its prompt, and none for a session that it starts.
                by_run = "files" in message and "agents" not in message and (not has_agent or text.startswith('"'))
                self.headless = by_run or "schedule" in metadata
                self.add(0, message | {"role": kind}, [{"type": "text", "text": text}])
            elif kind in ("user", "synthetic", "system", "skill"):
                builder.load(text)

    def _prompt(self, parts: list[Record], at: int) -> None:
        builder, id = self.builder, str(at)
        typed, attached = [], []
        for part in parts:
            text = string(part.get("text")) if part.get("type") == "text" and not part.get("ignored") else ""
            if comment := string(mapping(mapping(part.get("metadata")).get("opencodeComment")).get("comment")):
                typed.append(comment)
            elif part.get("synthetic") and text.startswith(("<path>", "<file>")):
                attached.append(text)
            elif part.get("synthetic") or _SKILL_ENDING in text:
                builder.load(text)
            elif text:
                typed.append(text)
        text, headless = "\n".join(typed), self.headless
        # The quotes also mark a run that continues a terminal session, and a fork's copy of a headless prompt.
        if (quoted := _ARGUMENT.fullmatch(text)) and (headless or at < self.created or not quoted[2]):
            text, headless = quoted[1].replace('\\"', '"'), True
            attached += filter(None, [quoted[2]])
        builder.prompt(text, id, headless=headless)
        builder.tool("\n".join(attached), id)

    def _result(self, part: Record, id: str) -> None:
        builder, name, state = self.builder, string(part.get("tool")), mapping(part.get("state"))
        arguments, metadata = mapping(state.get("input")), mapping(state.get("metadata"))
        command, error = main_argument(arguments), string(state.get("error"))
        if state.get("status") == "error":
            # An outside server words its own errors, and could imitate a refusal. Its tools are named SERVER_TOOL.
            refusal = None if "_" in name and name != "apply_patch" else _REFUSAL.match(error)
            builder.tool(REFUSED if refusal or error == _DECLINED else error, id, name, command, None, True)
            if refusal and refusal[1]:
                builder.prompt(refusal[1], id, headless=self.headless)
            elif state.get("rejected") and not error.startswith("Permission denied"):
                # OpenCode 2 stores the person's reason and a plugin's alike.
                builder.prompt(error, id, headless=True)
        elif name == "question":
            answered = zip(sequence(arguments.get("questions")), sequence(metadata.get("answers")), strict=False)
            for question, replies in answered:
                builder.answer(answer_to(mapping(question), sequence(replies)), id, headless=self.headless)
        elif state.get("status") == "completed":
            # Plugins add to `output`, and leave the copy in the metadata as the command printed it.
            shell = name in ("bash", "shell")
            output = string(metadata["output"] if shell and "output" in metadata else state.get("output"))
            builder.tool(output, id, name, command, integer(metadata.get("exit")) if shell else None)


def _directory(holder: Record) -> str:
    return string(mapping(holder.get("location")).get("directory"))


def _older(part: Record) -> Record:
    """A part of one of OpenCode 2's replies, as OpenCode 1 would have it."""
    state = mapping(part.get("state"))
    error, output = mapping(state.get("error")), content_text(state.get("content"))
    ending = f"Exited with code {mapping(state.get('metadata')).get('exit')}"
    state = state | {
        "output": output.rpartition(ending)[0].strip() if ending in output else output,
        "error": error.get("message"),
        "rejected": error.get("type") == "permission.rejected",
    }
    return part | {"tool": part.get("name"), "callID": part.get("id"), "state": state}
