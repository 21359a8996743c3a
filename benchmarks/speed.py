"""The timed benchmarks. Each checks that the work was done before it gives a figure."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count, product
from math import ceil
from pathlib import Path

from benchmarks import long_transcript
from benchmarks.figure import Figure, Settings, require
from benchmarks.machine import OURS, Machine, Timed, fastest
from benchmarks.server import serving
from benchmarks.synthetic import NOW, write_rules, write_session

_STAT = """
import os, sys
for entry in os.scandir(sys.argv[1]):
    entry.stat()
"""
_PARSE = """
import json, sys
for line in open(sys.argv[1], "rb"):
    json.loads(line)
"""


def _read(run: Timed) -> int:
    return sum(session["outcome"] in ("extracted", "empty") for session in run.json()["sessions"])


def _beside(name: str, ours: Timed, other: Timed) -> Figure:
    return Figure(f"{name}, beside the other", ours.processor_seconds, other.processor_seconds, "s", 1)


def _with_sessions(folder: Path, sessions: int, program: Path = OURS) -> Machine:
    """One session in twenty sets a rule, in one of ten projects."""
    machine = Machine(folder, program)
    for number in range(sessions):
        write_session(machine.transcripts, number, folder / f"project-{number // 20 % 10}", rules=number % 20 == 0)
    return machine


def hook(settings: Settings) -> Iterator[Figure]:
    machine = Machine(settings.folder)
    write_rules(machine.transcripts, settings.scaled(500), machine.project)
    machine.run()
    ours, bare = fastest(
        20 * settings.repeats,
        partial(machine.nightcap, "context", "--agent", "claude"),
        partial(machine.python, "import json, pathlib"),
    )
    require(b"[m:" in ours.stdout, "`context` printed no entry")
    yield Figure("Session-start hook", ours.seconds, bare.seconds, "s", 2)


def idle(settings: Settings) -> Iterator[Figure]:
    machine = _with_sessions(settings.folder, sessions := settings.scaled(10_000))
    require(_read(machine.run()) == sessions, "the first run left sessions unread")
    with serving() as (model, bodies):
        # Entries come from the built-in rules. A model for Phase 1 would make every session due again.
        machine.configure(consolidate=model)
        imports = machine.run(PYTHONPROFILEIMPORTTIME="1").stderr
        tick = partial(machine.nightcap, "run", "--quiet", "--now", NOW.isoformat())
        tick()
        ours, bare = fastest(10 * settings.repeats, tick, partial(machine.python, _STAT, machine.transcripts))
    require(not bodies and not _read(machine.run()), "something was due")
    require(not re.search(rb"\| +(?:litellm|openai)\b", imports), "litellm or openai was imported")
    yield Figure(f"A tick with nothing due, {sessions:,} sessions", ours.seconds, bare.seconds, "s", 2)


def digest(settings: Settings) -> Iterator[Figure]:
    machine, megabytes, peak = Machine(settings.folder), settings.scaled(500), 0
    path = machine.transcripts / "long.jsonl"
    machines = [machine, Machine(settings.folder / "other", settings.against)] if settings.against else [machine]
    for (mix, sizes), format in product(long_transcript.MIXES.items(), long_transcript.FORMATS):
        prompts = long_transcript.write(path, format, sizes, megabytes * 10**6)
        digests = (partial(each.nightcap, "digest", path, "--json") for each in machines)
        bare, ours, *others = fastest(settings.repeats, partial(machine.python, _PARSE, path), *digests)
        for done in (ours, *others):
            typed = [turn["text"] for turn in done.json()[0]["turns"] if turn["speaker"] == "user"]
            require(typed == prompts, f"the {format} digest lost a typed turn")
        peak = max(peak, ours.peak_bytes)
        yield Figure(f"Digest {megabytes} MB, {format}, {mix} outputs", ours.seconds, bare.seconds, "s", 1)
        yield from (_beside(f"Digest {megabytes} MB, {format}, {mix}", ours, other) for other in others)
    yield Figure(f"Digest {megabytes} MB, most memory", peak / 1e6, 300, "MB", 1)


def calls(settings: Settings) -> Iterator[Figure]:
    machine = _with_sessions(settings.folder, sessions := settings.scaled(200))
    with serving(delay=1) as (model, bodies):
        machine.configure(extract=model | {"concurrency": 8})
        run = machine.run()
    require(_read(run) == len(bodies) == sessions, f"{len(bodies)} calls were made for {sessions} sessions")
    yield Figure(f"{sessions} due sessions, 1 s a call", run.seconds, ceil(sessions / 8), "s", 1.2)


def backlog(settings: Settings) -> Iterator[Figure]:
    tenth = settings.scaled(1000)
    machines = [_with_sessions(settings.folder / str(size), size) for size in (10 * tenth, tenth)]
    if settings.against:
        machines.append(_with_sessions(settings.folder / "other", 10 * tenth, settings.against))
    large, small, *others = fastest(settings.repeats, *(machine.first_run for machine in machines))
    all_read = _read(small) == tenth and all(_read(run) == 10 * tenth for run in (large, *others))
    require(all_read, "the first run left sessions unread")
    yield Figure(name := f"First run, {10 * tenth:,} sessions", large.seconds, small.seconds, "s", 12)
    yield from (_beside(name, large, other) for other in others)


def store(settings: Settings) -> Iterator[Figure]:
    tenth = settings.scaled(500)
    machines = {size: Machine(settings.folder / str(size)) for size in (10 * tenth, tenth)}
    for size, machine in machines.items():
        write_rules(machine.transcripts, size, machine.project)
    large, small = fastest(settings.repeats, *(machine.first_run for machine in machines.values()))
    # A few of the random rules restate or correct one another.
    require(all(machine.entries() >= 0.98 * size for size, machine in machines.items()), "rules were not stored")
    yield Figure(f"Learning {10 * tenth:,} entries in one run", large.seconds, small.seconds, "s", 12)
    numbers = count(10 * tenth)

    def add_one(machine: Machine) -> Timed:
        write_session(machine.transcripts, next(numbers), machine.project, rules=1)
        run = machine.run()
        require(run.json()["changes"], "the new rule was not stored")
        return run

    large, small = fastest(settings.repeats, *(partial(add_one, machine) for machine in machines.values()))
    yield Figure(f"Adding one entry to {10 * tenth:,}", large.seconds, small.seconds, "s", 12)
