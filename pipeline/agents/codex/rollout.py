"""Turns the records of a Codex rollout into turns, taking each from the one of its copies that can be trusted."""

import re
from typing import Any, TypedDict

import msgspec

from pipeline.agents.codex import tools
from pipeline.transcripts.builder import SUBAGENT, SessionBuilder
from pipeline.transcripts.prompt import split_prompt
from pipeline.transcripts.values import (
    Record,
    command_line,
    content_text,
    embedded,
    integer,
    mapping,
    part_text,
    parts,
    sequence,
    string,
)

_SHELLS = ("exec_command", "shell_command", "shell", "local_shell", "container.exec")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_PATCHED = re.compile(r"^\*\*\* \w+ File: (.+)", re.M)
_LOADED_KINDS = ("agents_md", "hooks", "memories", "skills")


class _Item(TypedDict, total=False):
    type: Any
    id: Any
    command: Any
    source: Any
    status: Any
    aggregated_output: Any
    exit_code: Any
    changes: dict[str, msgspec.Raw]


class _Payload(TypedDict, total=False):
    type: Any
    id: Any
    cwd: Any
    git: Any
    source: Any
    originator: Any
    thread_source: Any
    memory_mode: Any
    role: Any
    content: Any
    internal_chat_message_metadata_passthrough: Any
    message: Any
    num_turns: Any
    item: _Item
    name: Any
    call_id: Any
    arguments: Any
    action: Any
    input: Any
    output: Any


class _RolloutFields(_Payload, total=False):
    """The earliest rollouts have no envelope, so a payload's fields may stand at the top."""

    timestamp: Any
    ordinal: Any
    payload: _Payload


FIELDS = msgspec.json.Decoder(_RolloutFields)


