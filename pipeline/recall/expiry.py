"""Tells the person that entries were dropped, through their next sessions, since nobody reads a timer's output."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pipeline.home.paths import Home
from pipeline.memory.summary_cap import Line

NOTICE = (
    "Tell the person once, in one sentence: {count} of their notes expired unused on {day}; "
    "`nightcap status` shows them and how to restore them.\n"
)
NOTICE_TOKENS = 44
# The first session may be one that nobody watches.
_TOLD_FOR_SECONDS = 86_400


def _marker(home: Home, scope: str) -> Path:
    """Holds the span of time whose drops were last told, and is dated by the first telling."""
    return home.root / "conversations" / f"{scope}.told"


def _told(home: Home, scope: str) -> tuple[int, int, float]:
    """The drops that were last told, as a span of time, and how long ago that was."""
    with suppress(OSError, ValueError):
        after, until = map(int, _marker(home, scope).read_bytes().split())
        return after, until, time.time() - _marker(home, scope).stat().st_mtime
    return 0, 0, float("inf")


def untold(home: Home, scope: str, lines: Sequence[Line], telling: bool) -> list[int]:
    """When each entry was dropped that the person has yet to hear of. With `telling`, they are about to."""
    if not (drops := [line.dropped for line in lines if line.dropped]):
        return []
    after, until, age = _told(home, scope)
    after = after if age < _TOLD_FOR_SECONDS else until
    if telling and max(drops) > until:
        with suppress(OSError):
            _marker(home, scope).parent.mkdir(mode=0o700, exist_ok=True)
            _marker(home, scope).touch(0o600)
            _marker(home, scope).write_text(f"{after} {max(drops)}\n")
    return [dropped for dropped in drops if dropped > after]


def notice(drops: Sequence[int]) -> str:
    return NOTICE.format(count=len(drops), day=time.strftime("%Y-%m-%d", time.gmtime(max(drops)))) if drops else ""
