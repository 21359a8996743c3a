"""Times a run on one long session of each shape, and on one a tenth as long, with and without a model."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import product
from random import Random

from benchmarks.figure import Figure, Settings, require
from benchmarks.long_transcript import Record, log
from benchmarks.machine import Machine, fastest
from benchmarks.server import serving
from benchmarks.synthetic import START, WORDS, rule, task

_LINE = re.compile(r"^\[(user|assistant|tool)\] (?:\$ )?(.+?)(?: \(exit (\d+)\))?$", re.M)


def _said(role: str, text: str) -> Record:
    return {"role": role, "content": text}


def _ran(command: str, output: str, code: int = 0) -> Record:
    return {"role": "tool", "name": "shell", "command": command, "exit_code": code, "content": output}


def _requests(random: Random, name: str) -> list[Record]:
    return [
        _said("user", task(random)),
        _ran(f"cat {name}.txt", log(random, 30)),
        _said("assistant", f"The cause was in the {name} module. Shall I give it a {random.choice(WORDS)} cache?"),
        _said("user", random.choice(("yes", f"now add a {name} test for this", f"don't use {name}"))),
        _said("assistant", "Done."),
    ]


def _failures(random: Random, name: str) -> list[Record]:
    return [
        _said("user", task(random)),
        _ran(f"{name} build", f"{log(random, 30)}\nbash: {name}: command not found", 127),
        _ran(f"{name}3 build", "built"),
        _said("assistant", f"The {name} build works now."),
    ]


def _rules(random: Random, name: str) -> list[Record]:
    return [_said("user", rule(random)), _ran(f"cat {name}.txt", log(random, 15)), _said("assistant", "Noted.")]


def _outputs(random: Random, name: str) -> list[Record]:
    work = [_ran(f"make check TARGET={random.choice(WORDS)}", log(random, 120)) for _ in range(3)]
    return [_said("user", task(random)), *work, _said("assistant", f"The {name} check passes.")]


Shape = Callable[[Random, str], list[Record]]
SHAPES: dict[str, Shape] = {"requests": _requests, "failures": _failures, "rules": _rules, "outputs": _outputs}


def write(machine: Machine, shape: Shape, most_bytes: int) -> None:
    random, at = Random(0), START
    with (machine.transcripts / "long.jsonl").open("w", encoding="utf-8") as file:
        while file.tell() < most_bytes:
            for turn in shape(random, random.choice(WORDS)):
                at += timedelta(seconds=1)
                print(json.dumps(turn | {"timestamp": at.isoformat(), "cwd": str(machine.project)}), file=file)


def eagerly(digest: str) -> Iterator[dict[str, str]]:
    """Makes a memory of every seventh line, whoever said it, and adds a word so that each must be checked in full."""
    lines = _LINE.findall(digest)
    for place in range(1, len(lines), 7):
        speaker, quote, code = lines[place]
        text, kind = f"{quote.rstrip('.?')} first.", "convention"
        if speaker == "tool":
            text, kind = (f"`{quote}` fails.", "pitfall") if int(code or 0) else (f"`{quote}` works.", "procedure")
        elif quote == "yes":
            text = lines[place - 1][1].rpartition("Shall I ")[2].replace("?", ".")
        yield {"quote": quote, "text": text, "kind": kind, "scope": "project"}


def session(settings: Settings) -> Iterator[Figure]:
    tenth = settings.scaled(300_000)
    with serving(memories=eagerly) as (model, _):
        # Small requests, so that the limit on the memories in one answer is never met.
        with_model = {"extract": model | {"context_tokens": 16_000}, "budget": {"daily_tokens": 10**9}}
        for (name, shape), (finder, config) in product(SHAPES.items(), {"builtin": {}, "a model": with_model}.items()):
            machines = {size: Machine(settings.folder / f"{name} {finder} {size}") for size in (10 * tenth, tenth)}
            for size, machine in machines.items():
                machine.configure(**config)
                write(machine, shape, size)
            long, short = fastest(settings.repeats, *(machine.first_run for machine in machines.values()))
            (read,) = long.json()["sessions"]
            require(read["outcome"] in ("extracted", "empty"), f"the session of {name} was {read['outcome']}")
            require(not config or read["outcome"] == "extracted", f"the model's memories of {name} were not kept")
            title = f"One session of {tenth / 1e5:g} MB, {name}, {finder}"
            yield Figure(title, long.processor_seconds, short.processor_seconds, "s", 12)
