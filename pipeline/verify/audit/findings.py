"""Checks the paths, commands and deadlines in one text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from pipeline.verify.audit.commands import missing_commands
from pipeline.verify.audit.paths import dead_paths, present
from pipeline.verify.audit.prose import Sentence, sentences

Kind = Literal["path", "command", "credential", "link", "orphan", "expired"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    claim: str
    reason: str
    line: int = 1
    file: str = ""

    @property
    def sure(self) -> bool:
        """Whether this is rot. An entry may be true after its deadline, so expiry is for its owner to judge."""
        return self.kind != "expired"


def findings_in(text: str, root: Path | None, today: date) -> list[Finding]:
    """`root` is the project that the text is about, if it is known."""
    root = root if root and present(root, unknown=False) else None
    found: dict[tuple[str, str], Finding] = {}
    for sentence in sentences(text):
        for finding in _check(sentence, root, today):
            found.setdefault((finding.kind, finding.claim), finding)
    return list(found.values())


def _check(sentence: Sentence, root: Path | None, today: date) -> list[Finding]:
    line = sentence.line
    return [
        *(Finding("path", path, "does not exist", line) for path in dead_paths(sentence, root)),
        *(
            Finding("command", command, f"{program} is not on your PATH", line)
            for command, program in missing_commands(sentence, root)
        ),
        *(Finding("expired", words, "the date has passed", line) for words in _passed_deadlines(sentence, today)),
    ]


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


def _passed_deadlines(sentence: Sentence, today: date) -> Iterator[str]:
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