class Rollout:
    def __init__(self, builder: SessionBuilder) -> None:
        self.builder = builder
        self.started = self.headless = self.reviewing = False
        self.has_kinds = self.has_events = False
        self.last_event = ""
        self.prompts: list[int] = []
        """Where in the turns each prompt starts."""
        self.guessed: tuple[int, int] | None = None
        """The turns just taken from user-role items by their looks, which an event replaces."""
        self.questions: dict[str, Record] = {}
        self.scripts: dict[str, str] = {}
        """The one command of each script that is running, by its call, until an item reports a command."""

    def add(self, record: Record) -> bool:
        """Take in one record, and say whether it was Codex's."""
        kind, payload = record.get("type"), mapping(record.get("payload"))
        self.builder.clock(record.get("timestamp"))
        if kind == "response_item":
            self._item(payload)
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "session_meta":
            self._meta(payload)
        elif kind == "turn_context":
            self.builder.cwd = self.builder.cwd or string(payload.get("cwd"))
        elif kind == "compacted":
            turns = self.builder.turns
            if turns and turns[-1].speaker == "assistant" and _is_summary(turns[-1].text, payload):
                turns.pop()
        elif kind in ("message", *_CALLS, *_OUTPUTS):
            self._item(record)
        elif kind is None and "id" in record and "timestamp" in record and not self.started:
            self._meta(record)
        else:
            return "payload" in record
        return True

    def undone(self, record: Record) -> None:
        """Undoing a turn does not undo an opt-out."""
        if record.get("type") == "session_meta":
            self._meta(mapping(record.get("payload")))

    def _meta(self, meta: Record) -> None:
        builder, source = self.builder, meta.get("source")
        # A fork that copies its history copies the parent's session_meta first, and so gets the parent's keys.
        builder.scope = string(meta.get("id")) or builder.scope
        if meta.get("memory_mode") == "disabled":
            builder.opted_out = True
        if self.started:
            return
        self.started, self.headless = True, source in ("exec", "mcp")
        builder.front_end = string(meta.get("originator"))
        git = mapping(meta.get("git"))
        builder.id, builder.cwd = builder.scope, string(meta.get("cwd"))
        builder.remote, builder.branch = string(git.get("repository_url")), string(git.get("branch"))
        if mapping(source).keys() & {"subagent", "internal"} or "subagent" in (source, meta.get("thread_source")):
            builder.skip = SUBAGENT

    def _item(self, item: Record) -> None:
        kind, role, builder = item.get("type"), item.get("role"), self.builder
        if kind in _OUTPUTS:
            self._output(item)
        elif kind in _CALLS:
            self._call(item)
        elif kind == "agent_message":
            builder.tool(content_text(item.get("content")), name="subagent")
        elif kind == "message" and role == "assistant":
            builder.assistant(content_text(item.get("content")))
        elif kind == "message":
            self._message(item)

    def _call(self, item: Record) -> None:
        name, given = string(item.get("name")) or "local_shell", string(item.get("input"))
        arguments = mapping(embedded(item.get("arguments", item.get("action"))))
        patched = _PATCHED.search(given) if name == "apply_patch" else None
        self.builder.call(item.get("call_id"), name, arguments, patched[1] if patched else "")
        if name == "exec":
            self.scripts[string(item.get("call_id"))] = tools.script_command(given)
        for question in map(mapping, sequence(arguments.get("questions"))):
            self.questions[string(question.get("question") or question.get("title"))] = question

    def _message(self, item: Record) -> None:
        builder, texts = self.builder, [part_text(part) for part in parts(item.get("content"))]
        kinds = sequence(mapping(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds"))
        from_user = item.get("role") == "user"
        if from_user:
            self.has_kinds = bool(kinds)
        if kinds:
            typed = []
            for kind, text in zip(map(string, kinds), texts, strict=False):
                if from_user and kind == "user.text":
                    typed.append(text)
                elif kind.startswith(_LOADED_KINDS):
                    builder.load(text)
                elif kind == "shell.user_command":
                    builder.tool(text)
            builder.understood = True
            if typed and (text := "\n".join(typed)) != self.last_event:
                self._prompt(text)
            self.last_event = ""
        elif not from_user:
            builder.load("\n".join(texts))
        elif self.has_events:
            for loaded in (loaded for text in texts for loaded in split_prompt(text, builder.markup).texts("loaded")):
                builder.load(loaded)
        else:
            start = self.guessed[0] if self.guessed and self.guessed[1] == len(builder.turns) else len(builder.turns)
            scope, builder.scope = builder.scope, f"{builder.scope}:guessed"
            builder.prompt_parts(texts, headless=self.headless)
            builder.scope, self.guessed = scope, (start, len(builder.turns))

    def _prompt(self, text: str) -> None:
        self.prompts.append(len(self.builder.turns))
        if (answers := tools.later_answers(self.questions, text)) is None:
            self.builder.prompt(text, headless=self.headless, vouched=True)
        for answer in answers or ():
            self.builder.answer(answer, headless=self.headless)

    def _event(self, event: Record) -> None:
        kind, turns = event.get("type"), self.builder.turns
        if kind == "item_completed":
            self._completed(mapping(event.get("item")))
        elif kind == "user_message" and not (self.has_kinds or self.reviewing):
            if self.guessed and self.guessed[1] == len(turns):
                del turns[self.guessed[0] :]
            self.has_events, self.guessed, self.last_event = True, None, string(event.get("message"))
            self._prompt(self.last_event)
        elif kind in ("entered_review_mode", "exited_review_mode", "turn_aborted"):
            self.reviewing = kind == "entered_review_mode"
        elif kind == "thread_rolled_back" and self.prompts and (count := integer(event.get("num_turns")) or 0) > 0:
            del turns[self.prompts[-count:][0] :]
            del self.prompts[-count:]

    def _completed(self, item: Record) -> None:
        kind, builder = item.get("type"), self.builder
        failed = item.get("status") in ("failed", "declined")
        if kind == "CommandExecution" and item.get("source") != "user_shell":
            output, command = string(item.get("aggregated_output")), command_line(item.get("command"))
            code = None if item.get("status") == "declined" else integer(item.get("exit_code"))
            builder.tool(output, "", "shell", command, code, failed)
            self.scripts.clear()
        elif kind == "FileChange":
            builder.tool("", "", "apply_patch", " ".join(mapping(item.get("changes"))), None, failed)
        else:
            return
        # The call's own output follows, and would say the same again.
        builder.call(item.get("id"), "", None)

    def _output(self, item: Record) -> None:
        builder = self.builder
        name, command, arguments = builder.called(item.get("call_id"), "tool")
        if not name:
            return
        output = item.get("output")
        text, code = content_text(mapping(output).get("content", output)), None
        if name == "request_user_input":
            for answer in tools.answers(list(map(mapping, sequence(arguments.get("questions")))), text):
                builder.answer(answer, headless=self.headless)
            return
        if script := self.scripts.pop(string(item.get("call_id")), ""):
            printed, code = tools.script_outcome(text)
            builder.tool(printed, "", name, script, code, keyed=f"\0{text[:200]}")
            return
        if name in _SHELLS or name == "apply_patch":
            text, code = tools.outcome(text)
        builder.tool(text, "", name, command, code if name in _SHELLS else None, bool(code))


def _is_summary(answer: str, compacted: Record) -> bool:
    return f"\n{string(compacted.get('message')).strip()}".endswith(f"\n{answer}")
