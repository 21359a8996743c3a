"""Writes one very long transcript of mostly tool output, in any of three formats."""

import json
from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import count
from pathlib import Path
from random import Random

from benchmarks.synthetic import START, WORDS, task

Record = dict[str, object]

MIXES = {
    # The mean of each twentieth of the 4,351 tool outputs in 58 real sessions, in characters.
    "typical": (5, 22, 64, 91, 107, 119, 131, 190, 284, 456, 676, 936, 1158, 1442, 1843, 2258, 2998, 4391, 7752, 26862),
    # Build logs and dumped files, which are what makes a transcript this large.
    "large": (200, 2000, 8000, 20_000, 40_000, 80_000),
}
TURNS_A_PROMPT = 100


def _messages(kind: str, id: str, text: str, command: str, code: int) -> list[Record]:
    outcome = {"name": "shell", "command": command, "exit_code": code} if kind == "tool" else {}
    return [{"role": kind, "content": text, "cwd": "/home/dev/shop", **outcome}]


def _codex(kind: str, id: str, text: str, command: str, code: int) -> list[Record]:
    items: list[Record]
    if kind == "tool":
        output = f"Wall time: 0.4 seconds\nProcess exited with code {code}\nOutput:\n{text}"
        items = [
            {"type": "function_call", "name": "exec_command", "call_id": id, "arguments": json.dumps({"cmd": command})},
            {"type": "function_call_output", "call_id": id, "output": output},
        ]
    else:
        part = {"type": "input_text" if kind == "user" else "output_text", "text": text}
        items = [{"type": "message", "role": kind, "content": [part]}]
    return [{"type": "response_item", "payload": item} for item in items]


def _claude(kind: str, id: str, text: str, command: str, code: int) -> list[Record]:
    def record(role: str, part: Record) -> Record:
        place = {"sessionId": "long", "uuid": f"{id}-{role}", "cwd": "/home/dev/shop", "gitBranch": "main"}
        return {"type": role, **place, "isSidechain": False, "message": {"role": role, "content": [part]}}

    if kind != "tool":
        return [record(kind, {"type": "text", "text": text})]
    output = f"Exit code {code}\n{text}" if code else text
    result = record("user", {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": bool(code)})
    return [
        record("assistant", {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}),
        result | {"toolUseResult": {"stdout": text, "stderr": "", "interrupted": False}},
    ]


FORMATS: dict[str, Callable[[str, str, str, str, int], list[Record]]] = {
    "codex": _codex,
    "claude": _claude,
    "messages": _messages,
}


def log(random: Random, size: int) -> str:
    """So many lines of what tools print."""
    forms = (
        'src/{0}/{1}.py:{3}:    {2} = load_{1}(config["{0}"], retries={3})',
        "tests/test_{0}.py::test_{1}_{2} PASSED [{3}%]",
        "2026-05-12 09:14:07 INFO {0}.{1}: fetched {3} rows for key {2}",
        "    return self.{0}.{1}({2})  # see the {1} notes",
    )
    lines = (random.choice(forms).format(*random.sample(WORDS, 3), random.randrange(100)) for _ in range(size))
    return "\n".join(lines)


def write(path: Path, format: str, sizes: Sequence[int], most_bytes: int) -> list[str]:
    """Gives the prompts that the person typed in it."""
    random, prompts = Random(0), []
    output = log(random, 20_000)
    with path.open("wb") as file:
        if format == "codex":
            meta = {"id": "long", "cwd": "/home/dev/shop", "source": "cli"}
            file.write(json.dumps({"timestamp": START.isoformat(), "type": "session_meta", "payload": meta}).encode())
            file.write(b"\n")
        for step in count():
            if file.tell() >= most_bytes:
                break
            if step % TURNS_A_PROMPT == 0:
                kind, text = "user", task(random)
                prompts.append(text)
            elif step % 10 == 9:
                kind, text = "assistant", f"The {random.choice(WORDS)} module reads its settings twice. Checking why."
            else:
                start = random.randrange(len(output) - max(sizes))
                kind, text = "tool", output[start : start + random.choice(sizes)]
            at = {"timestamp": f"{START + timedelta(seconds=step):%Y-%m-%dT%H:%M:%S}.000Z"}
            command, code = f"make check TARGET={random.choice(WORDS)}", int(random.random() < 0.05)
            for record in FORMATS[format](kind, f"call_{step:024}", text, command, code):
                file.write(json.dumps(at | record, separators=(",", ":")).encode() + b"\n")
    return prompts
