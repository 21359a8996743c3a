"""Replays a project's sessions on their own clock, to see what reading them in parts costs."""

import json
import re
import sys
import zlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import pairwise
from math import ceil, inf

from benchmarks.figure import Figure, Settings, require
from benchmarks.machine import Machine
from benchmarks.server import serving

Sessions = Mapping[str, list[tuple[float, bytes]]]
"""Each file's lines with their times."""


def _memories(digest: str) -> Iterator[dict[str, str]]:
    """One typed turn in eight gives a rule, and another a habit, which is about what a model finds."""
    for typed in re.findall(r"^\[user\] (.{20,200})$", digest, re.M):
        if kind := {0: "convention", 1: "habit"}.get(zlib.crc32(typed.encode()) % 8):
            yield {"quote": typed, "text": typed, "kind": kind, "scope": "project"}


def _ticks(sessions: Sessions, wait: float, period: float) -> Iterator[float]:
    """Those at which a session has become idle. The others would do nothing."""
    for lines in sessions.values():
        for at, following in pairwise([*(at for at, _ in lines), inf]):
            if (tick := ceil((at + wait) / period) * period) < following:
                yield tick


def _sent(machine: Machine, sessions: Sessions, wait: float, period: float) -> list[bytes]:
    with serving(memories=_memories) as (model, bodies):
        budget = {"daily_usd": 1e6, "daily_tokens": 10**12}
        machine.configure(extract=model, consolidate=model, idle_hours=wait / 3600, budget=budget)
        for tick in sorted(set(_ticks(sessions, wait, period))):
            for name, lines in sessions.items():
                written, path = b"".join(line for at, line in lines if at <= tick), machine.transcripts / name
                if written and not (path.exists() and path.stat().st_size == len(written)):
                    path.write_bytes(written)
            machine.nightcap("run", "--quiet", "--now", datetime.fromtimestamp(tick, UTC).isoformat())
    require(machine.entries(), "nothing was learned")
    return bodies


def replay(settings: Settings) -> Iterator[Figure]:
    if not settings.sessions:
        print("replay is left out: it needs --sessions FOLDER.", file=sys.stderr)
        return
    sessions = {
        path.name: [
            (datetime.fromisoformat(json.loads(line)["timestamp"]).timestamp(), line)
            for line in path.read_bytes().splitlines(keepends=True)
        ]
        for path in sorted(settings.sessions.glob("*.jsonl"))
    }
    soon = _sent(Machine(settings.folder / "soon"), sessions, 1800, 300)
    late = _sent(Machine(settings.folder / "late"), sessions, 6 * 3600, 3600)
    name = f"Both phases after 30 minutes ({len(soon)} requests), against 6 hours ({len(late)})"
    yield Figure(name, sum(map(len, soon)), sum(map(len, late)), "B", 1.5)
