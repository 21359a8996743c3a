"""Ties words such as "yesterday" to the day on which they were said."""

import re
from datetime import date, timedelta

_DAYS = {
    -1: "yesterday|gestern|ayer|вчера|hôm qua",
    0: "today|heute|hoy|aujourd'hui|сегодня|hôm nay",
    1: "tomorrow|demain|завтра|ngày mai",
}
_UNSPACED = {-1: "昨天|昨日", 0: "今天|今日", 1: "明天|明日"}
_WORDS = {offset: re.compile(rf"\b(?:{_DAYS[offset]})\b|{_UNSPACED[offset]}", re.I) for offset in _DAYS}
_VAGUE = re.compile(r"\b(?:(?:last|next|this) (?:week|month|\w+day)|\w+ (?:days?|weeks?) ago)\b", re.I)


def undated(statement: str, quote: str, day: date) -> str:
    """The statement with each correctly resolved date turned back into the quote's word, so the two compare."""
    for offset, pattern in _WORDS.items():
        if word := pattern.search(quote):
            statement = statement.replace(str(day + timedelta(offset)), word[0])
    return statement


def dated(text: str, day: date) -> str:
    for offset, pattern in _WORDS.items():
        if (resolved := str(day + timedelta(offset))) not in text:
            text = pattern.sub(rf"\g<0> ({resolved})", text, count=1)
    return _VAGUE.sub(rf"\g<0> (as of {day})", text, count=1)
