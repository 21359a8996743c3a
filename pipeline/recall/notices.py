"""Tells the person what was dropped or replaced, through their next sessions, since nobody reads a timer's output."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pipeline.home.paths import Home
from pipeline.memory.summary_cap import Line

DROPPED, REPLACED = "{} of their notes expired unused on {}", "{} of their rules replaced an earlier one on {}"
NOTICE = "Tell the person once, in one sentence: {}; `nightcap status` shows them and how to restore them.\n"
NOTICE_TOKENS = 64
# The first session may be one that nobody watches.
_TOLD_FOR_SECONDS = 86_400


def _marker(home: Home, scope: str) -> Path:
    """Holds the span of time whose events were last told, and is dated by the first telling."""
    return home.root / "conversations" / f"{scope}.told"


def _told(home: Home, scope: str) -> tuple[int, int, float]:
    """The events that were last told, as a span of time, and how long ago that was."""
    with suppress(OSError, ValueError):
        after, until = map(int, _marker(home, scope).read_bytes().split())
        return after, until, time.time() - _marker(home, scope).stat().st_mtime
    return 0, 0, float("inf")


def untold(home: Home, scope: str, lines: Sequence[Line], telling: bool) -> list[tuple[int, str]]:
    """When each thing happened that the person has yet to hear of, and what. With `telling`, they are about to."""
    events = [(line.dropped, DROPPED) if line.dropped else (line.displaced, REPLACED) for line in lines]
    if not (latest := max(events, default=(0, ""))[0]):
        return []
    after, until, age = _told(home, scope)
    after = after if age < _TOLD_FOR_SECONDS else until
    if telling and latest > until:
        with suppress(OSError):
            _marker(home, scope).parent.mkdir(mode=0o700, exist_ok=True)
            _marker(home, scope).touch(0o600)
            _marker(home, scope).write_text(f"{after} {latest}\n")
    return [event for event in events if event[0] > after]


def notice(events: Sequence[tuple[int, str]]) -> str:
    times = {what: [at for at, kind in events if kind == what] for what in (REPLACED, DROPPED)}
    parts = [what.format(len(at), time.strftime("%Y-%m-%d", time.gmtime(max(at)))) for what, at in times.items() if at]
    return NOTICE.format(", and ".join(parts)) if parts else ""
