"""Turns an OpenCode session's messages and their parts into turns."""

import re

from pipeline.transcripts.answers import answer_to
from pipeline.transcripts.builder import REFUSED, SessionBuilder
from pipeline.transcripts.markup import COMMON, Markup
from pipeline.transcripts.values import Record, integer, main_argument, mapping, sequence, string

MARKUP = COMMON | Markup(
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
            builder.tool(REFUSED if refusal else error, id, name, command, None, True)
            if refusal and refusal[1]:
                builder.prompt(refusal[1], id, headless=self.headless)
        elif name == "question":
            answered = zip(sequence(arguments.get("questions")), sequence(metadata.get("answers")), strict=False)
            for question, replies in answered:
                builder.answer(answer_to(mapping(question), sequence(replies)), id, headless=self.headless)
        elif state.get("status") == "completed":
            # Plugins add to `output`, and leave the copy in the metadata as the command printed it.
            shell = name in ("bash", "shell")
            output = string(metadata["output"] if shell and "output" in metadata else state.get("output"))
            builder.tool(output, id, name, command, integer(metadata.get("exit")) if shell else None)
