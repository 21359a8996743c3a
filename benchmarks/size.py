"""The bytes that reach a model, counted as whole request bodies at the server."""

import json
import sys
from collections.abc import Iterator

from benchmarks.figure import Figure, Settings, require
from benchmarks.machine import Machine
from benchmarks.server import serving
from benchmarks.synthetic import write_rules, write_session
from pipeline.text.tokens import count_tokens

# What Codex CLI 0.177.3's own memory pipeline sends for the 58 sessions that docs/performance.md describes.
CODEX_PHASE_1_BYTES, CODEX_SESSIONS = 11_521_921, 58
FIRST_PHASE_2_BYTES = 12_000


def _tokens(body: bytes) -> int:
    request = json.loads(body)
    schemas = json.dumps([request.get("tools"), request.get("response_format")])
    return count_tokens(schemas) + sum(count_tokens(message["content"] or "") for message in request["messages"])


def phase1(settings: Settings) -> Iterator[Figure]:
    if not settings.sessions:
        print("phase1 is left out: it needs --sessions FOLDER.", file=sys.stderr)
        return
    machine = Machine(settings.folder)
    with serving() as (model, bodies):
        machine.configure(
            sources=[{"type": "messages", "path": str(settings.sessions.absolute())}],
            extract=model,
            idle_hours=0,
            budget={"daily_usd": 1e6, "daily_tokens": 10**12},
            max_age_days=36_500,
        )
        report = machine.nightcap("run", "--json", "--now", "2100-01-01").json()
    sessions = sum(session["outcome"] in ("empty", "extracted") for session in report["sessions"])
    require(sessions, f"{settings.sessions} holds no session in the messages format")
    if sessions != CODEX_SESSIONS:
        print(f"Codex's figure is for {CODEX_SESSIONS} other sessions, so this ratio means little.", file=sys.stderr)
    name = f"Phase 1, {sessions} sessions ({sum(map(_tokens, bodies)) // sessions:,} tokens each)"
    yield Figure(name, sum(map(len, bodies)), CODEX_PHASE_1_BYTES, "B", 0.08)


def phase2(settings: Settings) -> Iterator[Figure]:
    for size in (10, settings.scaled(5000)):
        machine = Machine(settings.folder / f"store-{len(list(settings.folder.iterdir()))}")
        write_rules(machine.transcripts, size, machine.project)
        machine.run()
        write_session(machine.transcripts, size, machine.project, rules=1)
        with serving() as (model, bodies):
            machine.configure(consolidate=model)
            require(machine.run().json()["changes"] and bodies, "Phase 2 did not file the new rule")
        name = f"First Phase 2 request, {size:,} entries ({_tokens(bodies[0]):,} tokens)"
        yield Figure(name, len(bodies[0]), FIRST_PHASE_2_BYTES, "B", 1)
