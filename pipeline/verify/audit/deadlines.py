"""Finds the dates that a sentence calls a deadline and that have passed."""

import re
from collections.abc import Iterator
from datetime import date

from pipeline.verify.audit.prose import Sentence

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DEADLINE = re.compile(
    r"\b(?:(?:deadline|due date|expiry|expiration)\b[^.;,\d]{0,50}?|due|expires?|expiring|until|till|no later than"
    r"|(?:valid|frozen|freeze) through|(?P<weak>by|before))"
    r"[\s:*`(]+(?:(?:on|by|at|is|after|the|end of|[a-z]{3,6}day,?) )*"
    rf"(?P<date>\d{{4}}-\d\d-\d\d|{_MONTH} {_DAY},? \d{{4}}|{_DAY} {_MONTH},? \d{{4}})(?![\w/-]|\.\w)",
    re.IGNORECASE,
)
# "By" and "before" also date plain facts: "rows before 2024-01-01 must be skipped".
_DUTY = re.compile(
    r"\b(?:must|needs? to|ha(?:s|ve) to|should|todo)\b"
    r"|^\W*(?:finish|ship|submit|renew|rotate|migrate|remove|upgrade|complete|deliver|send|merge|release|fix)\b",
    re.IGNORECASE,
)
_DESCRIBES = re.compile(r"(?:ed|\bdata|\brows|\brecords|\banything)\s*$")
_HISTORY = re.compile(
    r"\b(?:was|were|had|did|ran|used|worked|lived|lasted|stayed|met|missed|done|completed|shipped|extended|postponed"
    r"|example|e\.g)\b|\bup until\b|\[x\]",
    re.IGNORECASE,
)


def passed_deadlines(sentence: Sentence, today: date) -> Iterator[str]:
    found = list(_DEADLINE.finditer(sentence.text))
    if not found or _HISTORY.search(re.sub(r"\bbe \w+", "", sentence.prose)):
        return
    for match in found:
        before = sentence.text[: match.start()]
        if match["weak"] and (not _DUTY.search(before) or _DESCRIBES.search(re.sub(r"\bbe \w+", "", before))):
            continue
        day = _parse(match["date"])
        if day and day < today and before.count("`") % 2 == 0:
            yield re.sub("[*`]", "", match[0])


def _parse(text: str) -> date | None:
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    month = re.search(_MONTH, text.lower())
    try:
        return date(numbers[1], _MONTHS.index(month[0][:3]) + 1, numbers[0]) if month else date(*numbers)
    except ValueError:
        return None
