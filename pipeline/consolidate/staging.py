"""A folder with a copy of one scope's files, and the sandboxed tools that work on it."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.consolidate import file_tools
from pipeline.errors import NightcapError
from pipeline.models.base import Tool, ToolCall
from pipeline.sandbox.launch import Sandbox
from pipeline.text.clean import decode


def _tool(name: str, description: str, *required: str, **optional: str) -> Tool:
    properties = {key: {"type": kind} for key, kind in (dict.fromkeys(required, "string") | optional).items()}
    return Tool(name, description, {"type": "object", "properties": properties, "required": list(required)})


TOOLS = (
    _tool("view", "Read a file, optionally from a line.", "path", line="integer"),
    _tool("search", "List the lines that match a regular expression.", "pattern"),
    _tool("edit", "Replace text that occurs once. An empty `old` appends `new` to the file.", "path", "old", "new"),
    _tool("write", "Replace a whole file.", "path", "content"),
)


@dataclass(frozen=True, slots=True)
class Staging:
    folder: Path
    sandbox: Sandbox

    def read(self, name: str) -> str:
        return decode((self.folder / name).read_bytes())

    def call(self, call: ToolCall) -> str:
        outcome = self.sandbox.run(
            [sys.executable, "-I", "-S", "-c", Path(file_tools.__file__).read_text("utf-8")],
            cwd=self.folder,
            writable=self.folder,
            timeout=20,
            stdin=json.dumps({"name": call.name, "arguments": call.arguments}).encode(),
        )
        if outcome.timed_out:
            return "error: the tool took too long"
        if outcome.exit_code:
            cause = decode(outcome.stderr[-300:])
            raise NightcapError(
                f"the file tools failed in the {self.sandbox.kind} sandbox: {cause}", "Run `nightcap doctor`."
            )
        return decode(outcome.stdout)


@contextmanager
def stage(parent: Path, sandbox: Sandbox, memory: str, summary: str) -> Iterator[Staging]:
    parent.mkdir(mode=0o700, exist_ok=True)
    with TemporaryDirectory(dir=parent) as folder:
        for name, text in zip(file_tools.FILES, (memory, summary), strict=True):
            Path(folder, name).touch(0o600)
            Path(folder, name).write_text(text, "utf-8")
        yield Staging(Path(folder), sandbox)
