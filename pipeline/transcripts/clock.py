"""Finds the records that were written under a wrong clock, and gives their turns a neighbour's time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import groupby

from pipeline.transcripts.session import Session, Turn

# Time zones, queued prompts and small corrections put honest records out of order by less than this.
_SLACK = timedelta(days=1)
_FAR = timedelta(days=365)


def in_order(turns: Sequence[Turn], written: Callable[[], datetime]) -> tuple[Turn, ...]:
    """The turns, with no time that its neighbours rule out, or that lies far in the future.

    `written` gives the time of the file, for when no record's can be believed.
    """
    now, times = datetime.now(UTC), [turn.at for turn in turns]
    if not times or (times == sorted(times) and times[-1] - min(times[0], now) <= _FAR):
        return tuple(turns)
    moments = _moments(turns)
    times = [moment[0].at for moment in moments]
    wrong = {index for index, at in enumerate(times) if at - now > _FAR}
    if len(wrong) == len(times):
        return tuple(replace(turn, at=written()) for turn in turns)
    left = [index for index in range(len(times)) if index not in wrong]
    for before, index, after in zip(left, left[1:], left[2:], strict=False):
        earliest, latest = times[before] - _SLACK, times[after] + _SLACK
        if before not in wrong and times[before] <= latest and not earliest <= times[index] <= latest:
            wrong.add(index)
    left = [index for index in left if index not in wrong]
    if len(left) > 1 and times[left[-1]] < times[left[-2]] - _SLACK:
        wrong.add(left.pop())
    if len(left) > 1:
        # A session can be taken up after years, but not in the middle of its first exchange.
        gap, alone = times[left[1]] - times[left[0]], len({turn.speaker for turn in moments[left[0]]} - {"pasted"}) < 2
        if gap < -_SLACK or (gap > _FAR and alone):
            wrong.add(left[0])
    return _redated(moments, wrong)


def as_of(session: Session, now: datetime) -> Session:
    """The session, without the one record from the future that would keep it from ever looking idle."""
    latest = now + _SLACK
    moments = _moments(session.turns) if any(turn.at > latest for turn in session.turns) else []
    wrong = {index for index, moment in enumerate(moments) if moment[0].at > latest}
    return replace(session, turns=_redated(moments, wrong)) if len(wrong) == 1 < len(moments) else session


def _moments(turns: Sequence[Turn]) -> list[list[Turn]]:
    """The turns in runs that share a time, as those of one record do."""
    return [list(run) for _, run in groupby(turns, lambda turn: turn.at)]


def _redated(moments: list[list[Turn]], wrong: set[int]) -> tuple[Turn, ...]:
    right = [moment[0].at for index, moment in enumerate(moments) if index not in wrong]
    turns: list[Turn] = []
    passed = 0
    for index, moment in enumerate(moments):
        if index in wrong:
            # A prompt may follow a long pause, and is answered at once.
            nearest = min(passed, len(right) - 1) if moment[0].speaker == "user" else max(passed - 1, 0)
            turns += (replace(turn, at=right[nearest]) for turn in moment)
        else:
            turns += moment
            passed += 1
    return tuple(turns)
