"""`nightcap doctor`."""

from typing import Annotated

import typer

from pipeline.api import clock
from pipeline.cli.options import Now
from pipeline.cli.output import Json, emit, say
from pipeline.health.doctor import examine
from pipeline.home.paths import Home
from pipeline.text.redact import redact

_COLORS = {"ok": None, "warning": "yellow", "broken": "red"}


def doctor(
    call: Annotated[
        bool, typer.Option("--call/--no-call", help="Try the models with up to three tiny calls, which may be billed.")
    ] = True,
    now: Now = None,
    json: Json = False,
) -> None:
    """Check sources, models, sandbox, timer, hooks and citations, and say how to fix what is broken."""
    checks = []
    for found in examine(Home(), clock(now), call):
        checks.append({"check": found.check, "state": found.state, "detail": redact(found.detail), "fix": found.fix})
        if not json:
            say(f"{found.state:<8} {found.check:<10} {found.detail}", color=_COLORS[found.state])
            if found.fix:
                say(f"{'':<20}Fix: {found.fix}")
    ok = all(check["state"] != "broken" for check in checks)
    if json:
        emit({"ok": ok, "checks": checks})
    raise typer.Exit(0 if ok else 1)
