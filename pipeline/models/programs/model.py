"""The `Model` for `cli/` names, which restates each request as one prompt and one schema for the program."""

import json
from dataclasses import dataclass, replace
from typing import Any

from pipeline.models import catalog
from pipeline.models.base import Fatal, Message, ModelError, Reply, Request, Tool, ToolCall, strict_object
from pipeline.models.failures import excerpt, translated
from pipeline.models.programs import back_end, find_program
from pipeline.models.programs.process import workplace
from pipeline.text.clean import encodable

# The readers skip any session that starts with this, should a program keep a transcript after all.
MARK = "<nightcap-task>"
_CALLING = """
You are given the conversation so far, one JSON message a line. Write the assistant's next message.
The tools below are not among your own: to use them, list calls in `tool_calls`. They run in that order, and you are
then asked again with their results. Leave `tool_calls` empty only when the work is finished.
"""


@dataclass(frozen=True, slots=True)
class Task:
    instructions: str
    prompt: str
    schema: dict[str, Any] | None
    max_output_tokens: int


def _call_schema(tool: Tool) -> dict[str, Any]:
    # A strict schema has no optional fields, only ones that may be null.
    arguments = {
        name: shape if name in tool.parameters.get("required", ()) else {"anyOf": [shape, {"type": "null"}]}
        for name, shape in tool.parameters.get("properties", {}).items()
    }
    return strict_object(name={"type": "string", "enum": [tool.name]}, arguments=strict_object(**arguments))


def _line(message: Message) -> str:
    calls = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in message.tool_calls]
    fields = {"role": message.role, "answers": message.tool_call_id, "text": message.content, "tool_calls": calls}
    return json.dumps({name: value for name, value in fields.items() if value}, ensure_ascii=False)


def as_task(request: Request) -> Task:
    instructions = [message.content for message in request.messages if message.role == "system"]
    turns = [message for message in request.messages if message.role != "system"]
    schema = request.schema
    if request.tools:
        instructions += [_CALLING, *(f"- {tool.name}: {tool.description}" for tool in request.tools)]
        calls = {"type": "array", "items": {"anyOf": list(map(_call_schema, request.tools))}}
        schema = strict_object(text={"type": "string"}, tool_calls=calls)
    prompt = turns[0].content if len(turns) == 1 and not request.tools else "\n".join(map(_line, turns))
    system = encodable("\n".join(instructions) or "Do the task.")
    return Task(system, f"{MARK}\n{prompt}\n</nightcap-task>\n", schema, request.max_output_tokens)


def with_tool_calls(reply: Reply, request: Request) -> Reply:
    """The reply to a task, as the reply to the request that it stood for."""
    if not request.tools or reply.incomplete:
        return reply
    try:
        answer = json.loads(reply.message.content)
        calls = tuple(
            ToolCall(
                f"call_{len(request.messages)}_{number}",
                str(call["name"]),
                json.dumps({k: v for k, v in call["arguments"].items() if v is not None}, ensure_ascii=False),
            )
            for number, call in enumerate(answer["tool_calls"])
        )
        return replace(reply, message=Message("assistant", str(answer.get("text") or ""), calls))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ModelError(
            f"the answer lists no tool calls in the form asked: {excerpt(reply.message.content)}"
        ) from None


class ProgramModel(catalog.Configured):
    def complete(self, request: Request) -> Reply:
        with translated(self.config):
            program = find_program(self.config)
            try:
                with workplace(self.config.timeout_seconds) as place:
                    reply = back_end(program.name).ask(program, place, as_task(request), self.config)
            except OSError as error:
                raise Fatal(f"a file for {program.name} cannot be written: {error}", "Check the disk.") from None
            return with_tool_calls(reply, request)
