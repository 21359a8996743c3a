"""Ties words such as "yesterday" to the day on which they were said."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta

from pipeline.text.clean import fold
from pipeline.text.terms import numbers_in, terms

_DAYS = {
    -1: "yesterday|gestern|ayer|вчера|hôm qua",
    0: "today|heute|hoy|aujourd'hui|сегодня|hôm nay",
    1: "tomorrow|demain|завтра|ngày mai",
}
_UNSPACED = {-1: "昨天|昨日", 0: "今天|今日", 1: "明天|明日"}
_WORDS = {offset: re.compile(rf"\b(?:{_DAYS[offset]})\b|{_UNSPACED[offset]}", re.I) for offset in _DAYS}
_VAGUE = re.compile(r"\b(?:(?:last|next|this) (?:week|month|\w+day)|\w+ (?:days?|weeks?) ago)\b", re.I)
_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")


def _follows(meant: date, said: str, day: date) -> bool:
    """Whether words said on `day` can mean that date."""
    apart, numbers = (meant - day).days, numbers_in(said) | terms(said)
    if apart == 0 or str(meant) in said or (apart in _WORDS and _WORDS[apart].search(said)):
        return True
    if str(meant.day) in numbers and abs(apart) <= 366:
        month = calendar.month_abbr[meant.month].lower()
        if abs(apart) <= 31 or month in said or str(meant.month) in numbers:
            return True
    if weekdays := [number for number, name in enumerate(calendar.day_name) if name.lower() in said]:
        return meant.weekday() in weekdays and abs(apart) <= 14
    if any(pattern.search(said) for pattern in _WORDS.values()):
        return False
    # Words for a span of time, or a language whose words for one are not known here.
    return abs(apart) <= 62 and bool(re.search(r"\b(?:day|week|month)s?\b|[^\W\x00-\x7f]", said))


def has_date(text: str) -> bool:
    return bool(_DATE.search(text))


def without_dates(statement: str, said: str, day: date) -> tuple[str, list[str]]:
    """The statement without its dates, and those of them that cannot be worked out from what was said."""
    wrong = []
    for written in _DATE.findall(statement):
        with suppress(ValueError):
            if _follows(date.fromisoformat(written), fold(said), day):
                continue
        wrong.append(written)
    return _DATE.sub(" ", statement), wrong


def dated(text: str, day: date) -> str:
    for offset, pattern in _WORDS.items():
        if pattern.search(text) and (resolved := str(day + timedelta(offset))) not in text:
            text = pattern.sub(rf"\g<0> ({resolved})", text, count=1)
    return text if has_date(text) or not _VAGUE.search(text) else _VAGUE.sub(rf"\g<0> (as of {day})", text, count=1)
